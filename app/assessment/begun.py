"""An assessment that release 0.1.0 began, on gateware that is no longer exported."""

import logging
from pathlib import Path

import numpy as np

from rbfhil.assessment.sums import COUNTS
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.running.checkpoint_file import CheckpointFile
from rbfhil.running.checkpoint_format import Envelope

logger = logging.getLogger(__name__)


def unless_early(
    begun: Envelope | None, file: CheckpointFile, csv: StrPath | None
) -> Envelope | None:
    """`begun`, from `file`. Early work is reported and set aside, as new faults cannot join it."""
    if begun is None or not begun.is_early:
        return begun
    files = Path(str(file.path)), *([Path(f"{csv}.part")] if csv else [])
    moves = {path: Path(f"{path}.0.1.0") for path in files if path.exists()}
    if taken := [path for path in moves.values() if path.exists()]:
        raise InputError(
            f"{file.path} is from release 0.1.0, and {taken[0]} is in its way. Move that."
        )
    found = []
    for kind, sums in begun.state["sums"].items():
        counts = dict(zip(COUNTS, np.sum(sums["by_part"], axis=0).tolist(), strict=True))
        if counts["injected"]:
            found.append(f"{counts['silent']:,} of {counts['injected']:,} {kind} faults")
    kept = " and ".join(str(path.rename(new)) for path, new in moves.items())
    logger.warning(
        f"{file.path} held an assessment of gateware from release 0.1.0, in which "
        f"{', '.join(found) or 'no faults'} were silent so far. That work is kept whole in {kept}. "
        "This assessment starts afresh, on today's gateware."
    )
    return None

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


def begun_on_this_gateware(file: CheckpointFile, csv: StrPath | None) -> Envelope | None:
    """What `file` holds. Early work is reported and set aside, since new faults cannot join it."""
    begun = file.read()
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
        found.append(f"{counts['silent']:,} of {counts['injected']:,} {kind} faults")
    kept = " and ".join(str(path.rename(new)) for path, new in moves.items())
    logger.warning(
        f"Release 0.1.0 began this assessment on its own gateware, where {', '.join(found)} were "
        f"silent. That work is kept whole in {kept}. It now starts again, on today's core."
    )
    return None

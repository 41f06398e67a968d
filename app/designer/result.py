"""What `design` gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rbfhil.designer.search import Attempt
from rbfhil.export.core import Core
from rbfhil.model.support.notation import Brief, Table
from rbfhil.requirements.verdict import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class Design(Brief):
    """The outcome of a design file. It is true only if the file is met.

    Attributes:
        attempts: The few candidates that matter, from the cheapest up. Each has the `falls` that
            ruled it out, and says whether it `was_tried` with the tools.
        obstacle: Unless the file is met, sentences on what stands in the way and what would do.
        binding: The key of the design file that stands in the way most.
        core: The core that was chosen, with its `network` and its `fit`.
        verdict: Each of its figures against its limit.
        files: The paths of its "network", "core", "bitstream", "report" and any "assessment".
    """

    attempts: tuple[Attempt, ...]
    obstacle: str = ""
    binding: str | None = None
    core: Core | None = None
    verdict: Verdict | None = None
    files: dict[str, Path] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.verdict) and not self.obstacle

    def summary(self) -> tuple[str, Table]:
        rows = [(str(each.candidate), _outcome(each)) for each in self.attempts]
        return self.obstacle or "The design file is met.", Table(("candidate", "outcome"), rows)

    def to_dict(self) -> dict[str, Any]:
        """What `rbfhil design --json` prints."""
        candidates = [
            {
                "units": candidate.spec.quantised.network.units,
                **candidate.options,
                "tried": was_tried,
                "falls": [fall._asdict() for fall in falls],
            }
            for candidate, falls, was_tried in self.attempts
        ]
        found: dict[str, Any] = {"met": bool(self), "binding": self.binding}
        found["obstacle"] = self.obstacle or None
        if self.core and self.core.fit and self.verdict is not None:
            found |= {"digest": self.core.digest, "part": self.core.fit.to_dict()}
            found |= {"verdict": self.verdict.to_dict()}
        files = {role: str(path) for role, path in self.files.items()}
        return {**found, "candidates": candidates, "files": files}


def _outcome(attempt: Attempt) -> str:
    if not attempt.falls:
        return "meets the file"
    return "; ".join(f"{fall.key}: it {fall.why}" for fall in attempt.falls)

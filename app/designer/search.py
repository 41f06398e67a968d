"""Going through the candidates from the cheapest up, and learning from each that falls."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from math import floor, log10
from typing import NamedTuple

from rbfhil.designer.candidates import Candidate, Fall
from rbfhil.designer.trial import FallenError, Proven

logger = logging.getLogger(__name__)

#: Another placement, or another size of the same core, may be this much faster.
_LUCK = 1.05
#: An offer leaves this much room, for a harness's slower clock or another draw of faults.
_ROOM = 1.15
#: In the order in which they are checked.
_KEYS = "board", "rows_per_second", "max_fit", "max_alarm_fit"


class Attempt(NamedTuple):
    candidate: Candidate
    #: Empty if it meets the design file.
    falls: tuple[Fall, ...]
    was_tried: bool


@dataclass
class Search:
    #: Gives what estimates say against a candidate.
    estimate: Callable[[Candidate], Iterable[Fall]]
    prove: Callable[[Candidate], Proven]
    rows_per_second: float | None
    attempts: list[Attempt] = field(default_factory=list)

    def first_of(self, candidates: Iterable[Candidate]) -> Proven | None:
        for candidate in candidates:
            falls, proven = (*self.estimate(candidate), *self._lessons(candidate)), None
            if was_tried := not falls:
                logger.info(f"Trying {candidate}.")
                try:
                    proven = self.prove(candidate)
                except FallenError as error:
                    falls = error.falls
                    logger.info(f"It {', and '.join(fall.why for fall in falls)}.")
            self.attempts.append(Attempt(candidate, falls, was_tried))
            if proven is not None:
                return proven
        return None

    def _lessons(self, candidate: Candidate) -> Iterator[Fall]:
        """From cheaper cores with the same protection, which this one is unlikely to beat."""
        for earlier, falls, was_tried in self.attempts:
            if was_tried and earlier.kind == candidate.kind:
                keys = (fall.key for fall in falls if self._follows(candidate, earlier, fall))
                yield from (Fall(key, f"would do no better than {earlier}") for key in keys)

    def _follows(self, candidate: Candidate, earlier: Candidate, fall: Fall) -> bool:
        if fall.key == "board":
            pairs = zip(candidate.resources, earlier.resources, strict=True)
            return all(own >= other for (_, own), (_, other) in pairs)
        if fall.key == "rows_per_second":
            reached = earlier.mhz_for(float(fall.would_do or 0))
            is_smaller = candidate.spec.row_cycles < earlier.spec.row_cycles
            return candidate.mhz_for(self.rows_per_second) > reached * (_LUCK if is_smaller else 0)
        return True

    @property
    def notable(self) -> list[Attempt]:
        """Those tried, the first of each protection, and its first that one key rules out."""
        seen, kept = set[object](), []
        for attempt in self.attempts:
            protection, keys = attempt.candidate.spec.protection, [f.key for f in attempt.falls]
            sorts = {(protection, key) for key in (None, *keys * (len(keys) == 1))}
            if attempt.was_tried or not sorts <= seen:
                kept.append(attempt)
            seen |= sorts
        return kept

    @property
    def _curable(self) -> list[Attempt]:
        return [a for a in self.attempts if all(fall.would_do is not None for fall in a.falls)]

    @property
    def has_single_remedies(self) -> bool:
        return any(len(each.falls) == 1 for each in self._curable)

    def remedies(self) -> dict[str, Fall]:
        """For each key that alone stands in some candidate's way, the least change to it.

        If none does, those of the candidate that needs the fewest changes. The key that the most
        promising candidates fell at comes first.
        """
        fewest = min(self._curable or self.attempts, key=lambda each: len(each.falls))
        alone = [each.falls[0] for each in self._curable if len(each.falls) == 1] or fewest.falls
        least = {}
        for key in reversed(_KEYS):
            if falls := [fall for fall in alone if fall.key == key]:
                least[key] = min(falls, key=_concession)
        return least


def _concession(fall: Fall) -> tuple[bool, float]:
    """What was measured counts before what was estimated."""
    size = fall.would_do if isinstance(fall.would_do, float) else 0.0
    return fall.is_estimate, -size if fall.key == "rows_per_second" else size


def offer(fall: Fall) -> str:
    """The line to write in the design file, rounded to the safe side."""
    if not isinstance(value := fall.would_do, float):
        return f'{fall.key} = "{value}"'
    value = value / _ROOM if fall.key == "rows_per_second" else value * _ROOM
    step = 10.0 ** (floor(log10(value)) - 1)
    return f"{fall.key} = {step * (value // step + (fall.key != 'rows_per_second')):.2g}"

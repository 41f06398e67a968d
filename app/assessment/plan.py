"""Which faults an assessment injects, how many of each kind, and in what pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any, Self

import numpy as np

from rbfhil.assessment.duty import AUTOMATIC
from rbfhil.assessment.subject import Subject
from rbfhil.boards.board import Part
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.sim.gates.batch import MOST_FAULTY
from rbfhil.sim.gates.effects import RUNS
from rbfhil.sim.gates.grades import Grades, Outcome
from rbfhil.sim.gates.job import Faults, Job
from rbfhil.sim.gates.pairs import Pairs
from rbfhil.sim.gates.sites import CELL_CLASSES, CLASSES, CONFIGURATION, MEDIA, UPSET_CLASSES

#: Where even these runs would take so many times the seconds allowed, a share is a single batch.
_FEWEST_RUNS, _MOST_OVERRUN = 2 * MOST_FAULTY, 4
#: Routing has most of the sites, and so gets more than one share of the time.
_SHARES = {"routing": 4}
#: Most upsets soon die out, so twice as many take no longer.
_SHORT_LIVED = 2
#: Ctrl-C waits for the pieces under way. A piece of a few batches wastes little on its last.
_PIECE_SECONDS, _PIECE_BATCHES = 1.5, (2, 64)
#: Where this share of a class fits the time, all of it is tried.
_NEARLY = 0.9
#: Pairs are never all tried, so asking for every single fault must not ask for ever more of them.
_MOST_PAIRS = 100_000

#: Few routing faults fail a protected core, and most of those at once. So many more are tried on a
#: few rows, and on all only if they fail there. It is worth it with several times as many rows.
SEARCH, _SEARCH_ROWS, _FEWEST_ROWS_TO_SEARCH = "search", 6, 40
#: With so many rows it adds as many faults as meet them all, in about half their time.
_ROWS_TO_DOUBLE = 32

Piece = tuple[str, range]


def checked_classes(faults: Sequence[str] | None) -> list[str]:
    """Those named, if any are."""
    wanted = [faults] if isinstance(faults, str) else list(faults or ())
    if unknown := [kind for kind in wanted if kind not in list(CLASSES)]:
        raise InputError(f"A class of fault is one of {', '.join(CLASSES)}, not {unknown[0]!r}.")
    return [kind for kind in CLASSES if kind in wanted]


def board_for(
    board: Part | StrPath | None, faults: Sequence[str] | None, has_upset_rate: bool = False
) -> Part | StrPath | None:
    """`board`, or the automatic one if none is given and what is asked for needs a routed core."""
    needs_routing = not set(checked_classes(faults)) <= set(CELL_CLASSES) or has_upset_rate
    return AUTOMATIC if board is None and needs_routing else board


@dataclass(frozen=True, eq=False)
class Plan:
    """A kind is a class of single faults, `SEARCH`, or a key of `pairs`. It can be pickled."""

    job: Job
    classes: list[str]
    pairs: dict[str, Pairs]
    #: The job on the rows of the search, if there is one.
    brief: Job | None
    #: A guess at one run's time.
    run_seconds: float

    @classmethod
    def of(cls, subject: Subject, faults: Sequence[str] | None, may_search: bool) -> Self:
        """Pairs come with the classes that a failure rate needs."""
        job, routed, pairs = subject.job, subject.netlist.configuration, {}
        classes = checked_classes(faults) or list(job.circuit.sites)
        if routed is not None and set(classes) >= set(UPSET_CLASSES):
            lingering = [CONFIGURATION] if subject.design.healing_cycles else list(MEDIA)
            pairs["pairs"] = Pairs.apart(job, lingering)
            if routed.addresses:
                pairs["neighbours"] = Pairs.adjacent(job, routed.addresses)
        is_long = job.workload.rows >= _FEWEST_ROWS_TO_SEARCH
        is_protected = subject.design.protection.announces
        searches = may_search and is_long and is_protected and "routing" in classes
        brief = job.on_first(_SEARCH_ROWS) if searches else None
        return cls(job, classes, pairs, brief, subject.injection_seconds)

    def counts(self, most: int | None, seconds: float) -> dict[str, int]:
        """`most` of each kind, or what fits `seconds`. A class with no more is tried in full."""
        shares = {kind: _SHARES.get(kind, 1) for kind in (*self.classes, *self.pairs)}
        fitting = float(f"{seconds / sum(shares.values()) / self.run_seconds:.1g}")
        is_slow = _FEWEST_RUNS * sum(shares.values()) * self.run_seconds > _MOST_OVERRUN * seconds
        counts = {}
        for kind, share in shares.items():
            lasts = kind in self.pairs or CLASSES[kind].permanent
            usual = int(max(_FEWEST_RUNS, fitting)) * (1 if lasts else _SHORT_LIVED)
            wanted = most or self._injections(kind, share * (MOST_FAULTY if is_slow else usual))
            population = _MOST_PAIRS if kind in self.pairs else self.job.population(kind)
            is_nearly_all = most is None and wanted > _NEARLY * population
            counts[kind] = population if is_nearly_all else min(wanted, population)
        if self.brief is not None:
            tried, population = counts["routing"], self.job.population("routing")
            more = int(tried * self.job.workload.rows / _ROWS_TO_DOUBLE)
            # It comes first, as it is done in few pieces.
            counts = {SEARCH: min(tried + more, population) * (tried < population), **counts}
        return counts

    @property
    def piece_runs(self) -> int:
        batches = int(_PIECE_SECONDS / self.run_seconds / MOST_FAULTY)
        return MOST_FAULTY * int(np.clip(batches, *_PIECE_BATCHES))

    def pieces(self, left: dict[str, range]) -> Iterator[Piece]:
        for kind, numbers in left.items():
            # A piece is a little larger than its runs call for, so that no scrap is left over.
            size = max(1, len(numbers) // max(1, len(numbers) // self._piece_size(kind)) + 1)
            yield from ((kind, numbers[at : at + size]) for at in range(0, len(numbers), size))

    def work(self, pieces: list[Piece]) -> list[tuple[str, Any]]:
        """The grades of each piece's faults, or the counts of its pairs."""
        return [(kind, self._work(kind, numbers)) for kind, numbers in pieces]

    def _work(self, kind: str, numbers: range) -> Any:
        if kind in self.pairs:
            return self.pairs[kind].count(numbers)
        if kind == SEARCH and self.brief is not None:
            return self._search(self.brief, self.job.faults("routing", numbers))
        return self.job.grade(self.job.faults(kind, numbers))

    def _search(self, brief: Job, faults: Faults) -> Grades:
        grades = brief.grade(faults)
        failed = grades["outcome"] >= Outcome.CRITICAL
        again = Faults(faults.kind, faults.sites[failed], faults.cycles[failed])
        grades[failed] = self.job.grade(again)
        return grades

    def _piece_size(self, kind: str) -> int:
        if kind == SEARCH:
            return MOST_FAULTY * _PIECE_BATCHES[1]
        return self._injections(kind, self.piece_runs)

    def _injections(self, kind: str, runs: int) -> int:
        """As many as very likely take no more `runs`. An idle site takes none, a doubt several."""
        if kind in self.pairs:
            mean = self.pairs[kind].runs
        else:
            each = RUNS[self.job.circuit.sites[kind].effects.kinds]
            if (each == 1).all():
                return runs
            mean = max(float(each.mean()), 1 / MOST_FAULTY)
        return int((runs - 3 * sqrt(runs)) / mean)

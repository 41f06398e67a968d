"""An assessment under way: its sums so far, its list of faults, and its checkpoint."""

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from rbfhil.assessment.fault_list import append_lines, fault_columns
from rbfhil.assessment.pairs import PairSums
from rbfhil.assessment.plan import SEARCH, Plan
from rbfhil.assessment.subject import Subject
from rbfhil.assessment.sums import Sums
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath, digest, replacing
from rbfhil.running.checkpoint_file import CheckpointFile, offering_a_fresh_start
from rbfhil.running.checkpoint_format import Envelope
from rbfhil.running.provenance import to_json
from rbfhil.sim.gates.grades import Grades

logger = logging.getLogger(__name__)

#: Part of the checkpoint's format: with another value, no saved one would resume.
_SPECIMEN_FAULTS = 64


class Underway:
    """Starts from what was `begun`, if anything was. `counts` holds each kind's injections."""

    def __init__(
        self,
        subject: Subject,
        plan: Plan,
        counts: dict[str, int],
        csv: StrPath | None,
        file: CheckpointFile,
        begun: Envelope | None,
    ) -> None:
        self.sums = {kind: Sums.empty(subject.job, kind) for kind in plan.classes}
        self.pair_sums = {kind: PairSums.empty(pairs) for kind, pairs in plan.pairs.items()}
        self.search = Sums.empty(subject.job, "routing") if counts.get(SEARCH) else None
        self._all_sums: dict[str, Sums | PairSums] = {SEARCH: self.search} if self.search else {}
        self._all_sums |= {**self.sums, **self.pair_sums}
        self._subject, self._counts, self._file = subject, counts, file
        self._csv, self._csv_bytes = csv, 0
        if begun is not None:
            with offering_a_fresh_start():
                self._resume(begun)

    @property
    def left(self) -> dict[str, range]:
        """The numbers of each kind's injections that are still to come."""
        return {k: range(sums.injected, self._counts[k]) for k, sums in self._all_sums.items()}

    @property
    def injected(self) -> int:
        return sum(sums.injected for sums in self._all_sums.values())

    @contextmanager
    def listing(self) -> Iterator[BinaryIO | None]:
        """The open list of faults, which takes its name only once it is whole."""
        if self._csv is None:
            yield None
            return
        with replacing(self._csv) as scratch:
            # Beside a checkpoint, the lines so far must outlast this process.
            kept = scratch if self._file.path is None else self._unfinished_list
            with kept.open("ab") as lines:
                lines.truncate(self._csv_bytes)
                lines.seek(self._csv_bytes)
                yield lines
            shutil.move(kept, scratch)

    def absorb(self, kind: str, found: Any, lines: BinaryIO | None) -> None:
        """Take what `Plan.work` gave for the next injections of `kind`."""
        if kind in self.pair_sums:
            self.pair_sums[kind].by_sort[:] += found
        elif kind == SEARCH and self.search is not None:
            self.search.absorb(found, self._subject.job.circuit.sites["routing"].parts)
        else:
            self._absorb_grades(kind, found, lines)
        self._file.save(self._document)

    def _absorb_grades(self, kind: str, grades: Grades, lines: BinaryIO | None) -> None:
        sums = self.sums[kind]
        if lines is not None:
            append_lines(lines, fault_columns(self._subject, kind, sums.injected, grades))
            self._csv_bytes = lines.tell()
        sums.absorb(grades, self._subject.job.circuit.sites[kind].parts)

    @property
    def _unfinished_list(self) -> Path:
        """It is named after the checkpoint, which no other run can hold at the same time."""
        return Path(f"{self._file.path}.part")

    @cached_property
    def _identity(self) -> dict[str, Any]:
        job = self._subject.job
        identity = {
            "core": digest(job.circuit.code.tobytes(), job.circuit.state.tobytes()),
            "rows": digest(job.workload.transfers.tobytes()),
            "tolerance": job.workload.tolerances,
            "seed": job.seed,
            "injections": self._counts,
            "whether a CSV file is written": self._csv is not None,
        }
        return dict(json.loads(to_json(identity)))

    @cached_property
    def _specimen(self) -> str:
        """A few grades, which a release that gives other results fails to reproduce."""
        job = self._subject.job
        firsts = {kind: range(self._counts[kind])[:_SPECIMEN_FAULTS] for kind in self.sums}
        grades = [job.grade(job.faults(kind, first)) for kind, first in firsts.items()]
        return digest(to_json([each[name] for each in grades for name in ("outcome", "wrong")]))

    def _document(self) -> dict[str, Any]:
        sums = {kind: vars(sums) for kind, sums in self._all_sums.items()}
        return {
            "identity": self._identity,
            "specimen": self._specimen,
            "state": {"sums": sums, "csv_bytes": self._csv_bytes},
        }

    def _resume(self, saved: Envelope) -> None:
        path, theirs = self._file.path, saved.identity
        differing = [key for key, ours in self._identity.items() if ours != theirs.get(key)]
        self._file.check(differing, lambda: saved.specimen == self._specimen)
        self._csv_bytes, lines = saved.state["csv_bytes"], self._unfinished_list
        if self._csv_bytes > (lines.stat().st_size if lines.exists() else 0):
            raise InputError(f"{path} goes with the lines in {lines}, which are no longer there.")
        for kind, sums in self._all_sums.items():
            for name, values in saved.state["sums"][kind].items():
                getattr(sums, name)[:] = values
        logger.info("Resuming from %s, after %s injections.", path, f"{self.injected:,}")

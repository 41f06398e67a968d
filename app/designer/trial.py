"""Trying one candidate with the real tools, the quickest first."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from rbfhil.assessment.assess import assess_core
from rbfhil.assessment.file import load_assessment, save_assessment
from rbfhil.assessment.result import Assessment
from rbfhil.assessment.subject import DEFAULT_SECONDS
from rbfhil.boards.board import Board
from rbfhil.boards.build import TimingError, build
from rbfhil.boards.clock import slowest_clock
from rbfhil.boards.fitting.core import MisfitError
from rbfhil.data.training import Dataset
from rbfhil.designer.candidates import Candidate, Fall, misfit
from rbfhil.designer.file import DesignFile, Upsets
from rbfhil.designer.networks import bounds_faults, worst_errors
from rbfhil.export.core import Core, make_core
from rbfhil.hdl.tools.background import in_background
from rbfhil.model.numbers.bound import BOUND_COVERS, BOUND_LEAVES_OUT, single_fault_bound
from rbfhil.model.support.estimate import Estimate
from rbfhil.model.support.files import cached, digest
from rbfhil.model.support.notation import number, rough
from rbfhil.model.support.sources import source_digest
from rbfhil.model.support.types import Floats, Progress
from rbfhil.requirements.judge import judge
from rbfhil.requirements.requirement import RATES
from rbfhil.requirements.verdict import Finding, Verdict
from rbfhil.running.provenance import data_digest

logger = logging.getLogger(__name__)

#: An assessment that decides nothing is done again, this many times as long as the first.
_EFFORTS = 1, 4, 16
#: But not where the figure is this many times its limit.
_HOPELESS = 4
#: Without a need for more, a bitstream gets this part of the board's usual clock.
_EASY_CLOCK = 0.5
_ASSESSMENT = "assessment.json"


class FallenError(Exception):
    def __init__(self, *falls: Fall) -> None:
        self.falls = falls


class Proven(NamedTuple):
    """A core that meets the design file, with what shows it."""

    core: Core
    clock_mhz: float
    assessment: Assessment | None
    #: On its accuracy, its rate, and any bound on one fault.
    verdict: Verdict


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    needs: DesignFile
    board: Board
    data: Dataset
    progress: Progress

    def run(self) -> Proven:
        """It raises a `FallenError` at the first requirement that is not met."""
        self._unrouted  # noqa: B018  (made here, so that the two threads share it)
        # Each place and route takes one processor, so the bitstream's runs beside the core's.
        with in_background(self._clock_that_builds) as built:
            core, upsets = self._routed(), self.needs.upsets
            assessment = None if upsets is None else self._assessed(core, upsets)
            clock_mhz = built()
        return Proven(core, clock_mhz, assessment, self._verdict(clock_mhz))

    @cached_property
    def _unrouted(self) -> Core:
        return make_core(self.candidate.spec.quantised.network, **self.candidate.options)

    def _routed(self) -> Core:
        try:
            core = self._unrouted.on(self.board)
        except MisfitError as error:
            raise self._too_large(f"needs {error.need}") from None
        assert core.fit is not None
        if core.fit.rows_per_second < (self.needs.rows_per_second or 0):
            raise self._too_slow(core.fit.fmax_mhz)
        return core

    def _too_large(self, why: str) -> FallenError:
        return FallenError(misfit(self.candidate, self.needs, self.board, why))

    def _too_slow(self, mhz: float) -> FallenError:
        rate = 1e6 * mhz / self.candidate.spec.row_cycles
        why = f"reaches {rate:.3g} rows a second, at {rough(mhz)} MHz"
        return FallenError(Fall("rows_per_second", why, rate))

    def _clock_that_builds(self) -> float:
        needed, reached = self.candidate.mhz_for(self.needs.rows_per_second), 0.0
        wanted = max(needed, _EASY_CLOCK * self.board.clock.target_mhz), needed
        for mhz in dict.fromkeys(filter(None, (slowest_clock(self.board, at) for at in wanted))):
            try:
                with TemporaryDirectory() as scratch:  # what it makes is in the cache afterwards
                    return build(self._unrouted, self.board, scratch, clock_mhz=mhz).clock_mhz
            except TimingError as error:
                reached = error.fmax_mhz
            except MisfitError as error:
                raise self._too_large(f"needs, with a bitstream's harness, {error.need}") from None
        raise self._too_slow(reached or self.board.clock.target_mhz)

    def _assessed(self, core: Core, upsets: Upsets) -> Assessment:
        for effort in _EFFORTS:
            assessment = self._assessment(core, effort * DEFAULT_SECONDS)
            rate = assessment.failure_rate(upsets.rate, upsets.scrub, reload=upsets.reload)
            verdict = judge(assessment, upsets.requirement, failure_rate=rate)
            if verdict:
                return assessment
            unmet = [each for each in verdict.findings if each.answer != "met"]
            if any(each.low > each.limit or each.value > _HOPELESS * each.limit for each in unmet):
                break
        raise FallenError(*map(_fall_at, unmet))

    def _assessment(self, core: Core, seconds: float) -> Assessment:
        x, tolerance = self.data.x, self.needs.tolerance

        def work(folder: Path) -> None:
            logger.info(f"Injecting faults into it, for about {seconds:g} s of processor time.")
            found = assess_core(
                core, x, tolerance=tolerance, seconds=seconds, progress=self.progress
            )
            save_assessment(found, folder / _ASSESSMENT)

        given = repr((core.digest, core.tools, dict(self.board), tolerance, seconds))
        key = digest(source_digest(__name__), data_digest(x, self.data.y), given)
        return replace(load_assessment(cached("assessments", key, work) / _ASSESSMENT), core=core)

    def _verdict(self, clock_mhz: float) -> Verdict:
        spec, needs, words = self.candidate.spec, self.needs, self.candidate.spec.quantised
        findings = self._each_output("none", "within", needs.within, worst_errors(words, self.data))
        terms = [
            f"The errors without faults are those of all {len(self.data.x):,} rows, in "
            f"{spec.geometry.bits}-bit words. The network has learnt from those rows."
        ]
        if needs.rows_per_second is not None:
            limit, found = 1e6 / needs.rows_per_second, Estimate.exact(spec.row_cycles / clock_mhz)
            findings.append(Finding("none", "rows_per_second", "µs for a row", limit, found))
            terms.append(
                f"The rate is the core's at the bitstream's clock of {number(clock_mhz)} MHz, from "
                "place and route. The bitstream's serial link is far slower."
            )
        if needs.faults is not None and bounds_faults(words, needs.faults.max_error):
            bounds = single_fault_bound(words)
            findings += self._each_output("any one", "max_error", needs.faults.max_error, bounds)
            terms.append(f"{BOUND_COVERS} {BOUND_LEAVES_OUT}")
        return Verdict(tuple(findings), ("the core without faults",), tuple(terms))

    def _each_output(
        self, faults: str, key: str, limits: tuple[float, ...], errors: Floats
    ) -> list[Finding]:
        each = zip(self.data.outputs, np.broadcast_to(limits, errors.shape), errors, strict=True)
        return [
            Finding(
                faults,
                key,
                f"worst error of {output.name}",
                float(limit),
                Estimate.exact(float(error)),
            )
            for output, limit, error in each
        ]


def _fall_at(rate: Finding) -> Fall:
    why = f"has {RATES[rate.limits]} failures at {rate.range_in_words} FIT"
    why += ", which leaves it undecided" * (rate.answer == "undecided")
    return Fall(rate.limits, why, rate.high if np.isfinite(rate.high) else None)

"""Repairing the trials of a campaign, and scoring them afterwards."""

from collections.abc import Iterator, Sized
from functools import cached_property
from sys import float_info
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import Answers, Backend, Tally, score
from rbfhil.model.numbers.quantise import quantise
from rbfhil.model.repair.devices import coding_on, device_on, sound_device
from rbfhil.model.repair.layer import Layer
from rbfhil.model.repair.lessons import lessons_of
from rbfhil.model.repair.routine import Outcome, Rows, repair_devices
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Floats, Ints

#: Trials go in batches whose largest arrays hold about this many values.
_VALUES_AT_ONCE = 1 << 17


def check_repairable(campaign: Campaign) -> None:
    """Refuse a protected core."""
    if campaign.protection.announces:
        raise InputError(
            "A repair solves for the weights of one datapath, and a protected core has several, "
            "each damaged in its own way. Choose either the repair or the protection."
        )


class Bench:
    """A campaign's rows on a back end, for running them with other weights than the network's."""

    def __init__(self, backend: Backend, campaign: Campaign, rows: range | None = None) -> None:
        self._backend, self._campaign = backend, campaign
        self._rows = rows = rows or range(campaign.samples)
        self.coding = coding = coding_on(backend, campaign)
        self.sound_device = sound_device(backend, campaign, rows)
        #: These two are words, shaped (outputs, rows).
        self.sound = coding.run(self.sound_device, coding.present(1))[0]
        self.targets = self._as_words(campaign.y[rows.start : rows.stop])

    def _as_words(self, values: Floats) -> Floats:
        scaled = self.coding.scaled
        words: Floats = self.coding.rounded((values - scaled.offsets) / scaled.steps)
        return np.array(words.T, order="C")

    @cached_property
    def _restored(self) -> Floats:
        """What a repair should restore. A repaired network's own answers suit only its device."""
        campaign, original = self._campaign, self._campaign.network.original
        if original is None:
            return np.asarray(self.sound)
        x = campaign.x[self._rows.start : self._rows.stop]
        if self.coding.quantised is None:
            return self._as_words(original.predict(x))
        words = quantise(original, campaign.bits, max_rounding=float_info.max)
        return self._as_words(words.answers(original.scale_inputs(x)))

    def rows_on(self, trials: Ints) -> Rows:
        return Rows(device_on(self._backend, self._campaign, trials, self._rows), self._restored)

    def outputs(self, trials: Ints, layer: Layer) -> NDArray[Any]:
        """As a back end gives them, shaped (trials, rows, outputs)."""
        device = device_on(self._backend, self._campaign, trials, self._rows)
        return self._as_given(self.coding.run(device, layer))

    def tally(self, trials: Ints, layer: Layer) -> Tally:
        return self._scored(trials, self.outputs(trials, layer), layer)

    def sound_tally(self) -> Tally:
        outputs = self._as_given(self.sound[None])
        return self._scored(np.zeros(1, np.int64), outputs, self.coding.present(1))

    def _scored(self, trials: Ints, outputs: NDArray[Any], layer: Layer) -> Tally:
        campaign, exact = self._campaign, self.coding.quantised is not None
        judged_by = self._as_given(self.sound), self._as_given(self.targets)
        tolerances = campaign.tolerance_words if exact else campaign.tolerances
        classifier = campaign.network.classes is not None
        tally = score(trials, outputs, *judged_by, tolerances, classifier, exact)
        if exact:
            top = 2 ** (self.coding.format.output_bits - 1) - 1
            for end, beyond in (top, np.greater_equal), (~top, np.less_equal):
                limit = np.rint(end * layer.gain + layer.offset)[:, None]
                tally.saturated[:] += beyond(outputs, limit).sum(axis=(1, 2))
        return tally

    def _as_given(self, words: Floats) -> NDArray[Any]:
        if self.coding.quantised is not None:
            return words.mT.astype(np.int64)
        return self.coding.scaled.offsets + self.coding.scaled.steps * words.mT


class Workshop:
    """Repairs the devices of a campaign's trials, from that campaign's rows."""

    def __init__(self, backend: Backend, calibration: Campaign) -> None:
        campaign, self._given, learnt = lessons_of(calibration)
        self.bench = Bench(backend, campaign, range(learnt))
        unseen = range(learnt, campaign.samples)
        self._unseen = Bench(backend, campaign, unseen) if unseen else None

    def repair(self, trials: Ints) -> Outcome:
        bench, unseen = self.bench, self._unseen.rows_on(trials) if self._unseen else None
        targets = bench.targets[:, : self._given]
        return repair_devices(bench.coding, bench.rows_on(trials), targets, unseen)


def benches(backend: Backend, campaign: Campaign, rows: range) -> Iterator[tuple[Bench, int]]:
    """One for each stretch of `rows`, with the values that a trial takes there."""
    width = max(campaign.sites.units, campaign.sites.outputs)
    for some in _batches(rows, width):
        yield Bench(backend, campaign, rows[some]), len(rows[some]) * width


def as_repaired(backend: Backend, campaign: Campaign) -> Backend:
    """`backend`, repairing each trial first if the campaign asks for that."""
    return backend if campaign.repair is None else _Repairing(backend)


class _Repairing:
    """The host scores these trials, since each has its own scale. It counts in the old words."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def tally(self, campaign: Campaign, blocks: Ints, rows: range) -> Tally:
        trials, sites = np.concatenate([np.arange(*block) for block in blocks]), campaign.sites
        workshop = Workshop(self._backend, campaign.calibration)
        total = Tally.empty(blocks, sites.outputs, workshop.bench.coding.quantised is not None)
        values = sites.units * sites.outputs * max(workshop.bench.sound.shape[-1], sites.units)
        layers = [workshop.repair(trials[some]).layer for some in _batches(trials, values)]
        layer = Layer(*map(np.concatenate, zip(*layers, strict=True)))
        for bench, values in benches(self._backend, campaign, rows):
            for some in _batches(trials, values):
                total.absorb(bench.tally(trials[some], layer.part(some)))
        return total

    def answers(self, campaign: Campaign, trial: int, rows: range) -> Answers:
        trials = np.array([trial])
        layer = Workshop(self._backend, campaign.calibration).repair(trials).layer
        stretches = benches(self._backend, campaign, rows)
        parts = [bench.outputs(trials, layer)[0] for bench, _ in stretches]
        return Answers.trusted(np.concatenate(parts))


def _batches(items: Sized, values_each: int) -> Iterator[slice]:
    step = max(1, _VALUES_AT_ONCE // values_each)
    return (slice(start, start + step) for start in range(0, len(items), step))

"""Directed checks: small made-up networks that reach the corners of the gateware.

A trained network on ordinary rows never saturates, never sets the high bits of a counter, and
leaves most table entries unread. These campaigns are written directly in the chip's words, for
the geometry under test, so that they do.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.registers import QUEUED_BLOCKS
from rbfhil.model.campaign import Campaign
from rbfhil.model.faults.chosen import Fault
from rbfhil.model.faults.rates import Rates
from rbfhil.model.network import Input, Network, Output, class_targets
from rbfhil.model.numbers.formats import GAMMA_POWER_BITS, GUARD_BITS, number_format, power_tables
from rbfhil.model.numbers.quantise import Quantised
from rbfhil.model.numbers.sites import BIAS_COPIES, by_role, site_layout
from rbfhil.model.support.limits import LIMITS
from rbfhil.model.support.types import Ints

#: Between them, these two set and clear every bit of the seed.
_SEED, _OTHER_SEED = 0xA5C3_96F0, 0x5A3C_690F
_FEW_ROWS = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Directed(Campaign):
    """A campaign whose stored words are given, and whose rows are already words."""

    #: What it is meant to reach.
    aim: str
    words: Ints = field(repr=False)
    bias_shift: int = 0
    #: The blocks that its trials are run in.
    blocks: int = 1

    @cached_property
    def quantised(self) -> Quantised:
        offsets, steps = np.zeros(self.sites.outputs), np.ones(self.sites.outputs)
        fmt = number_format(self.bits)
        return Quantised(
            self.network, fmt, self.sites, self.words, self.bias_shift, 1.0, offsets, steps
        )


class _Draft:
    """Random words and rows on which every unit responds, for a check to change before use.

    The words leave room for drift. The copies of a bias differ, so that the vote always matters.
    """

    def __init__(
        self,
        geometry: Geometry,
        units: int | None = None,
        inputs: int = 3,
        outputs: int = 2,
        rows: int = _FEW_ROWS,
    ) -> None:
        units = min(units or geometry.lanes + 1, geometry.units)
        inputs, outputs = min(inputs, geometry.inputs), min(outputs, geometry.outputs)
        self.geometry, fmt = geometry, geometry.format
        self.sites = site_layout(units, inputs, outputs)
        self._random = np.random.default_rng([units, inputs, outputs, rows])
        self.words = self._within(fmt.one // 2, self.sites.total)
        self.centers, self.gammas, self.weights, self.biases = by_role(self.sites, self.words)

        middle, near = self._within(fmt.one // 4, inputs), int(fmt.one / 4 / np.sqrt(inputs)) + 1
        self.centers[:] = middle + self._within(near, units, inputs)
        self.gammas[:] = self._random.integers(4 << fmt.mantissa_bits, size=units)
        self.x = middle + self._within(2 * near, rows, inputs)

    def _within(self, reach: int, *shape: int) -> Ints:
        return self._random.integers(-reach, reach, shape, endpoint=True)

    def campaign(self, aim: str, faults: str, classifier: bool = False, **given: Any) -> Directed:
        fmt, (units, inputs, outputs) = self.geometry.format, self.sites[:3]
        classes = max(outputs, 2)
        network = Network(
            tuple(Input(f"x{i}", 0, 1, -fmt.one, fmt.one) for i in range(inputs)),
            tuple(Output(f"y{i}") for i in range(outputs)),
            centers=np.zeros((units, inputs)),
            gammas=np.ones(units),
            weights=np.zeros((units, outputs)),
            bias=np.zeros(outputs),
            copies=np.ones(units, np.int64),
            classes=tuple(map(str, range(classes))) if classifier else None,
        )
        y: Any = self._within(2 ** (fmt.output_bits - 1) - 1, len(self.x), outputs)
        if classifier:
            y = class_targets(np.arange(len(self.x)) % classes, outputs)
        else:
            given.setdefault("tolerance", fmt.one // 5)
        x: Any = np.clip(self.x, -fmt.one, fmt.one)
        settings = {"bits": fmt.bits, "lanes": self.geometry.lanes, **given}
        settings["protect"] = self.geometry.protect
        return Directed(network, x, y, faults, aim=aim, words=self.words.copy(), **settings)


def directed_campaigns(geometry: Geometry) -> list[Directed]:
    """Those that load many words come last, in case time runs out."""
    makers = (
        *(_random_draws, _enumerations, _bias_copies, _saturation, _ties, _disputes, _queue),
        *(_gamma_powers, _extreme_rows, _tables, _full_storage, _several_chunks),
    )
    return [campaign for make in makers for campaign in make(geometry)]


def long_block(geometry: Geometry) -> Directed:
    """The shortest trial there is, to be repeated until the counters' upper bits are reached."""
    draft = _Draft(geometry, units=1, inputs=1, outputs=1, rows=1)
    rates = Rates(drift=0.1, open=0.3, stuck=0.01)
    return draft.campaign("one long block", "universal", rates=rates, seed=_OTHER_SEED)


def _random_draws(geometry: Geometry) -> Iterator[Directed]:
    draft = _Draft(geometry)
    yield draft.campaign(
        "high seed bits, and a carry through the trial number",
        "universal",
        rates=Rates(drift=0.2, open=0.15, stuck=0.1),
        seed=_SEED,
        first_trial=2**31 - 2,
        trials=4,
    )
    tiny = _Draft(geometry, units=1, inputs=1)
    last = tiny.campaign(
        "the other seed bits, and the last trials",
        "bit-errors",
        rates=Rates(ber=0.04),
        seed=_OTHER_SEED,
        first_trial=LIMITS["trials"] - 3,
        trials=3,
    )
    yield last
    yield replace(last, aim="a bit error rate of one", rates=Rates(ber=1), trials=1)
    for bit_fault, ber in (("stuck-at-0", 0.6), ("stuck-at-1", 0.3)):
        yield replace(last, aim="many bits hit", rates=Rates(ber=ber), bit_fault=bit_fault)
    yield draft.campaign("every unit stuck", "universal", rates=Rates(0, 0, 0.5), trials=1)


def _enumerations(geometry: Geometry) -> Iterator[Directed]:
    draft, aim = _Draft(geometry, inputs=1, rows=1), "stepping from fault to fault"
    for faults in ("single-weight", "single-neuron", "single-lane"):
        whole = draft.campaign(aim, faults)
        yield replace(whole, first_trial=max(whole.possible_trials - 7, 0))
    tiny = _Draft(geometry, units=1, inputs=1, outputs=1, rows=4)
    # From a gamma's top bit into a weight's low bits, which move the output by a step or two.
    first_trial = 2 * geometry.bits - 1
    aim = "stepping to the next word, and errors at the tolerance"
    yield tiny.campaign(aim, "single-bit", first_trial=first_trial, trials=5, tolerance=1)


def _bias_copies(geometry: Geometry) -> Iterator[Directed]:
    if not geometry.protection.votes_on_bias:
        return
    draft, top = _Draft(geometry, units=2, rows=2), geometry.bits - 1
    draft.biases[:] = draft.biases[:, :1]
    # Bit b is flipped in the copies that b's own bits name, which gives all eight patterns.
    patterns = [(copy, b) for copy in range(BIAS_COPIES) for b in range(8) if b >> copy & 1]
    chosen = (
        *(Fault("bias", "flip", copy=copy, bit=top - b) for copy, b in patterns),
        Fault("weight", "drift", value=-0.7),
    )
    yield draft.campaign("two and three bias copies hit", "chosen", chosen=chosen, bias_shift=3)


def _saturation(geometry: Geometry) -> Iterator[Directed]:
    """The bias alone almost fills the output word. Near rows overflow it, and a far one not."""
    one = geometry.format.one
    for sign, end in ((1, "top"), (-1, "bottom")):
        draft = _Draft(geometry, units=2)
        draft.weights[:], draft.biases[:] = sign * one, sign * one
        draft.gammas[:] = 5 << geometry.format.mantissa_bits
        draft.x[0], draft.x[-1] = draft.centers[0], one
        yield draft.campaign(f"saturation at the {end}", "none", bias_shift=GUARD_BITS)


def _ties(geometry: Geometry) -> Iterator[Directed]:
    """Outputs that tie, or a lone one that is zero, unless a weight opens."""
    draft = _Draft(geometry, units=3, inputs=1, outputs=3, rows=5)
    draft.centers[:], draft.gammas[:], draft.biases[:] = draft.centers[0], draft.gammas[0], 0
    draft.weights[1:2], draft.weights[2:] = -draft.weights[0], 0
    yield draft.campaign("tied classes", "single-weight", classifier=True)


def _disputes(geometry: Geometry) -> Iterator[Directed]:
    """A sound channel would hide what the others do, so here each set of channels is hit."""
    channels, top = range(geometry.protection.channels), geometry.bits - 2
    if len(channels) == 1:
        return
    draft = _Draft(geometry, rows=2)
    last, output = draft.sites.units - 1, draft.sites.outputs - 1
    sets = [[c for c in channels if number >> c & 1] for number in range(1, 2 ** len(channels))]
    alike = [[Fault("weight", "flip", last, bit=top, channel=c) for c in hit] for hit in sets]
    unlike = [Fault("weight", "flip", index=output, bit=top - c, channel=c) for c in channels]
    yield draft.campaign("every way for channels to differ", "custom", custom=[*alike, unlike])
    # Under drift no two channels agree, so that each of them shows in the words or their flags.
    full = _Draft(geometry, geometry.units, inputs=1, outputs=1, rows=2)
    full.weights[:] //= geometry.units
    yield full.campaign(
        "every unit of every channel", "universal", rates=Rates(0.2, 0, 0), trials=2
    )


def _queue(geometry: Geometry) -> Iterator[Directed]:
    if geometry.queue:
        draft, count = _Draft(geometry, units=2, inputs=1, outputs=geometry.outputs), QUEUED_BLOCKS
        yield draft.campaign("a full queue", "universal", trials=3 * count // 2, blocks=count)


def _gamma_powers(geometry: Geometry) -> Iterator[Directed]:
    """Distances double from row to row, so that each gamma meets its whole flank."""
    fmt, powers = geometry.format, np.arange(2**GAMMA_POWER_BITS)
    for some in np.array_split(powers, -(-len(powers) // geometry.units)):
        draft = _Draft(geometry, units=len(some), inputs=1, outputs=1)
        unsigned = some << fmt.mantissa_bits | draft.gammas % 2**fmt.mantissa_bits
        draft.gammas[:] = np.where(unsigned > fmt.one, unsigned - 2**fmt.bits, unsigned)
        draft.centers[:] = -fmt.one
        draft.x = (-fmt.one + 2 ** np.arange(0, fmt.bits, 0.5)).astype(np.int64)[:, None]
        yield draft.campaign("every power of gamma", "none", bias_shift=5)


def _extreme_rows(geometry: Geometry) -> Iterator[Directed]:
    """The largest differences, and distances that would wrap to zero in too short a sum."""
    one = geometry.format.one
    draft = _Draft(geometry, units=2, inputs=geometry.inputs)
    draft.centers[:], draft.gammas[:] = np.array([[-one - 1], [one]])[: len(draft.gammas)], 0
    draft.x[:] = [[-one], [0], [one]]
    yield draft.campaign("extreme rows", "none", bias_shift=6)


def _tables(geometry: Geometry) -> Iterator[Directed]:
    """One row for each entry. A weight of minus one passes an entry's last bit to the output."""
    fmt = geometry.format
    low_bits, coarse, _ = power_tables(fmt)
    entries = np.arange(len(coarse))
    fractions = entries << low_bits | entries % 2**low_bits
    draft = _Draft(geometry, units=geometry.lanes, inputs=1, outputs=1)
    draft.centers[:], draft.weights[:], draft.gammas[:] = 0, -fmt.one - 1, 1 << fmt.mantissa_bits
    draft.x = np.ceil(np.sqrt(fractions << (fmt.distance_shift - 1))).astype(np.int64)[:, None]
    yield draft.campaign("every table entry in every lane", "none", bias_shift=7)


def _full_storage(geometry: Geometry) -> Iterator[Directed]:
    """Large weights of one sign fill the sum. The smaller network then runs among stale words."""
    draft = _Draft(geometry, geometry.units, geometry.inputs, geometry.outputs)
    one = geometry.format.one
    # Just short of saturation, which would hide a wrong word.
    largest = min(one, (one << GUARD_BITS) // (geometry.units + 4))
    draft.weights[:] = np.abs(draft.weights) % (largest // 8 + 1) - largest
    draft.gammas[:] //= 4
    draft.x[0] = draft.centers.mean(axis=0)
    top_of_last_weight = draft.sites.first_bias * geometry.bits - 1
    aim = "the last lane and slot"
    yield draft.campaign(aim, "single-bit", first_trial=top_of_last_weight, trials=2, bias_shift=1)
    smaller = _Draft(geometry, inputs=max(geometry.inputs - 1, 1), outputs=1)
    yield smaller.campaign("unused lanes and inputs", "none", bias_shift=2)


def _several_chunks(geometry: Geometry) -> Iterator[Directed]:
    inputs, rows = geometry.inputs_per_cycle, geometry.sample_words + 2
    draft = _Draft(geometry, units=1, inputs=inputs, outputs=1, rows=rows)
    yield draft.campaign("more rows than the memory holds", "single-weight", bias_shift=4)

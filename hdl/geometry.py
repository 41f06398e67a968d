"""The sizes that are fixed when the gateware is generated, and the cycles that follow from them."""

from dataclasses import dataclass, fields, replace
from math import ceil
from typing import ClassVar, NamedTuple

from rbfhil.model.campaign import Campaign
from rbfhil.model.faults.generator import STAGES
from rbfhil.model.faults.kinds import FaultKind, Pattern
from rbfhil.model.faults.protection import Protection, protection_named
from rbfhil.model.network import Network
from rbfhil.model.network.schedule import DEFAULT_LANES, cycles_per_slot
from rbfhil.model.numbers.formats import DEFAULT_BITS, GUARD_BITS, Format, number_format
from rbfhil.model.numbers.sites import Sites, site_layout, sites_of
from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.errors import InputError

MOST_LANES = 256
#: A square is made of three products, which a compact geometry takes one after another.
SQUARE_PRODUCTS = 3
#: More than the cycles that either the datapath or the fault loader takes to fill and drain.
PIPELINE_CYCLES = 48


class Shape(NamedTuple):
    """How one network lies in a geometry. A `last_` field is a counter's highest value."""

    last_slot: int
    #: The last lane in use in the last slot, which the units may not fill.
    last_lane: int
    #: A beat carries `inputs_per_cycle` inputs, one in each column.
    last_beat: int
    #: The last column in use in the last beat, which the inputs may not fill.
    last_column: int
    last_output: int
    #: A slot lasts for `last_phase + 1` cycles.
    last_phase: int
    last_site: int
    bias_shift: int


@dataclass(frozen=True)
class Geometry:
    """The size of a design. It serves every network that fits."""

    bits: int = DEFAULT_BITS
    lanes: int = DEFAULT_LANES
    inputs_per_cycle: int = 1
    #: The units that each lane can hold.
    slots: int = 8
    inputs: int = 1
    outputs: int = 1
    #: The depth of the sample memories. A row takes one word for each beat, or for each output.
    sample_words: int = 256
    #: For small parts: the generator is folded five times, and the error's square three times.
    compact: bool = False
    #: A protected design has several datapaths, and the sizes above are those of a full one.
    protect: str = "none"
    #: Whether it can run many blocks on one command, and keep their tallies.
    queue: bool = False

    #: Whether a lane's products take turns on one multiplier.
    folded: ClassVar[bool] = False

    def __post_init__(self) -> None:
        number_format(self.bits)
        protection_named(self.protect)
        for field in fields(self):
            if field.type is int:
                count = whole_number(field.name, getattr(self, field.name), 1)
                object.__setattr__(self, field.name, count)
        if self.lanes > MOST_LANES:
            raise InputError(f"{self.lanes} lanes are more than the limit of {MOST_LANES}.")
        if self.sample_words < max(self.beats, self.outputs):
            raise InputError(f"{self.sample_words} sample words do not hold one row.")

    @staticmethod
    def for_network(
        network: Network,
        bits: int = DEFAULT_BITS,
        lanes: int = DEFAULT_LANES,
        inputs_per_cycle: int = 1,
        sample_words: int = 512,
        compact: bool = False,
    ) -> Geometry:
        """The smallest geometry that holds `network`."""
        inputs, outputs = len(network.inputs), len(network.outputs)
        slots = ceil(network.units / max(lanes, 1))
        return Geometry(
            bits, lanes, inputs_per_cycle, slots, inputs, outputs, sample_words, compact
        )

    @property
    def format(self) -> Format:
        return number_format(self.bits)

    @property
    def protection(self) -> Protection:
        return protection_named(self.protect)

    @property
    def channels(self) -> tuple[Geometry, ...]:
        """The size of each datapath."""
        full, protection = replace(self, protect="none"), self.protection
        return (full,) * protection.datapaths + (full.one_lane(self.units),) * protection.referee

    def one_lane(self, units: int) -> Geometry:
        """The size of a referee that runs so many `units`."""
        return replace(self, lanes=1, slots=units)

    @property
    def units(self) -> int:
        return self.lanes * self.slots

    @property
    def beats(self) -> int:
        """The cycles in which a lane takes in one row."""
        return ceil(self.inputs / self.inputs_per_cycle)

    @property
    def sites(self) -> Sites:
        return site_layout(self.units, self.inputs, self.outputs)

    @property
    def output_spacing(self) -> int:
        """Cycles from one output word to the next."""
        return SQUARE_PRODUCTS if self.compact else 1

    @property
    def count_bits(self) -> int:
        """A block has fewer than `2^count_bits` output words, so no sum or count can overflow."""
        return 24 if self.compact else 30

    @property
    def lane_multipliers(self) -> int:
        """One squares each input's difference, one applies the gamma and one the weight."""
        return self.inputs_per_cycle + 2

    @property
    def multipliers(self) -> int:
        """The multipliers of the lanes, one for drift, and those that square the error."""
        square = SQUARE_PRODUCTS // self.output_spacing
        return self.protection.total_lanes(self.lanes) * self.lane_multipliers + 1 + square

    @property
    def largest_shape(self) -> Shape:
        phases = max(self.beats, self.outputs * self.output_spacing)
        counts = self.slots, self.lanes, self.beats, self.inputs_per_cycle, self.outputs, phases
        return Shape._make([*(count - 1 for count in counts), self.sites.total - 1, GUARD_BITS])

    def check_fits(self, network: Network) -> None:
        """Raise `InputError` if `network` has more units, inputs or outputs than this holds."""
        needed = sites_of(network)
        for name in ("units", "inputs", "outputs"):
            if getattr(needed, name) > getattr(self, name):
                raise InputError(
                    f"The network has {getattr(needed, name)} {name}, and this design holds "
                    f"{getattr(self, name)}. Build one for this network with `rbfhil build`."
                )

    def check_protection(self, campaign: Campaign) -> None:
        if campaign.protect != self.protect:
            raise InputError(
                f"This design was built with {argument(protect=self.protect)}. Pass the same, or "
                f"build another with {argument(protect=campaign.protect)}."
            )

    def shape(self, sites: Sites, bias_shift: int = 0) -> Shape:
        """How a network with these `sites` lies in this geometry."""
        last_slot, last_lane = divmod(sites.units - 1, self.lanes)
        last_beat, last_column = divmod(sites.inputs - 1, self.inputs_per_cycle)
        spacing = self.output_spacing
        phases = max(
            cycles_per_slot(sites.inputs, 1 + (sites.outputs - 1) * spacing, self.inputs_per_cycle),
            ceil(sites.outputs * spacing / (last_slot + 1)),
        )
        counters = last_slot, last_lane, last_beat, last_column, sites.outputs - 1, phases - 1
        return Shape(*counters, sites.total - 1, bias_shift)

    def inference_cycles(self, sites: Sites) -> int:
        """The cycles from one row to the next."""
        shape = self.shape(sites)
        return (shape.last_slot + 1) * (shape.last_phase + 1) + self.head_start(sites)

    def head_start(self, sites: Sites) -> int:
        """How much longer a referee's one lane takes for a row than a full datapath."""
        shape = self.shape(sites)
        slots = sites.units - 1 - shape.last_slot
        return self.protection.referee * slots * (shape.last_phase + 1)

    def settling_cycles(self, sites: Sites) -> int:
        """What a protection adds to the latency: a vote, and a queue for a row of several words."""
        queue = 3 + (sites.outputs - 1) * self.output_spacing if self.outputs > 1 else 0
        return self.protection.announces * (1 + queue)

    def chunk_rows(self, sites: Sites) -> int:
        """The rows that the sample memories hold at once."""
        return self.sample_words // cycles_per_slot(
            sites.inputs, sites.outputs, self.inputs_per_cycle
        )

    def load_cycles(self, sites: Sites, kind: FaultKind) -> int:
        """An upper bound for writing one trial's faulty words into the lanes."""
        draws = (self.bits + 1) // 2 if kind.pattern is Pattern.DRAWN_BITS else 1
        fold = STAGES if self.compact and kind.is_random else 1
        walk = self.protection.channels * sites.total * draws * fold
        return walk + PIPELINE_CYCLES * (2 if fold > 1 else 1)

    def trial_cycles(self, sites: Sites, kind: FaultKind, rows: int) -> int:
        """An upper bound for each of many trials, since one loads while another runs."""
        run, load = rows * self.inference_cycles(sites), self.load_cycles(sites, kind)
        round_trip = run + load + PIPELINE_CYCLES + self.settling_cycles(sites)
        return max(run, load, ceil(round_trip / 2))

    def campaign_cycles(self, campaign: Campaign, rows: int) -> int:
        """`trial_cycles` for any number of rows. Each chunk of them loads the trial anew."""
        size = self.chunk_rows(campaign.sites)
        whole, rest = divmod(rows, size)
        chunk, last = (self.trial_cycles(campaign.sites, campaign.kind, n) for n in (size, rest))
        return whole * chunk + bool(rest) * last

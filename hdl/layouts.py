"""The words and signatures that pass between the parts of the gateware."""

from enum import Enum

from amaranth import signed
from amaranth.lib import stream
from amaranth.lib.data import ArrayLayout, StructLayout
from amaranth.lib.wiring import In, Out, Signature

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.lib.pipeline import counter_bits
from rbfhil.model.numbers.fault_words import STUCK_LEVELS
from rbfhil.model.numbers.formats import DRIFT_BITS, power_tables
from rbfhil.model.numbers.sites import BIAS_COPIES

STUCK_BITS = counter_bits(len(STUCK_LEVELS))
#: Asks the datapath for one inference. `last_row` only travels along to the outputs.
ROW = StructLayout({"bank": 1, "last_row": 1})
#: A pulse on `start` asks for one trial's words in `bank`. `done` pulses with the last of them.
LOAD = Signature({"start": Out(1), "bank": Out(1), "done": In(1)})
#: A pulse on `start` begins a block of trials, whose output words are kept if `capture` is high.
#: `draining` says that words are not yet tallied, and `running` that the host must keep out.
BLOCK = Signature({"start": Out(1), "capture": Out(1), "running": Out(1), "draining": In(1)})


class Role(Enum):
    """What a site stores, in the order of the model's `ROLES`."""

    CENTER = 0
    GAMMA = 1
    WEIGHT = 2
    BIAS = 3


def shape_layout(geometry: Geometry) -> StructLayout:
    """The `Shape` of the loaded network."""
    highest = geometry.largest_shape._asdict()
    return StructLayout({name: counter_bits(last + 1) for name, last in highest.items()})


def fault_layout(geometry: Geometry) -> StructLayout:
    """The fault-injection registers: where to strike, and the fields of `FaultWords`."""
    change = {"drift": signed(DRIFT_BITS), "clear": geometry.bits, "flip": geometry.bits}
    target = counter_bits(geometry.protection.channels * geometry.sites.total)
    return StructLayout({"target": target, **change, "stuck": STUCK_BITS})


def place_layout(geometry: Geometry) -> StructLayout:
    """Where the datapath keeps a site's word."""
    counts = {
        "lane": geometry.lanes,
        "slot": geometry.slots,
        "index": max(geometry.beats, geometry.outputs),  # a centre's beat, or else the output
        "column": max(geometry.inputs_per_cycle, BIAS_COPIES),  # of a centre, or a bias's copy
    }
    return StructLayout({"role": Role} | {name: counter_bits(n) for name, n in counts.items()})


def store_layout(geometry: Geometry) -> StructLayout:
    """A write into the datapath's storage. `stuck` goes with a gamma."""
    place, word = place_layout(geometry), geometry.bits
    return StructLayout({"valid": 1, "bank": 1, "place": place, "word": word, "stuck": STUCK_BITS})


def destination_layout(geometry: Geometry) -> StructLayout:
    """Which channel a store is for, and its unit, which is a referee's slot."""
    counts = {"channel": geometry.protection.channels, "unit": geometry.units}
    return StructLayout({name: counter_bits(count) for name, count in counts.items()})


def table_store_layout(geometry: Geometry) -> StructLayout:
    """A write into the lanes' table `coarse` or `correction`, as `read_while_healing` takes it."""
    entry = counter_bits(len(power_tables(geometry.format).coarse))
    tables = {"coarse": 1, "correction": 1}
    return StructLayout(tables | {"again": 1, "entry": entry, "word": geometry.bits})


def beat_layout(geometry: Geometry) -> ArrayLayout:
    """The inputs that a lane takes in one cycle, one in each column."""
    return ArrayLayout(signed(geometry.bits), geometry.inputs_per_cycle)


def feed_signature(geometry: Geometry) -> Signature:
    """Rows for the datapath. `z` must answer `beat` a cycle later, from the row last accepted."""
    beat, z = counter_bits(geometry.beats), beat_layout(geometry)
    return Signature({"rows": Out(stream.Signature(ROW)), "beat": In(beat), "z": Out(z)})


def answer_layout(geometry: Geometry) -> StructLayout:
    """What the channels of a protected core must agree on, of an `output_layout`."""
    return StructLayout({"word": signed(geometry.format.output_bits), "saturated": 1})


def output_layout(geometry: Geometry) -> StructLayout:
    """One output word. `index` is the output's number, and `last` ends an inference."""
    position = {"row": ROW, "index": counter_bits(geometry.outputs), "last": 1}
    word = signed(geometry.format.output_bits)
    return StructLayout({"valid": 1, **position, "word": word, "saturated": 1})

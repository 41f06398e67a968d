"""The words that pass between the parts of the gateware."""

from enum import Enum

from amaranth import signed
from amaranth.lib import data

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.parts import counter_bits
from rbfhil.model.faults import STUCK_LEVELS
from rbfhil.model.formats import DRIFT_BITS, GUARD_BITS
from rbfhil.model.sites import BIAS_COPIES

STUCK_BITS = counter_bits(len(STUCK_LEVELS))


class Role(Enum):
    """What a site stores."""

    CENTER = 0
    GAMMA = 1
    WEIGHT = 2
    BIAS = 3


def shape_layout(geometry: Geometry) -> data.StructLayout:
    """The loaded network: `Shape`, with the last site and the bias's shift."""
    highest = geometry.largest_shape._asdict()
    highest |= {"last_site": geometry.sites.total - 1, "bias_shift": GUARD_BITS}
    return data.StructLayout({name: counter_bits(last + 1) for name, last in highest.items()})


def fault_layout(geometry: Geometry) -> data.StructLayout:
    """The fault-injection registers: where to strike, and the fields of `FaultWords`."""
    return data.StructLayout(
        {
            "target": counter_bits(geometry.sites.total),
            "drift": signed(DRIFT_BITS),
            "clear": geometry.bits,
            "flip": geometry.bits,
            "stuck": STUCK_BITS,
        }
    )


def place_layout(geometry: Geometry) -> data.StructLayout:
    """Where the datapath keeps a site's word."""
    return data.StructLayout(
        {
            "role": Role,
            "lane": counter_bits(geometry.lanes),
            "slot": counter_bits(geometry.slots),
            # A centre's beat, or the output of a weight or bias.
            "index": counter_bits(max(geometry.beats, geometry.outputs)),
            # A centre's column, or the copy of a bias.
            "column": counter_bits(max(geometry.inputs_per_cycle, BIAS_COPIES)),
        }
    )


def store_layout(geometry: Geometry) -> data.StructLayout:
    """A write into the datapath's storage. `stuck` goes with a gamma."""
    return data.StructLayout(
        {
            "valid": 1,
            "bank": 1,
            "place": place_layout(geometry),
            "word": geometry.bits,
            "stuck": STUCK_BITS,
        }
    )


def beat_layout(geometry: Geometry) -> data.ArrayLayout:
    return data.ArrayLayout(signed(geometry.bits), geometry.inputs_per_cycle)


#: Asks the datapath for one inference. `last_row` only travels along to the outputs.
ROW = data.StructLayout({"bank": 1, "last_row": 1})


def output_layout(geometry: Geometry) -> data.StructLayout:
    """One output word. `last` marks the last of an inference."""
    return data.StructLayout(
        {
            "valid": 1,
            "row": ROW,
            "index": counter_bits(geometry.outputs),
            "last": 1,
            "word": signed(geometry.format.output_bits),
            "saturated": 1,
        }
    )

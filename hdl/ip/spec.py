"""One frozen value that describes an exported core: its ports, its timing and its cost."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, ClassVar

import numpy as np
from amaranth import Module, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.datapath.datapath import latency
from rbfhil.hdl.datapath.multipliers import Watch
from rbfhil.hdl.datapath.storage import Memories, datapath_memories
from rbfhil.hdl.datapath.walk import CYCLES_TO_A_WORD
from rbfhil.hdl.geometry import PIPELINE_CYCLES, Geometry
from rbfhil.hdl.ip.faults import command_layout
from rbfhil.hdl.ip.loading.contents import Contents
from rbfhil.hdl.ip.loading.lite import lite_ports, pins_of
from rbfhil.hdl.ip.loading.loader import Loader
from rbfhil.hdl.ip.loading.register_map import address_bits
from rbfhil.hdl.lib.memory import filled_depth, is_shallow
from rbfhil.hdl.lib.pipeline import counter_bits
from rbfhil.model.faults.protection import Protection
from rbfhil.model.numbers.quantise import Quantised
from rbfhil.model.support.types import Ints

OUTPUT_FIELD_BITS = 32
#: How the name of a check signal ends, as in AMBA 5.
CHECK = "chk"
#: The heartbeat rests for so many cycles after a reset.
CYCLES_OF_REST = 2
#: From a word's write into the output queue until it is offered.
_QUEUE_CYCLES = 2
#: An iCE40's block RAMs read zero for about 3 µs after configuration: this long at 170 MHz.
POWER_UP_CYCLES = 512
#: Besides waiting and copying, a commit closes the input, starts the walk and judges the checksum.
_COMMIT_STEPS = 4
_WAKING_STEPS = 2


@dataclass(frozen=True)
class CoreSpec(ABC):
    """The gateware, test vectors, data sheet, estimates and assessment of a core all read this.

    Each protection has a subclass. What stands here holds for whole cores that run in step.
    """

    #: The size of one full datapath.
    geometry: Geometry
    quantised: Quantised
    fault_registers: bool = False
    loadable: bool = False
    checked_ports: bool = False

    protection: ClassVar[Protection]
    #: The protection's own outputs with their widths, and its bits of `m_axis_tuser`.
    status: ClassVar[tuple[tuple[str, int], ...]] = ()
    checks: ClassVar[tuple[str, ...]] = ()
    #: About the logic cells of a channel, outside its lanes and memories.
    control_cells: ClassVar[int]

    @abstractmethod
    def gateware(self) -> wiring.Component: ...

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of `core_spec` that give this core."""
        return {
            "lanes": self.geometry.lanes,
            "inputs_per_cycle": self.geometry.inputs_per_cycle,
            "fault_registers": self.fault_registers,
            "protect": self.protection.name,
            "loadable": self.loadable,
            "checked_ports": self.checked_ports,
        }

    @property
    def checks_range(self) -> bool:
        return "out_of_range" in self.checks

    @cached_property
    def contents(self) -> Contents:
        """What a load port would take, to run this network."""
        return Contents(self.quantised)

    @property
    def input_field_bits(self) -> int:
        """An input word travels as an integer of 8, 16 or 32 bits."""
        return 1 << (self.geometry.bits - 1).bit_length()

    @property
    def transfer_layout(self) -> data.ArrayLayout:
        return data.ArrayLayout(signed(self.input_field_bits), self.geometry.inputs_per_cycle)

    def transfers(self, z: Ints) -> Ints:
        """The fields of the transfers that carry the rows `z`, shaped (transfers, columns)."""
        columns = self.geometry.inputs_per_cycle
        # The core must ignore the fields past a row's end, so they hold a value that would show.
        filling = 2 ** (self.input_field_bits - 1) - 1
        padded = np.pad(z, ((0, 0), (0, -z.shape[1] % columns)), constant_values=filling)
        return padded.reshape(-1, columns)

    @property
    def user_layout(self) -> data.StructLayout:
        """The bits of `m_axis_tuser`. `winner` is a classifier's class, on a row's last word."""
        classes = self.quantised.network.classes
        fields = {"row_end": 1, "saturated": 1, "bad_row": 1}
        if classes:
            fields["winner"] = counter_bits(len(classes))
        return data.StructLayout(fields | dict.fromkeys(self.checks, 1))

    @property
    def tag_layout(self) -> data.StructLayout:
        """What a row's outputs must know of how it came in."""
        checked = {"out_of_range": 1} if self.checks_range else {}
        return data.StructLayout({"tlast": 1, "bad_row": 1, **checked})

    @property
    def ports(self) -> dict[str, wiring.Member]:
        """All but the clock, the reset, the `status` and the `check_ports`."""
        ports = {
            "s_axis_tvalid": In(1),
            "s_axis_tready": Out(1),
            "s_axis_tdata": In(self.transfer_layout.size),
            "s_axis_tlast": In(1),
            "m_axis_tvalid": Out(1),
            "m_axis_tready": In(1),
            "m_axis_tdata": Out(OUTPUT_FIELD_BITS),
            "m_axis_tlast": Out(1),
            "m_axis_tuser": Out(self.user_layout.size),
        }
        if self.fault_registers:
            ports |= {"fault_valid": In(1), "fault_ready": Out(1)}
            ports |= {f"fault_{name}": In(f.width) for name, f in command_layout(self.geometry)}
            ports |= {"fault_saturated": Out(1)}
        if self.loadable:
            ports |= lite_ports(address_bits(len(self.contents.words)))
        return ports

    @property
    def check_ports(self) -> dict[str, wiring.Member]:
        """With `checked_ports`: a bit for each byte of each stream signal, and the heartbeat."""
        if not self.checked_ports:
            return {}
        streams = {name: port for name, port in self.ports.items() if "_axis_" in name}
        checks = {name + CHECK: port.flow(ceil(port.shape / 8)) for name, port in streams.items()}
        return checks | {"heartbeat": Out(1)}

    @property
    def all_ports(self) -> dict[str, wiring.Member]:
        return self.ports | {name: Out(bits) for name, bits in self.status} | self.check_ports

    @property
    def inputs(self) -> dict[str, wiring.Member]:
        return {name: port for name, port in self.all_ports.items() if port.flow == In}

    @property
    def kept_registers(self) -> dict[str, int]:
        """The bits of some registers that each channel has, unless synthesis has merged them."""
        return {}

    @property
    def watch(self) -> Watch:
        """That of a full datapath's lanes, whose tick is the heartbeat."""
        return Watch(self.protection.announces + self.checked_ports)

    @property
    def seals_rows(self) -> bool:
        """Whether each beat of a row is stored with a parity bit."""
        return self.checked_ports

    @property
    def guards_bare_rows(self) -> bool:
        """Whether rows without a parity must keep off the constants that the channels share."""
        return self.protection.channels > 1 and not self.seals_rows

    @property
    def quiet_bits(self) -> int:
        """A sound core that holds a row offers a word within `2^quiet_bits` cycles."""
        return (self.geometry.beats + self.latency + self.slowest_row_cycles).bit_length()

    @property
    def watchdog_cycles(self) -> int:
        """The heartbeat stops after so many. One upset cannot take the count that far."""
        return (3 << self.quiet_bits) * self.checked_ports

    @property
    def row_cycles(self) -> int:
        """The cycles from one row to the next, at full speed."""
        return self.geometry.inference_cycles(self.quantised.sites)

    @property
    def slowest_row_cycles(self) -> int:
        """The same while a fault is present."""
        return self.row_cycles

    @property
    def sweep_cycles(self) -> int:
        """A core that heals rewrites each stored word once in this time."""
        return 0

    @property
    def healing_cycles(self) -> int | None:
        """After this long, no trace of an upset is left. None if the core does not heal."""
        return None

    @property
    def latency(self) -> int:
        """Cycles from a row's last input transfer to its first output transfer, in an idle core."""
        return 1 + self.answer_cycles(self.geometry) + _QUEUE_CYCLES

    def answer_cycles(self, geometry: Geometry) -> int:
        """From the cycle in which a datapath of `geometry` takes a row, to its first word."""
        cycles = geometry.inference_cycles(self.quantised.sites)
        return cycles - cycles // geometry.slots + geometry.beats + latency(geometry)

    @property
    def rows_in_flight(self) -> int:
        """The rows let in at once: enough to keep the datapath busy if the sink is always ready."""
        stay = self.geometry.beats + self.latency + self.geometry.outputs
        return ceil(stay / self.row_cycles)

    @property
    def copy_cycles(self) -> int:
        """The most that a commit takes to bring the words to an idle datapath."""
        return CYCLES_TO_A_WORD * len(self.contents.image)

    @property
    def start_cycles(self) -> int:
        """The most from the end of a reset until the core takes a row, or answers on its port."""
        copying = (self.copy_cycles + _COMMIT_STEPS) * self.loadable
        restoring = (self.quantised.sites.total + PIPELINE_CYCLES) * self.fault_registers
        return POWER_UP_CYCLES + _WAKING_STEPS + copying + restoring

    @property
    def commit_cycles(self) -> int:
        """The most that a commit takes in all. The rows inside and one that has begun go first."""
        rows = self.latency + (self.rows_in_flight + 2) * self.slowest_row_cycles
        return rows + self.copy_cycles + _COMMIT_STEPS

    @property
    def row_places(self) -> int:
        """The rows that the input buffer holds. Two do if one can come in while another runs."""
        return 2 if self.row_cycles > self.geometry.beats else 4

    @property
    def datapaths(self) -> tuple[Geometry, ...]:
        """The size of each channel's."""
        return (self.geometry,) * self.protection.channels

    @property
    def total_lanes(self) -> int:
        return self.protection.total_lanes(self.geometry.lanes)

    @property
    def multipliers(self) -> int:
        """Those of the lanes, and the injector's one for drift."""
        return (
            sum(each.lanes * each.lane_multipliers for each in self.datapaths)
            + self.fault_registers
        )

    def memories(self) -> Iterator[Memories]:
        """Those of all channels, but for a few that hold only flags."""
        geometry = self.geometry
        for _ in self.datapaths:
            yield from filled(datapath_memories(geometry, banks=1))
            yield from self._buffers(self.row_places, self.rows_in_flight * geometry.outputs)
            if self.loadable or self.fault_registers:
                yield Memories(1, len(self.contents.image), geometry.bits)

    def row_buffer_depth(self, places: int) -> int:
        """Each place has room for a whole power of two of beats."""
        return places << (self.geometry.beats - 1).bit_length()

    def _buffers(self, rows: int, answers: int) -> Iterator[Memories]:
        geometry = self.geometry
        beats = self.row_buffer_depth(rows)
        width = geometry.inputs_per_cycle * geometry.bits + self.seals_rows
        in_blocks = False if self.guards_bare_rows and is_shallow(beats) else None
        yield Memories(1, beats, width, in_blocks)
        if self.loadable and self.checks_range:
            yield Memories(2, geometry.inputs, geometry.bits, in_blocks=False)
        yield Memories(1, answers, geometry.format.output_bits + 1 + self.user_layout.size)

    def loader(self, m: Module, core: Any) -> Loader:
        """Add a `Loader` to `m`, which listens to the AXI4-Lite pins of `core`."""
        m.submodules.loader = loader = Loader(
            self.geometry,
            self.contents,
            self.commit_cycles,
            self.checks_range,
            self.protection,
        )
        m.d.comb += loader.request.eq(pins_of(core, loader.request.shape()))
        return loader


def filled(memories: Iterable[Memories]) -> Iterator[Memories]:
    """As deep as they are in an exported core."""
    return (each._replace(depth=filled_depth(each.depth)) for each in memories)


def powered_up(m: Module) -> Value:
    """Rises `POWER_UP_CYCLES` after a reset, since no register can tell if it is the first."""
    age = Signal(range(2 * POWER_UP_CYCLES))
    # It counts on to all ones, from where an upset of the top bit heals in one cycle.
    with m.If(~age.all()):
        m.d.sync += age.eq(age + 1)
    return age[-1]

"""The sizes, cycles and cost of the core that corrects faults."""

from collections.abc import Iterator

from rbfhil.hdl.datapath.storage import Memories, datapath_memories
from rbfhil.hdl.datapath.walk import CYCLES_TO_A_WORD, Walk
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.ip.detect.core import DetectingSpec
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.model.faults.protection import CORRECT
from rbfhil.model.numbers.formats import power_tables

#: Two run every row, and the last is the referee.
CHANNELS = 3
CORRECTIONS_BITS = 16
#: From a dispute over a word: one to clear the datapaths, and one to start the referee.
_RESTART_CYCLES = 2


class Schedule(CoreSpec):
    """Describes a core in which two datapaths run every row, and a referee settles disputes."""

    protection = CORRECT
    status = ("alarm", 1), ("failed", CHANNELS), ("corrections", CORRECTIONS_BITS)
    checks = DetectingSpec.checks
    control_cells = 700

    @property
    def referee(self) -> Geometry:
        return self.geometry.one_lane(self.quantised.sites.units)

    @property
    def head_start(self) -> int:
        """The referee starts a disputed row this much earlier, so that all answer together."""
        return self.answer_cycles(self.referee) - self.answer_cycles(self.geometry)

    @property
    def latency(self) -> int:
        """No word leaves until the whole row has been compared."""
        return super().latency + self.geometry.outputs

    @property
    def slowest_latency(self) -> int:
        """The same for a row whose last word is disputed."""
        return self.latency + self._rerun_cycles

    @property
    def slowest_row_cycles(self) -> int:
        first_try = self.answer_cycles(self.geometry) + self.geometry.outputs + 1
        return first_try + self._rerun_cycles

    @property
    def _rerun_cycles(self) -> int:
        return _RESTART_CYCLES + self.answer_cycles(self.referee) + self.geometry.outputs

    @property
    def place_bits(self) -> int:
        """The buffers have `2^place_bits` places, and a row keeps one until it leaves."""
        return max(super().rows_in_flight - 1, 1).bit_length()

    @property
    def row_places(self) -> int:
        return 1 << self.place_bits

    @property
    def rows_in_flight(self) -> int:
        """One in each place, and one whose last word is on offer."""
        return self.row_places + 1

    @property
    def tables(self) -> list[int]:
        """The entries of the two Gaussian tables."""
        _, coarse, correction = power_tables(self.geometry.format)
        return [*coarse.tolist(), *correction.tolist()]

    @property
    def image(self) -> list[int]:
        """Every word that a channel stores: the tables, any settings, and then the sites."""
        words = self.contents.words
        return self.tables + (words if self.loadable else words[len(self.contents.settings) :])

    @property
    def walk(self) -> Walk:
        return Walk(self.geometry, self.quantised.sites, len(self.image))

    @property
    def sweep_cycles(self) -> int:
        """The healers rewrite each stored word once in this time."""
        return CYCLES_TO_A_WORD * len(self.image)

    @property
    def copy_cycles(self) -> int:
        """A commit waits for the healers to come round to the network's first word."""
        return self.sweep_cycles + super().copy_cycles

    @property
    def healing_cycles(self) -> int:
        """After this long, no trace of an upset is left, if the sink is ready.

        One sweep mends it, the rows that it touched leave, and two more sweeps clear `failed`.
        """
        drain = self.slowest_row_cycles + self.rows_in_flight * self.row_cycles
        return 3 * self.sweep_cycles + drain

    def memories(self) -> Iterator[Memories]:
        places, outputs = self.row_places, self.geometry.outputs
        for geometry in (self.geometry, self.geometry, self.referee):
            yield from datapath_memories(geometry, banks=1, stuck_bits=0, votes_on_bias=False)
            yield from self._buffers(places, places << (outputs - 1).bit_length())
            yield Memories(1, len(self.image), geometry.bits)

"""The sizes, cycles and cost of the core that corrects faults."""

from collections.abc import Iterator
from dataclasses import asdict

from rbfhil.hdl.datapath.folding import FoldedGeometry
from rbfhil.hdl.datapath.storage import Memories, datapath_memories
from rbfhil.hdl.datapath.walk import CYCLES_TO_A_WORD, Walk
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.ip.detect.core import DetectingSpec
from rbfhil.hdl.ip.spec import CoreSpec, filled
from rbfhil.model.faults.protection import CORRECT, REFEREE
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
        """A core of one lane is meant for a small part, so its referee has one multiplier."""
        referee = self.geometry.one_lane(self.quantised.sites.units)
        return FoldedGeometry(**asdict(referee)) if self.geometry.lanes == 1 else referee

    @property
    def datapaths(self) -> tuple[Geometry, ...]:
        return self.geometry, self.geometry, self.referee

    @property
    def seals_rows(self) -> bool:
        """A row of several beats may wait long for the last of them."""
        return self.checked_ports or self.geometry.beats > 1

    @property
    def audit_cycles(self) -> int:
        """From the referee's start on a row, to its last word."""
        return self.answer_cycles(self.referee) + self.geometry.outputs - 1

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
        """All that a channel stores: the tables, and then the sites or a load port's image."""
        sites = self.contents.words[len(self.contents.settings) :]
        return self.tables + (self.contents.image if self.loadable else sites)

    @property
    def fixed_words(self) -> list[int]:
        """Those at the start of the image that no load changes."""
        return self.tables if self.loadable else self.image

    @property
    def walk(self) -> Walk:
        tail = len(self.contents.checksum_shifts) * self.loadable
        return Walk(self.geometry, self.quantised.sites, len(self.image), tail)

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

        One sweep mends it, the rows that it touched leave or are audited, and two more sweeps clear
        `failed`.
        """
        drain = self.slowest_row_cycles + self.rows_in_flight * self.row_cycles
        return 3 * self.sweep_cycles + drain + self.audit_cycles

    def memories(self) -> Iterator[Memories]:
        places, outputs = self.row_places, self.geometry.outputs
        for number, geometry in enumerate(self.datapaths):
            yield from filled(
                datapath_memories(geometry, banks=1, stuck_bits=0, votes_on_bias=False)
            )
            audited = number == REFEREE
            yield from self._buffers(places + audited, places << (outputs - 1).bit_length())
            yield Memories(1, len(self.image), geometry.bits)

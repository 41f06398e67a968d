"""The harness's memories and counters, which follow from the core alone."""

from dataclasses import dataclass
from math import ceil

from amaranth import signed
from amaranth.lib import data

from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.hdl.link.protocol import WORD_BYTES
from rbfhil.hdl.registers import DATA_BITS

#: The depth of an iCE40's block RAM at its widest.
_FEWEST_LINES = 256
#: The rows from which the throughput is counted, if there is room for so many.
_TIMED_ROWS = 32


@dataclass(frozen=True)
class Sizes:
    """Both memories have a line for each cycle, so that the core can run at its full speed."""

    spec: CoreSpec

    @property
    def transfer_bytes(self) -> int:
        return _power_of_two(self.spec.transfer_layout.size // 8)

    @property
    def line_words(self) -> int:
        """The addresses from one line of `INPUTS` to the next."""
        return ceil(self.transfer_bytes / WORD_BYTES)

    @property
    def transfers_in_a_line(self) -> int:
        return ceil(WORD_BYTES / self.transfer_bytes)

    @property
    def lines(self) -> int:
        """Those of each memory. Two rows always fit."""
        geometry = self.spec.geometry
        return max(_FEWEST_LINES, _power_of_two(2 * max(geometry.beats, geometry.outputs)))

    @property
    def rows(self) -> int:
        """The most that one job takes."""
        geometry, transfers = self.spec.geometry, self.lines * self.transfers_in_a_line
        return min(transfers // geometry.beats, self.lines // geometry.outputs)

    @property
    def timed_rows(self) -> int:
        return min(self.rows, _TIMED_ROWS)

    @property
    def answer(self) -> data.StructLayout:
        """An output transfer as it is kept. The word comes first, for a host that wants no more."""
        word = signed(self.spec.geometry.format.output_bits)
        return data.StructLayout({"word": word, "tlast": 1, "user": self.spec.user_layout.size})

    @property
    def answer_bits(self) -> int:
        """A line must also hold a register of the load port."""
        return max(int(self.answer.size), DATA_BITS * self.spec.loadable)

    @property
    def filling_bits(self) -> int:
        """With its sink stalled and gaps in its rows, the core is full within `2^this` cycles."""
        spec = self.spec
        return (spec.latency + 2 * (spec.rows_in_flight + 1) * spec.row_cycles).bit_length()

    @property
    def cycle_bits(self) -> int:
        """The job `rest` lasts until the highest of them is set."""
        spec = self.spec
        timed = spec.latency + (self.timed_rows + 1) * spec.row_cycles
        longest = max(spec.start_cycles, spec.healing_cycles or 0, timed, 2 << self.filling_bits)
        return 1 + longest.bit_length()


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()

"""How fast a board runs a campaign, with its serial link."""

from math import ceil

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.host.link import MOST_AT_ONCE
from rbfhil.hdl.host.tallies import words_needed
from rbfhil.hdl.link.protocol import EXCHANGE_BYTES, MOST_WRITTEN, PAGE_WORDS, WORD_BYTES
from rbfhil.hdl.link.uart import BITS_PER_BYTE
from rbfhil.hdl.registers import CONTROL, RESULTS
from rbfhil.model.faults.draws import DRIFT_INDEX_BITS
from rbfhil.model.faults.kinds import KINDS
from rbfhil.model.numbers.sites import Sites

#: Rates are stated for a `universal` campaign of this size.
ROWS, TRIALS, BLOCKS = 100, 10_000_000, 64

#: Allowed for each round trip: one USB frame each way.
USB_SECONDS = 0.002


def trial_cycles(geometry: Geometry, sites: Sites) -> int:
    """The clock cycles of one `universal` trial on all `ROWS`."""
    return sum(
        geometry.trial_cycles(sites, KINDS["universal"], n) for n in _chunks(geometry, sites)
    )


def campaign_rate(
    geometry: Geometry, sites: Sites, clock_mhz: float, baud: int, trials: int = TRIALS
) -> float:
    """Faulty inferences a second, from the first request to the last reply."""

    def seconds(*writes: int, read: int = 0) -> float:
        """For some writes and then a read or a wait, which share their round trips."""
        sent = sum(ceil(words / MOST_WRITTEN) for words in writes)
        asked = max(ceil(read / PAGE_WORDS), 1)
        line_bytes = (sent + asked) * EXCHANGE_BYTES + WORD_BYTES * (sum(writes) + read)
        return line_bytes * BITS_PER_BYTE / baud + (sent // MOST_AT_ONCE + asked) * USB_SECONDS

    command = seconds(CONTROL.words // 2)
    blocks = BLOCKS * (command + seconds(read=sites.outputs * RESULTS.stride))
    if geometry.queue:
        words = sum(words_needed(n, False, geometry.protection) for n in range(sites.outputs))
        blocks = seconds(BLOCKS, CONTROL.words // 2) + seconds(read=BLOCKS * words) + seconds()
    link = 3 * seconds() + seconds(sites.total, 2**DRIFT_INDEX_BITS, read=sites.total)
    for rows in _chunks(geometry, sites):
        link += seconds(rows * sites.inputs, rows * sites.outputs, CONTROL.words) + blocks
    return trials * ROWS / (link + trials * trial_cycles(geometry, sites) / (clock_mhz * 1e6))


def _chunks(geometry: Geometry, sites: Sites) -> list[int]:
    size = geometry.chunk_rows(sites)
    return [min(size, ROWS - start) for start in range(0, ROWS, size)]

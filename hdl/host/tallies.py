"""Reading the tallies of blocks from the chip."""

import numpy as np

from rbfhil.hdl.host.bus import RESET_MESSAGE, Bus
from rbfhil.hdl.registers import QUEUED_BLOCKS, RESULTS, TALLIES, Results
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import COUNTS, Tally
from rbfhil.model.faults.protection import Protection
from rbfhil.model.support.errors import DeviceError
from rbfhil.model.support.types import Ints


class TallyReader:
    """Reads what the chip at the end of `bus` has counted, if it still holds the `session`."""

    def __init__(self, bus: Bus, session: int) -> None:
        self._bus, self._session = bus, session

    def last_block(self, campaign: Campaign, trials: range) -> Tally:
        outputs = campaign.sites.outputs
        words = np.zeros(outputs * RESULTS.stride, np.int64)
        count = len(words) - RESULTS.stride + RESULTS.words
        words[:count] = self._bus.read(RESULTS.address, count)
        self._check(words[Results.session.value :: RESULTS.stride].tolist())
        return _tally(np.array([[trials.start, trials.stop]]), words.reshape(outputs, -1, 1))

    def queued_blocks(self, campaign: Campaign, blocks: Ints) -> Tally:
        words = np.zeros((campaign.sites.outputs, RESULTS.stride, QUEUED_BLOCKS), np.int64)
        classifier = campaign.network.classes is not None
        for output, page in enumerate(words):
            count = words_needed(output, classifier, campaign.protection) * QUEUED_BLOCKS
            page.flat[:count] = self._bus.read(TALLIES.address + output * page.size, count)
        self.check_session()
        return _tally(blocks, words[..., : len(blocks)])

    def check_session(self) -> None:
        """Raise if the chip has been reset, in which case what was read before means nothing."""
        self._check(self._bus.read(RESULTS.address + Results.session.value, 1))

    def _check(self, sessions: list[int]) -> None:
        if set(sessions) != {self._session}:
            raise DeviceError(RESET_MESSAGE)


def words_needed(output: int, classifier: bool, protection: Protection) -> int:
    """Of an output's page. The counts are alike on all pages, and the last two often zero."""
    last = Results.correct if classifier else Results.signature
    last = Results.flagged if protection.announces else last
    return (Results.worst_trial if output else last).offsets.stop


def _tally(blocks: Ints, words: Ints) -> Tally:
    """From `words` shaped (outputs, words of a page, blocks)."""
    found = RESULTS.unpack(words.astype(object).transpose(1, 2, 0))
    return Tally(
        blocks,
        sse=found[Results.sse],
        worst=found[Results.worst].astype(np.int64),
        worst_trial=blocks[:, :1] + found[Results.worst_trial].astype(np.int64),
        **{name: found[Results[name]][:, 0].astype(np.int64) for name in COUNTS},
        bit_exact=True,
    )

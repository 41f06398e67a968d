"""From the fault-injection registers back to faults that a person can read."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.faults.chosen import Fault
from rbfhil.model.network import Network
from rbfhil.model.numbers.fault_words import STUCK_LEVELS, FaultWords
from rbfhil.model.numbers.formats import DRIFT_FRACTION_BITS
from rbfhil.model.numbers.sites import BIAS_COPIES, by_role, sites_of
from rbfhil.model.support.types import Ints

#: What is wrong at a site. The numbers from 0 on are its bits.
_DRIFT, _STUCK_UNIT, _OPEN = -3, -2, -1
_NAMED_AT_ONCE = 1 << 14


class Places(NamedTuple):
    """Where some sites are, as `Fault` names it."""

    site: NDArray[np.str_]
    group: Ints
    copy: Ints
    number: Ints
    channel: Ints


def locate_sites(network: Network, numbers: Ints) -> Places:
    sites, ends = sites_of(network), np.cumsum(network.copies)
    channel, numbers = np.divmod(numbers, sites.total)
    is_bias = numbers >= sites.first_bias
    unit, field = np.divmod(np.where(is_bias, 0, numbers), sites.per_unit)
    output, bias_copy = np.divmod(numbers - sites.first_bias, BIAS_COPIES)
    group = np.searchsorted(ends, unit, side="right")
    roles = [is_bias, field < sites.inputs, field == sites.inputs]
    return Places(
        np.select(roles, ["bias", "center", "gamma"], "weight"),
        group,
        np.where(is_bias, bias_copy, unit - ends[group] + network.copies[group]),
        np.select(roles, [output, field, 0], field - sites.inputs - 1),
        channel,
    )


class DecodedFaults(Sequence[Fault]):
    """The faults in register contents shaped (sites,). As chosen faults, they do the same.

    The drifts come last, since they do the least harm. A trial can hold millions of faults, so each
    is made only when it is asked for.
    """

    def __init__(self, words: FaultWords, network: Network, bits: int) -> None:
        self._words, self._network, sites = words, network, sites_of(network)
        self._has_channels = len(words.clear) > sites.total
        opens = words.clear == 2**bits - 1
        by_site = by_role(sites, opens.reshape(-1, sites.total))
        by_site.gammas[:] = by_site.biases[:] = False
        masks = np.where(opens, 0, words.clear) | words.flip
        self._opens, hit = opens, np.flatnonzero(masks)
        found = {_STUCK_UNIT: np.flatnonzero(words.stuck), _OPEN: np.flatnonzero(opens)}
        found |= {bit: hit[masks[hit] >> bit & 1 > 0] for bit in range(bits)}
        found[_DRIFT] = np.flatnonzero((words.drift != 0) & ~opens)
        site = np.concatenate(list(found.values()))
        flaw = np.repeat(np.array(list(found), np.int8), [len(each) for each in found.values()])
        order = np.lexsort((site, flaw == _DRIFT))
        self._site, self._flaw = site[order], flaw[order]

    def __len__(self) -> int:
        return len(self._site)

    def __getitem__(self, at: Any) -> Any:
        site, flaw = np.atleast_1d(self._site[at], self._flaw[at])
        words = (field[site] for field in self._words)
        columns = flaw, self._opens[site], *locate_sites(self._network, site), *words
        faults = tuple(map(self._fault, *(column.tolist() for column in columns), strict=True))
        return faults if isinstance(at, slice) else faults[0]

    def __iter__(self) -> Iterator[Fault]:
        for start in range(0, len(self), _NAMED_AT_ONCE):
            yield from self[start : start + _NAMED_AT_ONCE]

    def _fault(self, flaw: int, is_open: bool, site: str, *numbers: int) -> Fault:
        group, copy, index, channel, drift, clear, flip, stuck = numbers
        effect, bit, value = "open", None, None
        if flaw == _DRIFT:
            effect, value = "drift", drift / 2**DRIFT_FRACTION_BITS
        elif flaw == _STUCK_UNIT:
            site, effect, value = "unit", "stuck", STUCK_LEVELS[stuck]
        elif flaw != _OPEN:
            sticks = clear >> flaw & 1 and not is_open
            effect, bit, value = (
                ("stuck", flaw, flip >> flaw & 1) if sticks else ("flip", flaw, None)
            )
        # The checks of a typed fault would take twenty times as long.
        fault = object.__new__(Fault)
        vars(fault).update(site=site, effect=effect, group=group, copy=copy, index=index)
        vars(fault).update(bit=bit, value=value, channel=channel if self._has_channels else None)
        return fault

"""Trials whose faults the user lists, and those faults as a table for the back ends."""

from collections.abc import Iterable, Sequence, Sized
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from rbfhil.model.faults.chosen import Fault, checked_faults, register_words
from rbfhil.model.faults.protection import Protection
from rbfhil.model.network import Network
from rbfhil.model.numbers.fault_words import FaultWords
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Ints

#: They are all held in memory, and in a result file.
MOST_TRIALS = 1_000_000


class FaultSets(tuple[tuple[Fault, ...], ...]):
    """Each trial's faults, checked once however many campaigns share them."""

    @staticmethod
    def of(trials: Any, most: int | None = None) -> FaultSets:
        """All of a list of trials, and of a generator the first `most`, if that is given."""
        if isinstance(trials, FaultSets):
            return trials
        most = None if isinstance(trials, Sized) else most
        sets = []
        for number, faults in enumerate(islice(_iterated(trials), most or MOST_TRIALS + 1)):
            if number == MOST_TRIALS:
                raise InputError(f"A custom campaign has at most {MOST_TRIALS:,} trials.")
            try:
                sets.append(checked_faults(faults, "Each trial"))
            except InputError as error:
                raise InputError(f"In trial {number}: {error}") from None
        return FaultSets(sets)

    @cached_property
    def distinct(self) -> frozenset[Fault]:
        return frozenset(chain.from_iterable(self))


def _iterated(trials: Any) -> Iterable[Any]:
    if not isinstance(trials, Iterable):
        raise InputError("'custom' must be a list of trials, each of them a list of Fault.")
    return trials


class Given(NamedTuple):
    """Trial t has the `entries` from `starts[t]` up to `starts[t + 1]`."""

    starts: Ints
    #: (entries, 5): a site, and its drift, clear, flip and stuck words.
    entries: Ints

    def fault_words(self, trials: Ints, sites: int) -> FaultWords:
        """Shaped (trials, sites)."""
        words = np.zeros((len(FaultWords._fields), len(trials), sites), np.int64)
        for row, trial in enumerate(trials.tolist()):
            own = self.entries[self.starts[trial] : self.starts[trial + 1]]
            words[:, row, own[:, 0]] = own[:, 1:].T
        return FaultWords(*words)


def encode_trials(
    trials: Sequence[Sequence[Fault]],
    network: Network,
    bits: int,
    lanes: int,
    protection: Protection,
) -> Given:
    """All faults of a trial are present at once, so those at one site share its words."""
    known: dict[Fault, tuple[list[int], tuple[int, ...]]] = {}
    starts, entries = [0], list[tuple[int, ...]]()
    for faults in trials:
        merged: dict[int, tuple[int, ...]] = {}
        taken: dict[tuple[int, object], Fault] = {}
        for fault in faults:
            if (encoded := known.get(fault)) is None:
                encoded = known[fault] = register_words(fault, network, bits, lanes, protection)
            sites, words = encoded
            for site in sites:
                part = fault.effect if fault.bit is None else fault.bit
                earlier = taken.setdefault((site, part), fault)
                if (earlier.effect, earlier.value) != (fault.effect, fault.value):
                    raise InputError(f"The faults '{earlier}' and '{fault}' contradict each other.")
                so_far = merged.get(site)
                merged[site] = (
                    words if so_far is None else tuple(map(int.__or__, so_far, words, strict=True))
                )
        entries += [(site, *words) for site, words in merged.items()]
        starts.append(len(entries))
    return Given(np.array(starts, np.int64), np.array(entries, np.int64).reshape(-1, 5))

"""What a back end answers for each block of trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.campaign.campaign import Campaign
from rbfhil.model.network import winning_class
from rbfhil.model.support.types import Flags, Ints

SIGNATURE_BITS = 32
COUNTS = ("masked", "critical", "correct", "saturated", "signature", "flagged")
ARRAYS = ("blocks", "sse", "worst", "worst_trial", *COUNTS)


@dataclass(frozen=True, eq=False)
class Tally:
    """The sums, counts and maxima that a back end gives, with one row for each block of trials.

    Tallies of other rows or other trials of a block combine exactly. Bit-exact back ends count in
    output words, with `sse` as Python integers since it outgrows 64 bits. `float` counts in the
    data's units.
    """

    #: (blocks, 2): each block's first trial, and the one after its last.
    blocks: Ints
    #: (blocks, outputs): the sum of squared differences from the targets.
    sse: NDArray[Any]
    #: (blocks, outputs): the largest distance from the fault-free output, and its first trial.
    #: A flagged inference does not count here.
    worst: NDArray[Any]
    worst_trial: Ints
    #: Inferences whose outputs all equal the fault-free ones.
    masked: Ints
    #: Inferences with an output beyond the tolerance, or with a changed class.
    critical: Ints
    #: A classifier's inferences that give the true class.
    correct: Ints
    #: Output words that saturated.
    saturated: Ints
    #: The sum of all output words, modulo 2^32.
    signature: Ints
    #: Inferences with an untrusted word. They count as neither masked nor critical.
    flagged: Ints
    #: Whether it counts in output words.
    bit_exact: bool = True

    @staticmethod
    def empty(blocks: Ints, outputs: int, bit_exact: bool = True) -> Tally:
        shape = len(blocks), outputs
        return Tally(
            blocks,
            sse=np.zeros(shape, object if bit_exact else np.float64),
            worst=np.zeros(shape, np.int64 if bit_exact else np.float64),
            worst_trial=np.repeat(blocks[:, :1], outputs, axis=1),
            **{name: np.zeros(len(blocks), np.int64) for name in COUNTS},
            bit_exact=bit_exact,
        )

    @staticmethod
    def join(parts: Sequence[Tally]) -> Tally:
        """The blocks of `parts`, one after another."""
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS}
        return Tally(**joined, bit_exact=parts[0].bit_exact)

    @property
    def trials(self) -> Ints:
        """The number of trials in each block."""
        return self.blocks[:, 1] - self.blocks[:, 0]

    def absorb(self, part: Tally) -> None:
        """Add a tally whose blocks each lie within one of these."""
        into = np.searchsorted(self.blocks[:, 0], part.blocks[:, 0], side="right") - 1
        for name in ("sse", *COUNTS):
            np.add.at(getattr(self, name), into, getattr(part, name))
        self.signature[into] %= 2**SIGNATURE_BITS

        earlier, earlier_trial = self.worst[into], self.worst_trial[into]
        np.maximum.at(self.worst, into, part.worst)
        never = np.iinfo(np.int64).max
        self.worst_trial[into] = np.where(earlier == self.worst[into], earlier_trial, never)
        ties = np.where(part.worst == self.worst[into], part.worst_trial, never)
        np.minimum.at(self.worst_trial, into, ties)

    def differences(self, other: Tally) -> list[tuple[int, str]]:
        """The block and the field of each disagreement, in the order of the blocks."""
        return sorted(
            (int(block), name)
            for name in ARRAYS
            for block in set(np.nonzero(getattr(self, name) != getattr(other, name))[0])
        )


class Answers(NamedTuple):
    """What a core sends in one trial."""

    #: (rows, outputs): words, or from `float` the data's units.
    outputs: NDArray[Any]
    #: The rows that have an untrusted word.
    flagged: Flags

    @staticmethod
    def trusted(outputs: NDArray[Any]) -> Answers:
        return Answers(outputs, np.zeros(len(outputs), np.bool_))


class Backend(Protocol):
    """Runs the trials of a campaign on some of its rows."""

    def tally(self, campaign: Campaign, blocks: Ints, rows: range) -> Tally: ...

    def answers(self, campaign: Campaign, trial: int, rows: range) -> Answers: ...


def trial_blocks(trials: range, count: int) -> Ints:
    """`trials` in `count` blocks of near-equal size, or in blocks of one if they are fewer."""
    count = min(count, len(trials))
    edges = np.array([trials.start + len(trials) * i // count for i in range(count + 1)], np.int64)
    return np.column_stack([edges[:-1], edges[1:]])


def single_trial_blocks(trials: range) -> Ints:
    return np.arange(trials.start, trials.stop)[:, None] + np.arange(2)


def judge(
    outputs: NDArray[Any], fault_free: NDArray[Any], tolerances: NDArray[Any], classifier: bool
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Which inferences are masked, and which critical. The last axis holds their outputs."""
    deviations = np.abs(outputs - fault_free)
    critical = (deviations > tolerances).any(axis=-1)
    if classifier:
        critical |= winning_class(outputs) != winning_class(fault_free)
    return np.asarray((deviations == 0).all(axis=-1)), np.asarray(critical)


def score(
    trials: Ints,
    outputs: NDArray[Any],
    fault_free: NDArray[Any],
    targets: NDArray[Any],
    tolerances: NDArray[Any],
    classifier: bool,
    bit_exact: bool = True,
) -> Tally:
    """Blocks of one trial each, from `outputs` shaped (trials, rows, outputs)."""
    tally = Tally.empty(np.column_stack([trials, trials + 1]), outputs.shape[-1], bit_exact)
    errors = (outputs - targets).astype(tally.sse.dtype, copy=False)
    masked, critical = judge(outputs, fault_free, tolerances, classifier)
    if classifier:
        tally.correct[:] = (winning_class(outputs) == winning_class(targets)).sum(axis=1)
    if bit_exact:
        tally.signature[:] = outputs.sum(axis=(1, 2)) % 2**SIGNATURE_BITS
    tally.sse[:] = (errors**2).sum(axis=1)
    tally.worst[:] = np.abs(outputs - fault_free).max(axis=1)
    tally.masked[:] = masked.sum(axis=1)
    tally.critical[:] = critical.sum(axis=1)
    return tally

"""The rows and the fault trials that test an exported core."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.spread import spread_rows
from rbfhil.model.faults.kinds import KINDS, Pattern
from rbfhil.model.faults.rates import Rates
from rbfhil.model.network import class_targets
from rbfhil.model.numbers.fault_words import STUCK_CODES, FaultWords
from rbfhil.model.numbers.quantise import Quantised
from rbfhil.model.numbers.sites import by_role
from rbfhil.model.support.types import Ints
from rbfhil.model.training.quality import rms_and_worst

#: High enough that a trial of a small network holds several bit errors.
RATES = Rates(ber=0.02)
_ROUNDING_ROWS = 128


def input_words(quantised: Quantised, x: ArrayLike | None, count: int) -> Ints:
    """Up to `count` rows, then the ends of the inputs' range and of the format's."""
    network, one = quantised.network, quantised.format.one
    ends = np.array([(column.min, column.max) for column in network.inputs]).T
    if x is None:
        words = quantised.encode_inputs(spread_rows(network, count))
    else:
        words = quantised.encode_inputs(network.input_rows(x))
        words = words[np.linspace(0, len(words) - 1, min(count, len(words))).astype(int)]
    columns = np.arange(len(network.inputs))
    extremes = [np.where(columns % 2, *pair) for pair in ((one, one), (-one - 1, -one - 1))]
    extremes += [np.where(columns % 2, one, -one), 0 * columns]
    return np.vstack([words, quantised.encode_inputs(ends), extremes])


def fault_trials(quantised: Quantised, lanes: int) -> Iterator[tuple[str, FaultWords]]:
    """Trials of the campaigns at seed 0, each with its name, and the largest output there is."""
    sites, fmt = quantised.sites, quantised.format
    # A trial's faults do not depend on the samples.
    x, y = np.zeros((1, sites.inputs)), class_targets(np.zeros(1, np.int64), sites.outputs)
    base = Campaign(quantised.network, x, y, rates=RATES, bits=fmt.bits, lanes=lanes)
    random = np.random.default_rng(0)
    names = [name for name, kind in KINDS.items() if kind.pattern is not Pattern.GIVEN]
    for campaign in (each for name in names for each in base.of_kind(name)):
        kind = campaign.kind
        count = 1 if kind.hits_bits else max(kind.levels, 2)
        possible = count if kind.is_random else campaign.possible_trials
        label = f"{kind.name} ({campaign.bit_fault})" if kind.hits_bits else kind.name
        for trial in sorted(random.choice(possible, min(count, possible), replace=False).tolist()):
            yield f"{label} trial {trial}", campaign.trial_faults(trial)

    largest = FaultWords.sound(sites.total)
    by_role(sites, largest.stuck).gammas[:] = STUCK_CODES[1]
    for masks, value in ((largest.clear, 2**fmt.bits - 1), (largest.flip, fmt.one)):
        words = by_role(sites, masks)
        words.weights[:] = words.biases[:] = value
    yield "every unit, weight and bias at full scale", largest


def rounding_errors(quantised: Quantised) -> tuple[float, ...]:
    """The RMS error that the words add to each output across the trained range."""
    network = quantised.network
    x = spread_rows(network, _ROUNDING_ROWS)
    return rms_and_worst(quantised.answers(network.scale_inputs(x)) - network.predict(x))[0]

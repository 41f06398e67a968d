"""Triple modular redundancy: three whole networks and a sound median voter for each output.

It exists only in the model, as the design that hardening has to be compared with.
"""

from functools import partial

import numpy as np

from rbfhil.model.backends.floating import FloatRows
from rbfhil.model.campaign import Campaign
from rbfhil.model.faults.rates import Rates
from rbfhil.model.hardening.two_threads import side_by_side, two_threads
from rbfhil.model.network import Network
from rbfhil.model.support.types import Floats

REPLICAS = 3

_BLOCK_ROWS, _BLOCK_TRIALS = 100, 64
_FEWEST_BLOCKS, _MOST_BLOCKS = 20, 400
_HIDDEN_VALUES = 10**8  # about a second


def tmr_estimates(network: Network, x: Floats, y: Floats, rates: Rates = Rates()) -> Floats:
    """Independent estimates of each output's Ea behind the voter, shaped (blocks, outputs).

    A median has no closed form, so each block draws its own rows and its own trials.
    """
    generator = np.random.default_rng(0)
    rows, trials = min(len(x), _BLOCK_ROWS), REPLICAS * _BLOCK_TRIALS
    values = rows * trials * network.units
    count = int(np.clip(_HIDDEN_VALUES // values, _FEWEST_BLOCKS, _MOST_BLOCKS))
    fault_free = (network.predict(x) - y) ** 2
    drawn = [generator.choice(len(x), rows, replace=False) for _ in range(count)]

    def added_error(block: int) -> Floats:
        taken = drawn[block]
        campaign = Campaign(network, x[taken], y[taken], "universal", rates)
        samples, hit = FloatRows(campaign, range(rows)), campaign.sampled_share
        batches = samples.faulty_outputs(block * trials + np.arange(trials))
        replicas = np.split(np.concatenate([outputs for _, outputs in batches]), REPLICAS)
        sound = np.broadcast_to(samples.fault_free, replicas[0].shape)
        errors = (
            np.median(three, axis=0) - y[taken] for three in (replicas, [sound, *replicas[1:]])
        )
        all_hit, two_hit = ((each**2 - fault_free[taken]).mean(axis=(0, 1)) for each in errors)
        # At rare rates every trial holds a hit. One replica that is hit alone is outvoted.
        return np.asarray(hit**3 * all_hit + REPLICAS * hit**2 * (1 - hit) * two_hit)

    added: list[Floats] = []
    with two_threads():
        for block in range(1, count, 2):
            added += side_by_side(
                partial(added_error, block - 1), partial(added_error, block), values
            )
        if count % 2:
            added.append(added_error(count - 1))
    return np.asarray(fault_free.mean(axis=0) + np.array(added))

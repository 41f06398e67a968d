"""Hypothesis strategies for campaigns, with the awkward cases made likely."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from networks import random_case, some_faults, some_trials

from rbfhil.model.campaign import Campaign
from rbfhil.model.faults.kinds import BIT_FAULTS, KINDS
from rbfhil.model.faults.rates import Rates

rates = st.builds(
    Rates,
    drift=st.sampled_from([0, 0.05, 0.45]),
    open=st.sampled_from([0, 0.002, 0.05, 0.5, 1]),
    stuck=st.sampled_from([0, 0.002, 0.05, 0.5]),
    ber=st.sampled_from([0, 1e-12, 3e-4, 0.002, 0.1, 1]),
)


@st.composite
def campaigns(draw, bits, lanes, inputs, outputs, units, rows, trials=3, protect="none"):
    """Any kind of campaign on a network within these sizes, from any of its trials."""
    copies = draw(st.integers(1, min(3, units)))
    network, x, y = random_case(
        seed=draw(st.integers(0, 2**16)),
        inputs=draw(st.integers(1, inputs)),
        outputs=draw(st.integers(1, outputs)),
        groups=draw(st.integers(1, units // copies)),
        rows=draw(st.integers(1, rows)),
        classifier=draw(st.booleans()),
        most_copies=copies,
    )
    faults = draw(st.sampled_from([*KINDS, "universal", "universal", "bit-errors"]))
    campaign = Campaign(
        network,
        x,
        y,
        faults,
        draw(rates),
        seed=draw(st.sampled_from([0, 1, 0x9E3779B9, 2**32 - 1])),
        bits=bits,
        lanes=lanes,
        bit_fault=draw(st.sampled_from(list(BIT_FAULTS))),
        chosen=some_faults(network, bits, protect) if faults == "chosen" else (),
        custom=some_trials(network, bits, protect) if faults == "custom" else (),
        tolerance=draw(st.sampled_from([None, 0.0, 0.5, 1e9])),
        max_rounding=1e9,
        protect=protect,
    )
    trials = min(trials, campaign.possible_trials)
    last_start = campaign.possible_trials - trials
    first = draw(st.one_of(st.just(last_start), st.integers(0, last_start)))
    return at_the_extremes(replace(campaign, trials=trials, first_trial=first))


def at_the_extremes(campaign):
    """The first rows become the largest and the smallest input words."""
    quantised, x = campaign.quantised, campaign.x.copy()
    reach = quantised.format.one * quantised.input_step
    for row, sign in zip(range(len(x) - 1), (1, -1), strict=False):
        x[row] = np.array([c.offset + sign * reach * c.scale for c in campaign.network.inputs])
    return replace(campaign, x=x)

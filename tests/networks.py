"""Networks and campaigns that the tests share."""

from dataclasses import replace

import numpy as np

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import Answers, Tally, judge, score
from rbfhil.model.faults.chosen import Fault
from rbfhil.model.faults.kinds import BIT_FAULTS
from rbfhil.model.faults.protection import PROTECTIONS
from rbfhil.model.faults.rates import Rates
from rbfhil.model.network import Input, Network, Output, class_targets
from rbfhil.model.numbers.fault_words import FaultWords
from rbfhil.model.numbers.reference import totals
from rbfhil.model.numbers.sites import by_role


def random_case(seed, inputs, outputs, groups, rows, classifier=False, most_copies=3):
    """A network with inputs and targets for it. Its outputs differ widely in scale."""
    random = np.random.default_rng(seed)
    offsets, scales = random.normal(0, 10, inputs), random.uniform(0.1, 10, inputs)
    network = Network(
        tuple(
            Input(f"x{i}", o, s, o - 2 * s, o + 2 * s)
            for i, (o, s) in enumerate(zip(offsets, scales, strict=True))
        ),
        tuple(
            Output("class") if classifier else Output(f"y{i}", random.normal(), 30.0 ** (i % 3 - 1))
            for i in range(outputs)
        ),
        centers=random.uniform(-2, 2, (groups, inputs)),
        gammas=random.uniform(0.2, 2, groups) / inputs,
        weights=random.normal(size=(groups, outputs)),
        bias=random.normal(size=outputs) * (0.1 if classifier else 2),
        copies=random.integers(1, most_copies + 1, groups),
        classes=tuple(f"c{i}" for i in range(max(outputs, 2))) if classifier else None,
    )
    x = offsets + scales * random.uniform(-2, 2, (rows, inputs))
    if classifier:
        return network, x, class_targets(random.integers(max(outputs, 2), size=rows), outputs)
    noise = 0.1 * network.output_scales * random.normal(size=(rows, outputs))
    return network, x, network.predict(x) + noise


def some_faults(network, bits, protect="none"):
    """One fault of each sort, several of them in one word. Some strike two channels alike."""
    last, protection = network.groups - 1, PROTECTIONS[protect]
    faults = (
        Fault("center", "drift", value=-0.4),
        Fault("center", "flip", bit=bits - 3),
        Fault("center", "stuck", bit=1, value=1),
        Fault("gamma", "flip", bit=bits - 4),
        Fault("weight", "open", last, int(network.copies[last]) - 1, len(network.outputs) - 1),
        Fault("bias", "flip", copy=0, bit=bits - 2),
        Fault("bias", "flip", copy=2, bit=bits - 2),
        Fault("unit", "stuck", last, value=-1),
    )
    if not protection.announces:
        return faults
    faults = [
        fault
        for fault in faults
        if protection.votes_on_bias or fault.site != "bias" or not fault.copy
    ]
    spread = [replace(each, channel=n % protection.channels) for n, each in enumerate(faults)]
    return (*spread[:-1], *(replace(faults[-1], channel=n) for n in (1, 0)))


def some_trials(network, bits, protect="none"):
    """Trials of several faults, of one and of none, so that what one leaves behind would show."""
    faults = some_faults(network, bits, protect)
    return [faults[:4], faults[4:], (), faults[1:2], faults, faults[-1:], faults[-2:]]


def every_campaign(network, x, y, random_trials=4, **settings):
    """One campaign of each kind and of each bit fault, and one that is conditioned on a hit."""
    base = Campaign(network, x, y, "none", Rates(ber=0.03), **settings)
    plain = ["none", "single-weight", "single-neuron", "single-lane"]
    return [
        *(replace(base, faults=faults) for faults in plain),
        replace(base, faults="universal", trials=random_trials),
        *(replace(base, faults="single-bit", bit_fault=hit) for hit in BIT_FAULTS),
        *(
            replace(base, faults="bit-errors", bit_fault=hit, trials=random_trials)
            for hit in BIT_FAULTS
        ),
        replace(base, faults="bit-errors", rates=Rates(ber=1e-9), trials=random_trials),
        replace(base, faults="custom", custom=some_trials(network, base.bits, base.protect)),
        replace(base, faults="chosen", chosen=some_faults(network, base.bits, base.protect)),
    ]


def reference_answers(campaign, trial):
    """A plain inference for each channel, and a vote. Also gives which words saturated."""
    quantised, sites = campaign.quantised, campaign.sites
    z, _ = campaign.sample_words(range(campaign.samples))
    bits, channels = quantised.format.output_bits, []
    for faults in np.reshape(campaign.trial_faults(trial), (4, -1, sites.total)).swapaxes(0, 1):
        sound = quantised.words.copy()
        if campaign.protect == "correct":  # a channel stores only the first copy of a bias
            for words in (sound, faults):
                by_role(sites, words).biases[:] = by_role(sites, words).biases[..., :1]
        total = totals(sound, quantised.bias_shift, sites, quantised.format, FaultWords(*faults), z)
        word = np.clip(total, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1).astype(np.int64)
        channels.append(2 * word + (word != total))
    opinions = 1 + np.count_nonzero(np.diff(np.sort(channels, axis=0), axis=0), axis=0)
    sent = channels[0]
    if campaign.protect == "correct":
        ones = sum(np.array(channels)[..., None] >> np.arange(64) & 1)
        sent = ((ones >= 2) << np.arange(64)).sum(axis=-1)
    return Answers(sent >> 1, (opinions == max(len(channels), 2)).any(axis=1)), sent & 1


def reference_tally(campaign, blocks):
    """The tally by the NumPy reference, one trial at a time."""
    z, targets = campaign.sample_words(range(campaign.samples))
    fault_free, _ = campaign.quantised.infer(z)
    limits = campaign.tolerance_words, campaign.network.classes is not None
    total = Tally.empty(blocks, campaign.sites.outputs)
    for trial in np.concatenate([np.arange(*block) for block in blocks]):
        (words, flagged), saturated = reference_answers(campaign, trial)
        part = score(np.array([trial]), words[None], fault_free, targets, *limits)
        trusted = ~flagged
        masked, critical = judge(words[trusted], fault_free[trusted], *limits)
        part.masked[:], part.critical[:], part.flagged[:] = map(
            np.sum, (masked, critical, ~trusted)
        )
        part.worst[:] = np.abs(words - fault_free).max(axis=0, where=trusted[:, None], initial=0)
        part.saturated[:] = saturated.sum()
        total.absorb(part)
    return total

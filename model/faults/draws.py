"""The faults of each trial. They follow from the seed, the trial's number and the site alone."""

from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rbfhil.model.faults.generator import threefry
from rbfhil.model.faults.kinds import FaultKind, Pattern
from rbfhil.model.faults.protection import REFEREE, Protection
from rbfhil.model.numbers.arithmetic import Value
from rbfhil.model.numbers.fault_words import FaultWords
from rbfhil.model.numbers.formats import DRIFT_FRACTION_BITS
from rbfhil.model.numbers.sites import Sites, by_role, gamma_site
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Flags, Ints

#: A site's draws take the generator's second counter from `site << DRAW_BITS` on.
DRAW_BITS = 4
#: A drift is the sum of two entries of a table of normal values, each picked by a random byte.
DRIFT_INDEX_BITS = 8


class FaultModel(NamedTuple):
    """A campaign's settings as the integers that the kernel and the campaign engine take."""

    pattern: int
    #: An enumeration's trials at each site or lane, and whether they step through bits or levels.
    steps: int
    hits_bits: bool
    sticks: bool
    seed: int
    #: A 32-bit draw below this opens a word, or hits a bit in `bit-errors`.
    threshold: int
    #: A 32-bit draw below this sticks a unit's output, at either level.
    stuck_threshold: int
    clears: bool
    flips: bool
    bits: int
    #: The lanes that hold a unit, in each channel but a referee.
    lanes: int
    channels: int


def threshold(probability: float, name: str) -> int:
    rounded = round(probability * 2**32)
    if abs(rounded / 2**32 - probability) > 0.01 * probability:
        raise InputError(
            f"The rate '{name}' is too small for 32-bit draws to meet within 1%. "
            "Use 0, or 1.2e-8 or more."
        )
    return rounded


@cache
def drift_table(deviation: float) -> Ints:
    """Normal quantiles, scaled so that the sum of two has exactly the variance asked for."""
    size = 2**DRIFT_INDEX_BITS
    quantiles = np.array([NormalDist().inv_cdf((i + 0.5) / size) for i in range(size)])
    wanted = deviation * 2**DRIFT_FRACTION_BITS / np.sqrt(2)
    table: Ints = np.rint(quantiles * wanted / quantiles.std()).astype(np.int64)
    if abs(table.std() - wanted) > 0.01 * wanted:
        raise InputError(
            "The rate 'drift' is too small for drift words to meet within 1%. "
            "Use 0, or 0.0005 or more."
        )
    return table


def stored_sites(sites: Sites, protection: Protection) -> Flags:
    """Which numbers stand for a word that the core stores, shaped (channels, sites)."""
    stored = np.ones((protection.channels, sites.total), np.bool_)
    by_role(sites, stored).biases[..., 1:] = protection.votes_on_bias
    return stored


def exposed_sites(kind: FaultKind, sites: Sites, protection: Protection) -> Ints:
    """The sites that a kind can hit, in the order in which an enumeration takes them."""
    exposed = np.zeros(sites.total, np.bool_)
    for role in kind.roles:
        getattr(by_role(sites, exposed), role)[:] = True
    return np.flatnonzero(exposed & stored_sites(sites, protection))


# The functions from here to `fault_words` run on arrays there, and on scalars in the kernel.


def draw(model: FaultModel, trial: Value, site: Value, number: int) -> tuple[Value, Value]:
    return threefry(model.seed, 0, trial, (site << DRAW_BITS) + number)


def open_mask(model: FaultModel, chance: Value) -> Value:
    return (chance < model.threshold) * ((1 << model.bits) - 1)


def drawn_drift(table: Ints, choice: Value) -> Value:
    mask = np.uint32((1 << DRIFT_INDEX_BITS) - 1)
    return table[choice & mask] + table[(choice >> np.uint32(DRIFT_INDEX_BITS)) & mask]


def drawn_stuck(model: FaultModel, chance: Value, choice: Value) -> Value:
    return (chance < model.stuck_threshold) * (1 + np.int64(choice & 1))


def drawn_bit_pair(model: FaultModel, trial: Value, site: Value, pair: int) -> Value:
    """Each draw decides two bits of a word."""
    low, high = draw(model, trial, site, pair)
    hits = (low < model.threshold) + 2 * (high < model.threshold)
    return (hits << 2 * pair) & ((1 << model.bits) - 1)


def bit_masks(model: FaultModel, hits: Value) -> tuple[Value, Value]:
    return hits * model.clears, hits * model.flips


def enumerated_fault(model: FaultModel, trial: Value) -> tuple[Value, ...]:
    """Which exposed site or which lane a trial hits, with its two masks and its stuck code."""
    if model.pattern != Pattern.EACH_SITE and model.pattern != Pattern.EACH_LANE:
        return 0, 0, 0, 0
    target, step = trial // model.steps, trial % model.steps
    if model.sticks:
        return target, 0, 0, 1 + step
    if model.hits_bits:
        clear, flip = bit_masks(model, 1 << step)
        return target, clear, flip, 0
    return target, (1 << model.bits) - 1, 0, 0


def single_fault(model: FaultModel, exposed: Ints, trial: Value) -> tuple[Value, ...]:
    """The same, with the site's own number in the first place."""
    target, clear, flip, stuck = enumerated_fault(model, trial)
    return exposed[target], clear, flip, stuck


def lane_stuck(model: FaultModel, trial: Value, channel: Value, unit: Value) -> Value:
    """Lanes are numbered channel by channel. A referee runs every unit in its one lane."""
    lane, _, _, stuck = enumerated_fault(model, trial)
    own_lane = channel * model.lanes + (channel != REFEREE) * (unit % model.lanes)
    return (own_lane == lane) * stuck


def fault_words(
    model: FaultModel, sites: Sites, exposed: Ints, table: Ints, trials: Ints
) -> FaultWords:
    """The faults that the campaign engine makes in `trials`, shaped (trials, sites)."""
    trial, site = trials[:, None], np.arange(model.channels * sites.total)
    words = FaultWords.sound(len(trials), len(site))
    channel, unit = np.divmod(np.arange(model.channels * sites.units), sites.units)
    gammas = channel * sites.total + gamma_site(sites, unit)
    match model.pattern:
        case Pattern.DRAWN_WORDS:
            chance, choice = draw(model, trial, site, 0)
            words.drift[:, exposed] = drawn_drift(table, choice[:, exposed])
            words.clear[:, exposed] = open_mask(model, chance[:, exposed])
            words.stuck[:, gammas] = drawn_stuck(model, chance[:, gammas], choice[:, gammas])
        case Pattern.DRAWN_BITS:
            pairs = range((model.bits + 1) // 2)
            hits = sum(drawn_bit_pair(model, trial, exposed, pair) for pair in pairs)
            words.clear[:, exposed], words.flip[:, exposed] = bit_masks(model, hits)
        case Pattern.EACH_LANE:
            words.stuck[:, gammas] = lane_stuck(model, trial, channel, unit)
        case Pattern.EACH_SITE:
            hit, clear, flip, stuck = single_fault(model, exposed, trials)
            at = np.arange(len(trials)), hit
            words.clear[at], words.flip[at], words.stuck[at] = clear, flip, stuck
        case _:
            raise AssertionError(f"The pattern {model.pattern} draws no faults.")
    return words

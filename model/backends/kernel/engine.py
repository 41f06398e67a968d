"""The campaign engine compiled by Numba, for the back end `fixed`.

The arithmetic and the faults are the NumPy reference's own functions. The kernel only orders the
work, so that a trial redoes no more than the units that its faults touch.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rbfhil.model.backends.kernel.jit import SOURCE_DIGEST, entry_point, step
from rbfhil.model.backends.kernel.loops import find_hidden
from rbfhil.model.backends.kernel.score import (
    Scorer,
    find_winners,
    finish_outputs,
    score_tile,
    settle_channels,
)
from rbfhil.model.backends.kernel.units import (
    TILE,
    Array,
    Units,
    add_units,
    aligned,
    find_distances,
    stuck_product,
    whole_vectors,
)
from rbfhil.model.campaign import Campaign
from rbfhil.model.faults.draws import (
    FaultModel,
    bit_masks,
    draw,
    drawn_bit_pair,
    drawn_drift,
    drawn_stuck,
    lane_stuck,
    open_mask,
    single_fault,
)
from rbfhil.model.faults.given import Given
from rbfhil.model.faults.kinds import Pattern
from rbfhil.model.faults.strikes import Strikes, strike, strike_count
from rbfhil.model.numbers.arithmetic import apply_fault, gamma_factors
from rbfhil.model.numbers.sites import gamma_site, weight_site


class Trial(NamedTuple):
    """The stored words, sound and as the present trial has them in one channel."""

    model: FaultModel
    exposed: Array
    drift_table: Array
    strikes: Strikes
    given: Given
    sound: Array
    words: Array
    #: For each unit, its stuck code, and whether the trial changes it at all.
    stuck: Array
    touched: Array
    #: The same for a pass over the whole sound network.
    none_stuck: Array
    all_units: Array
    #: Room for a random word or a mask at each site.
    chance: Array
    choice: Array
    #: For each tile: the fault-free sums, and the values of the unit that single faults are at.
    sound_sums: Array
    sound_distance: Array
    sound_hidden: Array
    scratch: Array


def new_trial(campaign: Campaign, units: Units) -> Trial:
    stuck = np.zeros(campaign.sites.units, np.int64)
    tiles, sound = len(units.z), campaign.quantised.words
    return Trial(
        campaign.fault_model,
        campaign.exposed_sites,
        # No processor gathers 16-bit words, and fetching them one by one is faster.
        campaign.drift_table.astype(np.int16),
        campaign.strikes,
        campaign.given,
        sound,
        sound.copy(),
        stuck,
        touched=np.ones(len(stuck), np.bool_),
        none_stuck=np.zeros_like(stuck),
        all_units=np.ones(len(stuck), np.bool_),
        chance=aligned((whole_vectors(len(sound)),), np.uint32),
        choice=aligned((whole_vectors(len(sound)),), np.uint32),
        sound_sums=aligned((tiles, units.sites.outputs, TILE)),
        sound_distance=aligned((tiles, TILE)),
        sound_hidden=aligned((tiles, TILE)),
        scratch=aligned((TILE,)),
    )


@step
def _draw_universal(state: Trial, units: Units, trial: int, first_site: int) -> None:
    model, sites, fmt, table = state.model, units.sites, units.fmt, state.drift_table
    sound, words, chance, choice = state.sound, state.words, state.chance, state.choice
    for site in range(whole_vectors(sites.first_bias)):
        chance[site], choice[site] = draw(model, trial, first_site + site, 0)
    for site in range(sites.first_bias):
        words[site] = drawn_drift(table, choice[site])
    for site in range(sites.first_bias):
        words[site] = apply_fault(sound[site], words[site], open_mask(model, chance[site]), 0, fmt)
    for unit in range(sites.units):
        site = gamma_site(sites, unit)
        words[site], state.stuck[unit] = sound[site], drawn_stuck(model, chance[site], choice[site])


@step
def _draw_bit_errors(state: Trial, units: Units, trial: int, first_site: int) -> None:
    model, sound, words, hits = state.model, state.sound, state.words, state.chance
    for site in range(len(sound)):
        hits[site] = 0
    for pair in range((model.bits + 1) // 2):
        for site in range(len(hits)):
            hits[site] |= drawn_bit_pair(model, trial, first_site + site, pair)
    for site in range(len(sound)):
        clear, flip = bit_masks(model, hits[site])
        words[site] = apply_fault(sound[site], 0, clear, flip, units.fmt)


@step
def _restore(state: Trial, units: Units) -> None:
    for site in range(units.sites.total):
        state.words[site] = state.sound[site]
    for unit in range(units.sites.units):
        state.stuck[unit] = 0


@step
def _take_given(state: Trial, units: Units, trial: int, first_site: int) -> None:
    starts, entries = state.given
    _restore(state, units)
    for at in range(starts[trial], starts[trial + 1]):
        site = entries[at, 0] - first_site
        if not 0 <= site < units.sites.total:
            continue
        drift, clear, flip = entries[at, 1], entries[at, 2], entries[at, 3]
        state.words[site] = apply_fault(state.sound[site], drift, clear, flip, units.fmt)
        if entries[at, 4]:
            state.stuck[site // units.sites.per_unit] = entries[at, 4]


@step
def _draw_strikes(state: Trial, units: Units, trial: int, first_site: int) -> None:
    model, sites, clears, flips = state.model, units.sites, state.chance, state.choice
    _restore(state, units)
    for site in range(sites.total):
        clears[site], flips[site] = 0, 0
    for number in range(strike_count(model, state.strikes, trial)):
        site, clear, flip, stuck = strike(model, state.strikes, sites, trial, number)
        site -= first_site
        if not 0 <= site < sites.total:
            continue
        clears[site] |= clear
        flips[site] |= flip
        state.words[site] = apply_fault(state.sound[site], 0, clears[site], flips[site], units.fmt)
        if stuck:
            state.stuck[site // sites.per_unit] = stuck


@step
def _mark_touched(state: Trial, units: Units) -> int:
    count, per_unit = 0, units.sites.per_unit
    for unit in range(units.sites.units):
        changes = state.stuck[unit]
        for site in range(unit * per_unit, (unit + 1) * per_unit):
            changes |= state.words[site] ^ state.sound[site]
        state.touched[unit] = changes != 0
        count += changes != 0
    return count


@step
def _prepare_trial(state: Trial, units: Units, trial: int, channel: int) -> bool:
    """Set the words and stuck codes, and say whether they touch only a few of the units."""
    first_site = channel * units.sites.total
    if state.model.pattern == Pattern.DRAWN_WORDS:
        _draw_universal(state, units, trial, first_site)
        return False
    if state.model.pattern == Pattern.DRAWN_BITS:
        _draw_bit_errors(state, units, trial, first_site)
    elif state.model.pattern == Pattern.STRIKES:
        _draw_strikes(state, units, trial, first_site)
    elif state.model.pattern == Pattern.GIVEN:
        _take_given(state, units, trial, first_site)
    elif state.model.pattern == Pattern.EACH_LANE:
        for unit in range(units.sites.units):
            state.stuck[unit] = lane_stuck(state.model, trial, channel, unit)
    return 2 * _mark_touched(state, units) < units.sites.units


@step
def _prepare_single(state: Trial, units: Units, trial: int, channel: int) -> tuple[int, int]:
    """Set the one word, and give its site and stuck code. In a sound channel that is a bias."""
    site, clear, flip, stuck = single_fault(state.model, state.exposed, trial)
    site -= channel * units.sites.total
    if not 0 <= site < units.sites.total:
        return units.sites.first_bias, 0
    state.words[site] = apply_fault(state.sound[site], 0, clear, flip, units.fmt)
    return site, stuck


@step
def _start_sums(state: Trial, units: Units, tile: int, rows: int, from_sound: bool) -> None:
    for output in range(units.sites.outputs):
        units.constants[output] = 0
        sums, sound = units.sums[output], state.sound_sums[tile, output]
        for row in range(rows):
            sums[row] = sound[row] if from_sound else 0.0


@step
def _sum_units(state: Trial, units: Units, sound: bool, few: bool, tile: int, rows: int) -> None:
    """If `few` units are touched, take them out of the fault-free sums and put them back faulty."""
    _start_sums(state, units, tile, rows, few)
    chosen = state.touched if few else state.all_units
    for sign in range(-1 if few else 1, 2, 2):
        faulty = sign > 0 and not sound
        words, stuck = (state.words, state.stuck) if faulty else (state.sound, state.none_stuck)
        add_units(units, words, stuck, chosen, sign, tile, rows)


@step
def _sum_single_fault(
    state: Trial, units: Units, site: int, stuck: int, new_unit: bool, tile: int, rows: int
) -> None:
    """Swap one unit's terms. Its sound distances serve all the trials that hit it."""
    sites, sound, words = units.sites, state.sound, state.words
    if site >= sites.first_bias:
        _start_sums(state, units, tile, rows, True)
        return
    unit, field = divmod(site, sites.per_unit)
    gamma = gamma_site(sites, unit)
    distance, before = state.sound_distance[tile], state.sound_hidden[tile]
    if new_unit:
        find_distances(units, sound, unit, tile, distance, rows)
        find_hidden(units, distance, gamma_factors(sound[gamma], units.fmt), before, rows)

    after = before
    if field <= sites.inputs and not stuck:
        was, now = (sound[site], words[site]) if field < sites.inputs else (0, 0)
        growth, slope = 1.0 * (now * now - was * was), 2.0 * (was - now)
        z, after = units.z[tile, min(field, sites.inputs - 1)], state.scratch
        for row in range(rows):
            after[row] = distance[row] + growth + slope * z[row]
        find_hidden(units, after, gamma_factors(words[gamma], units.fmt), after, rows)
    for output in range(sites.outputs):
        weight = weight_site(sites, unit, output)
        old, new = 1.0 * sound[weight], 0.0 if stuck else 1.0 * words[weight]
        units.constants[output] = stuck_product(units, words, unit, stuck, output)
        sums, sound_sums = units.sums[output], state.sound_sums[tile, output]
        for row in range(rows):
            sums[row] = sound_sums[row] - old * before[row] + new * after[row]


@step
def _copy_rows(source: Array, target: Array, rows: int) -> None:
    for row in range(rows):
        target[row] = source[row]


@step
def _keep_fault_free(state: Trial, units: Units, scorer: Scorer, tile: int, rows: int) -> None:
    _copy_rows(scorer.winner, scorer.sound_classes[tile], rows)
    for output in range(units.sites.outputs):
        _copy_rows(units.sums[output], state.sound_sums[tile, output], rows)
        _copy_rows(scorer.outputs[tile, output], scorer.sound_outputs[tile, output], rows)


def _compile(source_digest: int) -> Callable[[Trial, Units, Scorer, Array, int], int]:
    def run_blocks(state: Trial, units: Units, scorer: Scorer, blocks: Array, rows: int) -> int:
        model, sites, tiles = state.model, units.sites, len(units.z)
        single = model.pattern == Pattern.EACH_SITE
        site, stuck, unit, new_unit, few = 0, 0, -1, False, False
        # Block -1 is the fault-free pass. It shares the loop so that each step is compiled once.
        for block in range(-1, len(blocks)):
            sound = block < 0
            channels = 1 if sound else model.channels
            for trial in range(1) if sound else range(blocks[block, 0], blocks[block, 1]):
                for channel in range(channels):
                    if sound:
                        pass
                    elif single:
                        state.words[site] = state.sound[site]
                        site, stuck = _prepare_single(state, units, trial, channel)
                        if site < sites.first_bias:
                            new_unit, unit = site // sites.per_unit != unit, site // sites.per_unit
                    else:
                        few = _prepare_trial(state, units, trial, channel)

                    for tile in range(tiles):
                        in_tile = min(TILE, rows - tile * TILE)
                        padded = whole_vectors(in_tile)
                        if single and not sound:
                            _sum_single_fault(state, units, site, stuck, new_unit, tile, padded)
                        else:
                            _sum_units(state, units, sound, few, tile, padded)
                        words = state.sound if sound else state.words
                        saturated = finish_outputs(scorer, units, words, channel, tile, in_tile)
                        if channel + 1 < channels:
                            continue
                        if channels > 1:
                            saturated = settle_channels(scorer, tile, in_tile)
                        if scorer.classifier:
                            find_winners(scorer, tile, in_tile)
                        if sound:
                            _keep_fault_free(state, units, scorer, tile, in_tile)
                        else:
                            score_tile(scorer, saturated, block, trial, tile, in_tile)
        return source_digest

    return entry_point(run_blocks)


#: Adds the trials of `blocks` on the first `rows` rows to the scorer's totals.
run_blocks = _compile(SOURCE_DIGEST)

"""The campaign engine compiled by Numba, for the back end `fixed`.

The arithmetic and the faults are the NumPy reference's own functions. The kernel only orders the
work, so that a trial redoes no more than the units that its faults touch.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rbfhil.model.arithmetic import apply_fault
from rbfhil.model.faults import (
    FaultModel,
    Kind,
    bit_masks,
    draw,
    drawn_bit_pair,
    drawn_drift,
    drawn_stuck,
    lane_stuck,
    open_mask,
    single_fault,
)
from rbfhil.model.jit import SOURCE_DIGEST, entry_point, stage, step
from rbfhil.model.kernel_score import Scorer, finish_outputs, score_tile
from rbfhil.model.kernel_units import (
    TILE,
    Array,
    Units,
    add_products,
    add_unit,
    copy_rows,
    find_distances,
    find_hidden,
)
from rbfhil.model.sites import gamma_site


class Trial(NamedTuple):
    """The stored words, sound and as the present trial has them."""

    model: FaultModel
    drift_table: Array
    sound: Array
    words: Array
    #: For each unit, its stuck code, and whether the trial changes it at all.
    stuck: Array
    touched: Array
    #: Room for a random word or a mask at each site.
    chance: Array
    choice: Array
    #: For each tile: the fault-free sums, and the values of the unit that single faults are at.
    sound_sums: Array
    sound_distance: Array
    sound_hidden: Array


def new_trial(
    model: FaultModel, drift_table: Array, sound: Array, words: Array, stuck: Array, units: Units
) -> Trial:
    """`words` and `stuck` hold any chosen faults; the kernel makes all others."""
    tiles = len(units.z)
    return Trial(
        model,
        drift_table,
        sound,
        words,
        stuck,
        touched=np.ones(len(stuck), np.bool_),
        chance=np.empty(len(sound), np.uint32),
        choice=np.empty(len(sound), np.uint32),
        sound_sums=np.empty((tiles, units.sites.outputs, TILE)),
        sound_distance=np.empty((tiles, TILE)),
        sound_hidden=np.empty((tiles, TILE), units.table.dtype),
    )


@stage
def _draw_universal(state: Trial, units: Units, trial: int) -> None:
    model, sites, fmt, table = state.model, units.sites, units.fmt, state.drift_table
    sound, words, chance, choice = state.sound, state.words, state.chance, state.choice
    for site in range(sites.first_bias):
        chance[site], choice[site] = draw(model, trial, site, 0)
    for site in range(sites.first_bias):
        words[site] = drawn_drift(table, choice[site])
    for site in range(sites.first_bias):
        words[site] = apply_fault(sound[site], words[site], open_mask(model, chance[site]), 0, fmt)
    for unit in range(sites.units):
        site = gamma_site(sites, unit)
        words[site], state.stuck[unit] = sound[site], drawn_stuck(model, chance[site], choice[site])


@stage
def _draw_bit_errors(state: Trial, units: Units, trial: int) -> None:
    model, sound, words, hits = state.model, state.sound, state.words, state.chance
    for site in range(len(sound)):
        hits[site] = 0
    for pair in range((model.bits + 1) // 2):
        for site in range(len(sound)):
            hits[site] |= drawn_bit_pair(model, trial, site, pair)
    for site in range(len(sound)):
        clear, flip = bit_masks(model, hits[site])
        words[site] = apply_fault(sound[site], 0, clear, flip, units.fmt)


@stage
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
def _start_sums(state: Trial, units: Units, tile: int, rows: int, from_sound: bool) -> None:
    for output in range(units.sites.outputs):
        sums, sound = units.sums[output], state.sound_sums[tile, output]
        for row in range(rows):
            sums[row] = sound[row] if from_sound else 0.0


@stage
def _sum_units(state: Trial, units: Units, few_touched: bool, tile: int, rows: int) -> None:
    _start_sums(state, units, tile, rows, few_touched)
    for unit in range(units.sites.units):
        if not few_touched or state.touched[unit]:
            add_unit(units, state.words, state.stuck[unit], unit, 1, tile, rows)
            if few_touched:
                add_unit(units, state.sound, np.int64(0), unit, -1, tile, rows)


@stage
def _sum_single_fault(
    state: Trial, units: Units, site: int, stuck: int, new_unit: bool, tile: int, rows: int
) -> None:
    """Swap one unit's terms. Its sound distances serve all the trials that hit it."""
    sites, sound, words = units.sites, state.sound, state.words
    _start_sums(state, units, tile, rows, True)
    if site >= sites.first_bias:
        return
    unit, field = divmod(site, sites.per_unit)
    gamma = gamma_site(sites, unit)
    distance, hidden = state.sound_distance[tile], state.sound_hidden[tile]
    if new_unit:
        find_distances(units, sound, unit, tile, rows)
        find_hidden(units, sound[gamma], 0, rows)
        copy_rows(units.distance, distance, rows)
        copy_rows(units.hidden, hidden, rows)
    add_products(units, sound, unit, -1, hidden, rows)
    if field <= sites.inputs:
        was, now = (sound[site], words[site]) if field < sites.inputs else (0, 0)
        growth, slope = 1.0 * (now * now - was * was), 2.0 * (was - now)
        z, moved = units.z[tile, min(field, sites.inputs - 1)], units.distance
        for row in range(rows):
            moved[row] = distance[row] + growth + slope * z[row]
        find_hidden(units, words[gamma], stuck, rows)
        hidden = units.hidden
    add_products(units, words, unit, 1, hidden, rows)


@stage
def _run_fault_free(state: Trial, units: Units, scorer: Scorer, tile: int, rows: int) -> None:
    _start_sums(state, units, tile, rows, False)
    for unit in range(units.sites.units):
        add_unit(units, state.sound, np.int64(0), unit, 1, tile, rows)
    finish_outputs(scorer, units, state.sound, tile, rows)
    copy_rows(scorer.winner, scorer.sound_classes[tile], rows)
    for output in range(units.sites.outputs):
        copy_rows(units.sums[output], state.sound_sums[tile, output], rows)
        copy_rows(scorer.outputs[tile, output], scorer.sound_outputs[tile, output], rows)


def _compile(source_digest: int) -> Callable[[Trial, Units, Scorer, Array, int], int]:
    def run_blocks(state: Trial, units: Units, scorer: Scorer, blocks: Array, rows: int) -> int:
        model, sites, tiles = state.model, units.sites, len(units.z)
        kind = model.kind
        single = kind in (Kind.SINGLE_WEIGHT, Kind.SINGLE_NEURON, Kind.SINGLE_BIT)
        for tile in range(tiles):
            _run_fault_free(state, units, scorer, tile, min(TILE, rows - tile * TILE))

        site, stuck, unit, new_unit, few_touched = 0, 0, -1, False, False
        for block in range(len(blocks)):
            for trial in range(blocks[block, 0], blocks[block, 1]):
                if single:
                    state.words[site] = state.sound[site]
                    site, clear, flip, stuck = single_fault(model, sites, trial)
                    state.words[site] = apply_fault(state.sound[site], 0, clear, flip, units.fmt)
                    new_unit, unit = site // sites.per_unit != unit, site // sites.per_unit
                elif kind == Kind.UNIVERSAL:
                    _draw_universal(state, units, trial)
                else:
                    if kind == Kind.BIT_ERRORS:
                        _draw_bit_errors(state, units, trial)
                    elif kind == Kind.SINGLE_LANE:
                        for each in range(sites.units):
                            state.stuck[each] = lane_stuck(model, trial, each)
                    few_touched = 2 * _mark_touched(state, units) < sites.units

                for tile in range(tiles):
                    in_tile = min(TILE, rows - tile * TILE)
                    if single:
                        _sum_single_fault(state, units, site, stuck, new_unit, tile, in_tile)
                    else:
                        _sum_units(state, units, few_touched, tile, in_tile)
                    saturated = finish_outputs(scorer, units, state.words, tile, in_tile)
                    score_tile(scorer, saturated, block, trial, tile, in_tile)
        return source_digest

    return entry_point(run_blocks)


#: Adds the trials of `blocks` on the first `rows` rows to the scorer's totals.
run_blocks = _compile(SOURCE_DIGEST)

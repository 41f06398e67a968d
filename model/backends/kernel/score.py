"""The kernel's last steps: from sums to output words, and from those to a block's tally."""

from typing import NamedTuple

import numpy as np

from rbfhil.model.backends.kernel.jit import step
from rbfhil.model.backends.kernel.units import TILE, Array, Units
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import COUNTS
from rbfhil.model.faults.protection import REFEREE
from rbfhil.model.numbers.arithmetic import compared, output_word, refereed, rounded_sum, vote
from rbfhil.model.numbers.sites import bias_site

_MASKED, _CRITICAL, _CORRECT, _SATURATED, _SIGNATURE, _FLAGGED = map(
    COUNTS.index, ("masked", "critical", "correct", "saturated", "signature", "flagged")
)
_CHANGED, _BEYOND = 1, 2
#: A sum of squared errors is `(sse_high << SSE_SPLIT) + sse_low`.
SSE_SPLIT = 32


class Scorer(NamedTuple):
    """Arrays of rows are shaped (tiles, outputs, TILE); the totals have one row for each block."""

    bias_shift: int
    votes_on_bias: bool
    classifier: bool
    tolerances: Array
    targets: Array
    classes: Array
    sound_outputs: Array
    sound_classes: Array
    #: The latest trial's output words.
    outputs: Array
    #: A protected core's words in each channel, doubled, plus one if they saturated.
    answers: Array
    #: (tiles, TILE): the rows that have an untrusted word.
    flagged: Array
    #: The output words, but the fault-free ones in place of a flagged row's.
    judged: Array
    winner: Array
    best: Array
    flags: Array
    sse_high: Array
    sse_low: Array
    worst: Array
    worst_trial: Array
    #: One column for each of `COUNTS`.
    counts: Array


def new_scorer(campaign: Campaign, targets: Array, classes: Array | None, blocks: Array) -> Scorer:
    tiles, outputs, _ = targets.shape
    totals, protection, words = (len(blocks), outputs), campaign.protection, np.empty_like(targets)
    return Scorer(
        campaign.quantised.bias_shift,
        protection.votes_on_bias,
        classes is not None,
        campaign.tolerance_words,
        targets,
        np.zeros((tiles, TILE), np.int32) if classes is None else classes,
        sound_outputs=np.empty_like(targets),
        sound_classes=np.empty((tiles, TILE), np.int32),
        outputs=words,
        answers=np.empty((protection.channels * protection.announces, *words.shape), np.int32),
        flagged=np.zeros((tiles, TILE), np.bool_),
        judged=np.empty_like(words) if protection.announces else words,
        winner=np.empty(TILE, np.int32),
        best=np.empty(TILE, np.int32),
        flags=np.empty(TILE, np.int32),
        sse_high=np.zeros(totals, np.int64),
        sse_low=np.zeros(totals, np.int64),
        worst=np.zeros(totals, np.int64),
        worst_trial=np.repeat(blocks[:, :1], outputs, axis=1),
        counts=np.zeros((len(blocks), len(COUNTS)), np.int64),
    )


@step
def finish_outputs(
    scorer: Scorer, units: Units, words: Array, channel: int, tile: int, rows: int
) -> int:
    """Turn a channel's sums into output words, and count the words that saturate."""
    fmt, saturated = units.fmt, 0
    for output in range(units.sites.outputs):
        site = bias_site(units.sites, output, 0)
        voted = vote(words[site], words[site + 1], words[site + 2])
        bias = 1.0 * ((voted if scorer.votes_on_bias else words[site]) << scorer.bias_shift)
        sums, outputs = units.sums[output], scorer.outputs[tile, output]
        constant = units.constants[output]
        for row in range(rows):
            total = rounded_sum(sums[row] + constant, bias, fmt)
            word = output_word(total, fmt)
            saturated += word != total
            outputs[row] = np.int32(word)
        if len(scorer.answers):
            answers = scorer.answers[channel, tile, output]
            for row in range(rows):
                total = rounded_sum(sums[row] + constant, bias, fmt)
                answers[row] = 2 * outputs[row] + (outputs[row] != total)
    return saturated


@step
def settle_channels(scorer: Scorer, tile: int, rows: int) -> int:
    """Turn all channels' answers into the words that are sent, and count those that saturated."""
    answers, flagged, saturated = scorer.answers, scorer.flagged[tile], 0
    for row in range(rows):
        flagged[row] = False
    for output in range(len(scorer.tolerances)):
        first, second = answers[0, tile, output], answers[1, tile, output]
        last, words = answers[len(answers) - 1, tile, output], scorer.outputs[tile, output]
        for row in range(rows):
            if len(answers) > REFEREE:
                answer, untrusted = refereed(first[row], second[row], last[row])
            else:
                answer, untrusted = compared(first[row], second[row])
            words[row] = answer >> 1
            flagged[row] |= untrusted
            saturated += answer & 1
    for output in range(len(scorer.tolerances)):
        words, sound = scorer.outputs[tile, output], scorer.sound_outputs[tile, output]
        for row in range(rows):
            scorer.judged[tile, output, row] = sound[row] if flagged[row] else words[row]
    return saturated


@step
def find_winners(scorer: Scorer, tile: int, rows: int) -> None:
    outputs, winner, best = scorer.outputs[tile], scorer.winner, scorer.best
    lone = len(outputs) == 1
    for row in range(rows):
        best[row] = outputs[0, row]
        winner[row] = lone & (outputs[0, row] > 0)
    for output in range(1, len(outputs)):
        for row in range(rows):
            winner[row] = output if outputs[output, row] > best[row] else winner[row]
            best[row] = max(best[row], outputs[output, row])


@step
def score_tile(
    scorer: Scorer, saturated: int, block: int, trial: int, tile: int, rows: int
) -> None:
    flags, counts = scorer.flags, scorer.counts[block]
    for row in range(rows):
        flags[row] = 0
    for output in range(len(scorer.tolerances)):
        _score_output(scorer, block, trial, tile, output, rows)
    if scorer.classifier:
        winner, sound, true = scorer.winner, scorer.sound_classes[tile], scorer.classes[tile]
        correct = 0
        for row in range(rows):
            flags[row] |= _BEYOND * (winner[row] != sound[row])
            correct += winner[row] == true[row]
        counts[_CORRECT] += correct
    if len(scorer.answers):
        flagged = 0
        for row in range(rows):
            flagged += scorer.flagged[tile, row]
            flags[row] = _CHANGED if scorer.flagged[tile, row] else flags[row]
        counts[_FLAGGED] += flagged
    masked = critical = 0
    for row in range(rows):
        masked += flags[row] == 0
        critical += flags[row] >= _BEYOND
    counts[_MASKED] += masked
    counts[_CRITICAL] += critical
    counts[_SATURATED] += saturated


@step
def _score_output(
    scorer: Scorer, block: int, trial: int, tile: int, output: int, rows: int
) -> None:
    words, targets = scorer.outputs[tile, output], scorer.targets[tile, output]
    judged, sound = scorer.judged[tile, output], scorer.sound_outputs[tile, output]
    flags = scorer.flags
    tolerance, worst = np.int32(scorer.tolerances[output]), np.int32(0)
    for row in range(rows):
        deviation = np.int32(abs(np.int32(judged[row] - sound[row])))
        worst = max(worst, deviation)
        flags[row] |= _CHANGED * (deviation != 0) | _BEYOND * (deviation > tolerance)
    if worst > scorer.worst[block, output]:
        scorer.worst[block, output], scorer.worst_trial[block, output] = worst, trial

    low_mask = (1 << SSE_SPLIT) - 1
    high, low, signature = 0, scorer.sse_low[block, output], 0
    for row in range(rows):
        error = int(np.int32(words[row] - targets[row]))
        high += (error * error) >> SSE_SPLIT
        low += (error * error) & low_mask
        signature += words[row]
    scorer.sse_high[block, output] += high + (low >> SSE_SPLIT)
    scorer.sse_low[block, output] = low & low_mask
    scorer.counts[block, _SIGNATURE] += signature

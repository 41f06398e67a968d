"""The back end `fixed`: the bit-exact model of the datapath."""

import numpy as np

from rbfhil.model.backends.kernel.engine import new_trial, run_blocks
from rbfhil.model.backends.kernel.score import SSE_SPLIT, Scorer, new_scorer
from rbfhil.model.backends.kernel.units import new_units, tiled
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import COUNTS, SIGNATURE_BITS, Answers, Tally
from rbfhil.model.network import winning_class
from rbfhil.model.support.types import Ints


class FixedBackend:
    def tally(self, campaign: Campaign, blocks: Ints, rows: range) -> Tally:
        scorer = _run(campaign, blocks, rows)
        counts = dict(zip(COUNTS, scorer.counts.T, strict=True))
        counts["signature"] %= 2**SIGNATURE_BITS
        sse = (scorer.sse_high.astype(object) << SSE_SPLIT) + scorer.sse_low.astype(object)
        return Tally(blocks, sse, scorer.worst, scorer.worst_trial, **counts)

    def answers(self, campaign: Campaign, trial: int, rows: range) -> Answers:
        scorer = _run(campaign, np.array([[trial, trial + 1]]), rows)
        words = scorer.outputs.mT.reshape(-1, campaign.sites.outputs)[: len(rows)]
        return Answers(words.astype(np.int64), scorer.flagged.ravel()[: len(rows)])


def _run(campaign: Campaign, blocks: Ints, rows: range) -> Scorer:
    quantised, sites = campaign.quantised, campaign.sites
    fmt = quantised.format
    z, targets = campaign.sample_words(rows)
    classes = None
    if campaign.network.classes is not None:
        classes = tiled(winning_class(targets)[:, None], np.int32)[:, 0].copy()

    units = new_units(fmt, sites, z)
    scorer = new_scorer(campaign, tiled(targets, np.int32), classes, blocks)
    state = new_trial(campaign, units)
    run_blocks(state, units, scorer, np.ascontiguousarray(blocks), len(rows))
    return scorer

"""The rows that a repair runs: the user's, and made-up ones across the trained range."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.spread import spread_rows
from rbfhil.model.network import class_targets, winning_class

#: Rows times units times outputs, all of which are probed and held in memory: the usual most, and
#: the most for a network that is so large as to need it.
_USUAL_RESPONSES, MOST_RESPONSES = 2_000_000, 20_000_000
#: For each unit: the rows beyond which a repair hardly improves, and the anchors.
ROWS_A_UNIT, _ANCHORS_A_UNIT = 40, 4
#: The fewest rows that judge a repair without teaching it.
_FEWEST_UNSEEN = 128


class Lessons(NamedTuple):
    #: The same trials on all the rows: the user's, then the anchors, and then the unseen ones.
    campaign: Campaign
    given: int
    learnt: int


def lesson_counts(calibration: Campaign) -> tuple[int, int, int]:
    """How many of the user's rows a repair takes, and how many anchors and unseen rows it adds."""
    if not calibration.anchor_repair:
        return calibration.samples, 0, 0
    units, responses = calibration.sites.units, calibration.sites.units * calibration.sites.outputs
    most = max(2, MOST_RESPONSES // responses // 2)
    given = min(max(ROWS_A_UNIT * units, _USUAL_RESPONSES // responses), most, calibration.samples)
    anchors = min(_ANCHORS_A_UNIT * units, most) // 2 * 2
    return given, anchors, max(anchors, _FEWEST_UNSEEN)


@lru_cache(maxsize=2)  # each piece of a campaign asks
def lessons_of(calibration: Campaign) -> Lessons:
    network, (given, anchors, unseen) = calibration.network, lesson_counts(calibration)
    if not anchors:
        return Lessons(calibration, given, given)
    kept, made_up = calibration.some_rows(given), spread_rows(network, anchors + unseen)
    # Only their inputs matter, since the sound device gives their answers.
    answers = network.predict(made_up)
    if network.classes is not None:
        answers = class_targets(winning_class(answers), len(network.outputs))
    x, y = np.vstack([calibration.x[kept], made_up]), np.vstack([calibration.y[kept], answers])
    return Lessons(replace(calibration, x=x, y=y), given, given + anchors)

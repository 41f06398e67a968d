"""Any fault at a site, as the four words that the fault-injection registers hold."""

from typing import NamedTuple

import numpy as np

from rbfhil.model.support.types import Ints

#: A hidden output's level for each stuck code. Code 0 leaves it sound.
STUCK_LEVELS = (0, 1, -1, 0)
STUCK_CODES = {level: code for code, level in enumerate(STUCK_LEVELS) if code}


class FaultWords(NamedTuple):
    """The contents of the fault-injection registers for each site: see `apply_fault`."""

    drift: Ints
    clear: Ints
    flip: Ints
    stuck: Ints

    @staticmethod
    def sound(*shape: int) -> FaultWords:
        return FaultWords(*np.zeros((4, *shape), np.int64))

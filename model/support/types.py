"""Type names that the whole package shares."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

#: Called with the work done so far and the total, in any one unit.
Progress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    """The default for callers that show no progress."""

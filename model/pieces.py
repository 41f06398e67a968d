"""Cutting a campaign into pieces of work, whose tallies add up to the whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from rbfhil.model.types import Ints


class Piece(NamedTuple):
    blocks: Ints
    rows: range


@dataclass(frozen=True, eq=False)
class Plan:
    """Rows are the outer loop, since a chip must load them and can draw trials by itself."""

    blocks: Ints
    samples: int
    rows_each: int
    trials_each: int

    def __len__(self) -> int:
        trials = int(np.diff(self.blocks).sum())
        return ceil(self.samples / self.rows_each) * ceil(trials / self.trials_each)

    def __iter__(self) -> Iterator[Piece]:
        starts, stops = self.blocks.T
        # Positions count the trials of the blocks, leaving out any gaps between them.
        ends = np.cumsum(stops - starts)
        for first_row in range(0, self.samples, self.rows_each):
            rows = range(first_row, min(first_row + self.rows_each, self.samples))
            for begin in range(0, ends[-1], self.trials_each):
                end = begin + self.trials_each
                met = slice(np.searchsorted(ends, begin, "right"), np.searchsorted(ends, end) + 1)
                shift = (stops[met] - ends[met])[:, None]
                yield Piece(np.clip(self.blocks[met], begin + shift, end + shift), rows)

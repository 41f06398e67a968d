"""Hardening: spending redundant units so that faults do the least harm."""

import heapq
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.model.errors import InputError
from rbfhil.model.limits import check_limit
from rbfhil.model.network import Network
from rbfhil.model.rates import Rates
from rbfhil.model.types import Progress, no_progress

METHODS = ("tuned", "paper")


def harden(
    network: Network,
    x: ArrayLike,
    y: ArrayLike,
    redundancy: int,
    method: str = "tuned",
    rates: Rates = Rates(),
    *,
    progress: Progress = no_progress,
) -> Network:
    """The network with `redundancy` units more than it has groups."""
    if redundancy < 0:
        raise InputError(f"The redundancy must be 0 or more, not {redundancy}.")
    check_limit("units", network.groups + redundancy)
    if method != "paper":
        raise InputError(f"The method '{method}' is not available yet; use 'paper'.")
    squares = (network.weights**2).sum(axis=1)
    copies = np.ones(network.groups, np.int64)
    queue = [(-square, group) for group, square in enumerate(squares)]
    heapq.heapify(queue)
    for _ in range(redundancy):
        group = queue[0][1]
        copies[group] += 1
        heapq.heapreplace(queue, (-squares[group] / copies[group] ** 2, group))
    return replace(network, copies=copies)

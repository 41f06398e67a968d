"""Hardening to a bound: the fewest units with which no single fault moves an output too far."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from math import ceil

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from rbfhil.model.backends.exact import output_mse, scaled_samples
from rbfhil.model.campaign.tolerance import checked_tolerance
from rbfhil.model.faults.protection import PROTECTIONS
from rbfhil.model.faults.rates import Rates
from rbfhil.model.hardening.harden import check_tuning, listed
from rbfhil.model.hardening.placement import (
    copies_needed,
    in_lane_order,
    least_redundancy,
    level_copies,
    paper_copies,
)
from rbfhil.model.hardening.promise import Promise
from rbfhil.model.hardening.spread import in_spreads, with_outputs
from rbfhil.model.network import Network
from rbfhil.model.network.schedule import DEFAULT_LANES
from rbfhil.model.numbers.bound import error_bound, rounded_up, sum_limits, weight_limits
from rbfhil.model.numbers.formats import DEFAULT_BITS, number_format
from rbfhil.model.support.arguments import argument, check_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.limits import LIMITS
from rbfhil.model.support.types import Floats, Progress, no_progress

logger = logging.getLogger(__name__)

#: A limit that is offered in place of the user's lies this far above the least that was found.
_OFFER_MARGIN = 1.01
_CAP_MARGIN = 1e-6  # covers the rounding in the quadratic form that the last fit sees
#: In spreads: an error that counts as none, and a weight that does.
_NO_ERROR, _NO_WEIGHT = 1e-24, 1e-6


def harden_to_error(
    network: Network,
    x: ArrayLike,
    y: ArrayLike,
    max_error: float | Sequence[float] | Mapping[str, float],
    method: str = "tuned",
    *,
    bits: int = DEFAULT_BITS,
    max_rounding: float | None = None,
    error_factor: float = 1.0,
    progress: Progress = no_progress,
) -> Network:
    """Harden a network with the fewest units found whose `error_bound` is at most `max_error`.

    No flipped or stuck stored bit, open weight or stuck unit then moves an output by more, for any
    input. If no network is found, the `InputError` says why, and names a limit that can be met.

    Args:
        network: The network to start from. The result has as many groups.
        x, y: The training rows.
        max_error: In the data's units. Give one limit for all outputs, a list in their order, or a
            dict by their names.
        method: "paper" only copies units. "tuned" also moves centres, gammas and weights, and never
            needs more units.
        bits, max_rounding: The words that the network will be stored in, as in `Campaign`.
        error_factor: Tuning may raise each output's fault-free MSE to this many times the given
            network's.
        progress: Called with the work done and the total.

    Example:
        >>> hardened = harden_to_error(network, x, y, max_error=0.25)
        >>> error_bound(hardened) <= 0.25
        array([ True])
    """
    check_tuning(method, error_factor)
    if max_rounding is not None:
        check_number("max_rounding", max_rounding)
    asked = np.atleast_1d(checked_tolerance(max_error, network, "max_error"))
    if not asked.all():
        raise InputError(f"{argument('max_error')} must be above 0, since copies mask no fault.")
    x, y = network.sample_rows(x, y)
    plain = replace(network, copies=np.ones(network.groups, np.int64))
    bits = number_format(bits).bits
    search = _Search(plain, x, y, method == "tuned", bits, max_rounding, error_factor, progress)
    limits = asked
    if search.tunes:
        import_module("scipy.linalg")  # it has its own BLAS, and only a loaded one can be limited
    with threadpool_limits(1, "blas"):  # as in tuning
        while (best := search.best(limits)).excess > 1:
            reached = best.bounds if len(asked) > 1 else best.bounds.max(keepdims=True)
            offered = np.array([rounded_up(_OFFER_MARGIN * each) for each in reached], float)
            limits = np.where(reached > limits, offered, limits)
    if limits is not asked:
        raise InputError(_out_of_reach(asked, limits, best.network, search.tunes))
    _mention_protection(best.network)
    return best.network


@dataclass(frozen=True)
class _Design:
    network: Network
    bounds: Floats
    #: The largest ratio of a bound to its limit.
    excess: float


@dataclass(frozen=True)
class _Search:
    """`plain` is the given network without copies; the rest are `harden_to_error`'s arguments."""

    plain: Network
    x: Floats
    y: Floats
    tunes: bool
    bits: int
    max_rounding: float | None
    error_factor: float
    progress: Progress

    def best(self, limits: Floats) -> _Design:
        """The design of fewest units that meets the limits, or else the one that comes closest."""
        designs, refusals = [], []
        for network in self._candidates(limits):
            try:
                designs.append(self._copied(network, limits))
            except InputError as refusal:  # the words cannot carry it
                refusals.append(refusal)
                continue
            if designs[-1].excess <= 1 and not designs[-1].network.redundancy:
                break
        if not designs:
            raise refusals[0]
        return min(designs, key=lambda design: (max(design.excess, 1), design.network.units))

    def _candidates(self, limits: Floats) -> Iterator[Network]:
        """The given network comes first, so it wins unless tuning saves a unit."""
        yield self.plain
        if self.tunes:
            yield from self._tuned(self.plain, limits)
            if self._retrained is not None:
                yield self._retrained
                yield from self._tuned(self._retrained, limits)

    def _copied(self, network: Network, limits: Floats) -> _Design:
        """The fewest copies that meet the limits, or else the most that are allowed."""
        needs = copies_needed(network.weights, weight_limits(network, limits, self.bits))

        def design(redundancy: int) -> _Design:
            copied = replace(network, copies=level_copies(needs, redundancy))
            copied = copied if network is self.plain else in_lane_order(copied)
            bounds = error_bound(copied, self.bits, self.max_rounding)
            return _Design(copied, bounds, (bounds / limits).max())

        def meets(redundancy: int) -> bool:
            try:
                return design(redundancy).excess <= 1
            except InputError:  # more copies have finer steps, which may round well enough
                return False

        redundancy = least_redundancy(network, meets)
        return design(LIMITS["units"] - network.groups if redundancy is None else redundancy)

    @cached_property
    def _retrained(self) -> Network | None:
        """A second start. Ordinary tuning mends cancelling weights and badly scaled inputs."""
        from rbfhil.model.hardening.tuning import best_tuned  # loads SciPy

        redundancy = min(self.plain.groups, LIMITS["units"] - self.plain.groups)
        copies = paper_copies(in_spreads(self.plain, self.y).weights, redundancy)
        by_rule = replace(self.plain, copies=copies)
        return best_tuned(
            Promise(by_rule, self.x, self.y, Rates(), self.error_factor), self.progress
        )

    def _tuned(self, start: Network, limits: Floats) -> Iterator[Network]:
        from rbfhil.model.hardening.squeeze import Squeeze, last_fits, squeezed  # loads SciPy

        network = in_spreads(start, self.y)
        scales = network.output_scales
        own, at_start = (output_mse(n, self.x, self.y, "none") for n in (self.plain, start))
        # A start is less accurate than the cap only where tuning has announced a regularised fit.
        raised = np.minimum(self.error_factor * np.maximum(own, 1e-300), own + 1e6 * scales**2)
        caps = np.maximum(np.maximum(raised, at_start) / scales**2, _NO_ERROR)
        allowed = weight_limits(network, limits, self.bits)
        # An output with a generous limit must not grow larger weights than it had.
        largest = np.abs(in_spreads(self.plain, self.y).weights).max(axis=0)
        allowed = np.minimum(allowed, np.maximum(largest, _NO_WEIGHT))
        # For limits that are far out of reach, the search finds how close it can come.
        allowed *= max(1, 4 * copies_needed(network.weights, allowed).sum() / LIMITS["units"])
        z, targets = scaled_samples(network, self.x, self.y)
        task = Squeeze(z, targets, caps * (1 - _CAP_MARGIN), allowed, sum_limits(network, limits))
        for fitted in last_fits(squeezed(network, task, self.progress), task):
            found = with_outputs(fitted, self.plain.outputs)
            if (output_mse(found, self.x, self.y, "none") <= caps * scales**2).all():
                yield found


def _out_of_reach(asked: Floats, offered: Floats, network: Network, tuned: bool) -> str:
    remedy = f"raise {argument('error_factor')}" if tuned else f"use {argument(method='tuned')}"
    return (
        f"No network was found that keeps a single fault within {listed(asked)}. An output word "
        "must hold the sum of all weights and the target's range, and a flipped top bit of a "
        "weight is worth 1/256 of that, however many copies there are. A limit of "
        f"{listed(offered)} can be met, with {network.units:,} units. For a smaller sum of "
        f"weights, {remedy}; to mask single faults, export with {argument(protect='correct')}."
    )


def _mention_protection(hardened: Network) -> None:
    """Say so if a correcting core without copies is as fast, with less to compute and to store."""
    correct, plain_lanes = PROTECTIONS["correct"], min(DEFAULT_LANES, hardened.groups)
    lanes = ceil(hardened.units / ceil(hardened.groups / plain_lanes))
    its_lanes = correct.total_lanes(plain_lanes)
    its_units = (correct.datapaths + correct.referee) * hardened.groups
    if its_lanes < lanes and its_units < hardened.units:
        logger.warning(
            "A core that corrects its faults would be cheaper in multipliers and stored words. To "
            f"be as fast as its {hardened.groups:,} groups alone on {plain_lanes} lane(s), this "
            f"network needs {lanes:,} lanes and stores {hardened.units:,} units. Without copies, "
            f"an export with {argument(protect=correct.name)} needs {its_lanes} lanes and stores "
            f"{its_units:,}. It outvotes a single fault, and its votes take extra logic."
        )

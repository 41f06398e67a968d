"""How far an output may move from its fault-free value before the inference counts as critical."""

from functools import lru_cache
from math import inf
from typing import Any, Protocol

import numpy as np

from rbfhil.model.campaign.spread import spread_rows
from rbfhil.model.network import Network
from rbfhil.model.network.frames import find
from rbfhil.model.numbers.quantise import Quantised, target_deviations
from rbfhil.model.support.arguments import argument, check_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Floats, Ints

#: By default, an output may move by this part of its deviation.
DEFAULT_TOLERANCE = 0.1
_SPREAD_ROWS = 512
#: An output's scale counts as its deviation up to this many times that of its answers. A larger one
#: was set by hand, or by a stray target.
_MOST_STATED = 4


class Tolerant(Protocol):
    """What says which answers are critical: a campaign, a core's duty or an assessment."""

    @property
    def network(self) -> Network: ...

    @property
    def tolerance(self) -> Any: ...


def tolerances_of(judged: Tolerant) -> Floats:
    """How far each output may move before it is critical, in the data's units."""
    if judged.tolerance is None:
        return default_tolerances(judged.network).copy()
    return np.full(len(judged.network.outputs), judged.tolerance, np.float64)


def tolerance_words(judged: Tolerant, quantised: Quantised) -> Ints:
    largest, steps = 2**quantised.format.output_bits - 1, quantised.output_steps
    words: Floats = np.minimum(tolerances_of(judged), (largest + 0.5) * steps) / steps
    return words.astype(np.int64)


def checked_tolerance(
    tolerance: Any, network: Network, name: str = "tolerance"
) -> float | tuple[float, ...]:
    """`output_limits` for the outputs of `network`."""
    return output_limits(
        tolerance, list(map(network.output_name, range(len(network.outputs)))), name
    )


def output_limits(given: Any, outputs: list[str], name: str) -> float | tuple[float, ...]:
    """One limit for all `outputs`, or one for each: in their order, or keyed by their names."""
    if hasattr(given, "keys"):  # a dict, or a series of pandas
        keys = list(given.keys())
        if all(isinstance(key, str) for key in keys):
            given = [given[keys[_place(name, each, keys)]] for each in outputs]
    limits = np.atleast_1d(np.asarray(given, object)).tolist()
    for limit in limits:
        check_number(name, limit)
    if len(limits) not in (1, len(outputs)):
        raise InputError(
            f"{len(limits)} limits were given for {argument(name)}. Give one for all outputs, or "
            f"one for each, in this order: {', '.join(outputs)}."
        )
    return float(limits[0]) if len(limits) == 1 else tuple(map(float, limits))


def _place(name: str, output: str, keys: list[str]) -> int:
    if (place := find(output, keys)) is None:
        raise InputError(f"{argument(name)} has no entry for the output {output!r}.")
    return place


@lru_cache(maxsize=4)
def default_tolerances(network: Network) -> Floats:
    """For each output, in the data's units. A classifier has none: only its class counts.

    No row has a say, or a file could move the mark by which it is judged.
    """
    if network.classes is not None:
        return np.full(len(network.outputs), inf)
    answers, stated = (
        network.predict(spread_rows(network, _SPREAD_ROWS)),
        target_deviations(network),
    )
    # Two digits are the same on every machine, and mostly before and after hardening.
    own = np.array([float(f"{deviation:.2g}") for deviation in answers.std(axis=0)])
    deviations = np.where(stated, np.minimum(stated, _MOST_STATED * own), own)
    return DEFAULT_TOLERANCE * np.where(np.ptp(answers, axis=0), deviations, network.output_scales)

"""What `rbfhil harden` measures on a network before and after, and how it shows that."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import click
import numpy as np

from rbfhil.cli.output import print_table
from rbfhil.model.backends.exact import ExactErrors, output_errors
from rbfhil.model.campaign import Campaign
from rbfhil.model.faults.rates import Rates
from rbfhil.model.hardening.promise import largest_weights
from rbfhil.model.network import Network, winning_class
from rbfhil.model.numbers.bound import BOUND_LEAVES_OUT, error_bound, rounded_up
from rbfhil.model.numbers.formats import number_format
from rbfhil.model.support.arguments import check_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.notation import percent, span
from rbfhil.model.support.types import Floats
from rbfhil.model.training.quality import rms_and_worst
from rbfhil.running.campaigns import predict, run

logger = logging.getLogger(__name__)

BIT_ERROR_TRIALS = 2000
_BIT_ERROR_WORK = 10**9  # trials times rows times stored words: under a second
_FEWEST_BIT_ERROR_ROWS = 100

_OUTPUT_FIGURES = {
    "none": "E, no faults",
    "single_weight": "Ew, one open weight",
    "single_neuron": "Eo, one stuck unit",
    "universal": "Ea, universal faults",
    "baseline_mse": "predicting the mean",
    "largest_weight": "largest stored weight",
}
_IN_WORDS = {"rms_error": "RMS error in words, no faults", "worst_error": "worst error in words"}


@dataclass(frozen=True)
class Words:
    """How the networks are stored. It is checked at once, since its figures are optional."""

    bits: int
    max_rounding: float | None

    def __post_init__(self) -> None:
        number_format(self.bits)
        check_number("max_rounding", self.max_rounding or 0)


def compare_networks(
    before: Network, after: Network, x: Floats, y: Floats, rates: Rates, words: Words
) -> dict[str, Any]:
    """The figures that `harden --json` prints."""
    stored = max(before.units, after.units) * (x.shape[1] + y.shape[1])
    most = max(_BIT_ERROR_WORK // (BIT_ERROR_TRIALS * stored), _FEWEST_BIT_ERROR_ROWS)
    rows = np.sort(np.random.default_rng(0).permutation(len(x))[:most])

    def measured(network: Network, when: str) -> dict[str, Any]:
        figures = _exact_figures(network, x, y, rates)
        figures |= _critical_rate(network, x[rows], y[rows], words, when)
        for output, own in zip(figures["by_output"], _in_words(network, x, y, words), strict=True):
            output |= dict(zip(("error_bound", *_IN_WORDS), own, strict=True))
        return figures

    return {
        "samples": len(x),
        "baseline_mse": float(y.var(axis=0).mean()),
        "bits": words.bits,
        "bit_errors": {"ber": Rates.ber, "trials": BIT_ERROR_TRIALS, "samples": len(rows)},
        "before": measured(before, "before"),
        "after": measured(after, "after"),
    }


def _in_words(
    network: Network, x: Floats, y: Floats, words: Words
) -> list[tuple[float | None, ...]]:
    """Each output's bound on one fault, and its RMS error and worst error without faults."""
    unknown: Any = (None,) * len(network.outputs)
    bounds = rms = worst = unknown
    with suppress(InputError):  # the bit errors' message gives the reason
        bounds = error_bound(network, **vars(words)).tolist()
        rms, worst = rms_and_worst(predict(network, x, **vars(words)) - y)
    return list(zip(bounds, rms, worst, strict=True))


def _exact_figures(network: Network, x: Floats, y: Floats, rates: Rates) -> dict[str, Any]:
    errors, largest = output_errors(network, x, y, rates), largest_weights(network)
    figures = {
        "units": network.units,
        **ExactErrors(*errors.mean(axis=1).tolist())._asdict(),
        "largest_weight": float(largest.max()),
        "by_output": [
            {
                "name": network.output_name(output),
                "baseline_mse": baseline,
                **ExactErrors(*errors[:, output].tolist())._asdict(),
                "largest_weight": float(largest[output]),
            }
            for output, baseline in enumerate(y.var(axis=0).tolist())
        ],
    }
    if network.classes is not None:
        figures["accuracy"] = float((winning_class(network.predict(x)) == winning_class(y)).mean())
    return figures


def _critical_rate(
    network: Network, x: Floats, y: Floats, words: Words, when: str
) -> dict[str, Any]:
    try:
        result = run(Campaign(network, x, y, "bit-errors", trials=BIT_ERROR_TRIALS, **vars(words)))
    except InputError as error:  # such as weights that no word holds
        logger.info("Bit errors could not be run %s hardening. %s", when, error)
        return {"critical_rate": None, "critical_interval": None}
    rate = result.outcomes["critical"]
    return {"critical_rate": rate.value, "critical_interval": rate.interval}


def print_comparison(figures: dict[str, Any]) -> None:
    """Print each output's own figures, since the one with the largest units would rule a mean."""
    both, bit_errors = (figures["before"], figures["after"]), figures["bit_errors"]
    rows: list[tuple[object, ...]] = [("units", *(each["units"] for each in both))]
    for before, after in zip(*(each["by_output"] for each in both), strict=True):
        rows.append((after["name"],))
        shown = _OUTPUT_FIGURES if "accuracy" in both[0] else _IN_WORDS | _OUTPUT_FIGURES
        rows += [(f"  {name}", before[key], after[key]) for key, name in shown.items()]
        bounds = before["error_bound"], after["error_bound"]
        rows.append(("  bound on one fault", *(b and rounded_up(b) for b in bounds)))
    if "accuracy" in both[0]:
        rows.append(("accuracy, no faults", *(each["accuracy"] for each in both)))
    rates = (each["critical_rate"] for each in both)
    rows += [
        ("critical under bit errors", *(None if r is None else percent(r) for r in rates)),
        ("  95% interval", *(span(each["critical_interval"], percent) or None for each in both)),
    ]
    print_table(
        ("", "before", "after"),
        rows,
        f"Exact MSE on {figures['samples']:,} rows. Bit errors at a rate of {bit_errors['ber']:g}: "
        f"{bit_errors['trials']:,} trials on {bit_errors['samples']:,} rows.",
    )
    click.echo(f"The words have {figures['bits']} bits. {BOUND_LEAVES_OUT}")

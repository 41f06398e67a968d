"""The tables of each output's own figures, for a network with several."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rbfhil.cli.output import print_table
from rbfhil.model.support.notation import number, span


def print_outputs(outputs: Sequence[Mapping[str, Any]], rare: bool = False) -> None:
    """Each of `outputs` has a name and figures. A column with nothing to show is left out."""

    tables: dict[str, dict[str, tuple[str, Callable[[Any], str]]]] = {
        "Each output's MSE, in its own units:": {
            "MSE": ("mse", number),
            "95% interval": ("mse_interval", span),
            "without faults": ("fault_free_mse", number),
            "of the mean": ("baseline_mse", number),
            "sites x added": ("sites_x_added_mse", number),
        },
        "How far each output moved from its fault-free value:": {
            "tolerance": ("tolerance", number),
            "rows beyond it": ("beyond_tolerance", "{:,}".format),
            "worst error": ("worst_error", number),
            "worst trial": ("worst_trial", str),
        },
    }
    if rare:  # the MSE alone would not show what the faults do
        tables["What the faults add to each output's MSE:"] = {
            "added MSE": ("added_mse", number),
            "95% interval": ("added_mse_interval", span),
        }
    for title, columns in tables.items():
        cells = {
            heading: ["" if each.get(key) is None else show(each[key]) for each in outputs]
            for heading, (key, show) in columns.items()
        }
        if shown := {heading: column for heading, column in cells.items() if any(column)}:
            rows = zip((each["name"] for each in outputs), *shown.values(), strict=True)
            print_table(["output", *shown], rows, f"\n{title}")

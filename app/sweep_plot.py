"""The figure of a sweep."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, StrMethodFormatter

from rbfhil.model.errors import InputError
from rbfhil.model.files import StrPath, replacing
from rbfhil.model.hardening.sweep import DESIGNS, Sweep

SUFFIXES = (".png", ".svg", ".pdf")

# Colours that stay apart for colour-blind readers, and markers that do so in print.
_STYLES = {
    "uniform": ("#999999", "v", ":"),
    "paper": ("#E69F00", "s", "-"),
    "tuned": ("#0072B2", "o", "-"),
    "distinct": ("#009E73", "x", "--"),
    "tmr": ("#D55E00", "D", "none"),
    "tuned-tmr": ("#CC79A7", "*", "none"),
}


def check_plot_path(path: StrPath) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"The plot's name must end in one of {', '.join(SUFFIXES)}: {path}.")


def save_sweep_plot(sweep: Sweep, path: StrPath) -> None:
    check_plot_path(path)
    with replacing(path) as scratch:
        sweep_figure(sweep).savefig(scratch, dpi=130)


def sweep_figure(sweep: Sweep) -> Figure:
    figure = Figure(figsize=(13, 4.8), layout="constrained")
    universal, weight, neuron = figure.subplots(1, 3)
    for design, label in DESIGNS.items():
        points = [point for point in sweep.points if point.design == design]
        colour, marker, line = _STYLES[design]
        for axes, errors in (
            (universal, [point.errors.universal for point in points]),
            (weight, [point.weight_exposure for point in points]),
            (neuron, [point.neuron_exposure for point in points]),
        ):
            units = [point.units for point in points]
            axes.plot(units, errors, color=colour, marker=marker, linestyle=line, label=label)
    universal.axhline(
        sweep.baseline_mse, color="black", lw=0.8, ls="-.", label="predicting the mean"
    )
    universal.set(title="Many faults at once", ylabel="Ea, mean squared error")
    if min(point.errors.universal for point in sweep.points) > 0:
        universal.set_yscale("log")
        universal.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        universal.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        universal.tick_params(axis="y", which="minor", labelleft=False)
    weight.set(
        title="One open weight: TMR masks it", ylabel="weights \N{MULTIPLICATION SIGN} (Ew - E)"
    )
    neuron.set(
        title="One stuck unit: TMR masks it", ylabel="units \N{MULTIPLICATION SIGN} (Eo - E)"
    )
    for axes in (universal, weight, neuron):
        _label_costs(axes, sweep)
    handles, labels = universal.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    return figure


def _label_costs(axes: Axes, sweep: Sweep) -> None:
    axes.set_xlabel("units")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.25)
    cycles = {point.units: str(point.cycles) for point in sweep.points}
    top = axes.secondary_xaxis("top")
    top.set_xticks(list(cycles), list(cycles.values()))
    top.set_xlabel(f"cycles for each inference, on {sweep.lanes} lane(s)")

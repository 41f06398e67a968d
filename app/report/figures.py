"""The report's figures, as SVG images that the page carries within itself."""

import warnings
from base64 import b64encode
from io import BytesIO
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from rbfhil.model.network import Network
from rbfhil.model.numbers.sites import by_role
from rbfhil.model.support.notation import number
from rbfhil.model.support.types import Floats
from rbfhil.report.die import draw_die
from rbfhil.report.evidence import BIT_ERROR_RATES, Band, Campaigns, Evidence

MOST_OUTPUTS_DRAWN = 3
_WIDTH, _INK, _LONGEST_NAME = 10.0, "#1c2430", 40
#: For the network reported on, then for the one before it. They stay apart for the colour-blind.
_COLOURS = "#0072b2", "#d98400"
_DECADES_MAPPED = 5
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a column may be called "$ cost in $"
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "rbfhil",
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a93a0",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.hspace": 0.07,
}


def draw_figures(evidence: Evidence) -> dict[str, str]:
    """Each figure's `data:` address."""
    drawings = {"sensitivity": _sensitivity}
    if evidence.designs[-1].band is not None:
        drawings |= {"fit": _fit, "rates": _rates}
    if evidence.residuals:
        drawings["residuals"] = _residuals
    if evidence.assessment and (die := evidence.assessment.die):
        drawings["die"] = lambda evidence: draw_die(die, _WIDTH)
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        return {name: _address(draw(evidence)) for name, draw in drawings.items()}


def _address(figure: Figure) -> str:
    image = BytesIO()
    figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(image.getvalue()).decode()


def _name(text: str) -> str:
    """XML cannot hold control characters, and an axis cannot hold an essay."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    return shown if len(shown) <= _LONGEST_NAME else shown[: _LONGEST_NAME - 1] + "…"


def _coloured(evidence: Evidence) -> list[tuple[Campaigns, str]]:
    return list(zip(evidence.designs[::-1], _COLOURS, strict=False))[::-1]


def _residuals(evidence: Evidence) -> Figure:
    network = evidence.campaign.network
    outputs = network.outputs[:MOST_OUTPUTS_DRAWN]
    figure = Figure(figsize=(_WIDTH, 0.6 + 2.4 * len(outputs)))
    panels = figure.subplots(len(outputs), squeeze=False)[:, 0]
    for at, (axes, output) in enumerate(zip(panels, outputs, strict=True)):
        by_input = len(network.inputs) == 1
        for each, (_, colour) in zip(evidence.residuals, _coloured(evidence), strict=True):
            across = each.x[:, 0] if by_input else each.y[:, at]
            dots = {"color": colour, "ms": 3, "label": each.label, "rasterized": True}
            axes.plot(across, each.errors[:, at], ".", **dots)
        axes.axhline(0, color=_INK, lw=0.9)
        axes.set_xlabel(_name(network.inputs[0].label if by_input else output.name))
        axes.set_ylabel(_name(f"error of {output.name}"))
        axes.grid(alpha=0.2)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _fit(evidence: Evidence) -> Figure:
    network = evidence.campaign.network
    outputs = 1 if network.classes else min(len(network.outputs), MOST_OUTPUTS_DRAWN)
    figure = Figure(figsize=(_WIDTH, 0.6 + 3 * outputs))
    grid = figure.subplots(outputs, len(evidence.designs), sharey="row", squeeze=False)
    for output, row in enumerate(grid):
        for axes, (design, colour) in zip(row, _coloured(evidence), strict=True):
            assert design.band is not None
            _draw_band(axes, design.band, network, output, colour)
            axes.set_title(f"{design.label}: {design.network.units:,} units")
        name = "lead of the true class" if network.classes else network.outputs[output].name
        row[0].set_ylabel(_name(name))
    figure.legend(*grid[0, -1].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _draw_band(axes: Axes, band: Band, network: Network, output: int, colour: str) -> None:
    if network.classes is None:
        sound, faulty = band.fault_free[:, output], band.faulty[..., output]
    else:
        sound, faulty = _lead(band.fault_free, band.y), _lead(band.faulty, band.y)
    if len(network.inputs) == 1:
        order = band.x[:, 0].argsort()
        across = band.x[order, 0]
        axes.set_xlabel(_name(network.inputs[0].label))
    else:
        order, across = sound.argsort(), np.arange(1, len(sound) + 1)
        axes.set_xlabel("rows, in the order of their value without faults")
    for share, alpha in ((90, 0.2), (50, 0.35)):
        low, high = np.percentile(faulty[:, order], [50 - share / 2, 50 + share / 2], axis=0)
        label = f"{share}% of faulty trials"
        axes.fill_between(across, low, high, color=colour, alpha=alpha, lw=0, label=label)
    axes.plot(across, sound[order], color=colour, lw=1.8, label="without faults")
    if network.classes is None:
        axes.plot(across, band.y[order, output], ".", color=_INK, ms=2.5, label="targets")
    else:
        axes.axhline(0, color=_INK, lw=0.9, ls="--", label="wrong class below this line")
    axes.margins(x=0)
    axes.grid(alpha=0.2)


def _lead(outputs: Floats, targets: Floats) -> Floats:
    """The true class's score less the best of the others."""
    if targets.shape[1] == 1:
        return np.asarray((outputs * targets)[..., 0])
    true, others = (np.where(side, outputs, -np.inf) for side in (targets > 0, targets < 0))
    return np.asarray(true.max(axis=-1) - others.max(axis=-1))


def _rates(evidence: Evidence) -> Figure:
    network = evidence.campaign.network
    # A classifier's scores are alike, so they are pooled. Other outputs have units of their own.
    outputs = [None] if network.classes else range(len(network.outputs))[:MOST_OUTPUTS_DRAWN]
    figure = Figure(figsize=(_WIDTH, 0.6 + 3.3 * len(outputs)))
    grid = figure.subplots(len(outputs), 2, sharey="row", squeeze=False)
    for output, (universal, bits) in zip(outputs, grid, strict=True):
        _draw_curves(universal, bits, evidence, output)
        name = "the scores" if output is None else _name(network.output_name(output))
        for axes in (universal, bits):
            axes.set(xscale="log", yscale="log" if axes.dataLim.ymax > 0 else "linear")
            axes.set_ylabel(f"MSE of {name}")
            axes.tick_params(labelleft=True)
            axes.grid(alpha=0.2)
        _label_ticks(universal, bits)
        universal.set(
            title="Many faults at once", xlabel="all fault rates, as a multiple of the table's"
        )
        bits.set(title="Random bit flips", xlabel="probability that a stored bit is flipped")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _draw_curves(universal: Axes, bits: Axes, evidence: Evidence, output: int | None) -> None:
    own = slice(None) if output is None else output
    for design, colour in _coloured(evidence):
        curve = {factor: errors[own].mean() for factor, errors in design.by_rate_factor.items()}
        points = [p if output is None else p.by_output[output] for p in design.by_bit_error_rate]
        universal.plot(list(curve), list(curve.values()), color=colour, lw=1.8, label=design.label)
        bits.plot(BIT_ERROR_RATES, [p.mse for p in points], "o-", color=colour, lw=1.8, ms=3.5)
        low, high = np.transpose([p.mse_interval or (p.mse, p.mse) for p in points])
        bits.fill_between(BIT_ERROR_RATES, low, high, color=colour, alpha=0.2, lw=0)
    baseline = evidence.campaign.y.var(axis=0)[own].mean()
    for axes, marked in ((universal, 1), (bits, evidence.campaign.rates.ber)):
        if baseline:
            axes.axhline(baseline, color=_INK, lw=0.9, ls="--", label="predicting the mean")
        axes.axvline(marked, color="#8a93a0", lw=0.9, ls=":", label="rate in the table above")


def _label_ticks(universal: Axes, bits: Axes) -> None:
    for axis in (universal.xaxis, universal.yaxis, bits.xaxis):
        axis.set_minor_formatter(NullFormatter())
    universal.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    universal.xaxis.set_major_formatter(StrMethodFormatter("{x:g}\N{MULTIPLICATION SIGN}"))
    bits.xaxis.set_major_formatter(StrMethodFormatter("{x:.0e}"))
    universal.yaxis.set_major_formatter(lambda value, _: number(value))
    if universal.get_yscale() == "log":
        low, high = universal.get_ylim()
        # On a shorter axis, the labels would hardly differ.
        universal.yaxis.set_major_locator(_log_ticks(*universal.set_ylim(low, max(high, 2 * low))))


def _log_ticks(low: float, high: float) -> Locator:
    """At least three labels for a logarithmic axis that spans a factor of two or more."""
    if high < 10 * low:
        return MaxNLocator(6, steps=[1, 2, 5, 10], min_n_ticks=3)
    subs = (1, 2, 5) if high < 300 * low else (1, 3) if high < 1e5 * low else (1,)
    return LogLocator(subs=subs, numticks=12)


def _sensitivity(evidence: Evidence) -> Figure:
    sites, bits = evidence.campaign.sites, evidence.campaign.bits
    harm = by_role(sites, np.abs(evidence.sensitivity.T))
    maps = {
        "Centre": harm.centers.mean(axis=2),
        "Gamma (width)": harm.gammas,
        "Weight": harm.weights.mean(axis=2),
    }
    highest = max(each.max() for each in maps.values()) or 1.0
    scale = LogNorm(highest / 10**_DECADES_MAPPED, highest)

    figure = Figure(figsize=(_WIDTH, float(np.clip(1.4 + 0.14 * sites.units, 3, 6.5))))
    panels = figure.subplots(1, 3, sharey=True)
    for axes, (title, added) in zip(panels, maps.items(), strict=True):
        shown = np.maximum(added.T, scale.vmin or 0)
        image = axes.imshow(shown, "magma_r", scale, aspect="auto", interpolation="nearest")
        axes.set(title=title, xlabel="bit, from the top one down", xlim=(bits - 0.5, -0.5))
        axes.set_xticks(range(bits - 1, -1, -3))
        axes.spines[:].set_visible(False)
    copies = evidence.campaign.network.copies
    middles = np.cumsum(copies) - (copies + 1) / 2
    ticks = MaxNLocator(12, integer=True).tick_values(0, len(copies) - 1)
    groups = sorted({int(group) for group in ticks if 0 <= group < len(copies)})
    panels[0].set_yticks(middles[groups], map(str, groups))
    panels[0].set_ylabel("units, by group")
    if len(copies) <= 30:
        for axes in panels:
            axes.hlines(np.cumsum(copies)[:-1] - 0.5, -0.5, bits - 0.5, color="white", lw=1)
    bar = figure.colorbar(
        image, ax=panels, label="change in mean squared error", extend="min", pad=0.02
    )
    bar.ax.yaxis.set_major_formatter(lambda value, _: number(value))
    return figure

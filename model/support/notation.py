"""How figures are worded and tables laid out, for the terminal, the report and the data sheet."""

from collections.abc import Callable, Sequence
from html import escape
from math import floor, isclose, log10
from typing import NamedTuple

from rbfhil.model.support.estimate import Estimate, Interval


class Table(NamedTuple):
    """The terminal prints it, and the report shows it. Its cells are worded by `cell`."""

    header: Sequence[str] | None
    rows: Sequence[Sequence[object]]


class Brief:
    """A result that prints as a sentence and a small table, in a terminal or a notebook."""

    def summary(self) -> tuple[str, Table]:
        """The sentence and the table that it prints as."""
        raise NotImplementedError

    def __repr__(self) -> str:
        sentence, table = self.summary()
        lines = _lines(table)
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)
        return "\n  ".join([f"{type(self).__name__}: {sentence}", *aligned])

    def _repr_html_(self) -> str:
        sentence, table = self.summary()
        lines = _lines(table)
        tags = ["th" if table.header else "td", *["td"] * len(lines)]
        rows = (
            "".join(f"<{tag}>{escape(text)}</{tag}>" for text in line)
            for tag, line in zip(tags, lines, strict=False)
        )
        return f"<p>{escape(sentence)}</p><table>{''.join(f'<tr>{r}</tr>' for r in rows)}</table>"


def _lines(table: Table) -> list[list[str]]:
    header, rows = table
    lines = [header, *rows] if header and rows else rows
    return [[cell(value) for value in line] for line in lines]


def cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return number(value)
    return f"{value:,}" if type(value) is int else str(value)


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def rough(value: float) -> str:
    """For a figure from a sample, whose fourth digit would mean nothing."""
    return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"


def percent(share: float) -> str:
    """A share to three digits, or to more near 100%, so that a rare failure never rounds away.

    Within a millionth of either end it is a plain probability, as a bit error rate is.
    """
    if 0 < abs(share) < 1e-6:
        return f"{share:.3g}"
    if 0 < 1 - share < 1e-6:
        return f"1 - {1 - share:.2g}"
    if not 0.995 < share < 1:
        return f"{100 * share:.3g}%"
    return f"{100 * share:.{1 - floor(log10(100 * (1 - share)))}f}%"


def span(interval: Interval | None, show: Callable[[float], str] = number) -> str:
    """An interval as "low to high", or nothing if there is none or it has no width."""
    if interval is None:
        return ""
    low, high = map(show, interval)
    return "" if low == high and isclose(*interval, rel_tol=1e-12) else f"{low} to {high}"


def ranged(estimate: Estimate) -> str:
    """For a sentence, where a bare 0 from a sample would claim too much."""
    return span(estimate.interval, rough) or rough(estimate.value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

"""Results go to standard output; progress and messages go to standard error."""

import io
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from textwrap import fill
from typing import Any, TextIO

import click

from rbfhil.model.support.notation import cell


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


def show_log() -> None:
    """Show what the library logs, such as the start of a long build."""
    logger = logging.getLogger("rbfhil")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # These would put a traceback before our own message about a scheduler that has gone.
    for name in ("distributed.batched", "distributed.client"):
        logging.getLogger(name).disabled = True


def data_stream() -> TextIO:
    """Standard output, for a file's contents: in UTF-8, unless a terminal is to show them."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    return sys.stdout


def print_json(result: Mapping[str, Any]) -> None:
    """In batches: the text can be too long to hold, and its pieces too many to write singly."""
    pieces = json.JSONEncoder(indent=2, allow_nan=False).iterencode(result)
    while text := "".join(islice(pieces, 1 << 16)):
        click.echo(text, nl=False)
    click.echo()


def print_text(text: str) -> None:
    click.echo(fill(text, 100, break_on_hyphens=False))


def print_table(
    header: Sequence[str] | None,
    rows: Iterable[Sequence[object]],
    title: str | None = None,
    are_figures: bool = True,
) -> None:
    """Print aligned columns below an optional header. The first two are a `Table`."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=bool(header))
    for number, name in enumerate(header or ()):
        table.add_column(
            Text(name), justify="right" if number and are_figures else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))  # Text: names are never markup
    if title:
        click.echo(title)
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a progress callback. It draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

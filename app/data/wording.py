"""How messages quote users' text and list things."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Ints

_ITEMS_SHOWN = 12
_CHARACTERS_SHOWN = 60

#: Names a field of `ReadOptions`, or gives values for some.
option = partial(argument, of="ReadOptions")


def quoted(text: str) -> str:
    """Shortened, and with control characters spelt out."""
    return repr(text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "...")


def listed(items: Sequence[Any] | Ints, show: Callable[[Any], str] = quoted) -> str:
    rest = len(items) - _ITEMS_SHOWN
    return ", ".join(map(show, items[:_ITEMS_SHOWN])) + (f" and {rest:,} more" if rest > 0 else "")


def rows_named(numbers: Sequence[int] | Ints) -> str:
    rows = np.asarray(numbers)
    rows = rows[np.diff(rows, prepend=0) != 0]  # the cells of a grid share their rows
    return f"row{'s' if len(rows) > 1 else ''} {listed(rows, str)}"


def chosen(wanted: str, names: Sequence[str], what: str) -> str:
    """The one of `names` that a user gave, in any letter case or by its number from 1."""
    found = [name for name in names if name == wanted]
    found += [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    found += [name for number, name in enumerate(names, 1) if str(number) == wanted]
    if not found:
        raise InputError(f"It has no {what} {quoted(wanted)}, only {listed(names)}.")
    return found[0]

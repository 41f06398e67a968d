"""A design file: the data, the board, and what the core must achieve."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from rbfhil.assessment.environment import Environment
from rbfhil.boards.board import Board, built_in_boards, load_board
from rbfhil.data import ReadOptions
from rbfhil.model.support.arguments import option_wording
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.schema import Handwritten, read_toml, validate
from rbfhil.requirements.requirement import Requirement

_ONE_OR_A_LIST = BeforeValidator(lambda given: given if isinstance(given, list) else [given])
_Positive = Annotated[float, Field(gt=0, strict=True)]
#: One for all targets, or one for each.
_Limits = Annotated[tuple[_Positive, ...], _ONE_OR_A_LIST, Field(min_length=1)]
_Columns = Annotated[tuple[str, ...], _ONE_OR_A_LIST]


class Upsets(Handwritten):
    rate: str
    scrub: str | None = None
    reload: str | None = None
    max_error: _Limits | None = None
    max_fit: _Positive
    max_alarm_fit: _Positive | None = None

    @model_validator(mode="after")
    def _has_usable_units(self) -> Self:
        _ = self.environment
        return self

    @property
    def environment(self) -> Environment:
        """At any clock."""
        return Environment.of(self.rate, self.scrub, 1.0, self.reload)

    @property
    def requirement(self) -> Requirement:
        return Requirement(max_fit=self.max_fit, max_alarm_fit=self.max_alarm_fit)


class Faults(Handwritten):
    max_error: _Limits

    @property
    def requirement(self) -> Requirement:
        return Requirement(max_error=self.max_error)


class DesignFile(Handwritten):
    """docs/design.md explains the keys."""

    data: Path
    target: Annotated[_Columns, Field(min_length=1)]
    board: str
    within: _Limits
    rows_per_second: _Positive | None = None
    ignore: _Columns = ()
    keep_far: bool = False
    reading: ReadOptions = Field(default_factory=ReadOptions)
    upsets: Upsets | None = None
    faults: Faults | None = None

    @model_validator(mode="before")
    @classmethod
    def _keys_precede_tables(cls, given: dict[str, Any]) -> dict[str, Any]:
        tables = (table for table in given.values() if isinstance(table, dict))
        if strays := [key for table in tables for key in table if key in cls.model_fields]:
            raise ValueError(f"`{strays[0]}` must stand above the first [table]")
        return given

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """The files that it names lie beside it, wherever the caller is."""
        path = Path(path)
        given = validate(cls, read_toml(path, "design file"), path, "design file")
        is_built_in = given.board.lower() in built_in_boards()
        board = given.board if is_built_in else str(path.parent / given.board)
        return given.model_copy(update={"data": path.parent / given.data, "board": board})

    def load_board(self) -> Board:
        return load_board(self.board)

    @property
    def tolerance(self) -> tuple[float, ...] | None:
        """An unannounced error beyond this is a failure."""
        limits = (table.max_error for table in (self.upsets, self.faults) if table is not None)
        return next(filter(None, limits), None)


@contextmanager
def worded_as_keys() -> Iterator[None]:
    """Have messages name the file's keys, where they would name options."""
    of_reading = [each.name for each in fields(ReadOptions)]

    def as_key(name: str, value: Any) -> str:
        key = "reading." * (name in of_reading) + name
        return f"`{key}`" if value is None else f"`{key} = {json.dumps(value, ensure_ascii=False)}`"

    option_wording.append(as_key)
    try:
        yield
    finally:
        option_wording.remove(as_key)

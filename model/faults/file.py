"""The file of chosen faults: TOML that a person types, or the same in JSON from a program."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from rbfhil.model.faults.chosen import PLACES, Effect, Fault, Site
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.schema import Schema, validate

_FAULT = '{ site = "weight", effect = "open", group = 0 }'
_EXAMPLES = {"faults": f"faults = [{_FAULT}]", "trials": f"trials = [[{_FAULT}], ...]"}


class _Entry(Schema):
    # A misspelt or misplaced key would put the fault somewhere else.
    model_config = ConfigDict(extra="forbid", strict=True)

    site: Site
    effect: Effect
    group: int | None = None
    copy_number: Annotated[int | None, Field(alias="copy")] = None
    index: int | None = None
    bit: int | None = None
    value: float | None = None
    channel: int | None = None

    @model_validator(mode="after")
    def _is_a_fault(self) -> Self:
        try:
            self.fault()
        except InputError as error:
            raise ValueError(str(error).removesuffix(".")) from None
        if (needed := PLACES[self.site][0]) not in self._given():
            raise ValueError(f"a {self.site} fault needs its {needed}, numbered from 0")
        return self

    def _given(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)

    def fault(self) -> Fault:
        return Fault(**self._given())


def read_faults(path: StrPath) -> tuple[Fault, ...]:
    """Read a campaign's `chosen` faults from `path`: TOML, or JSON if its name ends in .json."""
    if "chosen" not in (given := read_given(path)):
        raise InputError(f"{path} lists trials, which `read_trials` reads.")
    return tuple(given["chosen"])


def read_trials(path: StrPath) -> list[tuple[Fault, ...]]:
    """Read a campaign's `custom` trials from `path`. A file of chosen faults gives one trial."""
    given = read_given(path)
    return list(given.get("custom") or [given["chosen"]])


def read_given(path: StrPath) -> dict[str, Any]:
    """A fault file's list, under the name of the kind of campaign that it is for."""
    path = Path(path)
    form, parse = (
        ("JSON", json.loads) if path.suffix.lower() == ".json" else ("TOML", tomllib.loads)
    )
    try:
        # All that counts is ASCII, so a comment may be in any code page.
        contents = parse(path.read_text(encoding="utf-8-sig", errors="replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a usable fault file: it is not {form} in UTF-8 ({error})."
        ) from None
    key = "trials" if isinstance(contents, dict) and "trials" in contents else "faults"
    entries = contents.get(key) if isinstance(contents, dict) else None
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path} lists no {key}. In TOML, a list reads: {_EXAMPLES[key]}")
    if others := sorted(set(contents) - {key}):
        raise InputError(f"{path} has the key '{others[0]}'. All faults go in the list '{key}'.")
    known: dict[str, Fault] = {}

    def faults(entries: Any, place: str = "") -> tuple[Fault, ...]:
        if not isinstance(entries, list):
            raise InputError(f"{path}: {place}is no list. In TOML: {_EXAMPLES['trials']}")
        for number, entry in enumerate(entries, 1):
            if repr(entry) not in known:
                what = f"fault file: {place}entry {number}"
                known[repr(entry)] = validate(_Entry, entry, path, what).fault()
        return tuple(known[repr(entry)] for entry in entries)

    if key == "faults":
        return {"chosen": faults(entries)}
    return {"custom": [faults(each, f"trial {trial} ") for trial, each in enumerate(entries)]}


def fault_entry(fault: Fault) -> dict[str, Any]:
    """The fault as the file has it."""
    keys = ("site", "effect", *PLACES[fault.site], "bit", "value", "channel")
    return {key: value for key, value in vars(fault).items() if key in keys and value is not None}

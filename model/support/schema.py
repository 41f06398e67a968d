"""Validation of the files that rbfhil reads, with one message for the first thing wrong."""

import json
import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import digest


class Schema(BaseModel):
    """The base of every file format. It ignores unknown keys, so other programs can add theirs."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class Handwritten(Schema):
    """A table of a file that people write, where a misspelt key must not fall back on a default."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


def read_toml(path: Path, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not a usable {what}: it is not TOML ({error}).") from None


def validate[SchemaT: Schema](
    schema: type[SchemaT], contents: Any, path: Path, what: str
) -> SchemaT:
    try:
        return schema.model_validate(contents)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "model_type":
            problem = "expected keys with values"
        raise InputError(
            f"{path} is not a usable {what}: {place + ': ' if place else ''}{problem}."
        ) from None


def sealed_json(document: Schema) -> str:
    """The text of a file that is evidence. It ends with a digest of its values."""
    contents = document.model_dump(mode="json", exclude_none=True)
    return json.dumps(contents | {"seal": _seal(contents)}, indent=1) + "\n"


def _seal(contents: dict[str, Any]) -> str:
    """Spacing, the order of the keys and whether 1 is written 1.0 do not count."""
    text = json.dumps({key: value for key, value in contents.items() if key != "seal"})
    return digest(json.dumps(json.loads(text, parse_int=float), sort_keys=True))


def parse_json[SchemaT: Schema](
    schema: type[SchemaT], path: Path, what: str, sealed: bool = False
) -> SchemaT:
    try:
        contents = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a usable {what}: it is not JSON ({error}).") from None
    document = validate(schema, contents, path, what)
    if sealed and contents.get("seal") != _seal(contents):
        raise InputError(f"{path} is not a usable {what}: it has been changed.")
    return document

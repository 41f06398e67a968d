"""The network file: JSON that a person can read and another program can write."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rbfhil.model.network.columns import Input, Output
from rbfhil.model.support.files import StrPath, write_text
from rbfhil.model.support.limits import LIMITS
from rbfhil.model.support.schema import Schema, parse_json
from rbfhil.model.support.types import Floats, Ints

Positive = Annotated[float, Field(gt=0)]


class _Column(Schema):
    name: str
    offset: float
    scale: Positive
    position: Annotated[int, Field(ge=1)] | None = None


class _Input(_Column):
    min: float
    max: float
    category: str | None = None

    @model_validator(mode="after")
    def _range_is_ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError("min is above max")
        return self


class _Output(_Column):
    bias: float


class _Group(Schema):
    center: list[float]
    gamma: Positive
    weights: list[float]
    copies: Annotated[int, Field(ge=1, le=LIMITS["units"])]


class NetworkDocument(Schema):
    format: Literal["rbfhil-network"]
    version: Literal[1]
    inputs: list[_Input]
    outputs: list[_Output]
    groups: list[_Group]
    classes: list[str] | None = None
    original: NetworkDocument | None = None

    @model_validator(mode="after")
    def _groups_match_columns(self) -> Self:
        for number, group in enumerate(self.groups):
            if (len(group.center), len(group.weights)) != (len(self.inputs), len(self.outputs)):
                raise ValueError(
                    f"groups.{number} needs {len(self.inputs)} centre coordinate(s) "
                    f"and {len(self.outputs)} weight(s)"
                )
        return self

    def built[Built](self, network: Callable[..., Built]) -> Built:
        """What it describes. `network` is the class `Network`, which imports this module."""
        return network(**self._fields(), original=self.original and self.original.built(network))

    def _fields(self) -> dict[str, Any]:
        return {
            "inputs": tuple(Input(**column.model_dump()) for column in self.inputs),
            "outputs": tuple(
                Output(**column.model_dump(exclude={"bias"})) for column in self.outputs
            ),
            "centers": np.array([group.center for group in self.groups]),
            "gammas": np.array([group.gamma for group in self.groups]),
            "weights": np.array([group.weights for group in self.groups]),
            "bias": np.array([output.bias for output in self.outputs]),
            "copies": np.array([group.copies for group in self.groups]),
            "classes": None if self.classes is None else tuple(self.classes),
        }


def network_document(
    inputs: tuple[Input, ...],
    outputs: tuple[Output, ...],
    centers: Floats,
    gammas: Floats,
    weights: Floats,
    bias: Floats,
    copies: Ints,
    classes: tuple[str, ...] | None,
    original: dict[str, Any] | None,
) -> dict[str, Any]:
    """The contents of the file of a `Network` with these fields."""

    def keys(column: Input | Output) -> dict[str, Any]:
        return {key: value for key, value in asdict(column).items() if value is not None}

    groups = (centers, gammas, weights, copies)
    return {
        "format": "rbfhil-network",
        "version": 1,
        **({} if classes is None else {"classes": list(classes)}),
        "inputs": [keys(column) for column in inputs],
        "outputs": [
            keys(column) | {"bias": own} for column, own in zip(outputs, bias.tolist(), strict=True)
        ],
        "groups": [
            {"center": center, "gamma": gamma, "weights": weights, "copies": copies}
            for center, gamma, weights, copies in zip(*(a.tolist() for a in groups), strict=True)
        ],
        **({} if original is None else {"original": original}),
    }


def write_document(document: dict[str, Any], path: StrPath) -> None:
    def one_line(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=np.generic.item)

    def item_a_line(value: Any) -> str:
        if not isinstance(value, list):
            return one_line(value)
        return "[\n" + ",\n".join(f"    {one_line(item)}" for item in value) + "\n  ]"

    entries = (f'  "{key}": {item_a_line(v)}' for key, v in document.items())
    write_text(path, "{\n" + ",\n".join(entries) + "\n}\n")


def read_document(path: StrPath) -> NetworkDocument:
    return parse_json(NetworkDocument, Path(path), "network file")

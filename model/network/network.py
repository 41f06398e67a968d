"""A Gaussian RBF network whose hidden units come in groups of copies."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rbfhil.model.network.columns import Input, Output
from rbfhil.model.network.rows import (
    as_numbers,
    input_rows,
    target_rows,
    whole_numbers,
    winning_class,
)
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.limits import LIMITS, check_limit
from rbfhil.model.support.types import Floats, Ints

_HIDDEN_VALUES_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Network:
    """A Gaussian RBF network, whose hidden units come in groups of identical copies.

    Each unit gives `exp(-gamma * |z - centre|^2)` for the scaled inputs z. The copies of a group
    share its centre and its gamma, and split its weights evenly. A network never changes.

    Args:
        inputs, outputs: An `Input` or an `Output` for each column, with its name and scaling.
        centers: The centres in scaled inputs, shaped (groups, inputs).
        gammas: How narrow each group's Gaussian is, shaped (groups,).
        weights: Each whole group's weights, shaped (groups, outputs).
        bias: What is added to each weighted sum, shaped (outputs,).
        copies: The number of units in each group, shaped (groups,).
        classes: The labels of a classifier, whose outputs all carry the class column's name. It
            has one output for each class, and the largest wins; or two classes and one output,
            which picks the second class when positive.
        original: Of a repaired network, which suits one damaged device: the sound network whose
            answers it restores. A further repair is held to those.

    Example:
        >>> columns = [Input("volts", offset=0, scale=1, min=-2, max=2)], [Output("amps")]
        >>> bump = Network(*columns, centers=[[0]], gammas=[1], weights=[[3]], bias=[1], copies=[2])
        >>> bump.predict([0])
        array([[4.]])
    """

    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    centers: Floats
    gammas: Floats
    weights: Floats
    bias: Floats
    copies: Ints
    classes: tuple[str, ...] | None = None
    original: Network | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        groups, inputs, outputs = len(self.gammas), len(self.inputs), len(self.outputs)
        if not (groups and inputs and outputs):
            raise InputError("A network needs at least one input, one output and one group.")
        shapes = {
            "centers": (groups, inputs),
            "gammas": (groups,),
            "weights": (groups, outputs),
            "bias": (outputs,),
            "copies": (groups,),
        }
        for name, shape in shapes.items():
            array: NDArray[Any] = as_numbers(getattr(self, name), f"network's {name}").copy()
            if array.shape != shape:
                raise InputError(f"The network's {name} have shape {array.shape}, not {shape}.")
            if not np.isfinite(array).all():
                raise InputError(f"The network's {name} hold a value that is not finite.")
            if name == "copies":
                array = whole_numbers(name, array, 1, LIMITS["units"])
            array.setflags(write=False)
            object.__setattr__(self, name, array)
        if (self.gammas <= 0).any():
            raise InputError("Every group needs a positive gamma.")
        for what, count in (("inputs", inputs), ("outputs", outputs), ("units", self.units)):
            check_limit(what, count)
        if self.classes is not None and len(self.classes) != max(outputs, 2):
            raise InputError(f"{len(self.classes)} classes do not go with {outputs} output(s).")
        original = self.original or self
        if (len(original.inputs), len(original.outputs)) != (inputs, outputs):
            raise InputError("The original network has other inputs or outputs.")

    @property
    def groups(self) -> int:
        return len(self.gammas)

    @property
    def units(self) -> int:
        return int(self.copies.sum())

    @property
    def unit_groups(self) -> Ints:
        """The group that each unit belongs to."""
        return np.repeat(np.arange(self.groups), self.copies)

    @property
    def redundancy(self) -> int:
        return self.units - self.groups

    @property
    def output_offsets(self) -> Floats:
        return np.array([output.offset for output in self.outputs], np.float64)

    @property
    def output_scales(self) -> Floats:
        return np.array([output.scale for output in self.outputs], np.float64)

    def output_name(self, output: int) -> str:
        """What tables call an output: its column's name, or the class that it scores."""
        if self.classes is None:
            return self.outputs[output].name
        return f"score of class {self.classes[output if len(self.outputs) > 1 else 1]}"

    def input_rows(self, x: ArrayLike) -> Floats:
        """`x` as checked rows. A data frame's columns are found by name, as a data file's are."""
        return input_rows(x, self.inputs)

    def target_rows(self, y: ArrayLike) -> Floats:
        """`y` as checked rows. A classifier's data frame may hold the column of class labels."""
        return target_rows(y, self.outputs, self.classes)

    def sample_rows(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        x, y = self.input_rows(x), self.target_rows(y)
        if len(x) != len(y):
            raise InputError(f"There are {len(x):,} rows of inputs but {len(y):,} of targets.")
        return x, y

    def scale_inputs(self, x: ArrayLike) -> Floats:
        """Rows in the data's units, checked and taken to z space."""
        rows = self.input_rows(x)
        z: Floats = rows - np.array([column.offset for column in self.inputs], np.float64)
        z /= np.array([column.scale for column in self.inputs], np.float64)
        return z

    def scale_targets(self, y: ArrayLike) -> Floats:
        """Targets in the data's units, checked and taken to the units of the weighted sum."""
        return (self.target_rows(y) - self.output_offsets) / self.output_scales

    def hidden(self, z: Floats) -> Floats:
        """Each group's output, shaped (rows, groups)."""
        return np.exp(-self.gammas * squared_distances(z, self.centers))

    def predict(self, x: ArrayLike) -> Floats:
        """The fault-free outputs for the rows `x`, in floating point, shaped (rows, outputs)."""
        z = self.scale_inputs(x)
        sums = np.empty((len(z), len(self.outputs)))
        step = max(1, _HIDDEN_VALUES_AT_ONCE // self.groups)
        for start in range(0, len(z), step):
            sums[start : start + step] = self.hidden(z[start : start + step]) @ self.weights
        return self.output_offsets + self.output_scales * (sums + self.bias)

    def labels(self, outputs: Floats) -> NDArray[np.str_]:
        """The class that each row of a classifier's `outputs` stands for."""
        if self.classes is None:
            raise InputError("This network is not a classifier, so it gives no labels.")
        return np.array(self.classes)[winning_class(outputs)]

    def to_dict(self) -> dict[str, Any]:
        """The contents of the network's file."""
        from rbfhil.model.network.file import network_document

        original: dict[str, Any] = {"original": self.original and self.original.to_dict()}
        return network_document(**vars(self) | original)

    def save(self, path: StrPath) -> None:
        """Write the network to `path` as JSON. If that fails, an earlier file stays as it was."""
        from rbfhil.model.network.file import write_document

        write_document(self.to_dict(), path)

    @staticmethod
    def load(path: StrPath) -> Network:
        """The network in the file `path`."""
        from rbfhil.model.network.file import read_document

        document = read_document(path)
        try:
            return document.built(Network)
        except InputError as error:
            raise InputError(f"{path} is not a usable network file: {error}") from None

    @staticmethod
    def from_sklearn(
        model: Any, x: ArrayLike | None = None, *, targets: Sequence[str] | None = None
    ) -> Network:
        """Import a scikit-learn `model`: an RBF-kernel `SVR`, `KernelRidge` or two-class `SVC`.

        It must be fitted, and may stand behind scalers in a pipeline. `x` holds sample rows, which
        widen the inputs' ranges, and `targets` names the target columns.
        """
        from rbfhil.model.network.sklearn_import import imported_fields

        return Network(**imported_fields(model, x, targets))


def squared_distances(rows: Floats, centers: Floats) -> Floats:
    """`|row - centre|^2`, shaped (rows, centres)."""
    origin = centers.mean(axis=0)  # far from the origin, the expanded square would cancel
    rows, centers = rows - origin, centers - origin
    squares: Floats = rows @ (-2 * centers.T)
    squares += (rows**2).sum(axis=1)[:, None]
    squares += (centers**2).sum(axis=1)
    return np.maximum(squares, 0, out=squares)

"""Training and hardening as scikit-learn estimators."""

# ruff: noqa: N803 (scikit-learn calls the inputs X)
# mypy: allow-subclassing-any

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rbfhil.model.faults.rates import Rates
from rbfhil.model.hardening.harden import harden
from rbfhil.model.network import Network, class_targets, winning_class
from rbfhil.model.network.columns import named_inputs, named_outputs
from rbfhil.model.numbers.formats import DEFAULT_BITS
from rbfhil.model.support.arguments import whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.limits import check_limit
from rbfhil.model.support.types import Floats
from rbfhil.model.training.train import train


class _RBFEstimator(BaseEstimator):
    network_: Network

    def __init__(
        self,
        units: int | None = None,
        *,
        redundancy: int = 0,
        method: str = "tuned",
        rates: Rates | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.units = units
        self.redundancy = redundancy
        self.method = method
        self.rates = rates
        self.random_state = random_state

    def _fit(
        self,
        x: Floats,
        y: Floats,
        names: list[str] | None,
        classes: Sequence[str] | None = None,
        **accuracy: Any,
    ) -> Self:
        redundancy = whole_number("redundancy", self.redundancy)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        network = train(
            x,
            y,
            self.units,
            seed,
            inputs=named_inputs(getattr(self, "feature_names_in_", None), x.shape[1]),
            outputs=named_outputs(names, y.shape[1], classes is not None),
            classes=classes,
            **accuracy,
        )
        if redundancy:
            network = harden(network, x, y, redundancy, self.method, self.rates or Rates())
        self.network_ = network
        return self

    def _outputs(self, x: ArrayLike) -> Floats:
        check_is_fitted(self, "network_")
        return self.network_.predict(validate_data(self, x, reset=False))


class RBFRegressor(MultiOutputMixin, RegressorMixin, _RBFEstimator):
    """A scikit-learn regressor that trains, and may harden, a network for one or more targets.

    It scales the data itself. After `fit`, the attribute `network_` holds the `Network`.

    Args:
        units: The number of groups; by default it is chosen on validation rows.
        redundancy: Units to add by hardening. With 0, the network stays as trained.
        method: How to harden: "tuned" or "paper".
        rates: The fault rates to harden against; by default the paper's.
        random_state: Seeds the validation rows and the first centres.
        within: Take the fewest units whose worst error is at most this, as in `train`.
        bits: The word size that the network must fit.

    Example:
        >>> RBFRegressor(units=4).fit(x[:, None], y).network_.units
        4
    """

    def __init__(
        self,
        units: int | None = None,
        *,
        redundancy: int = 0,
        method: str = "tuned",
        rates: Rates | None = None,
        random_state: int | np.random.RandomState | None = 0,
        within: float | Sequence[float] | Mapping[str, float] | None = None,
        bits: int = DEFAULT_BITS,
    ) -> None:
        super().__init__(
            units, redundancy=redundancy, method=method, rates=rates, random_state=random_state
        )
        self.within = within
        self.bits = bits

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(self, X, y, multi_output=True, y_numeric=True)
        self._flat_targets = targets.ndim == 1
        targets, names = targets.reshape(len(rows), -1), _column_names(y)
        return self._fit(rows, targets, names, within=self.within, bits=self.bits)

    def predict(self, X: ArrayLike) -> Floats:
        outputs = self._outputs(X)
        return outputs[:, 0] if self._flat_targets else outputs


class RBFClassifier(ClassifierMixin, _RBFEstimator):
    """A scikit-learn classifier that trains, and may harden, a network that picks a class.

    `units`, `redundancy`, `method`, `rates` and `random_state` are as in `RBFRegressor`. After
    `fit`, `network_` holds the `Network`, and `classes_` the labels in the network's order.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if (count := len(self.classes_)) < 2:
            raise InputError("A classifier needs two classes, but y holds only one class.")
        check_limit("outputs", count)
        targets = class_targets(numbers, count if count > 2 else 1)
        return self._fit(rows, targets, _column_names(y), [str(label) for label in self.classes_])

    def decision_function(self, X: ArrayLike) -> Floats:
        """The network's outputs; with two classes, one value that is positive for the second."""
        outputs = self._outputs(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = winning_class(self._outputs(X))
        return np.asarray(self.classes_[winners])


def _column_names(y: Any) -> list[str] | None:
    """The names of a data frame's columns or of a series, where all are text."""
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    return names if all(isinstance(name, str) and name for name in names) else None

"""From a hidden layer to a network, and that network's errors as its words compute them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rbfhil.model.network import Network
from rbfhil.model.numbers.formats import number_format
from rbfhil.model.numbers.quantise import quantise
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Floats
from rbfhil.model.training.columns import Examples
from rbfhil.model.training.hidden_layer import HiddenLayer, Rows, solve_weights
from rbfhil.model.training.scaling import Scaling
from rbfhil.model.training.splits import sample_rows

_VALUES_AT_ONCE = 1 << 18
#: Bounds rows x units^2 in the last solve for the weights: all rows, up to about 200 units.
_SOLVE_WORK = 4 * 10**11
#: Each try at weights that the words can carry has a ridge this many times as strong.
_STRONGER, _MOST_TRIES = 4, 24
#: The error of a network that the words refuse. Unlike infinity, it can be divided by itself.
_REFUSED = 1e50


@dataclass(frozen=True, eq=False)
class Task:
    """The data to learn, its scaling, and the words that the network must fit."""

    data: Examples
    scaling: Scaling
    bits: int

    @cached_property
    def rounding(self) -> float:
        """The variance of a unit's output word, most of which its exponent's last bit makes."""
        return 0.04 / 4.0 ** number_format(self.bits).exponent_fraction_bits

    def network(self, layer: HiddenLayer, weights: Floats, bias: Floats) -> Network:
        stretched = zip(self.scaling.inputs, layer.stretch.tolist(), strict=True)
        return Network(
            tuple(replace(column, scale=column.scale / stretch) for column, stretch in stretched),
            self.scaling.outputs,
            centers=layer.centers * layer.stretch,
            gammas=layer.gammas,
            weights=weights,
            bias=bias,
            copies=np.ones(len(layer), np.int64),
            classes=self.data.classes,
        )

    def fitted(self, layer: HiddenLayer, rows: Rows, ridges: Floats | float) -> Network:
        """With the best weights for `rows`."""
        return self.network(layer, *solve_weights([(layer.outputs(rows.z), rows.targets)], ridges))

    def finished(
        self, layer: HiddenLayer, ridges: Floats | float, random: np.random.Generator
    ) -> Network:
        """With the best weights for all the data, of those that the words can carry."""
        most = max(_SOLVE_WORK // len(layer) ** 2, len(layer))
        which = sample_rows(len(self.data.x), most, random)
        step = max(len(layer), _VALUES_AT_ONCE // (len(layer) + len(self.data.inputs)))
        for tries in range(_MOST_TRIES, -1, -1):
            parts = (which[start : start + step] for start in range(0, len(which), step))
            rows = (self.scaling.rows(self.data, part) for part in parts)
            blocks = ((layer.outputs(each.z), each.targets) for each in rows)
            network = self.network(layer, *solve_weights(blocks, ridges))
            try:
                quantise(network, self.bits)
                break
            except InputError:
                if not tries:
                    raise
            ridges = _STRONGER * ridges
        return network

    def errors(self, network: Network, layer: HiddenLayer, rows: Rows) -> Floats:
        """In words and in standardised targets, shaped (rows, outputs); huge if refused."""
        try:
            quantised = quantise(network, self.bits)
        except InputError:
            return np.full(rows.targets.shape, _REFUSED)
        answers = quantised.answers(rows.z * layer.stretch)
        return (answers - network.output_offsets) / network.output_scales - rows.targets

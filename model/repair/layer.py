"""The words that a repair may write, which are the weights and biases, and the device it writes to.

Arrays lead with the axes (devices, outputs): many devices are repaired at once, and each output is
a problem of its own.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from rbfhil.model.network import Network
from rbfhil.model.numbers.formats import Format
from rbfhil.model.numbers.quantise import Quantised, ScaledLayer, scale_layer
from rbfhil.model.numbers.sites import by_role
from rbfhil.model.support.types import Flags, Floats, Ints


class Device(Protocol):
    """Damaged datapaths, each holding the same rows. This is all that a repair knows of them."""

    def __len__(self) -> int: ...

    def respond(self, weights: Floats, bias: Floats, bias_shift: Ints) -> Floats:
        """Write words, run the rows, and read the output words.

        `weights`, shaped (devices, outputs, settings, units), holds settings to write in turn.
        The answer is shaped (devices, outputs, settings, rows).
        """


class Layer(NamedTuple):
    """The words for each device, and what its output words are then worth."""

    #: (devices, outputs, units)
    weights: Floats
    bias: Floats
    #: (devices,)
    bias_shift: Ints
    #: An output word times `gain`, plus `offset`, is a word of the network before its repair.
    gain: Floats
    offset: Floats

    def part(self, devices: slice) -> Layer:
        parts: list[Any] = [each[devices] for each in self]
        return Layer(*parts)

    def where(self, chosen: Flags, other: Layer) -> Layer:
        """This layer on the `chosen` devices, and `other` on the rest."""
        pairs = zip(self, other, strict=True)
        return Layer(*(np.where(chosen, ours.T, theirs.T).T for ours, theirs in pairs))


class Values(NamedTuple):
    """Weights for each unit, and biases, in steps of the network's output words before repair."""

    weights: Floats
    bias: Floats

    def where(self, chosen: Flags, other: Values) -> Values:
        """These values for the `chosen` outputs of each device, and `other` for the rest."""
        weights = np.where(chosen[..., None], self.weights, other.weights)
        return Values(weights, np.where(chosen, self.bias, other.bias))


@dataclass(frozen=True, eq=False)
class Coding:
    """Turns values into the very words that `quantise` makes of a network with those values."""

    network: Network
    format: Format
    largest_word: float
    #: The network as it is stored before its repair. In floating point, no word is rounded.
    quantised: Quantised | None

    @cached_property
    def scaled(self) -> ScaledLayer:
        network = self.network
        layer = network.weights, network.bias, network.copies
        return scale_layer(network, *layer, self.format, self.largest_word)

    def rounded(self, words: Floats) -> Floats:
        return words if self.quantised is None else np.rint(words)

    def present(self, devices: int) -> Layer:
        scaled, copies = self.scaled, self.network.copies
        weights = np.repeat(scaled.weights / copies[:, None], copies, axis=0)
        if self.quantised is not None:
            weights = 1.0 * by_role(self.quantised.sites, self.quantised.words).weights
        bias = self.rounded(scaled.bias)
        scales = np.ones_like(bias), np.zeros_like(bias)
        one: list[Any] = [weights.T, bias, scaled.bias_shift, *scales]
        return Layer(*(np.repeat([each], devices, axis=0) for each in one))

    def present_values(self, devices: int) -> Values:
        """Values that give the present words again, for an output that is to stay as it is."""
        present = self.present(devices)
        # The largest weight sets the scale, so it must be what it was before it was rounded.
        sizes = np.abs(present.weights)
        largest = np.abs(self.scaled.weights / self.network.copies[:, None]).max(axis=0)[:, None]
        sizes = np.where(sizes == sizes.max(axis=-1, keepdims=True), largest, sizes)
        bias = present.bias * 2.0 ** present.bias_shift[:, None]
        return Values(np.sign(present.weights) * sizes, bias)

    def layer(self, values: Values) -> Layer:
        network, old = self.network, self.scaled
        single = np.ones(network.units, np.int64)
        new = scale_layer(network, *self._real(values), single, self.format, self.largest_word)
        words = self.rounded(new.weights.mT), self.rounded(new.bias), new.bias_shift
        return Layer(*words, new.steps / old.steps, (new.offsets - old.offsets) / old.steps)

    def networks(self, values: Values) -> list[Network]:
        """Each device's network. Copies now differ in their weights, so each is its own group."""
        network = self.network
        group = network.unit_groups
        units: dict[str, Any] = {"centers": network.centers[group], "gammas": network.gammas[group]}
        units["original"] = network.original or network
        return [
            replace(network, **units, weights=weights, bias=bias, copies=np.ones_like(group))
            for weights, bias in zip(*self._real(values), strict=True)
        ]

    def _real(self, values: Values) -> tuple[Floats, Floats]:
        """The weights and biases as a `Network` has them."""
        network, old, one = self.network, self.scaled, self.format.one
        step = old.steps / network.output_scales
        moved = (old.offsets - network.output_offsets) / network.output_scales
        weights = np.ascontiguousarray(values.weights.mT) * (step * one / (one + 1))
        return weights, values.bias * step + moved

    def run(self, device: Device, layer: Layer) -> Floats:
        """What `device` answers with `layer`, in the words of the network before its repair."""
        words = device.respond(layer.weights[:, :, None], layer.bias, layer.bias_shift)[:, :, 0]
        return self.rounded(words * layer.gain[..., None] + layer.offset[..., None])

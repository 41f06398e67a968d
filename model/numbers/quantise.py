"""A network as stored words, with the real-valued scales that the host applies around them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rbfhil.model.network import Network
from rbfhil.model.numbers.fault_words import FaultWords
from rbfhil.model.numbers.formats import (
    DEFAULT_BITS,
    GAMMA_POWER_BITS,
    GUARD_BITS,
    LOWEST_GAMMA_POWER,
    WORD_SIZES,
    Format,
    number_format,
)
from rbfhil.model.numbers.reference import infer
from rbfhil.model.numbers.sites import Sites, by_role, sites_of
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Floats, Ints

#: Stored words always have room for this much drift, which covers the default rate, so that
#: campaigns, predictions and exported cores share the same words.
DRIFT_ROOM = 0.25
#: Input words reach this many times the network's stated range, where the gammas allow it.
_INPUT_MARGIN = 2.0
#: Output words reach this many of the targets' deviations, however small the weights are.
_TARGET_ROOM = 8.0
_PROBES = 24
_VALUES_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Quantised:
    network: Network
    format: Format
    sites: Sites
    #: One signed word for each site.
    words: Ints
    #: A bias word is shifted left by this much, so that it too fills its word.
    bias_shift: int
    #: `z = input_step * word`.
    input_step: float
    #: `y = output_offsets + output_steps * word`, in the data's units.
    output_offsets: Floats
    output_steps: Floats

    @property
    def trained_range(self) -> Ints:
        """The words of each input's `min` and `max`, shaped (2, inputs)."""
        return np.rint(_input_range(self.network) / self.input_step).astype(np.int64)

    def encode_inputs(self, x: Floats, first_row: int = 0) -> Ints:
        words = np.rint(self.network.scale_inputs(x) / self.input_step)
        if (outside := np.abs(words) > self.format.one).any():
            row, number = np.argwhere(outside)[0]
            column = self.network.inputs[number]
            reach = self.format.one * self.input_step * column.scale
            raise InputError(
                f"Row {first_row + row + 1} of those in use: input '{column.label}' is "
                f"{x[row, number]:g}, and the fixed-point format holds {column.offset - reach:g} "
                f"to {column.offset + reach:g}. Widen that input's min and max in the network file "
                f"(`from_sklearn` takes them from its sample rows), or use {argument(on='float')}."
            )
        return words.astype(np.int64)

    def encode_targets(self, y: Floats, first_row: int = 0) -> Ints:
        reach = (2 ** (self.format.output_bits - 1) - 1) * self.output_steps
        if (outside := np.abs(y - self.output_offsets) > reach).any():
            row, number = np.argwhere(outside)[0]
            middle = self.output_offsets[number]
            raise InputError(
                f"Row {first_row + row + 1} of those in use: target "
                f"'{self.network.outputs[number].name}' is {y[row, number]:g}, and this network's "
                f"output words hold {middle - reach[number]:g} to {middle + reach[number]:g}. "
                f"Remove the row if it is a stray value, or use {argument(on='float')}."
            )
        return np.asarray(np.rint((y - self.output_offsets) / self.output_steps), np.int64)

    def decode_outputs(self, words: Ints) -> Floats:
        return self.output_offsets + self.output_steps * words

    def answers(self, z: Floats) -> Floats:
        """The fault-free outputs for scaled inputs, which are held to their words as in a core."""
        one, step = self.format.one, max(1, _VALUES_AT_ONCE // self.sites.units)
        words = np.rint(z / self.input_step).clip(-one, one).astype(np.int64)
        parts = [self.infer(words[start : start + step])[0] for start in range(0, len(z), step)]
        return self.decode_outputs(np.concatenate(parts))

    def infer(self, z: Ints, faults: FaultWords | None = None) -> tuple[Ints, int]:
        """The NumPy reference's output words and count of saturations."""
        faults = faults or FaultWords.sound(self.sites.total)
        return infer(self.words, self.bias_shift, self.sites, self.format, faults, z)


@lru_cache(maxsize=4)  # a report or a comparison makes many campaigns of one network
def quantise(
    network: Network,
    bits: int = DEFAULT_BITS,
    *,
    largest_drift: float = 0.0,
    max_rounding: float | None = None,
) -> Quantised:
    """Choose scales that hold the network and its drift, or say why none can.

    No data has a say, so a campaign tests the very words that an exported core holds.
    `max_rounding` bounds the RMS error that the format adds, as a part of each output's
    deviation. It defaults to 2%, and to 10% for words shorter than the default.
    """
    fmt, sites = number_format(bits), sites_of(network)
    largest_word = largest_sound_word(fmt, largest_drift)
    input_step = _input_step(network, fmt, largest_word)
    layer = scale_layer(network, network.weights, network.bias, network.copies, fmt, largest_word)

    words = np.empty(sites.total, np.int64)
    stored = by_role(sites, words)
    stored.centers[:] = np.repeat(np.rint(network.centers / input_step), network.copies, axis=0)
    stored.gammas[:] = np.repeat(_gamma_words(network.gammas, input_step, fmt), network.copies)
    stored.weights[:] = _split(np.rint(layer.weights).astype(np.int64), network.copies)
    stored.biases[:] = np.rint(layer.bias)[:, None]

    scales = int(layer.bias_shift), input_step, layer.offsets, layer.steps
    quantised = Quantised(network, fmt, sites, words, *scales)
    if max_rounding is None:
        max_rounding = 0.02 if bits >= DEFAULT_BITS else 0.1
    _check_rounding(quantised, max_rounding)
    return quantised


def largest_sound_word(fmt: Format, largest_drift: float) -> float:
    # One step is held back for the rounding of the word, and one for that of its drift.
    return fmt.one / (1 + max(DRIFT_ROOM, largest_drift)) - 2


class ScaledLayer(NamedTuple):
    """Weights and biases as words that are yet to be rounded, with the scales of `Quantised`."""

    weights: Floats
    bias: Floats
    bias_shift: Ints
    offsets: Floats
    steps: Floats


def scale_layer(
    network: Network, weights: Floats, bias: Floats, copies: Ints, fmt: Format, largest_word: float
) -> ScaledLayer:
    """The scales for `network` with these weights and biases. Leading axes hold several sets."""
    offsets, bias = _offsets_and_bias(network, weights, bias)
    weights = weights * network.output_scales * (fmt.one + 1) / fmt.one
    reach = np.abs(weights).sum(axis=-2) * fmt.one / largest_word + np.abs(bias)
    target_reach = _TARGET_ROOM if network.classes is None else 1
    reach = np.maximum(reach, target_reach * target_deviations(network))
    steps = np.maximum(
        np.abs(weights / copies[:, None]).max(axis=-2) / largest_word,
        reach / ((fmt.one - 1) << GUARD_BITS),
    )
    steps = np.where(steps > 0, steps, network.output_scales / fmt.one)
    if network.classes is not None:
        steps[:] = steps.max(axis=-1, keepdims=True)
    fill = np.abs(bias / steps).max(axis=-1) / fmt.one
    shift = np.ceil(np.log2(np.maximum(fill, 1))).astype(np.int64)
    bias = bias / steps / 2 ** shift[..., None]
    return ScaledLayer(weights / steps[..., None, :], bias, shift, offsets, steps)


def target_deviations(network: Network) -> Floats:
    """Guess each target's deviation: a scaled output's scale, 1 for a classifier, and else 0."""
    if network.classes is not None:
        return np.ones(len(network.outputs))
    unscaled = (network.output_offsets == 0) & (network.output_scales == 1)
    return np.where(unscaled, 0, network.output_scales)


def _offsets_and_bias(network: Network, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
    """The constant part of each output, in the data's units: the host's share and the chip's."""
    bias = bias * network.output_scales
    constant = network.output_offsets + bias
    if network.classes is not None:  # outputs that are compared as words share a zero and a step
        return np.zeros_like(bias), constant
    # A bias beyond all that the weights can cancel would only use up the output word's bits.
    span = np.abs(weights).sum(axis=-2) * network.output_scales
    kept = np.clip(bias, -span, span)
    return np.where(kept == bias, network.output_offsets, constant - kept), kept


def _input_range(network: Network) -> Floats:
    return network.scale_inputs(np.array([(c.min, c.max) for c in network.inputs]).T)


def _input_step(network: Network, fmt: Format, largest_word: float) -> float:
    data_step = np.abs(_input_range(network)).max() / fmt.one
    finest = max(data_step, np.abs(network.centers).max() / largest_word)

    def step_giving(power: int, gamma: float) -> float:
        return float(np.sqrt(2.0**power / (gamma * np.log2(np.e))) / (fmt.one + 1))

    coarsest = step_giving(LOWEST_GAMMA_POWER + 2**GAMMA_POWER_BITS, network.gammas.max())
    if finest > coarsest:
        raise InputError(
            f"Group {network.gammas.argmax()}'s Gaussian is {finest / coarsest:.2g} times too "
            "narrow for the fixed-point format, beside the range of the inputs. Train on scaled "
            "inputs (the default) or with a wider spread; set each input's offset to the middle of "
            f"its range, and move the centres with it; or use {argument(on='float')}."
        )
    widest_fits = step_giving(LOWEST_GAMMA_POWER, network.gammas.min())
    return float(min(coarsest, max(finest, _INPUT_MARGIN * data_step, widest_fits)))


def _gamma_words(gammas: Floats, input_step: float, fmt: Format) -> Ints:
    scaled = gammas * np.log2(np.e) * (input_step * (fmt.one + 1)) ** 2
    power = np.floor(np.log2(scaled))
    # A mantissa that rounds up to 2 carries into the power, as it should.
    code = (power - LOWEST_GAMMA_POWER + scaled / 2**power - 1) * 2**fmt.mantissa_bits
    unsigned = np.clip(np.rint(code), 0, 2**fmt.bits - 1).astype(np.int64)
    return np.asarray(np.where(unsigned > fmt.one, unsigned - 2**fmt.bits, unsigned))


def _split(group_weights: Ints, copies: Ints) -> Ints:
    """Each copy's weights. They differ by one step at most, and sum exactly to the group's."""
    copy_numbers = np.concatenate([np.arange(count) for count in copies])
    spread = np.repeat(group_weights, copies, axis=0) + copy_numbers[:, None]
    return np.asarray(spread // np.repeat(copies, copies)[:, None])


def _check_rounding(quantised: Quantised, allowed: float) -> None:
    """Try the format on the flanks of the Gaussians, across the inputs' range, and at centres."""
    network, random = quantised.network, np.random.default_rng(0)
    shape = _PROBES, len(network.inputs)
    groups = random.integers(network.groups, size=_PROBES)
    widths = 1 / np.sqrt(network.gammas[groups, None] * shape[1])
    low, high = _input_range(network)
    flanks = np.clip(network.centers[groups] + widths * random.normal(size=shape), low, high)
    error, deviation, size = _rounding(
        quantised, np.vstack([flanks, random.uniform(low, high, shape)])
    )
    # An output that does not vary at all is judged by its size.
    deviation = np.where(deviation > 1e-9 * size, deviation, np.where(size > 0, size, 1))
    parts = error / np.maximum(deviation, target_deviations(network))
    if network.groups >= _PROBES:
        # So many centres stand for the data, on which an output may vary far less than off it.
        centers = random.permutation(network.centers)[: 4 * _PROBES]
        error, on_data, _ = _rounding(quantised, np.clip(centers, low, high))
        judge = np.max([on_data, 0.02 * deviation, target_deviations(network)], axis=0)
        parts = np.maximum(parts, error / judge)
    if parts.max() > allowed:
        output = int(parts.argmax())
        raise InputError(
            f"{quantised.format.bits}-bit words cannot carry this network: rounding changes output "
            f"'{network.output_name(output)}' by about {parts[output]:.1%} of its deviation (its "
            f"largest weight is {np.abs(network.weights[:, output]).max():.3g}). Raise "
            f"{argument('bits')} (up to {WORD_SIZES[-1]}) or {argument('max_rounding')} (now "
            f"{allowed:g}); or get smaller weights, from the default training or tuned hardening."
        )


def _rounding(quantised: Quantised, z: Floats) -> tuple[Floats, Floats, Floats]:
    """Each output's RMS error on the rows `z`, its deviation, and its largest size on the chip."""
    network = quantised.network
    sums = network.hidden(z) @ network.weights + network.bias
    wanted = network.output_offsets + network.output_scales * sums
    error = np.sqrt(((quantised.answers(z) - wanted) ** 2).mean(axis=0))
    return error, wanted.std(axis=0), np.abs(wanted - quantised.output_offsets).max(axis=0)

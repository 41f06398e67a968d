"""What a user's software or logic needs to turn values into words, and words into values."""

from fractions import Fraction
from math import frexp
from typing import Any

from rbfhil.model.numbers.quantise import Quantised

#: With these, `gain * number + addend` fits 64 bits for any number of 32.
_GAIN_BITS, _ADDEND_BITS = 30, 61
#: An input's addend counts in words, since its values may be far smaller than 1.
ADDEND_FRACTION_BITS = 16


def scales(quantised: Quantised) -> dict[str, Any]:
    """`value = offset + step * word`, on both sides of the core, and the same in integers."""
    network = quantised.network
    inputs = [
        {
            "name": column.name,
            "category": column.category,
            "offset": float(column.offset),
            "step": (step := float(column.scale * quantised.input_step)),
            "scale": float(column.scale),
            **_to_words(column.offset, step),
        }
        for column in network.inputs
    ]
    pairs = zip(quantised.output_offsets.tolist(), quantised.output_steps.tolist(), strict=True)
    outputs = [
        {"name": column.name, "offset": offset, "step": step, **_to_values(offset, step)}
        for column, (offset, step) in zip(network.outputs, pairs, strict=True)
    ]
    return {
        "input_bits": quantised.format.bits,
        "output_bits": quantised.format.output_bits,
        "scaled_step": quantised.input_step,
        "inputs": inputs,
        "outputs": outputs,
        "classes": network.classes,
    }


def _to_words(offset: float, step: float) -> dict[str, int]:
    """`word = gain * value / 2^shift + addend / 2^ADDEND_FRACTION_BITS`."""
    shift = _GAIN_BITS - frexp(1 / step)[1]
    gain = round(Fraction(2) ** shift / Fraction(step))
    # The addend takes the gain as it was rounded, so that a large offset costs no accuracy.
    addend = -gain * Fraction(offset) * Fraction(2) ** (ADDEND_FRACTION_BITS - shift)
    return {"gain": gain, "addend": round(addend), "shift": shift}


def _to_values(offset: float, step: float) -> dict[str, int]:
    """`value = (gain * word + addend) / 2^shift`."""
    shift = min(_GAIN_BITS - frexp(step)[1], _ADDEND_BITS - frexp(abs(offset) + step)[1])
    gain, addend = (round(Fraction(each) * Fraction(2) ** shift) for each in (step, offset))
    return {"gain": gain, "addend": addend, "shift": shift}

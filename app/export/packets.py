"""Packets of rows for an exported core, and what the bit-exact model says must come back."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rbfhil.hdl.host.harness import Transfers
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.model.network import winning_class
from rbfhil.model.numbers.fault_words import FaultWords
from rbfhil.model.numbers.quantise import Quantised
from rbfhil.model.support.types import Ints


class Packet(NamedTuple):
    """Transfers, of which the last has TLAST."""

    #: Shaped (transfers, columns).
    fields: Ints
    #: The rows that the core is to make of them.
    z: Ints
    bad_row: bool = False


def packet_of(design: CoreSpec, z: Ints) -> Packet:
    return Packet(design.transfers(z), z)


def bad_packets(design: CoreSpec, row: Ints) -> Iterator[Packet]:
    """`row`, cut short and with words that are too large, as far as the core's ports allow."""
    geometry, field_bits, one = design.geometry, design.input_field_bits, design.geometry.format.one
    if geometry.beats > 1:
        kept = np.arange(len(row)) < geometry.inputs_per_cycle
        yield Packet(row[kept][None], (row * kept)[None], bad_row=True)
    if field_bits > geometry.bits:
        for column, value in ((0, one + 1), (-1, -(2 ** (field_bits - 1)))):
            beyond = row[None].copy()
            beyond[0, column] = value
            yield Packet(design.transfers(beyond), beyond.clip(-one - 1, one), bad_row=True)


def edges_of_range(quantised: Quantised) -> Ints:
    """Rows at both ends of the trained range, and with the first or last input a step beyond."""
    steps = np.zeros((3, quantised.sites.inputs), np.int64)
    steps[0, 0] = steps[1, -1] = 1
    (low, high), one = quantised.trained_range, quantised.format.one
    return np.vstack([low - steps, high + steps]).clip(-one - 1, one)


def answers_to(
    design: CoreSpec, quantised: Quantised, packet: Packet, faults: FaultWords | None = None
) -> Transfers:
    """What the core of `design` gives while it runs `quantised`."""
    words, saturations = quantised.infer(packet.z, faults)
    unbounded = words
    if saturations:
        wide = replace(quantised, format=quantised.format._replace(output_bits=53))
        unbounded, _ = wide.infer(packet.z, faults)
    low, high = quantised.trained_range
    row_end = np.arange(words.shape[1]) == words.shape[1] - 1
    flags = {
        "row_end": row_end,
        "saturated": words != unbounded,
        "bad_row": packet.bad_row,
        "winner": winning_class(words)[:, None] * row_end,
        "out_of_range": ((packet.z < low) | (packet.z > high)).any(axis=1, keepdims=True),
    }
    user, tlast = np.zeros_like(words), np.zeros_like(words)
    tlast[-1, -1] = 1
    for name, field in design.user_layout:
        user |= np.asarray(flags.get(name, 0), np.int64) << field.offset
    if "parity" in design.checks:
        ones = tlast + np.bitwise_count(user) + np.bitwise_count(words.astype(np.uint32))
        user |= ones % 2 << design.user_layout["parity"].offset
    return Transfers(words.ravel(), tlast.ravel(), user.ravel())

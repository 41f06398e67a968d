"""Test vectors: what the testbench sends, and what the bit-exact model says must come back.

Both are lines for `$readmemh`, whose fields are whole hexadecimal digits split by `_`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.export.packets import Packet, answers_to, bad_packets, edges_of_range, packet_of
from rbfhil.export.rows import fault_trials, input_words
from rbfhil.hdl.ip.faults import command_layout
from rbfhil.hdl.ip.spec import OUTPUT_FIELD_BITS, CoreSpec
from rbfhil.model.numbers.fault_words import FaultWords
from rbfhil.model.support.types import Ints

_ROWS_IN_A_PACKET = 3
_ROWS_IN_A_TRIAL = 3


class Step(IntEnum):
    """The first digit of a line of stimulus."""

    TRANSFER = 0
    LAST_TRANSFER = 1
    FAULT = 2
    END = 15


def digits(bits: int) -> int:
    return -(-bits // 4)


def _hex(value: int, bits: int) -> str:
    return f"{value % 2**bits:0{digits(bits)}x}"


@dataclass
class Vectors:
    design: CoreSpec
    stimulus: list[str] = field(default_factory=list)
    expected: list[str] = field(default_factory=list)
    #: The well-formed, fault-free rows with which both lists begin.
    sound_rows: int = 0
    trials: list[str] = field(default_factory=list)

    @cached_property
    def command_widths(self) -> dict[str, int]:
        return {name: place.width for name, place in command_layout(self.design.geometry)}

    @cached_property
    def payload_bits(self) -> int:
        """Of a line of stimulus, which holds a transfer or a fault command."""
        design = self.design
        command = sum(self.command_widths.values()) if design.fault_registers else 0
        return 4 * digits(max(design.transfer_layout.size, command))

    def add_step(self, step: Step, payload: int, remark: str = "") -> None:
        line = f"{step:x}_{_hex(payload, self.payload_bits)}"
        self.stimulus.append(f"{line} // {remark}" if remark else line)

    def add_rows(self, z: Ints, faults: FaultWords | None = None) -> None:
        """Packets of a few rows each."""
        for start in range(0, len(z), _ROWS_IN_A_PACKET):
            self.add(packet_of(self.design, z[start : start + _ROWS_IN_A_PACKET]), faults)

    def add(self, packet: Packet, faults: FaultWords | None = None) -> None:
        design = self.design
        for number, transfer in enumerate(packet.fields.tolist(), 1):
            step = Step.LAST_TRANSFER if number == len(packet.fields) else Step.TRANSFER
            self.add_step(step, _pack(transfer, [design.input_field_bits] * len(transfer)))
        answers = answers_to(design, design.quantised, packet, faults)
        for word, tlast, user in np.transpose(answers).tolist():
            fields = _hex(user, design.user_layout.size), _hex(word, OUTPUT_FIELD_BITS)
            self.expected.append("_".join((f"{tlast:d}", *fields)))

    def command(self, remark: str = "", **values: int) -> None:
        widths = self.command_widths
        payload = _pack((values.get(name, 0) for name in widths), widths.values())
        self.add_step(Step.FAULT, payload, remark)


def _pack(values: Iterable[int], widths: Iterable[int]) -> int:
    """The first value takes the lowest bits. Amaranth's `Layout.const` is too slow for this."""
    packed = offset = 0
    for value, width in zip(values, widths, strict=True):
        packed |= int(value) % 2**width << offset
        offset += width
    return packed


def make_vectors(design: CoreSpec, x: ArrayLike | None, rows: int) -> Vectors:
    z = input_words(design.quantised, x, rows)
    vectors = Vectors(design, sound_rows=len(z))
    vectors.add_rows(z)
    for packet in bad_packets(design, z[0]):
        vectors.add(packet)
    if design.checks_range:
        vectors.add_rows(edges_of_range(design.quantised))
    if design.fault_registers:
        _add_trials(vectors, z)
    else:
        vectors.add_rows(z[:1])
    vectors.add_step(Step.END, 0)
    return vectors


def _add_trials(vectors: Vectors, z: Ints) -> None:
    """Each trial runs the rows on which its faults show most. The core is left with faults."""
    quantised = vectors.design.quantised
    candidates = z[np.linspace(0, len(z) - 1, min(len(z), 100)).astype(int)]
    sound, _ = quantised.infer(candidates)
    for name, faults in fault_trials(quantised, vectors.design.geometry.lanes):
        vectors.trials.append(name)
        vectors.command(f"restore, then {name}", restore=1)
        sites = np.flatnonzero(np.any(faults, axis=0))
        # The first site comes last, so that the injector also has to turn back.
        for site in np.roll(sites, -1).tolist():
            vectors.command(target=site, **{k: v[site] for k, v in faults._asdict().items()})
        harm = np.abs(quantised.infer(candidates, faults)[0] - sound).max(axis=1)
        vectors.add_rows(candidates[np.argsort(-harm, kind="stable")[:_ROWS_IN_A_TRIAL]], faults)

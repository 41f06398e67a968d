"""Test vectors: what the testbench sends, and what the bit-exact model says must come back.

Both are lines for `$readmemh`, whose fields are whole hexadecimal digits split by `_`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.export.rows import fault_trials, input_words
from rbfhil.hdl.ip.faults import command_layout
from rbfhil.hdl.ip.spec import OUTPUT_FIELD_BITS, CoreSpec
from rbfhil.model.network import winning_class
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
            packet = z[start : start + _ROWS_IN_A_PACKET]
            for number, row in enumerate(packet, 1):
                self.send(row, tlast=number == len(packet))
            self.expect(packet, faults)

    def send(self, fields: Ints, tlast: bool = True) -> None:
        bits, columns = self.design.input_field_bits, self.design.geometry.inputs_per_cycle
        # The core must ignore the fields past a row's end, so they hold a value that would show.
        padded = np.pad(fields, (0, -len(fields) % columns), constant_values=2 ** (bits - 1) - 1)
        transfers = padded.reshape(-1, columns).tolist()
        for number, transfer in enumerate(transfers, 1):
            step = Step.LAST_TRANSFER if tlast and number == len(transfers) else Step.TRANSFER
            self.add_step(step, _pack(transfer, [bits] * columns))

    def expect(self, packet: Ints, faults: FaultWords | None = None, bad_row: bool = False) -> None:
        quantised, layout = self.design.quantised, self.design.user_layout
        words, saturations = quantised.infer(packet, faults)
        unbounded = words
        if saturations:
            wide = replace(quantised, format=quantised.format._replace(output_bits=53))
            unbounded, _ = wide.infer(packet, faults)
        winners, widths = winning_class(words), [flag.width for _, flag in layout]
        low, high = quantised.trained_range
        for (row, output), word in np.ndenumerate(words):
            row_end = output == words.shape[1] - 1
            flags = {
                "row_end": row_end,
                "saturated": word != unbounded[row, output],
                "bad_row": bad_row,
                "winner": winners[row] * row_end,
                "out_of_range": ((packet[row] < low) | (packet[row] > high)).any(),
            }
            user = _pack((flags.get(name, 0) for name, _ in layout), widths)
            tlast, tdata = row_end and row == len(words) - 1, int(word) % 2**OUTPUT_FIELD_BITS
            if "parity" in self.design.checks:
                odd = (tlast + user.bit_count() + tdata.bit_count()) % 2
                user |= odd << layout["parity"].offset
            fields = _hex(user, layout.size), _hex(tdata, OUTPUT_FIELD_BITS)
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
    _add_bad_rows(vectors, z[0])
    if design.checks_range:
        _add_edges_of_range(vectors)
    if design.fault_registers:
        _add_trials(vectors, z)
    else:
        vectors.add_rows(z[:1])
    vectors.add_step(Step.END, 0)
    return vectors


def _add_bad_rows(vectors: Vectors, row: Ints) -> None:
    geometry, field_bits = vectors.design.geometry, vectors.design.input_field_bits
    if geometry.beats > 1:
        vectors.send(row[: geometry.inputs_per_cycle])
        kept = np.arange(len(row)) < geometry.inputs_per_cycle
        vectors.expect((row * kept)[None], bad_row=True)
    if field_bits > geometry.bits:
        one = geometry.format.one
        for column, value in ((0, one + 1), (-1, -(2 ** (field_bits - 1)))):
            beyond = row.copy()
            beyond[column] = value
            vectors.send(beyond)
            vectors.expect(np.clip(beyond, -one - 1, one)[None], bad_row=True)


def _add_edges_of_range(vectors: Vectors) -> None:
    """Rows at both ends of the trained range, and with the first or last input a step beyond."""
    quantised = vectors.design.quantised
    steps = np.zeros((3, quantised.sites.inputs), np.int64)
    steps[0, 0] = steps[1, -1] = 1
    low, high = quantised.trained_range
    one = quantised.format.one
    vectors.add_rows(np.vstack([low - steps, high + steps]).clip(-one - 1, one))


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

"""The rows that stream through a core, and what its ports must give back."""

from dataclasses import dataclass
from math import ceil
from statistics import mean
from typing import TYPE_CHECKING, Self

import numpy as np

from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Ints

if TYPE_CHECKING:
    from rbfhil.hdl.ip.spec import CoreSpec

#: A word at the output is these ports in one integer, from its lowest bit up.
WORD_PORTS = ("m_axis_tdata", "m_axis_tlast", "m_axis_tuser")
_LAST_BIT = 32
_FIRST_USER_BIT = _LAST_BIT + 1
#: The fields of `m_axis_tuser` that an answer is useless without, and those that only remark on
#: it. A field `parity` covers the whole word. Any other field warns of a fault.
_VITAL_FIELDS = ("row_end", "winner")
_REMARKS = ("saturated", "bad_row", "out_of_range")
#: A damaged core may take this many times as long, for a row or for all, before it counts as hung.
_SLOWDOWN = 16
#: It may fall this many rows behind that pace. One that limps on would hold up its whole batch.
_ROWS_OF_GRACE = 100
#: A fault may spoil an image in one sweep of the healers, and the lanes from that in the next.
_SETTLING_SWEEPS = 2


@dataclass(frozen=True, eq=False)
class Workload:
    """Rows that are sent over and over at full speed, each as a packet of its own."""

    #: For each row and beat, the bits of `s_axis_tlast` and then `s_axis_tdata`.
    transfers: Ints
    #: The model's output words, shaped (rows, outputs), and how far each output may be from them.
    expected: Ints
    tolerances: Ints
    classifier: bool
    #: The most rows that the core holds, and the cycles that it takes for one.
    in_flight: int
    latency: int
    #: A core that owes words has hung after so many cycles without a transfer, or since its fault.
    patience: int
    time_limit: int
    #: Each row that it answers adds these cycles to that limit, but for the last so many rows.
    row_limit: int
    rows_in_limit: int
    #: The cycles that a lasting fault gets to reach every stored word, before the rows count.
    settling: int
    #: The cycles after configuration in which the core takes no row.
    start: int
    #: Whether the sink is ready, over and over by cycle.
    ready: tuple[bool, ...]
    #: Masks of an output word: the bits whose change makes an answer critical, those that announce
    #: a fault by rising, those that announce one by their parity, and the parity bit among these.
    vital: int
    warnings: int
    parity_over: int
    parity_bit: int

    @classmethod
    def of(
        cls, design: CoreSpec, z: Ints, tolerances: Ints, ready: tuple[bool, ...] = (True,)
    ) -> Self:
        """The workload of the input words `z`, shaped (rows, inputs), for the core of `design`.

        `tolerances` holds a number of words for each output. `ready` is a pattern of back-pressure.
        """
        quantised, beats = design.quantised, design.geometry.beats
        z, tolerances = np.asarray(z, np.int64), np.asarray(tolerances, np.int64)
        inputs, outputs = quantised.sites.inputs, quantised.sites.outputs
        if z.shape[1:] != (inputs,) or not len(z) or np.abs(z).max() > quantised.format.one:
            raise InputError(f"'z' must hold one or more rows of {inputs} input word(s).")
        if tolerances.shape != (outputs,) or tolerances.min() < 0:
            raise InputError(f"'tolerances' must hold {outputs} number(s) of words, from 0 up.")
        if not any(ready):
            raise InputError("'ready' must be true in at least one cycle.")

        fields = np.pad(z, ((0, 0), (0, beats * design.geometry.inputs_per_cycle - inputs)))
        data = fields[..., None] >> np.arange(design.input_field_bits) & 1
        last = np.broadcast_to(np.arange(beats)[:, None] == beats - 1, (len(z), beats, 1))
        masks = {
            name: 2**field.width - 1 << _FIRST_USER_BIT + field.offset
            for name, field in design.user_layout
        }
        parity_bit = masks.pop("parity", 0)
        row_cycles = max(design.row_cycles, ceil(outputs / mean(ready)))
        latency = design.latency + row_cycles + len(ready)
        slowest = max(_SLOWDOWN * row_cycles, 2 * design.slowest_row_cycles)
        rows_in_limit = min(len(z), _ROWS_OF_GRACE) + 2 * design.rows_in_flight
        return cls(
            np.concatenate([last, data.reshape(len(z), beats, -1)], axis=-1),
            quantised.infer(z)[0],
            tolerances,
            quantised.network.classes is not None,
            design.rows_in_flight,
            latency,
            max(
                _SLOWDOWN * latency, 2 * design.slowest_row_cycles, design.watchdog_cycles + latency
            ),
            _SLOWDOWN * latency + rows_in_limit * slowest + design.watchdog_cycles,
            slowest,
            rows_in_limit + 1,
            _SETTLING_SWEEPS * design.sweep_cycles,
            design.start_cycles,
            tuple(ready),
            vital=1 << _LAST_BIT | sum(masks.get(name, 0) for name in _VITAL_FIELDS),
            warnings=sum(m for name, m in masks.items() if name not in _VITAL_FIELDS + _REMARKS),
            parity_over=-1 if parity_bit else 0,
            parity_bit=parity_bit,
        )

    @property
    def rows(self) -> int:
        return len(self.expected)

    @property
    def beats(self) -> int:
        return int(self.transfers.shape[1])

    @property
    def outputs(self) -> int:
        return len(self.tolerances)

    @property
    def rows_after(self) -> int:
        """The rows sent after a fault: enough to flush the core, and then each row once."""
        return self.in_flight + self.rows


def data_of(words: Ints) -> Ints:
    """The signed `m_axis_tdata` in output words."""
    return words.astype(np.int32).astype(np.int64)

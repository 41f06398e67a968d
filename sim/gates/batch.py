"""Machines that run side by side from one saved state: a sound one, and the others with faults."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.backends.kernel.units import aligned
from rbfhil.model.support.types import Ints
from rbfhil.sim.gates.circuit import Circuit
from rbfhil.sim.gates.code import PASSING, TABLE_BITS
from rbfhil.sim.gates.effects import Action, Strikes
from rbfhil.sim.gates.kernel.bits import MACHINES, WORD_BITS, WORDS
from rbfhil.sim.gates.kernel.reach import spread_back
from rbfhil.sim.gates.kernel.rows import ACCEPTING, LEAVES, OFFERING, RUNNING, STATE
from rbfhil.sim.gates.kernel.specialise import ENTRY, GATE_LENGTH, Patches, Program, specialise
from rbfhil.sim.gates.kernel.stream import (
    CYCLE,
    NEVER,
    SOUND,
    Bench,
    Watch,
    find_strays,
    restore,
    run,
)
from rbfhil.sim.gates.neighbour import ANNOUNCED
from rbfhil.sim.gates.netlist import ONE, ZERO, Nets
from rbfhil.sim.gates.workload import WORD_PORTS, Workload

#: The machines of a batch that can have faults.
MOST_FAULTY = MACHINES - 1
#: The outputs that a core is judged by. It need not have the last.
CONTROL_PORTS = ("s_axis_tready", "m_axis_tvalid", ANNOUNCED, "failed")
#: A patch adds two gates to each gate that reads its table, and an ECP5's carry has two such.
_GATES_PER_PATCH = 4
_OWN, _OTHER, _SWITCH, _ = PASSING
#: For each action on a net, the truth table of its patch.
_ON_A_NET = np.zeros(len(Action), np.int64)
_ON_A_NET[[Action.LOW, Action.HIGH]] = _OWN & ~_SWITCH, _OWN | _SWITCH
_ON_A_NET[[Action.INVERT, Action.AND]] = _OWN ^ _SWITCH, _OWN & (_OTHER | ~_SWITCH)


class Snapshot(NamedTuple):
    """The sound core, just as an answer has left it."""

    cycle: int
    #: The answers given so far, and the transfers taken of the rows after those.
    answers: int
    sent: int
    packed_state: NDArray[np.uint8]

    @staticmethod
    def at_power_up(circuit: Circuit) -> Snapshot:
        return Snapshot(0, 0, 0, np.packbits(circuit.state))


class Batch:
    """Counts of transfers and words start at the snapshot's next answer.

    `sound` holds the words that are due from there on, which the machines' own words replace.
    """

    def __init__(
        self, circuit: Circuit, workload: Workload, start: Snapshot, strikes: Strikes, sound: Ints
    ) -> None:
        self.cycle = start.cycle
        self._circuit, self._workload, self._start = circuit, workload, start
        self._permanent = strikes.are_lasting
        machines = 1 + strikes.count
        transfers = _packed(np.roll(workload.transfers, -start.answers, axis=0))
        input_row = STATE + len(circuit.state)
        first_switch = input_row + transfers.shape[1] * WORD_BITS

        patches, struck_rows = _patches(circuit, strikes, first_switch)
        self._program = program = _program(circuit, patches, input_row)

        word_rows = np.concatenate([self._rows_of(port) for port in WORD_PORTS])
        self._bench = Bench(
            code=program.code[: program.used[0]],
            loads=program.loads[program.loads[:, 0] != program.loads[:, 1]],
            strikes=_timetable(strikes, struck_rows),
            transfers=transfers,
            input_row=input_row,
            ready=np.array(workload.ready, np.int64),
            controls=np.concatenate([self._rows_of(port) for port in CONTROL_PORTS]),
            word_rows=np.pad(word_rows, (0, WORD_BITS - len(word_rows))),
            probes=np.zeros((0, 2), np.int64),
            beats=workload.beats,
            outputs=workload.outputs,
            rows_after=workload.rows_after,
            patience=workload.patience,
            tail=workload.latency,
            time_limit=workload.time_limit,
            row_limit=workload.row_limit,
            rows_in_limit=workload.rows_in_limit,
        )
        self.watch = Watch(
            sent=np.full(machines, start.sent),
            to_send=np.full(machines, NEVER),
            received=np.full(machines, 0),
            to_receive=np.full(machines, NEVER),
            alarm=np.full(machines, NEVER),
            outvoted=np.full(machines, 0),
            deadline=np.full(machines, start.cycle + workload.patience),
            limit=np.full(machines, NEVER),
            words=np.tile(sound.ravel(), (machines, 1)),
        )
        self.watch.deadline[SOUND] = NEVER
        self._rows = rows = aligned((program.used[1], WORDS), np.int64)
        rows[[ONE, OFFERING]] = -1
        rows[LEAVES : LEAVES + 64] = -(np.arange(16)[:, None] >> np.arange(4) & 1).reshape(-1, 1)
        self._set_running(np.ones(machines, np.bool_))
        restore(rows, np.unpackbits(start.packed_state, count=len(circuit.state)))

    def run(self, until: int = NEVER, words: int = NEVER) -> None:
        """Go on to the cycle `until`, to the sound machine's `words`, or until all have ended."""
        self.cycle = run(self._rows, self._bench, self.watch, self.cycle, until, words)

    def trace(self, nets: Nets) -> Iterator[tuple[int, Ints]]:
        """Run to the end. Yields each cycle and its `nets`, in which bit `m` is machine `m`'s."""
        probes = np.column_stack([self._program.places[nets], np.zeros(len(nets), np.int64)])
        self._bench = self._bench._replace(probes=probes)
        while self.running[1:].any():
            self.run(self.cycle + 1)
            yield self.cycle - 1, probes[:, 1].copy()

    @property
    def running(self) -> NDArray[np.bool_]:
        """For each machine, whether it is still watched."""
        return self._each(self._rows[RUNNING])

    def drop_rejoined(self) -> None:
        """End the machines that are sound again. All their strikes must be behind them."""
        if self._permanent:
            return
        watch, strays = self.watch, np.zeros((1, WORDS), np.int64)
        find_strays(self._rows, self._circuit.live, strays)
        rejoined = self.running & ~self._each(strays[0]) & (watch.sent < watch.to_send)
        rejoined &= (watch.sent == watch.sent[SOUND]) & (watch.received == watch.received[SOUND])
        rejoined[SOUND] = False
        watch.sent[rejoined] = watch.to_send[rejoined]
        watch.received[rejoined] = watch.to_receive[rejoined]
        self._set_running(self.running & ~rejoined)

    def snapshot(self) -> Snapshot:
        answers = int(self.watch.received[SOUND]) // self._workload.outputs
        state = self._rows[STATE : STATE + len(self._circuit.state), 0] >> SOUND & 1
        sent = int(self.watch.sent[SOUND]) - answers * self._workload.beats
        return Snapshot(self.cycle, self._start.answers + answers, sent, np.packbits(state))

    def _rows_of(self, port: str) -> Ints:
        return self._program.places[self._circuit.outputs.get(port, [ZERO])]

    def _each(self, row: Ints) -> NDArray[np.bool_]:
        bits = np.unpackbits(row.view(np.uint8), count=len(self.watch.sent), bitorder="little")
        return bits.astype(np.bool_)

    def _set_running(self, running: NDArray[np.bool_]) -> None:
        self._rows[RUNNING] = _packed(np.pad(running, (0, MACHINES - len(running))))[0]


def _packed(bits: NDArray[Any]) -> Ints:
    """The last axis as words, shaped (all other axes in one, words)."""
    lines = bits.reshape(-1, bits.shape[-1])
    whole = np.pad(lines, ((0, 0), (0, -lines.shape[1] % WORD_BITS)))
    return np.packbits(whole, axis=-1, bitorder="little").view(np.int64)


def _patches(circuit: Circuit, strikes: Strikes, first_switch: int) -> tuple[Patches, Ints]:
    """Also gives the row that each strike inverts: a stored bit, a switch, or else a spare."""
    lasting = np.flatnonzero(strikes.actions > Action.FLIP)
    actions, targets, others = (column[lasting] for column in strikes[2:])
    tables, settings = np.divmod(targets, TABLE_BITS)
    on_a_net, is_bridge = actions > Action.ENTRY, actions == Action.AND
    taken_in, ahead = np.where(on_a_net, ZERO, ENTRY), np.zeros(circuit.nets, np.bool_)
    if on_a_net.any():
        tables[on_a_net] = circuit.tables_of(targets[on_a_net])
        settings[on_a_net] = _ON_A_NET[actions[on_a_net]]
        taken_in[is_bridge] = sources = circuit.sources_of(others[is_bridge])
        ahead[sources[circuit.drivers[sources] > circuit.drivers[targets[is_bridge]]]] = True
        spread_back(circuit.code, circuit.starts, ahead)

    order = np.lexsort((actions, tables))
    rows = np.full(len(strikes.actions), first_switch + len(order))
    rows[lasting[order]] = first_switch + np.arange(len(order))
    starts = np.cumsum(np.bincount(tables + 1, minlength=circuit.tables + 1))
    patches = Patches(starts, settings[order], taken_in[order], first_switch, ahead)
    return patches, np.where(strikes.actions == Action.FLIP, STATE + strikes.targets, rows)


def _timetable(strikes: Strikes, rows: Ints) -> Ints:
    is_last = np.arange(len(rows)) + 1 == strikes.starts[1:][strikes.runs]
    table = np.column_stack([strikes.cycles, 1 + strikes.runs, rows, is_last])
    return table[np.argsort(table[:, CYCLE])]


def _program(circuit: Circuit, patches: Patches, input_row: int) -> Program:
    # An input that is not named here stays low.
    places, inputs = np.zeros(circuit.nets, np.int64), circuit.inputs
    places[[ONE, *inputs["aresetn"]]] = ONE
    places[inputs["s_axis_tvalid"]], places[inputs["m_axis_tready"]] = OFFERING, ACCEPTING
    transfer = inputs["s_axis_tlast"] + inputs["s_axis_tdata"]
    places[transfer] = input_row + np.arange(len(transfer))
    places[circuit.registers[:, 0]] = STATE + circuit.registers[:, 1]

    added = len(circuit.registers) + _GATES_PER_PATCH * len(patches.others)
    passes = 1 + patches.ahead.any()
    program = Program(
        np.empty(passes * (len(circuit.code) + GATE_LENGTH * added), np.int32),
        places,
        np.empty((len(circuit.registers), 2), np.int64),
        np.array([0, patches.first_switch + len(patches.others) + 1]),
    )
    specialise(circuit.code, circuit.registers, patches, program)
    return program

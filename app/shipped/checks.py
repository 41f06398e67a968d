"""The checks that `compare` makes on a core in its harness. Each says what it covered."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import inf
from time import perf_counter

import numpy as np

from rbfhil.export.packets import Packet, answers_to, bad_packets, edges_of_range, packet_of
from rbfhil.export.rows import input_words
from rbfhil.hdl.bench.harness.registers import SIGHTS
from rbfhil.hdl.host.harness import CoreFaultError, HarnessDriver, Transfers
from rbfhil.hdl.host.load_port import LoadPort
from rbfhil.hdl.ip.loading.register_map import PortRegister
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.model.network import Network
from rbfhil.model.numbers.quantise import Quantised, quantise
from rbfhil.model.support.notation import counted
from rbfhil.model.support.types import Ints, Progress
from rbfhil.shipped.device import in_words

#: The made-up rows for each network. A slow simulator's first packet has as many.
_FEW_ROWS = 8


class StreamChecks:
    """A check that fails raises `CoreFaultError`."""

    def __init__(self, spec: CoreSpec, driver: HarnessDriver) -> None:
        self.spec, self.driver = spec, driver
        self.rows_checked = 0
        self.latency_cycles: int | None = None
        self.cycles_per_row: float | None = None

    def timing(self) -> str:
        spec, driver, rows = self.spec, self.driver, self.driver.sizes.timed_rows
        z = np.resize(input_words(spec.quantised, None, rows), (rows, spec.geometry.inputs))
        self.send(packet_of(spec, z[:1]))
        alone = driver.cycles
        self.send(packet_of(spec, z))
        self.latency_cycles = alone - (spec.geometry.beats - 1) - (spec.geometry.outputs - 1)
        self.cycles_per_row = (driver.cycles - alone) / (rows - 1)
        if (self.latency_cycles, self.cycles_per_row) != (spec.latency, spec.row_cycles):
            raise CoreFaultError(
                f"The latency is {self.latency_cycles} cycles, and a row takes "
                f"{self.cycles_per_row:g}. The data sheet has {spec.latency} and {spec.row_cycles}."
            )
        return f"{rows} rows at full speed"

    def corners(self, quantised: Quantised | None = None) -> str:
        """Made-up rows: in the trained range, at its edges, at the words' ends, and malformed."""
        spec, quantised = self.spec, quantised or self.spec.quantised
        z = np.vstack([input_words(quantised, None, _FEW_ROWS), edges_of_range(quantised)])
        packets = [*self.packets(z), *bad_packets(spec, z[0])]
        for packet in packets:
            self.send(packet, quantised, stalls=True)
        return counted(sum(len(packet.z) for packet in packets), "made-up row")

    def rows(self, z: Ints, numbers: Ints, seconds: float, progress: Progress) -> str:
        """The user's rows with these `numbers`, at full speed and held back, while time lasts."""
        deadline, size = perf_counter() + seconds, _FEW_ROWS
        while len(some := numbers[self.rows_checked :][: min(size, self.driver.sizes.rows)]):
            for stalls in (False, True):
                self.send(packet_of(self.spec, z[some]), stalls=stalls, numbers=some)
            self.rows_checked, size = self.rows_checked + len(some), 2 * len(some)
            progress(self.rows_checked, len(numbers))
            if perf_counter() > deadline:
                break
        return f"{self.rows_checked:,} of {len(z):,}, at full speed and under back-pressure"

    def packets(self, z: Ints) -> Iterator[Packet]:
        step = self.driver.sizes.rows
        return (packet_of(self.spec, z[start : start + step]) for start in range(0, len(z), step))

    def send(
        self,
        packet: Packet,
        quantised: Quantised | None = None,
        stalls: bool = False,
        numbers: Ints | None = None,
        excused: str | None = None,
    ) -> None:
        """Check every word and flag, and that the core shows no fault but an `excused` one."""
        given = self.driver.stream(packet.fields, len(packet.z), stalls)
        due = answers_to(self.spec, quantised or self.spec.quantised, packet)
        if len(wrong := np.flatnonzero(np.not_equal(given, due).any(axis=0))):
            row, output = divmod(int(wrong[0]), self.spec.geometry.outputs)
            which = f"the input words {packet.z[row].tolist()}"
            if numbers is not None:
                which = f"row {numbers[row] + 1:,} of those in use"
            raise CoreFaultError(
                f"For {which}{', under back-pressure' * stalls}, output {output} is "
                f"{_shown(given, wrong[0])}, and the model gives {_shown(due, wrong[0])}."
            )
        if seen := [name for name in self.driver.seen if name != excused]:
            raise CoreFaultError(in_words(seen))


class PortChecks:
    """Those of a loadable core, which runs its own network when each begins."""

    def __init__(self, streams: StreamChecks, port: LoadPort) -> None:
        self._streams, self._port = streams, port
        self._spec, self._driver = streams.spec, streams.driver

    def another_network(self) -> str:
        quantised = self._spec.quantised
        other = _unlike(quantised.network)
        return self._load(quantise(other, quantised.format.bits, max_rounding=inf))

    def own_network(self) -> str:
        """After a bad write and a wrong checksum, which the core must refuse."""
        port, own = self._port, self._spec.contents
        with suppress(CoreFaultError):
            port.write(PortRegister.status, 0)
        if "refused" not in self._driver.seen or port.read(PortRegister.corrections):
            raise CoreFaultError("The core takes a bad write, or has counted a correction.")
        if port.commit(own.stored, own.checksum ^ 1) or port.read(PortRegister.identity):
            raise CoreFaultError("The core takes a network with a wrong checksum.")
        return self._load(self._spec.quantised)

    def self_test(self, channel: int) -> str:
        if self._spec.healing_cycles is None:
            return self._is_announced(channel)
        return self._is_outvoted(channel)

    def _load(self, quantised: Quantised) -> str:
        port, contents = self._port, self._spec.contents.replaced_by(quantised)
        port.load(contents.stored, contents.checksum)
        if (port.stored(), port.read(PortRegister.identity)) != (
            contents.stored,
            contents.checksum,
        ):
            raise CoreFaultError("The words or the identity read back wrongly after a load.")
        return f"{counted(len(contents.words), 'word')}, {self._streams.corners(quantised)}"

    def _few_rows(self) -> Packet:
        return next(self._streams.packets(input_words(self._spec.quantised, None, _FEW_ROWS)))

    def _is_announced(self, channel: int) -> str:
        driver, packet = self._driver, self._few_rows()
        self._port.write(PortRegister.self_test, 1 + channel)
        self._port.settled()
        given = driver.stream(packet.fields, len(packet.z))
        due = answers_to(self._spec, self._spec.quantised, packet)
        trusted = given.user >> self._spec.user_layout["untrusted"].offset & 1 == 0
        # The parity and the checks come from the other channel, so they may fail too.
        seen = set(driver.seen) - {"malformed"}
        is_told = seen == {"untrusted", "alarm"} and self._port.settled().alarm
        if not is_told or (given.word != due.word)[trusted].any():
            raise CoreFaultError("The core does not announce the inverted bit as it should.")
        driver.reset()
        self._streams.send(packet)
        return "announced, and gone after a reset"

    def _is_outvoted(self, channel: int) -> str:
        driver, packet, blame = self._driver, self._few_rows(), f"failed_{channel}"
        self._port.write(PortRegister.self_test, 1 + channel)
        self._port.settled()
        corrections = self._port.read(PortRegister.corrections)
        # The referee is audited on one output at a time, in one row of each bufferful.
        for _ in range(2 * (self._spec.geometry.outputs + 1) * self._spec.rows_in_flight):
            self._streams.send(packet, excused=blame)
            if blame in driver.seen:
                break
        else:
            raise CoreFaultError(f"The core never {SIGHTS[blame]}.")
        if self._port.read(PortRegister.corrections) == corrections:
            raise CoreFaultError("The core counts no correction.")
        self._port.write(PortRegister.self_test, 0)
        driver.let_heal()
        self._streams.send(packet)
        driver.reset()  # or a full counter would hide the next channel's corrections
        return "outvoted, and healed"


def _shown(transfers: Transfers, number: int) -> str:
    word, tlast, user = (each[number] for each in transfers)
    return f"{word} with TLAST {tlast} and TUSER {user:#x}"


def _unlike(network: Network) -> Network:
    """One of the same shape, in which nearly every word differs."""
    inputs = [replace(each, min=(3 * each.min + each.max) / 4) for each in network.inputs]
    layers = {"centers": -network.centers, "gammas": 0.7 * network.gammas}
    layers |= {"weights": -network.weights[::-1], "bias": 0.5 - network.bias}
    return replace(network, inputs=tuple(inputs), original=None, **layers)  # type: ignore[arg-type]

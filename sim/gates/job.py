"""Numbered injections into one core, which any process can grade in any order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.faults.generator import threefry
from rbfhil.model.support.errors import InputError, ToolError
from rbfhil.model.support.types import Ints
from rbfhil.sim.gates.batch import CONTROL_PORTS, MOST_FAULTY, Batch, Snapshot
from rbfhil.sim.gates.circuit import Circuit, lower
from rbfhil.sim.gates.effects import NO_STRIKES, Effect, Strikes
from rbfhil.sim.gates.grades import Grades, grade, no_grades, unannounced_errors
from rbfhil.sim.gates.kernel.stream import NEVER, SOUND, Watch
from rbfhil.sim.gates.netlist import Netlist
from rbfhil.sim.gates.readings import Readings, readings_of
from rbfhil.sim.gates.sites import fault_class
from rbfhil.sim.gates.workload import WORD_PORTS, Workload, data_of

_MOST_SNAPSHOTS = 64
_WORDS_AT_ONCE = 1 << 20


class Faults(NamedTuple):
    """Faults of one class. With arrays shaped (runs, faults), each run takes several in turn."""

    #: None if the sites are numbered through all classes.
    kind: str | None
    sites: Ints
    #: Counted from configuration. None lies before `Job.window`.
    cycles: Ints


@dataclass(frozen=True, eq=False)
class Job:
    """A core, its rows and its saved sound states. It can be pickled.

    Example:
        job = Job.prepare(netlist_of(verilog, "rbf_core", "ice40"), Workload.of(design, z, [40]))
        grades = job.grade(job.faults("lut", range(10_000)))
        failing = np.mean(grades["outcome"] >= Outcome.CRITICAL)
    """

    circuit: Circuit
    workload: Workload
    seed: int
    #: The output words without faults, shaped (rows, outputs), with the other ports' bits.
    sound: Ints
    #: From the first answer to the same row's next, while the core is full and at speed.
    snapshots: list[Snapshot]

    @classmethod
    def prepare(cls, netlist: Netlist, workload: Workload, seed: int = 0) -> Self:
        """Run the core without faults. It is an error if it does not answer as the model does."""
        if not 0 <= seed < 2**32:
            raise InputError(f"'seed' must be from 0 to 2^32 - 1, not {seed}.")
        ports = [port for port in (*WORD_PORTS, *CONTROL_PORTS) if port in netlist.outputs]
        circuit = lower(netlist, {port: netlist.outputs[port] for port in ports})
        return cls._of(circuit, workload, seed)

    def on_first(self, rows: int) -> Self:
        """The same faults, by the same numbers, on fewer rows."""
        fewer = {name: getattr(self.workload, name)[:rows] for name in ("transfers", "expected")}
        return self._of(self.circuit, replace(self.workload, **fewer, settling=0), self.seed)

    @classmethod
    def _of(cls, circuit: Circuit, workload: Workload, seed: int) -> Self:
        rows, outputs = workload.expected.shape
        blank = np.zeros((1 + rows + workload.rows_after, outputs), np.int64)
        batch = Batch(circuit, workload, Snapshot.at_power_up(circuit), NO_STRIKES, blank)

        def after(answers: int) -> Snapshot:
            batch.run(workload.start + (1 + answers) * workload.patience, answers * outputs)
            if batch.watch.received[SOUND] < answers * outputs:
                raise ToolError("Without any fault, the synthesised core stops answering.")
            return batch.snapshot()

        marks = np.linspace(1, 1 + rows, 1 + min(rows, _MOST_SNAPSHOTS)).round()
        snapshots = [after(int(answers)) for answers in marks]
        after(len(blank))
        words = batch.watch.words[SOUND].reshape(blank.shape)
        sound = words[:rows]
        if (data_of(sound) != workload.expected).any() or (words[rows:] != words[:-rows]).any():
            raise ToolError("Without any fault, the synthesised core differs from the model.")
        if batch.watch.alarm[SOUND] != NEVER:
            raise ToolError("Without any fault, the synthesised core raises its alarm.")
        return cls(circuit, workload, seed, sound, snapshots)

    @property
    def window(self) -> range:
        """The cycles in which faults strike: one pass of the rows."""
        return range(self.snapshots[0].cycle, self.snapshots[-1].cycle)

    def population(self, kind: str) -> int:
        """How many different faults a class has. A permanent one strikes as the window opens."""
        moments = self._moments(kind)
        if kind not in self.circuit.sites:
            raise InputError(f"Only a routed core has {kind} faults.")
        return moments * len(self.circuit.sites[kind])

    def faults(self, kind: str, injections: range) -> Faults:
        """The faults with these numbers, which follow from the seed.

        They sweep all the sites in a random order, again and again, and meet a site at a new
        random cycle each time. So the first few are a fair sample, a sweep covers every site, and
        the first `population` are every fault once.
        """
        population = self.population(kind)
        if injections and not all(0 <= end < population for end in (injections[0], injections[-1])):
            raise InputError(f"'injections' must lie below {population:,} for {kind} faults.")
        moments, (sites, offsets, cycles) = self._moments(kind), self._orders[kind]
        numbers = np.arange(injections.start, injections.stop, injections.step)
        sweep, place = np.divmod(numbers, max(len(sites), 1))
        return Faults(
            kind, sites[place], self.window.start + cycles[(offsets[place] + sweep) % moments]
        )

    def grade(self, faults: Faults, drop: bool = True) -> Grades:
        """A record for each fault, or for each run with the site and cycle of its last fault.

        Without `drop`, a machine runs to its end even if it is sound again. That is only slower.
        """
        strikes, owners, is_likeliest = self.readings(faults)
        acts = np.bincount(strikes.runs, strikes.actions, strikes.count) > 0
        each = self.grade_runs(strikes, np.flatnonzero(acts), drop)
        grades, others = each[is_likeliest], each[~is_likeliest]
        np.maximum.at(grades["doubt"], owners[~is_likeliest], others["outcome"])
        np.maximum.at(grades["doubt_silent"], owners[~is_likeliest], unannounced_errors(others))
        grades["idle"] = np.bincount(owners, acts, len(grades)) == 0
        for name, given in zip(("site", "cycle"), faults[1:], strict=True):
            grades[name] = np.asarray(given) if np.ndim(given) == 1 else np.asarray(given)[:, -1]
        return grades

    def grade_runs(self, strikes: Strikes, runs: Ints, drop: bool = True) -> Grades:
        """A record for each run of `strikes`, of which only `runs` are simulated."""
        grades = no_grades(strikes.count, self.workload.outputs)
        pending = runs[np.argsort(strikes.cycles[strikes.starts[runs]], kind="stable")]
        while len(pending):
            shares = np.array_split(pending, -(-len(pending) // MOST_FAULTY))
            left = []
            for share in shares:
                ended, grades_of_ended = self._run(strikes.of(share), drop, len(shares) > 1)
                grades[share[ended]] = grades_of_ended
                left.append(share[~ended])
            pending = np.concatenate(left)
        return grades

    def readings(self, faults: Faults) -> Readings:
        """`faults`, checked and as batches take them."""
        first, known = 0, self.circuit.no_site + 1
        if (kind := faults.kind) is not None:
            self.population(kind)
            first, known = self.circuit.first_site(kind), len(self.circuit.sites[kind])
        sites, cycles = (np.asarray(each, np.int64) for each in faults[1:])
        if sites.shape != cycles.shape or sites.ndim not in (1, 2):
            raise InputError("'sites' and 'cycles' must be arrays of the same shape.")
        if sites.ndim == 1:
            sites, cycles = sites[:, None], cycles[:, None]
        if ((sites < 0) | (sites >= known)).any():
            raise InputError(f"'sites' must be from 0 to {known - 1} for {kind} faults.")
        if (np.diff(cycles, prepend=self.window.start) < 0).any():
            raise InputError(f"'cycles' must be from {self.window.start} up, in order in each run.")
        sites = first + sites
        if settling := self.workload.settling:
            # The rows that end a run follow its last strike, which here does nothing.
            lasts = (self.circuit.effects.kinds[sites] > Effect.FLIP).any(axis=1)
            sites = np.pad(sites, ((0, 0), (0, 1)), constant_values=self.circuit.no_site)
            cycles = np.column_stack([cycles, cycles[:, -1] + settling * lasts])
        return readings_of(self.circuit, sites, cycles)

    def start(self, strikes: Strikes, circuit: Circuit) -> tuple[Batch, Ints]:
        """A batch at the last saved state before `strikes`, and the words due from there on."""
        start = [each for each in self.snapshots if each.cycle <= strikes.cycles.min()][-1]
        workload = self.workload
        before = (strikes.cycles.max() - start.cycle) * workload.rows // len(self.window)
        rows = before + 2 * (workload.in_flight + 2) + workload.rows_after
        sound = self.sound[(start.answers + np.arange(rows)) % workload.rows]
        return Batch(circuit, workload, start, strikes, sound), sound

    def _run(
        self, strikes: Strikes, drop: bool, may_give_up: bool
    ) -> tuple[NDArray[np.bool_], Grades]:
        """Which machines ended, and their grades.

        A batch costs the same however few machines are left in it. So once half have ended, the
        rest are better begun again in a full one.
        """
        batch, sound = self.start(strikes, self.circuit)
        last = int(strikes.cycles.max())
        while batch.cycle <= last:  # even a machine that has hung takes its strikes
            batch.run(last + 1)
        for pause in self._pauses(early=drop and not strikes.are_lasting):
            if batch.running[1:].any():
                batch.run(last + pause)
            if drop:
                batch.drop_rejoined()
            ended = ~batch.running
            if ended[1:].mean() >= (0.5 if may_give_up else 1):
                break
        # Grading makes many copies of the words, so a long run is graded a few machines at a time.
        parts = np.array_split(np.flatnonzero(ended), 1 + batch.watch.words.size // _WORDS_AT_ONCE)
        watches = (Watch(*(each[part] for each in batch.watch)) for part in parts if len(part))
        return ended[1:], np.concatenate([grade(self.workload, sound, each) for each in watches])

    def _pauses(self, early: bool) -> Iterator[int]:
        """Cycles after the last strike: a few while upsets die out, and when a sound core ends."""
        workload = self.workload
        rows = workload.rows_after + workload.in_flight + 2
        end = rows * len(self.window) // workload.rows + workload.latency
        pause = 2 * workload.latency
        while early and 2 * pause < end:
            yield pause
            pause *= 4
        yield end
        yield NEVER

    def _moments(self, kind: str) -> int:
        return 1 if fault_class(kind).permanent else len(self.window)

    @cached_property
    def _orders(self) -> dict[str, tuple[Ints, Ints, Ints]]:
        """For each class: its sites shuffled, their starts in the cycles, and those shuffled."""

        def words(number: int, use: int, count: int) -> Ints:
            high, low = threefry(self.seed, number, np.arange(count), np.full(count, use))
            return np.asarray(np.asarray(high, np.int64) << 31 ^ low, np.int64)

        orders = {}
        for number, kind in enumerate(self.circuit.sites):
            sites = len(self.circuit.sites[kind])
            orders[kind] = (
                np.argsort(words(number, 0, sites), kind="stable"),
                words(number, 1, sites) % self._moments(kind),
                np.argsort(words(number, 2, self._moments(kind)), kind="stable"),
            )
        return orders

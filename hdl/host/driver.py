"""The one host driver. Simulators and boards differ only in the `Bus` that it is given."""

import secrets
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rbfhil.hdl import registers
from rbfhil.hdl.bench.engine.queue import cycles_between_blocks
from rbfhil.hdl.geometry import PIPELINE_CYCLES
from rbfhil.hdl.host.bus import Bus
from rbfhil.hdl.host.tallies import TallyReader
from rbfhil.hdl.identity import geometry_in
from rbfhil.hdl.registers import DATA_BITS, QUEUED_BLOCKS, Command, Control, Identity
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import Answers, Tally
from rbfhil.model.faults.draws import enumerated_fault
from rbfhil.model.faults.kinds import CHOSEN, KINDS, NONE, FaultKind
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import DeviceError, InputError
from rbfhil.model.support.types import Ints

_NO_FAULT = (0,) * len(registers.FAULT)
_TRIALS = Command.LOAD | Command.RUN
#: Its walk faults any one site as the registers say, and restores all the others.
_ONE_SITE = KINDS["single-bit"]
#: The most trials times sites whose faults the host draws at once.
_DRAWN_AT_ONCE = 1 << 16
#: The queue's tallies are read whole, which for fewer blocks takes longer than one by one.
_FEWEST_QUEUED = 8


class Driver:
    """The back end that runs campaigns on the gateware at the other end of `bus`.

    It loads a network or rows only when they are not on the chip already.
    """

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        region = registers.IDENTITY
        identity = region.unpack(bus.read(region.address, region.words))
        self.geometry, self.simulated = geometry_in(identity), bool(identity[Identity.simulated])
        self._reader = TallyReader(bus, self._begin_session())
        self._filled: dict[registers.Region, Ints] = {}
        self._words: Ints | None = None
        self._bias_shift: int | None = None
        self._campaign: Campaign | None = None
        self._rows: range | None = None
        #: Whether `OUTPUTS` holds the fault-free words of those rows.
        self._judging = False

    def tally(self, campaign: Campaign, blocks: Ints, rows: range) -> Tally:
        """Run each block of trials on `rows`, and give the tally that the chip made of it."""
        total = Tally.empty(blocks, campaign.sites.outputs)
        for chunk in self._chunks(campaign, rows):
            if not self._judging:
                self._store(campaign.quantised.words, campaign.quantised.bias_shift)
                self._command(campaign, NONE, _NO_FAULT, range(1), _TRIALS | Command.CAPTURE)
                self._judging = True
            most = (2**self.geometry.count_bits - 1) // (len(chunk) * campaign.sites.outputs)
            if campaign.host_writes_faults:
                most = 1 + _DRAWN_AT_ONCE // campaign.all_sites
            parts = [
                range(start, min(start + most, stop))
                for first, stop in blocks.tolist()
                for start in range(first, stop, most)
            ]
            total.absorb(Tally.join(list(self._run_all(campaign, parts))))
        return total

    def answers(self, campaign: Campaign, trial: int, rows: range) -> Answers:
        own = campaign.quantised.words, campaign.quantised.bias_shift
        (captured,) = self._capture(campaign, trial, rows, [own])
        return Answers(captured >> 1, (captured & 1).any(axis=1))

    def outputs_with(
        self, campaign: Campaign, trial: int, rows: range, stores: Sequence[tuple[Ints, int]]
    ) -> Ints:
        """The output words for each of some stored words and bias shifts, not the network's."""
        return self._capture(campaign, trial, rows, stores) >> 1

    def _capture(
        self, campaign: Campaign, trial: int, rows: range, stores: Sequence[tuple[Ints, int]]
    ) -> Ints:
        words: list[list[int]] = [[] for _ in stores]
        for chunk in self._chunks(campaign, rows):
            self._judging = False
            for found, store in zip(words, stores, strict=True):
                self._store(*store)
                self._run(campaign, range(trial, trial + 1), _TRIALS | Command.CAPTURE)
                count = len(chunk) * campaign.sites.outputs
                found += self._bus.read(registers.OUTPUTS.address, count)
        self._reader.check_session()
        signed = np.array(words, np.uint32).view(np.int32)
        return signed.astype(np.int64).reshape(len(stores), len(rows), -1)

    def _begin_session(self) -> int:
        geometry = self.geometry
        self._control({Control.command: 0})  # an interrupted host may have left a block running
        slots = geometry.channels[-1].slots
        longest_run = geometry.sample_words * slots * geometry.output_spacing
        longest_load = max(geometry.load_cycles(geometry.sites, kind) for kind in KINDS.values())
        self._bus.wait(3 * (longest_run + longest_load))
        session = 1 + secrets.randbelow(2**registers.SESSION_BITS - 1)
        self._control({Control.session: session})
        return session

    def _control(self, values: Mapping[Control, int]) -> None:
        self._bus.write(*registers.CONTROL.pack(values))

    def _fill(self, region: registers.Region, words: Ints) -> None:
        """Write `words`, unless the chip holds them already."""
        if not np.array_equal(self._filled.pop(region, ()), words):
            self._bus.write(region.address, (words.ravel() % 2**DATA_BITS).tolist())
        self._filled[region] = words

    def _store(self, words: Ints, bias_shift: int) -> None:
        """Write the stretch of `words` that differs from what the chip holds."""
        held, self._words = self._words, None
        known = held is not None and len(held) == len(words)
        changed = np.flatnonzero(words != held) if known else np.arange(len(words))
        if len(changed):
            address = registers.SOUND.address + int(changed[0])
            part = words[changed[0] : changed[-1] + 1]
            self._bus.write(address, (part % 2**DATA_BITS).tolist())
            if self._bus.read(address, len(part)) != (part % 2**self.geometry.bits).tolist():
                raise DeviceError("The network's words read back wrongly. Flash the design again.")
        self._words = words
        if bias_shift != self._bias_shift:
            self._control({Control.bias_shift: bias_shift})
            self._bias_shift = bias_shift

    def _load_campaign(self, campaign: Campaign) -> None:
        geometry, sites, model = self.geometry, campaign.sites, campaign.fault_model
        geometry.check_fits(campaign.network)
        same_lanes = campaign.lanes_in_use == min(geometry.lanes, sites.units)
        if campaign.bits != geometry.bits or (campaign.depends_on_lanes and not same_lanes):
            raise InputError(
                f"This design has {geometry.bits}-bit words and {geometry.lanes} lanes. "
                f"Pass {argument(bits=geometry.bits, lanes=geometry.lanes)}, or build another."
            )
        if campaign.kind is not NONE:
            geometry.check_protection(campaign)
        quantised = campaign.quantised
        self._store(quantised.words, quantised.bias_shift)
        self._fill(registers.TOLERANCES, campaign.tolerance_words)
        if campaign.kind.drifts:
            self._fill(registers.DRIFTS, campaign.drift_table)
        shape = geometry.shape(sites, quantised.bias_shift)._asdict()
        settings = {
            Control.last_unit: sites.units - 1,
            Control.head_start: geometry.head_start(sites),
            Control.classifier: campaign.network.classes is not None,
            Control.seed: model.seed,
            Control.threshold: model.threshold,
            Control.stuck_threshold: model.stuck_threshold,
            Control.clears: model.clears,
            Control.flips: model.flips,
        }
        self._control({Control[name]: value for name, value in shape.items()} | settings)

    def _chunks(self, campaign: Campaign, rows: range) -> Iterator[range]:
        """Load `rows`, as many at a time as the sample memories hold."""
        if campaign is not self._campaign:
            self._campaign = self._rows = None
            self._load_campaign(campaign)
            self._campaign = campaign
        columns, size = self.geometry.inputs_per_cycle, self.geometry.chunk_rows(campaign.sites)
        for start in range(0, len(rows), size):
            chunk = rows[start : start + size]
            if chunk != self._rows:
                self._rows, self._judging = None, False
                z, targets = campaign.sample_words(chunk)
                beats = np.pad(z, ((0, 0), (0, -z.shape[1] % columns))).reshape(-1, columns)
                padding = registers.beat_stride(columns) - columns
                self._fill(registers.INPUTS, np.pad(beats, ((0, 0), (0, padding))))
                self._fill(registers.TARGETS, targets)
                self._control({Control.last_row: len(chunk) - 1})
                self._rows = chunk
            yield chunk

    def _command(
        self,
        campaign: Campaign,
        kind: FaultKind,
        fault: Sequence[int],
        trials: range,
        command: Command,
        queued: int = 0,
    ) -> None:
        """Carry out `command`, or else run `trials` as the `queued` blocks of `LENGTHS`."""
        block = {Control.kind: kind.code, Control.trial: trials.start, Control.trials: len(trials)}
        faults = dict(zip(registers.FAULT, fault, strict=True))
        queueing = {Control.queued: queued} if queued else {}
        self._control({**block, **faults, Control.command: command, **queueing})
        cycles = self.geometry.trial_cycles(campaign.sites, kind, len(self._rows or ()))
        ends = 2 * cycles + PIPELINE_CYCLES
        between = ends + cycles_between_blocks(campaign.sites.outputs)
        self._bus.wait(len(trials) * cycles + ends + queued * between)

    def _run_all(self, campaign: Campaign, blocks: list[range]) -> Iterator[Tally]:
        """Blocks that follow one another go through the queue, if the chip draws their faults."""
        can_queue = self.geometry.queue and not campaign.host_writes_faults
        for some in _consecutive(blocks):
            if can_queue and len(some) >= _FEWEST_QUEUED:
                yield self._run_queued(campaign, some)
            else:
                yield from (self._run(campaign, trials, _TRIALS) for trials in some)

    def _run_queued(self, campaign: Campaign, blocks: list[range]) -> Tally:
        edges = np.array([(block.start, block.stop) for block in blocks])
        self._fill(registers.LENGTHS, np.diff(edges))
        trials = range(blocks[0].start, blocks[-1].stop)
        fault = _first_fault(campaign, trials)
        self._command(campaign, campaign.kind, fault, trials, Command(0), queued=len(blocks))
        return self._reader.queued_blocks(campaign, edges)

    def _run(self, campaign: Campaign, trials: range, command: Command) -> Tally:
        if campaign.host_writes_faults:
            given = zip(trials, np.stack(campaign.fault_words(np.array(trials)), -1), strict=True)
            return Tally.join([self._run_given(campaign, *each, command) for each in given])
        self._command(campaign, campaign.kind, _first_fault(campaign, trials), trials, command)
        return self._reader.last_block(campaign, trials)

    def _run_given(self, campaign: Campaign, trial: int, words: Ints, command: Command) -> Tally:
        """One trial whose faults the host writes, site by site. `words` is shaped (sites, 4)."""
        hit = np.flatnonzero(words.any(axis=1))
        targets = np.searchsorted(campaign.stored_sites, hit).tolist()
        faults = [(target, *fault) for target, fault in zip(targets, words[hit], strict=True)]
        first, *others = faults or [_NO_FAULT]
        self._command(campaign, _ONE_SITE, first, range(1), Command.LOAD if others else command)
        for fault in others:
            self._command(campaign, CHOSEN, fault, range(1), Command.LOAD)
        if others:
            self._command(campaign, CHOSEN, _NO_FAULT, range(1), command & ~Command.LOAD)
        return self._reader.last_block(campaign, range(trial, trial + 1))


def _first_fault(campaign: Campaign, trials: range) -> tuple[int, ...]:
    """The fault-injection registers from which an enumeration steps on."""
    target, clear, flip, stuck = enumerated_fault(campaign.fault_model, trials.start)
    return target, 0, clear, flip, stuck


def _consecutive(blocks: list[range]) -> Iterator[list[range]]:
    """`blocks` in stretches that have no gap, and that the queue would hold."""
    stretch: list[range] = []
    for block in blocks:
        if stretch and (block.start != stretch[-1].stop or len(stretch) == QUEUED_BLOCKS):
            yield stretch
            stretch = []
        stretch.append(block)
    yield stretch

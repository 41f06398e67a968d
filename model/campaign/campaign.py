"""A campaign is a value: network, samples, fault model, seed and range of trials."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rbfhil.model.campaign.spread import some_rows
from rbfhil.model.campaign.tolerance import checked_tolerance, tolerance_words, tolerances_of
from rbfhil.model.faults.chosen import Fault, checked_faults
from rbfhil.model.faults.draws import (
    FaultModel,
    drift_table,
    exposed_sites,
    fault_words,
    stored_sites,
    threshold,
)
from rbfhil.model.faults.given import FaultSets, Given, encode_trials
from rbfhil.model.faults.kinds import BIT_FAULTS, KINDS, FaultKind, Pattern
from rbfhil.model.faults.protection import Protection, protection_named
from rbfhil.model.faults.rates import Rates
from rbfhil.model.faults.strikes import (
    NO_STRIKES,
    RARE,
    Strikes,
    chance_of_strikes,
    mean_strikes,
    strike_tables,
    struck_words,
)
from rbfhil.model.network import Network, class_targets, winning_class
from rbfhil.model.network.schedule import DEFAULT_LANES
from rbfhil.model.numbers.fault_words import FaultWords
from rbfhil.model.numbers.formats import DEFAULT_BITS, DRIFT_FRACTION_BITS, number_format
from rbfhil.model.numbers.quantise import Quantised, quantise
from rbfhil.model.numbers.sites import Sites, sites_of
from rbfhil.model.support.arguments import argument, check_number, is_whole, whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.limits import LIMITS
from rbfhil.model.support.types import Floats, Ints

DEFAULT_TRIALS = 10_000
_GIVEN = [name for name, kind in KINDS.items() if kind.takes_faults]


@contextmanager
def _about_the_repair() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the rows of {argument('repair')}: {error}") from None


@dataclass(frozen=True, eq=False)
class Campaign:
    """A fault-injection experiment: a network, rows of data, and the faults of each trial.

    It only describes the experiment. `run` carries it out, with the same faults on any back end.

    Args:
        network: The network to test.
        x, y: Rows of inputs and targets, in the data's units. For a classifier's `y`, see
            `class_targets`.
        faults: The kind of campaign: none, single-weight, single-neuron, single-bit, single-lane,
            universal, bit-errors, chosen or custom.
        rates: How often faults strike in the random kinds, `universal` and `bit-errors`.
        trials: How many trials to run; by default 10,000 random ones, or all of another kind.
        first_trial: The number of the trial to start at.
        seed: Picks the random faults.
        bits: The word size, from 8 to 20.
        lanes: How many units the hardware works on at once; by default a board's own number, or 4.
            It changes a result only where a lane is the fault.
        bit_fault: What becomes of a bit that is hit: flip, stuck-at-0 or stuck-at-1.
        chosen: The faults of the kind `chosen`, all present at once.
        tolerance: An output further than this from its fault-free value is critical, as is a
            changed class. Give one limit, a list in the outputs' order, or a dict by their names.
            The default is a tenth of each output's deviation in training, and none for a
            classifier.
        max_rounding: Refuse a network that rounding to words changes by more than this part of an
            output's deviation; by default 0.02, or 0.1 below 16 bits.
        drift_headroom: The relative drift that the stored words leave room for; by default, what
            the faults need.
        condition_on_hit: Where fewer than a quarter of the trials would hold a fault, run only
            trials that do, and weight the figures by `hit_chance`. That makes them far tighter.
        custom: The trials of the kind `custom`: a list or generator, each item of which lists the
            faults of one trial. With `trials`, the generator may be endless.
        repair: Other rows `(x, y)`. Each trial's device is repaired from them, as by `repair`,
            before it is scored.
        protect: "none", "detect" or "correct", as for `export_core`. Faults then strike each of the
            core's channels, and last for their trial.
        anchor_repair: Whether a repair is held to the sound network's answers. It is false only
            for work that release 0.1.0 saved, whose repairs fitted their rows' targets alone.

    Example:
        >>> run(Campaign(network, x, y, "single-weight")).trials  # one for each weight
        4
    """

    network: Network
    x: Floats
    y: Floats
    faults: str = "universal"
    rates: Rates = field(default_factory=Rates)
    trials: int | None = None
    first_trial: int = 0
    seed: int = 0
    bits: int = DEFAULT_BITS
    lanes: int | None = None
    bit_fault: str = "flip"
    chosen: tuple[Fault, ...] = ()
    tolerance: float | Sequence[float] | Mapping[str, float] | None = None
    max_rounding: float | None = None
    drift_headroom: float | None = None
    condition_on_hit: bool = True
    custom: Iterable[Iterable[Fault]] = field(default=(), repr=False)
    repair: tuple[Floats, Floats] | None = field(default=None, repr=False)
    protect: str = "none"
    anchor_repair: bool = field(default=True, repr=False)

    def __post_init__(self) -> None:
        for name, rows in zip("xy", self.network.sample_rows(self.x, self.y), strict=True):
            object.__setattr__(self, name, rows)
        protection_named(self.protect)
        object.__setattr__(self, "chosen", checked_faults(self.chosen))
        for name, choices in (("faults", KINDS), ("bit_fault", BIT_FAULTS)):
            if (value := getattr(self, name)) not in list(choices):
                raise InputError(f"'{name}' is one of {', '.join(choices)}, not {value!r}.")
        wanted = self.trials if is_whole(self.trials) and is_whole(self.first_trial) else None
        most = None if wanted is None else max(int(self.first_trial + wanted), 1)
        object.__setattr__(self, "custom", FaultSets.of(self.custom, most))
        for name in _GIVEN:
            if bool(getattr(self, name)) != (self.faults == name):
                raise InputError(
                    f"The campaign '{name}' needs a list of faults, and no other takes one."
                )
        if self.network.classes is not None:
            coded = class_targets(winning_class(self.y), len(self.network.outputs))
            if not np.array_equal(self.y, coded):
                raise InputError("A classifier's targets are +1 for the true class, else -1.")
        object.__setattr__(self, "bits", number_format(self.bits).bits)
        self._check_integer("seed", 0, 2**32 - 1)
        if self.lanes is not None:
            self._check_integer("lanes", 1, LIMITS["units"])
        self._check_integer("first_trial", 0, self.possible_trials - 1)
        if self.trials is not None:
            self._check_integer("trials", 1, self.possible_trials - self.first_trial)
        if self.tolerance is not None:
            object.__setattr__(self, "tolerance", checked_tolerance(self.tolerance, self.network))
        for name in ("max_rounding", "drift_headroom"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name))
        if not isinstance(self.rates, Rates):
            raise InputError(
                f"'rates' must be a Rates, as in Rates(open=0.01), not {self.rates!r}."
            )

        if self.repair is not None:
            if not isinstance(self.repair, tuple | list) or len(self.repair) != 2:
                raise InputError("'repair' must be the rows to repair from, as a pair (x, y).")
            with _about_the_repair():
                object.__setattr__(self, "repair", (self.calibration.x, self.calibration.y))

    def _check_integer(self, name: str, lowest: int, highest: int) -> None:
        try:
            object.__setattr__(self, name, whole_number(name, getattr(self, name), lowest, highest))
        except InputError as error:
            raise InputError(f"In this {self.faults} campaign {error}") from None

    @property
    def kind(self) -> FaultKind:
        return KINDS[self.faults]

    @property
    def protection(self) -> Protection:
        return protection_named(self.protect)

    @cached_property
    def calibration(self) -> Campaign:
        """The same trials on the rows that a repair learns from, which are by default its own."""
        x, y = self.repair or (self.x, self.y)
        return replace(self, x=x, y=y, repair=None)

    @property
    def samples(self) -> int:
        return len(self.x)

    @property
    def baseline_mse(self) -> float:
        """The MSE of predicting each target's mean."""
        return float(self.y.var(axis=0).mean())

    @property
    def lane_count(self) -> int:
        return self.lanes or DEFAULT_LANES

    @property
    def lanes_in_use(self) -> int:
        """The lanes of a datapath that hold a unit."""
        return min(self.lane_count, self.sites.units)

    @cached_property
    def sites(self) -> Sites:
        """Those of one channel."""
        return sites_of(self.network)

    @property
    def all_sites(self) -> int:
        """How far the sites' numbers run, through all channels."""
        return self.protection.channels * self.sites.total

    @cached_property
    def stored_sites(self) -> Ints:
        """Those of the numbers that stand for a stored word."""
        return np.flatnonzero(stored_sites(self.sites, self.protection))

    @property
    def possible_trials(self) -> int:
        if self.kind.is_random:
            return LIMITS["trials"]
        if self.kind.pattern is Pattern.GIVEN:
            return len(self.given_trials)
        lanes = self.protection.total_lanes(self.lanes_in_use)
        return (lanes if self.kind.hits_lanes else len(self.exposed_sites)) * self._steps

    @property
    def _steps(self) -> int:
        return self.bits if self.kind.hits_bits else self.kind.levels or 1

    @cached_property
    def exposed_sites(self) -> Ints:
        return exposed_sites(self.kind, self.sites, self.protection)

    @property
    def trial_range(self) -> range:
        most = self.trials or (DEFAULT_TRIALS if self.kind.is_random else self.possible_trials)
        return range(self.first_trial, min(self.first_trial + most, self.possible_trials))

    @property
    def depends_on_lanes(self) -> bool:
        return self.kind.hits_lanes or any(f.site == "lane" for f in self.given_trials.distinct)

    @property
    def needs_hardware(self) -> bool:
        """Whether the faults exist only in bits or lanes."""
        in_bits = self.kind.hits_bits or any(f.bit is not None for f in self.given_trials.distinct)
        return in_bits or self.depends_on_lanes

    @cached_property
    def tolerances(self) -> Floats:
        """How far each output may move before it is critical, in the data's units."""
        return tolerances_of(self)

    @property
    def _mean_strikes(self) -> Floats:
        means = mean_strikes(self.kind, self.sites, self.rates, self.bits)
        return np.where(stored_sites(self.sites, self.protection), means, 0.0).ravel()

    @cached_property
    def hit_chance(self) -> float:
        """The chance that a random campaign's rates put at least one fault into a trial.

        For the correcting core, which masks any one, it is the chance of at least two.
        """
        if not self.kind.is_random:
            return 1.0
        return chance_of_strikes(self._mean_strikes.sum(), self.protection.fewest_harmful)

    @property
    def injects_nothing(self) -> bool:
        """Whether no trial can hold a fault."""
        if self.kind.pattern is Pattern.GIVEN:
            return not self.given_trials.distinct
        return not self.hit_chance

    @property
    def is_conditioned(self) -> bool:
        """Whether hits are so rare that each trial is drawn on the condition that it holds one."""
        return self.condition_on_hit and 0 < self.hit_chance < RARE

    @property
    def host_writes_faults(self) -> bool:
        """Whether a chip gets each trial's faults from the host, and cannot make them itself."""
        return self.is_conditioned or self.kind.takes_faults

    @property
    def sampled_share(self) -> float:
        """The share of all trials that the ones run stand for. The rest are all masked."""
        return self.hit_chance if self.is_conditioned else 1.0

    @cached_property
    def strikes(self) -> Strikes:
        fewest = self.protection.fewest_harmful
        return strike_tables(self._mean_strikes, fewest) if self.is_conditioned else NO_STRIKES

    @cached_property
    def fault_model(self) -> FaultModel:
        kind, rates, hit, stuck = self.kind, self.rates, 0, 0
        pattern = Pattern.STRIKES if self.is_conditioned else kind.pattern
        if pattern is Pattern.DRAWN_WORDS:
            hit, stuck = threshold(rates.open, "open"), threshold(2 * rates.stuck, "stuck")
        elif pattern is Pattern.DRAWN_BITS:
            hit = threshold(rates.ber, "ber")
        walk = int(pattern), self._steps, kind.hits_bits, kind.levels > 0
        clears, flips = BIT_FAULTS[self.bit_fault]
        core = self.bits, self.lanes_in_use, self.protection.channels
        return FaultModel(*walk, self.seed, hit, stuck, clears, flips, *core)

    @property
    def drift_table(self) -> Ints:
        return drift_table(self.rates.drift if self.kind.drifts else 0.0)

    @cached_property
    def given_trials(self) -> FaultSets:
        """Each trial's listed faults. A kind that lists none has one empty trial here."""
        return FaultSets.of(self.custom) or FaultSets([self.chosen])

    @cached_property
    def given(self) -> Given:
        core = self.bits, self.lane_count, self.protection
        return encode_trials(self.given_trials, self.network, *core)

    def fault_words(self, trials: Ints) -> FaultWords:
        """The fault-injection registers in each of `trials`, shaped (trials, `all_sites`)."""
        if self.kind.pattern is Pattern.GIVEN:
            return self.given.fault_words(trials, self.all_sites)
        if self.is_conditioned:
            return struck_words(self.fault_model, self.strikes, self.sites, trials)
        return fault_words(
            self.fault_model, self.sites, self.exposed_sites, self.drift_table, trials
        )

    def trial_faults(self, trial: int) -> FaultWords:
        """The fault-injection registers in one trial, shaped (`all_sites`,)."""
        return FaultWords(*(words[0] for words in self.fault_words(np.array([trial]))))

    @property
    def largest_drift(self) -> float:
        own = max(2 * self.drift_table.max(), np.abs(self.given.entries[:, 1]).max(initial=0))
        return max(float(own) / 2**DRIFT_FRACTION_BITS, self.drift_headroom or 0)

    @cached_property
    def quantised(self) -> Quantised:
        drift, rounding = self.largest_drift, self.max_rounding
        return quantise(self.network, self.bits, largest_drift=drift, max_rounding=rounding)

    def without_faults(self, same_words: bool = False) -> Campaign:
        """The campaign `none`; with `same_words`, in words that leave room for this one's drift."""
        room = self.largest_drift if same_words else self.drift_headroom
        return replace(
            self,
            faults="none",
            trials=None,
            first_trial=0,
            chosen=(),
            custom=(),
            repair=None,
            drift_headroom=room,
        )

    def of_kind(self, faults: str) -> list[Campaign]:
        """All trials of another kind with these settings: one campaign for each bit fault."""
        given = {name: getattr(self, name) for name in _GIVEN if name == faults}
        first = replace(self.without_faults(), faults=faults, **given)
        return (
            [replace(first, bit_fault=each) for each in BIT_FAULTS]
            if first.kind.hits_bits
            else [first]
        )

    @property
    def tolerance_words(self) -> Ints:
        return tolerance_words(self, self.quantised)

    def some_rows(self, count: int) -> Ints:
        return some_rows(self.samples, count, self.seed)

    def check_range(self) -> None:
        """Raise if the fixed-point format cannot carry the network or one of the rows."""
        _ = self._extreme_words
        if self.repair is not None:
            with _about_the_repair():
                self.calibration.check_range()

    @cached_property
    def _extreme_words(self) -> list[tuple[Ints, Ints]]:
        """Of the rows that hold some column's least or greatest value."""
        ends = (end(rows, axis=0) for rows in (self.x, self.y) for end in (np.argmin, np.argmax))
        extreme = sorted({int(row) for end in ends for row in end})
        return [self.sample_words(range(row, row + 1)) for row in extreme]

    def sample_words(self, rows: range) -> tuple[Ints, Ints]:
        """The input words and target words of consecutive rows."""
        x, y = self.x[rows.start : rows.stop], self.y[rows.start : rows.stop]
        quantised = self.quantised
        return quantised.encode_inputs(x, rows.start), quantised.encode_targets(y, rows.start)

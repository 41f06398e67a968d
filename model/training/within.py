"""The fewest units whose worst error is within a limit, or else what stands in the way."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from rbfhil.model.network import Network
from rbfhil.model.numbers.formats import WORD_SIZES
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Floats, Ints, Progress, no_progress
from rbfhil.model.training.candidates import Task
from rbfhil.model.training.columns import Examples
from rbfhil.model.training.fitting import best_network, task_for
from rbfhil.model.training.hidden_layer import HiddenLayer, Rows, empty_layer, grow, pruned
from rbfhil.model.training.quality import (
    AccuracyError,
    Quality,
    errors_in_words,
    held_out_rows,
    quality_of,
)
from rbfhil.model.training.refinement import refine
from rbfhil.model.training.search import FIRST_RIDGE, FIRST_STEPS, SECOND_CHANCE, SIZES
from rbfhil.model.training.second_order import (
    MOST_STEPS,
    Descent,
    Limits,
    descend,
    parameters,
    polished,
    rows_for,
)
from rbfhil.model.training.splits import FEWEST_ROWS, random_generator

#: Few units settle in poor places by chance, so each such size gets several tries.
_FEW_UNITS, _TRIES = 12, 2
#: It ends once twice the units, and a few more, have not cut the RMS error by this much.
_GAIN, _FEW_MORE = 1.05, 6
#: Held-out rows that are missed by this many times as much as the others show a lack of rows.
_OVERFIT = 1.5


@dataclass(frozen=True, eq=False)
class _Search:
    task: Task
    limits: Floats
    seen: Ints
    unseen: Ints
    seed: int

    def errors(self, network: Network, rows: Ints | slice) -> Floats:
        """In words and as multiples of the limits; infinite if the words cannot carry it."""
        data = self.task.data
        errors = errors_in_words(network, data.x[rows], data.y[rows], self.task.bits)
        return np.full((1, len(self.limits)), np.inf) if errors is None else errors / self.limits

    @cached_property
    def rows(self) -> Rows:
        return self.task.scaling.rows(self.task.data, self.seen)

    def trial(
        self, starts: Iterable[HiddenLayer], rows: Rows, ridges: Floats, random: np.random.Generator
    ) -> _Trial:
        """The best of the descents on `rows`: from `starts`, and from a fresh layer as large."""
        limits = Limits(self.task.rounding, max(FIRST_RIDGE, self.task.rounding))
        descents = [descend(start, rows, ridges, limits, MOST_STEPS) for start in starts]
        fresh = grow(empty_layer(rows), rows, len(descents[0].layer), FIRST_RIDGE, 0, random)
        fresh = refine(fresh, rows, FIRST_RIDGE, FIRST_STEPS)
        descents.append(descend(fresh, rows, np.full_like(ridges, FIRST_RIDGE), limits, MOST_STEPS))
        best = min(descents, key=lambda each: each.cost)
        return _Trial(self, self.task.fitted(best.layer, self.rows, best.ridges), best)

    def by_default(self, units: int | None) -> _Trial:
        data = replace(self.task.data, x=self.task.data.x[self.seen], y=self.task.data.y[self.seen])
        random = random_generator(self.seed)
        return _Trial(self, best_network(data, units, self.task.bits, random, no_progress), None)

    @cached_property
    def unlimited(self) -> _Trial:
        """What the default training makes of the rows, with as many units as it likes."""
        return self.by_default(None)

    def holds_on_all_rows(self, network: Network) -> bool:
        return bool(np.abs(self.errors(network, slice(None))).max() <= 1)

    def quality(self, network: Network) -> Quality:
        return quality_of(network, self.task.data, self.seen, self.unseen, False, self.task.bits)


@dataclass(frozen=True, eq=False)
class _Trial:
    """A network that has not learnt from the held-out rows."""

    search: _Search
    network: Network
    descent: Descent | None

    @cached_property
    def seen(self) -> Floats:
        return self.search.errors(self.network, self.search.seen)

    @cached_property
    def unseen(self) -> Floats:
        return self.search.errors(self.network, self.search.unseen)

    @property
    def error(self) -> float:
        """The geometric mean of the outputs' RMS errors on held-out rows."""
        return float(np.exp(np.log(_rms(self.unseen) + 1e-300).mean()))

    @cached_property
    def worst(self) -> Floats:
        return np.asarray(np.abs(np.vstack([self.seen, self.unseen])).max(axis=0))


def network_within(
    data: Examples, limits: Floats, most_units: int | None, bits: int, seed: int, progress: Progress
) -> tuple[Network, Quality]:
    """The network, and the quality of its twin that was trained without the held-out rows."""
    random = random_generator(seed)
    if (split := held_out_rows(data, False, random)) is None:
        raise InputError(
            f"{argument('within')} is judged on held-out rows, which takes at least {FEWEST_ROWS}."
        )
    task, _ = task_for(data, bits, random)
    search, trials = _Search(task, limits, *split, seed), []
    for trial in _trials(search, most_units, random):
        trials.append(trial)
        progress(len(trials), len(trials) + _FEW_MORE)  # how many remain is not known
        if trial.worst.max() <= 1:
            for smallest in reversed(list(_shrinking(trial, random))):
                for network in _on_all_rows(smallest, random):
                    if search.holds_on_all_rows(network):
                        return network, search.quality(smallest.network)
    raise _out_of_reach(trials, most_units)


def _trials(search: _Search, most: int | None, random: np.random.Generator) -> Iterator[_Trial]:
    """Networks of growing size, for as long as they gain. Last comes the default training's."""
    rows = search.rows
    layer, ridges = empty_layer(rows), np.full(len(search.limits), FIRST_RIDGE)
    least, at_size = np.inf, 0

    def may_gain() -> bool:
        """A target with many waves gains nothing from few units, and much from enough."""
        if len(layer) < 2 * at_size + _FEW_MORE:
            return True
        default = search.unlimited
        return len(layer) < default.network.units and _OVERFIT * default.error < least

    while len(layer) < min(most or SIZES[-1], SIZES[-1]) and may_gain():
        size = min(len(layer) + 1 + len(layer) // 16, most or SIZES[-1])
        if (some := rows_for(size, rows, random)) is None or parameters(size, rows) > len(rows):
            break
        lift, tries = (SECOND_CHANCE, _TRIES) if size <= _FEW_UNITS else (0.0, 1)
        starts = (grow(layer, some, size, ridges.min(), lift, random) for _ in range(tries))
        yield (trial := search.trial(starts, some, ridges, random))
        assert trial.descent is not None
        layer, ridges = trial.descent.layer, trial.descent.ridges
        if _GAIN * trial.error < least:
            least, at_size = trial.error, size

    is_allowed = most is None or search.unlimited.network.units <= most
    yield search.unlimited if is_allowed else search.by_default(most)


def _shrinking(trial: _Trial, random: np.random.Generator) -> Iterator[_Trial]:
    """`trial`, and then ever smaller ones while they keep to the limits.

    Units that were added one by one can often do without one of their number, once all have moved.
    """
    search = trial.search
    while trial.worst.max() <= 1:
        yield trial
        if trial.descent is None or (units := trial.network.units - 1) < 1:
            return
        layer, ridges, *_ = trial.descent
        some = rows_for(units, search.rows, random)
        assert some is not None
        trial = search.trial(
            islice(pruned(layer, some, ridges.min()), _TRIES), some, ridges, random
        )


def _on_all_rows(trial: _Trial, random: np.random.Generator) -> Iterator[Network]:
    """First one that has learnt from the held-out rows too."""
    task, descent = trial.search.task, trial.descent
    if descent is not None:
        rows = task.scaling.rows(task.data, np.append(trial.search.seen, trial.search.unseen))
        yield task.finished(
            polished(descent.layer, rows, descent.ridges, random), descent.ridges, random
        )
    yield trial.network


def _rms(errors: Floats) -> Floats:
    return np.asarray(np.sqrt((errors**2).mean(axis=0)))


def _out_of_reach(trials: list[_Trial], most_units: int | None) -> AccuracyError:
    best = min(trials, key=lambda each: each.worst.max())
    search, network = best.search, best.network
    worst = np.abs(search.errors(network, slice(None))).max(axis=0)
    output = int(worst.argmax())
    cause, why = _obstacle(trials, output, most_units)
    error = AccuracyError(
        f"No network was found that keeps {network.output_name(output)!r} within "
        f"{search.limits[output]:g}. The best has {network.units} unit(s) and a worst error of "
        f"{search.limits[output] * worst[output]:.3g}. {why}"
    )
    error.network, error.quality, error.limited_by = network, search.quality(network), cause
    return error


def _obstacle(trials: list[_Trial], output: int, most_units: int | None) -> tuple[str, str]:
    """What limits an output, in a word and in sentences. It goes by the RMS, which varies less."""

    def rms(trial: _Trial) -> float:
        return float(_rms(trial.unseen)[output])

    best = min(trials, key=rms)
    search, network, units = best.search, best.network, best.network.units
    data, bits, limit = search.task.data, search.task.bits, search.limits[output]
    in_floats = (network.predict(data.x[search.unseen]) - data.y[search.unseen]) / search.limits
    if _rms(best.unseen - in_floats)[output] > rms(best) / 2:
        wider = f"Raise {argument('bits')}, up to {WORD_SIZES[-1]}."
        remedy = wider if bits < WORD_SIZES[-1] else "Train on a part of the range."
        return "bits", f"Rounding to {bits}-bit words limits it. {remedy}"

    seen = _rms(best.seen)[output]
    errors = f"the RMS error is {limit * seen:.3g} on the rows learnt from"
    halved = [rms(each) for each in trials if each.network.units <= units / 2]
    largest = max(each.network.units for each in trials)
    is_falling = units >= largest / _OVERFIT and min(halved, default=np.inf) > _OVERFIT * rms(best)
    more_would_help = _OVERFIT * rms(search.unlimited) < rms(best)
    if largest == most_units and (is_falling or more_would_help):
        return "units", f"The units limit it. Raise {argument('units')}, or leave it out."
    if is_falling or rms(best) > _OVERFIT * seen:
        return "rows", (
            f"The rows limit it: {errors}, and {limit * rms(best):.3g} on others. Add rows where "
            "the target changes fastest, or train on a part of the range."
        )
    return "noise", (
        f"Noise limits it: {errors}, and more units do not help. Measure more finely, or add an "
        "input that explains the scatter."
    )

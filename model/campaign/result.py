"""The figures of a campaign, in the data's units."""

from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.campaign.campaign import Campaign
from rbfhil.model.campaign.intervals import Blocks, mse_interval, rate_interval, unseen_harm
from rbfhil.model.campaign.readings import (
    block_mse,
    block_mse_by_output,
    block_table,
    inference_counts,
    outcome_names,
    output_steps,
    over_all_trials,
)
from rbfhil.model.campaign.tally import Tally
from rbfhil.model.support.estimate import Estimate, Interval
from rbfhil.model.support.notation import Brief, Table, counted, percent, span
from rbfhil.model.support.types import Floats


class _Errors(NamedTuple):
    """An MSE, with what sampling tells of it."""

    mse: Estimate
    stderr: float | None = 0.0
    added: Estimate | None = None


class Worst(NamedTuple):
    """The furthest that an output moved from its fault-free value, and the first trial to do it."""

    error: float
    trial: int
    output: int


@dataclass(frozen=True)
class OutputFigures:
    """One output's own figures, in its own units. Each means what it does in `Result`."""

    name: str
    mse: float
    mse_interval: Interval | None
    fault_free_mse: float
    #: The MSE of predicting this target's mean.
    baseline_mse: float
    worse_than_mean: bool
    sites_x_added_mse: float | None
    #: None where only a changed class is critical. `exact` gives none of these three.
    tolerance: float | None
    worst_error: float | None
    worst_trial: int | None
    #: Of a random campaign only.
    added_mse: float | None
    added_mse_interval: Interval | None


@dataclass(frozen=True, eq=False, repr=False)
class Result(Brief):
    """The figures of a campaign, as `run` returns them. Errors are in the data's units.

    Intervals are at 95%, and cover the chance of the faults on the campaign's own rows. They have
    no width where every fault was tried, and are None where only some were. If the campaign
    `is_conditioned`, the MSEs and shares still hold for all trials, with a hit or without, while
    the tallies, `sse`, `saturated` and `every_trial` count the trials that were run.

    Attributes:
        campaign: The campaign that was run.
        backend: The name of the back end that ran it.
        ran_on: The same in plain words, which tell a simulation from a physical board.
        mse: The mean squared error against the targets, over trials, rows and outputs.
        fault_free_mse: The same without faults.
        output_errors: Those two for each output, shaped (2, outputs). `by_output` names them.
        tally: The sums for each block of trials; None from `exact`, which runs no trials.
        fault_free_accuracy: A classifier's accuracy without faults.
        trial_tally: The sums for each single trial, if `run` was asked to keep them.
        wanted_precision: The `precision` that `run` was asked for.
        unrepaired: If the campaign repairs its trials, the result of the same ones without that.
    """

    campaign: Campaign
    backend: str
    ran_on: str
    mse: float
    fault_free_mse: float
    output_errors: Floats
    tally: Tally | None
    fault_free_accuracy: float | None = None
    trial_tally: Tally | None = None
    wanted_precision: float | None = None
    unrepaired: Result | None = None

    @property
    def trials(self) -> int:
        return 0 if self.tally is None else int(self.tally.trials.sum())

    @property
    def is_sampled(self) -> bool:
        return self.tally is not None and self.campaign.kind.is_random

    @property
    def is_partial(self) -> bool:
        """Whether the campaign takes its faults in turn, and only some of them were run."""
        return not self.is_sampled and 0 < self.trials < self.campaign.possible_trials

    def summary(self) -> tuple[str, Table]:
        rows: list[tuple[object, ...]] = [
            (f"MSE of {each.name}", each.mse, span(each.mse_interval)) for each in self.by_output
        ]
        shares = self.outcomes | ({"accuracy": self.accuracy} if self.accuracy else {})
        rows += [(name, percent(s.value), span(s.interval, percent)) for name, s in shares.items()]
        trials = f", {counted(self.trials, 'trial')}" if self.trials else ""
        sentence = f"{self.campaign.faults}{trials} on {self.ran_on}."
        return sentence, Table(("figure", "value", "95% interval"), rows)

    def _errors_of(self, output: int | None) -> _Errors:
        """Of one output, or of all."""
        campaign, tally, share = self.campaign, self.tally, self.campaign.sampled_share
        mse, fault_free, outputs = self.mse, self.fault_free_mse, slice(None)
        if output is not None:
            mse, fault_free = self.output_errors[:, output].tolist()
            outputs = slice(output, output + 1)
        if tally is None or not self.is_sampled:
            return _Errors(self._enumerated(mse))
        if output is None:
            blocks = Blocks(block_mse(campaign, tally), tally.trials)
        else:
            blocks = Blocks(block_mse_by_output(campaign, tally)[:, output], tally.trials)
        unseen, error = unseen_harm(campaign, self.trials, outputs), blocks.standard_error
        as_run = Estimate(blocks.mean, mse_interval(blocks, fault_free, unseen))
        interval = as_run.mapped(partial(over_all_trials, campaign, fault_free)).interval
        added = as_run.mapped(lambda each: share * (each - fault_free))
        return _Errors(Estimate(mse, interval), error and share * error, added)

    @cached_property
    def _errors(self) -> _Errors:
        return self._errors_of(None)

    @property
    def mse_stderr(self) -> float | None:
        """From the spread of the blocks: 0 where nothing is random, None from a single trial."""
        return self._errors.stderr

    @property
    def mse_interval(self) -> Interval | None:
        """The 95% interval of `mse`, as `low` and `high`."""
        return self._errors.mse.interval

    @property
    def added_mse(self) -> float | None:
        """What random faults add to the MSE. It keeps the digits that rounding takes from `mse`."""
        return self._errors.added and self._errors.added.value

    @property
    def added_mse_interval(self) -> Interval | None:
        """The interval of `added_mse`."""
        return self._errors.added and self._errors.added.interval

    def _enumerated(self, value: float) -> Estimate:
        return Estimate(value, None) if self.is_partial else Estimate.exact(value)

    @property
    def refined(self) -> Estimate:
        """The figure that `precision` is about: the MSE, or the added MSE where hits are rare."""
        mse, _, added = self._errors
        return added if added and self.campaign.is_conditioned else mse

    @property
    def precision(self) -> float | None:
        """How far the interval reaches from `refined` on its longer side, as a part of it."""
        value, interval = self.refined
        if interval is None:
            return None
        reach = max(value - interval.low, interval.high - value)
        return reach / abs(value) if value else None if reach else 0.0

    @property
    def precision_reached(self) -> bool:
        wanted = self.wanted_precision
        return wanted is None or (self.precision is not None and self.precision <= wanted)

    @cached_property
    def _rates_as_run(self) -> dict[str, Estimate]:
        if self.tally is None:
            return {}
        rates, trials, samples = {}, self.tally.trials, self.campaign.samples
        for name, counts in inference_counts(self.campaign, self.tally).items():
            value = int(counts.sum()) / (self.trials * samples)
            blocks = Blocks(counts / (trials * samples), trials)
            if self.is_sampled:
                rates[name] = Estimate(value, rate_interval(blocks))
            else:
                rates[name] = self._enumerated(value)
        return rates

    @cached_property
    def _rates(self) -> dict[str, Estimate]:
        fault_free = {"masked": 1.0, "correct": self.fault_free_accuracy}
        return {
            name: rate.mapped(partial(over_all_trials, self.campaign, fault_free.get(name, 0.0)))
            for name, rate in self._rates_as_run.items()
        }

    @property
    def outcomes(self) -> dict[str, Estimate]:
        """The shares of inferences that are masked, tolerable and critical; none from `exact`.

        A protected core has `flagged` too: the inferences that it marks as untrusted, right or not.
        """
        names = outcome_names(self.campaign)
        return {name: rate for name, rate in self._rates.items() if name in names}

    @property
    def accuracy(self) -> Estimate | None:
        """The share of a classifier's inferences that give the true class, under faults."""
        return self._rates.get("correct")

    @property
    def accuracy_loss(self) -> Estimate | None:
        """What the faults take from a classifier's accuracy, however little that is."""
        as_run, sound = self._rates_as_run.get("correct"), self.fault_free_accuracy or 0
        return as_run and as_run.mapped(lambda rate: self.campaign.sampled_share * (sound - rate))

    @property
    def worst_by_output(self) -> list[Worst]:
        if self.tally is None:
            return []
        errors = self.tally.worst * output_steps(self.campaign, self.tally)
        return [
            Worst(float(errors[block, output]), int(self.tally.worst_trial[block, output]), output)
            for output, block in enumerate(errors.argmax(axis=0))
        ]

    @property
    def worst(self) -> Worst | None:
        """The furthest that any output moved from its fault-free value, and in which trial."""
        return max(self.worst_by_output, key=lambda each: (each.error, -each.trial), default=None)

    @property
    def sse(self) -> int | None:
        """The sum of squared errors in output words, from the bit-exact back ends."""
        if self.tally is None or not self.tally.bit_exact:
            return None
        return int(self.tally.sse.sum())

    @property
    def saturated(self) -> int | None:
        """The output words that were clipped, from the bit-exact back ends."""
        return None if self.tally is None or self.sse is None else int(self.tally.saturated.sum())

    @property
    def worse_than_mean(self) -> bool:
        """Whether always predicting the targets' mean would do better."""
        return self.mse > self.campaign.baseline_mse

    @property
    def fault_sites(self) -> int | None:
        """The places that a single fault can strike: weights, units, bits or lanes."""
        kind, trials = self.campaign.kind, self.campaign.possible_trials
        return trials // (kind.levels or 1) if kind.is_single or kind.hits_lanes else None

    @property
    def sites_x_added_mse(self) -> float | None:
        """The MSE that one fault adds, times the places it can strike: fair to any design."""
        return self._sites_times(self.mse - self.fault_free_mse)

    def _sites_times(self, added: float) -> float | None:
        return None if self.fault_sites is None or self.is_partial else self.fault_sites * added

    @cached_property
    def by_output(self) -> tuple[OutputFigures, ...]:
        """Each output's figures, since `mse` is ruled by the output with the largest units."""
        campaign, figures = self.campaign, []
        worst, baselines = self.worst_by_output, campaign.y.var(axis=0).tolist()
        for output, (mse, fault_free) in enumerate(self.output_errors.T.tolist()):
            tolerance, errors = float(campaign.tolerances[output]), self._errors_of(output)
            figures.append(
                OutputFigures(
                    name=campaign.network.output_name(output),
                    mse=mse,
                    mse_interval=errors.mse.interval,
                    fault_free_mse=fault_free,
                    baseline_mse=baselines[output],
                    worse_than_mean=mse > baselines[output],
                    sites_x_added_mse=self._sites_times(mse - fault_free),
                    tolerance=tolerance if worst and tolerance < np.inf else None,
                    worst_error=worst[output].error if worst else None,
                    worst_trial=worst[output].trial if worst else None,
                    added_mse=errors.added and errors.added.value,
                    added_mse_interval=errors.added and errors.added.interval,
                )
            )
        return tuple(figures)

    @property
    def every_trial(self) -> dict[str, NDArray[Any]] | None:
        """Columns with one row for each trial, if `run` was asked to keep them."""
        return None if self.trial_tally is None else block_table(self.campaign, self.trial_tally)

    def to_dict(self) -> dict[str, Any]:
        """The figures in a form for JSON, as `rbfhil campaign --json` prints them."""
        campaign = self.campaign
        figures: dict[str, Any] = {
            "faults": campaign.faults,
            "backend": self.backend,
            "ran_on": self.ran_on,
            "trials": self.trials,
            "samples": campaign.samples,
            "partial": self.is_partial,
            "mse": self.mse,
            "mse_stderr": self.mse_stderr,
            "mse_interval": self.mse_interval,
            "fault_free_mse": self.fault_free_mse,
            "baseline_mse": campaign.baseline_mse,
            "worse_than_mean": self.worse_than_mean,
            "by_output": [asdict(each) for each in self.by_output],
        }
        if campaign.protection.announces:
            figures["protect"] = campaign.protect
        if self.is_sampled:
            figures |= {"conditioned": campaign.is_conditioned, "hit_chance": campaign.hit_chance}
            figures |= {"added_mse": self.added_mse, "added_mse_interval": self.added_mse_interval}
        for name, rate in self.outcomes.items():
            figures |= {f"{name}_rate": rate.value, f"{name}_interval": rate.interval}
        if self.accuracy is not None and self.accuracy_loss is not None:
            figures |= {
                "accuracy": self.accuracy.value,
                "accuracy_interval": self.accuracy.interval,
                "fault_free_accuracy": self.fault_free_accuracy,
                "accuracy_loss": self.accuracy_loss.value,
                "accuracy_loss_interval": self.accuracy_loss.interval,
            }
        if self.worst is not None:
            figures |= {
                "tolerances": [t if t < np.inf else None for t in campaign.tolerances.tolist()],
                "worst_error": self.worst.error,
                "worst_trial": self.worst.trial,
                "worst_by_output": [each._asdict() for each in self.worst_by_output],
            }
        if self.fault_sites is not None:
            figures |= {
                "possible_trials": campaign.possible_trials,
                "sites": self.fault_sites,
                "sites_x_added_mse": self.sites_x_added_mse,
            }
        if self.wanted_precision is not None:
            figures |= {"precision": self.precision, "precision_reached": self.precision_reached}
        if self.sse is not None:
            figures |= {"sse": self.sse, "saturated": self.saturated}
        if self.unrepaired is not None and campaign.repair is not None:
            figures |= {"repair_rows": len(campaign.repair[0])}
            figures |= {"unrepaired": self.unrepaired.to_dict()}
        return figures

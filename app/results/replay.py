"""One trial of a campaign again, fault by fault and row by row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.readings import outcome_names
from rbfhil.model.campaign.tally import Answers, judge
from rbfhil.model.faults.chosen import Fault
from rbfhil.model.faults.decoding import DecodedFaults
from rbfhil.model.faults.draws import enumerated_fault
from rbfhil.model.faults.file import fault_entry
from rbfhil.model.numbers.fault_words import STUCK_LEVELS
from rbfhil.model.support.arguments import is_whole
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Floats
from rbfhil.running.backends import BACKENDS, On, as_on, model_for
from rbfhil.running.runner import Runner

#: A waveform holds this many rows around the worst. All rows of a large file would take gigabytes.
WAVE_ROWS = 100


@dataclass(frozen=True, eq=False)
class Replay:
    """One trial in detail, as `replay` returns it. Outputs are shaped (rows, outputs).

    Attributes:
        campaign, trial, backend: Which trial was run, and the name of the back end that ran it.
        outputs: The faulty outputs, in the data's units.
        fault_free: The model's outputs without faults.
        targets: The targets as the back end scores them, and so rounded to its words.
        outcomes: For each row, "masked", "tolerable" or "critical"; or "flagged", if a
            protected core marks it as untrusted.
        beyond_tolerance: Whether each output moved by more than its tolerance, unflagged.
        rows_run: The rows that the back end ran. Beside a waveform, the model gives the others.
        equals_model: Whether RTL or a board gave the model's words in those rows; None on a model.
    """

    campaign: Campaign
    trial: int
    backend: str
    outputs: Floats
    fault_free: Floats
    targets: Floats
    outcomes: NDArray[np.str_]
    beyond_tolerance: NDArray[np.bool_]
    rows_run: range
    equals_model: bool | None = None

    @cached_property
    def faults(self) -> tuple[Fault, ...]:
        """The faults that the trial has, with the drifts last."""
        return tuple(trial_faults(self.campaign, self.trial))

    @property
    def ran_on(self) -> str:
        """`backend` in plain words, which tell a simulation from a physical board."""
        return BACKENDS[self.backend].ran_on

    @property
    def mse(self) -> float:
        """This trial's mean squared error against the targets."""
        return float(np.mean((self.outputs - self.targets) ** 2))

    @property
    def fault_free_mse(self) -> float:
        return float(np.mean((self.fault_free - self.targets) ** 2))

    @property
    def errors(self) -> Floats:
        """How far each output lies from its fault-free value."""
        return np.abs(self.outputs - self.fault_free)

    @property
    def worst_errors(self) -> Floats:
        """Each output's largest error in the rows that are not flagged."""
        return np.asarray(self.errors[self.outcomes != "flagged"].max(axis=0, initial=0))

    @property
    def relative_errors(self) -> Floats:
        """`errors` as multiples of each output's tolerance, where every output has one."""
        limits = self.campaign.tolerances
        return self.errors / (limits if ((limits > 0) & (limits < np.inf)).all() else 1)

    @property
    def by_output(self) -> list[dict[str, Any]]:
        """Each output's name and own figures, with the number of rows beyond its tolerance."""
        mse, fault_free_mse = (
            ((each - self.targets) ** 2).mean(axis=0) for each in (self.outputs, self.fault_free)
        )
        worst, beyond = self.worst_errors, self.beyond_tolerance.sum(axis=0)
        return [
            {
                "name": self.campaign.network.output_name(output),
                "mse": float(mse[output]),
                "fault_free_mse": float(fault_free_mse[output]),
                "tolerance": limit if limit < np.inf else None,
                "beyond_tolerance": int(beyond[output]) if limit < np.inf else None,
                "worst_error": float(worst[output]),
            }
            for output, limit in enumerate(self.campaign.tolerances.tolist())
        ]

    @property
    def counts(self) -> dict[str, int]:
        return {name: int((self.outcomes == name).sum()) for name in outcome_names(self.campaign)}

    @property
    def worst_rows(self) -> list[int]:
        """All rows: the critical ones first, then by their largest `relative_errors`."""
        order = np.lexsort((-self.relative_errors.max(axis=1), self.outcomes != "critical"))
        return list(order.tolist())

    def to_dict(self) -> dict[str, Any]:
        """What `rbfhil replay --json` prints."""
        faults = trial_faults(self.campaign, self.trial)
        return {
            "campaign": self.campaign.faults,
            "trial": self.trial,
            "repaired": self.campaign.repair is not None,
            "protect": self.campaign.protect,
            "backend": self.backend,
            "ran_on": self.ran_on,
            "rows_run": [self.rows_run.start, self.rows_run.stop],
            "equals_model": self.equals_model,
            "faults": list(map(fault_entry, faults)),
            "faults_in_words": list(map(str, faults)),
            "mse": self.mse,
            "fault_free_mse": self.fault_free_mse,
            "worst_error": float(self.worst_errors.max()),
            "by_output": self.by_output,
            **self.counts,
            "outcomes": self.outcomes.tolist(),
            "outputs": self.outputs.tolist(),
            "fault_free": self.fault_free.tolist(),
        }


def replay(campaign: Campaign, trial: int, on: str | On = "fixed") -> Replay:
    """Run one trial of `campaign` again, to see its faults and what they did to each row.

    `trial` is its number, and `on` the back end. `On("rtl", waves="trial.vcd")` also writes the
    trial's waveform.

    Example:
        >>> print(*replay(Campaign(network, x, y, "single-weight"), trial=2).faults)
        group 2 copy 0, weight to output 0: open
    """
    trial, on = checked_trial(campaign, trial), as_on(on)
    with Runner(on) as runner, Runner(model_for(runner.kind).name) as model:
        campaign = runner.settle(campaign)
        answers = model.answers(campaign, trial)
        sound = model.outputs(campaign.without_faults(same_words=True), 0)
        modelled = _judged(campaign, trial, runner, answers, sound)
        if runner.kind is model.kind:
            return modelled
        rows = modelled.rows_run
        if on.waves is not None:
            first = min(modelled.worst_rows[0] - WAVE_ROWS // 2, campaign.samples - WAVE_ROWS)
            rows = rows[max(first, 0) :][:WAVE_ROWS]
        found, equal = runner.answers(campaign, trial, None if on.waves is None else rows), True
        for whole, part in zip(answers, found, strict=True):
            equal &= np.array_equal(part, whole[rows.start : rows.stop])
            whole[rows.start : rows.stop] = part
        return replace(
            _judged(campaign, trial, runner, answers, sound), rows_run=rows, equals_model=equal
        )


def checked_trial(campaign: Campaign, trial: int) -> int:
    if not is_whole(trial) or not 0 <= trial < campaign.possible_trials:
        raise InputError(
            f"This {campaign.faults} campaign has the trials "
            f"0 to {campaign.possible_trials - 1:,}, not {trial!r}."
        )
    return int(trial)


def _judged(
    campaign: Campaign, trial: int, runner: Runner, answers: Answers, sound: NDArray[Any]
) -> Replay:
    outputs, flagged = answers
    tolerances = campaign.tolerance_words if runner.bit_exact else campaign.tolerances
    masked, critical = judge(outputs, sound, tolerances, campaign.network.classes is not None)
    names = ["flagged", "masked", "critical"]
    outcomes = np.select([flagged, masked, critical], names, "tolerable")
    beyond = (np.abs(outputs - sound) > tolerances) & ~flagged[:, None]
    values = [outputs, sound, campaign.y]
    if runner.bit_exact:
        words = outputs, sound, campaign.quantised.encode_targets(campaign.y)
        values = [campaign.quantised.decode_outputs(each) for each in words]
    outputs, sound, targets = values
    rows = range(campaign.samples)
    return Replay(
        campaign, trial, runner.kind.name, outputs, sound, targets, outcomes, beyond, rows
    )


def trial_faults(campaign: Campaign, trial: int) -> Sequence[Fault]:
    if campaign.kind.takes_faults:
        return campaign.given_trials[trial]
    if campaign.kind.hits_lanes:
        target, _, _, stuck = enumerated_fault(campaign.fault_model, trial)
        channel, lane = divmod(target, campaign.lanes_in_use)
        fault = Fault("lane", "stuck", index=lane, value=STUCK_LEVELS[stuck])
        return (replace(fault, channel=channel) if campaign.protection.announces else fault,)
    return DecodedFaults(campaign.trial_faults(trial), campaign.network, campaign.bits)

"""Running a campaign, or plain inference, on any back end."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.model.backends.exact import output_mse
from rbfhil.model.backends.floating import refuse_hardware_faults
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.readings import mean_mse, mse_by_output, over_all_trials
from rbfhil.model.campaign.result import Result
from rbfhil.model.campaign.tally import Tally, trial_blocks
from rbfhil.model.network import Network, class_targets
from rbfhil.model.numbers.formats import DEFAULT_BITS
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.types import Floats, Progress, no_progress
from rbfhil.running.backends import EXACT, BackendKind, On, as_on
from rbfhil.running.checkpoint import Checkpoint, as_begun
from rbfhil.running.checkpoint_file import CheckpointFile
from rbfhil.running.rounds import Round, Rounds
from rbfhil.running.runner import Runner


def run(
    campaign: Campaign,
    on: str | On = "fixed",
    *,
    precision: float | None = None,
    every_trial: bool = False,
    checkpoint: StrPath | None = None,
    progress: Progress = no_progress,
) -> Result:
    """Run a campaign's trials and score them.

    Args:
        campaign: What to run.
        on: The back end, by name or as an `On`. The default is the bit-exact model.
        precision: With a value such as 0.01, a random campaign goes on until the MSE's 95%
            interval lies within that part of the MSE. Its `trials` is then only a limit.
            If the campaign `is_conditioned`, this holds for the added MSE.
        every_trial: Keep each trial's own figures, as `Result.every_trial`.
        checkpoint: A file that saves the work as it goes, and from which the same call resumes.
            Remove it once the result is safe.
        progress: Called with the trials done and their number.

    Example:
        >>> result = run(campaign)
        >>> result.mse > result.fault_free_mse
        True
    """
    if precision is not None and not (isinstance(precision, Real) and 0 < float(precision) < 1):
        raise InputError(f"The precision lies between 0 and 1, as 0.01 for 1%, not {precision!r}.")
    if as_on(on).kind is EXACT:
        if every_trial:
            raise InputError(f"'exact' has no trials to keep. Use {argument(on='float')}.")
        return _exact(campaign)
    with CheckpointFile(checkpoint, "campaign").held() as file, Runner(on) as runner:
        campaign = as_begun(runner.settle(campaign), checkpoint)
        rounds = Rounds(campaign, precision, every_trial)
        keeper = Checkpoint(file, rounds, runner.kind)
        current = keeper.resume() or rounds.begin(runner)
        fault_free = cache(partial(_fault_free_tally, runner, campaign))
        expected = 0
        while True:
            for part in runner.parts(campaign, current.plan, skip=current.pieces_done):
                current.absorb(part)
                keeper.save(current)
                progress(current.trials_done, max(expected, current.trials))
            result = _result(rounds, keeper.backend, current, fault_free)
            if not (expected := rounds.expected_trials(result)):
                keeper.save(current, now=True)
                return _with_unrepaired(result, runner, fault_free)
            current = rounds.begin(runner, after=current)


def _fault_free_tally(runner: Runner, campaign: Campaign) -> Tally:
    return runner.tally(campaign.without_faults(same_words=True), trial_blocks(range(1), 1))


def _with_unrepaired(result: Result, runner: Runner, fault_free: Callable[[], Tally]) -> Result:
    if result.campaign.repair is None or result.tally is None:
        return result
    plain, blocks = replace(result.campaign, repair=None), result.tally.blocks
    same_trials = Round([runner.tally(plain, blocks)], runner.plan(plain, blocks))
    unrepaired = _result(Rounds(plain, None, False), runner.kind, same_trials, fault_free)
    return replace(result, unrepaired=unrepaired)


def _result(
    rounds: Rounds, backend: BackendKind, finished: Round, fault_free: Callable[[], Tally]
) -> Result:
    campaign, (tally, *by_trial) = rounds.campaign, finished.tallies
    sound = tally if campaign.faults == "none" else fault_free()
    sound_mse, sound_mses = mean_mse(campaign, sound), mse_by_output(campaign, sound)
    # Where faults changed nothing, the rounding of a mean must not pass for an added error.
    faulty = sound if (tally.masked == tally.trials * campaign.samples).all() else tally
    return Result(
        replace(campaign, trials=finished.trials) if rounds.is_open_ended else campaign,
        backend.name,
        backend.ran_on,
        over_all_trials(campaign, sound_mse, mean_mse(campaign, faulty)),
        sound_mse,
        np.array(
            [over_all_trials(campaign, sound_mses, mse_by_output(campaign, faulty)), sound_mses]
        ),
        tally,
        None if campaign.network.classes is None else int(sound.correct[0]) / campaign.samples,
        by_trial[0] if by_trial else None,
        rounds.precision,
    )


def _exact(campaign: Campaign) -> Result:
    refuse_hardware_faults(campaign, EXACT.name)
    if campaign.kind.takes_faults or campaign.repair is not None:
        what = "listed faults" if campaign.repair is None else "a repair"
        raise InputError(f"'exact' has no formula for {what}. Use {argument(on='float')}.")
    mse_under = partial(output_mse, campaign.network, campaign.x, campaign.y, rates=campaign.rates)
    errors = np.array([mse_under(campaign.faults), mse_under("none")])
    mse, fault_free_mse = errors.mean(axis=1).tolist()
    return Result(campaign, EXACT.name, EXACT.ran_on, mse, fault_free_mse, errors, None)


def predict(
    network: Network,
    x: ArrayLike,
    on: str | On = "fixed",
    *,
    bits: int = DEFAULT_BITS,
    lanes: int | None = None,
    max_rounding: float | None = None,
) -> Floats:
    """The fault-free outputs of `network` for the rows `x`, as the back end `on` computes them.

    They are shaped (rows, outputs), and `network.labels` turns a classifier's into classes.
    `bits`, `lanes` and `max_rounding` are as in `Campaign`.

    Example:
        >>> np.allclose(predict(network, x, on="fixed"), network.predict(x), atol=0.01)
        True
    """
    if not as_on(on).kind.bit_exact:
        return network.predict(x)
    rows = network.input_rows(x)
    no_target = network.output_offsets + network.output_scales * network.bias
    if network.classes is not None:
        no_target = class_targets(np.zeros(1, np.int64), len(network.outputs))[0]
    y = np.broadcast_to(no_target, (len(rows), len(no_target)))
    campaign = Campaign(network, rows, y, "none", bits=bits, lanes=lanes, max_rounding=max_rounding)
    with Runner(on) as runner:
        return campaign.quantised.decode_outputs(runner.outputs(runner.settle(campaign), 0))

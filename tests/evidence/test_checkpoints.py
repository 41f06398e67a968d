"""A campaign that is stopped resumes to the same result."""

import json
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from cli_runner import assert_refused, rbfhil
from early_files import as_version_1
from networks import random_case

from rbfhil import Campaign, InputError, On, Rates, load_result, run
from rbfhil.model.backends import fixed
from rbfhil.model.numbers import quantise
from rbfhil.running import checkpoint_file, runner
from rbfhil.running.planning import Plan

#: The command line, in a process that kills itself in its second piece of work.
DOOMED = """
import contextlib, os, signal
from rbfhil.cli import campaign, main

steps = iter([lambda: None, lambda: os.kill(os.getpid(), signal.SIGKILL)])
campaign.progress_bar = lambda _: contextlib.nullcontext(lambda done, total: next(steps)())
main()
"""


def stop(done, total):
    raise KeyboardInterrupt


@pytest.mark.slow
@pytest.mark.parametrize("length", [("--trials", 200_000), ("--precision", "2%")])
def test_a_killed_command_resumes_to_the_same_result(files, tmp_path, length):
    output, saved = tmp_path / "result.json", tmp_path / "result.json.checkpoint"
    command = "campaign", *files, *length, "--json"
    arguments = [sys.executable, "-c", DOOMED, *map(str, command), "--jobs", "1", "-o", output]
    assert subprocess.run(arguments).returncode == -signal.SIGKILL
    assert not output.exists()

    resumed = rbfhil(*command, "-o", output)

    assert "Resuming" in resumed.stderr
    assert json.loads(resumed.stdout) == json.loads(rbfhil(*command).stdout)
    assert load_result(output).figures == json.loads(resumed.stdout)
    assert not saved.exists()


@pytest.mark.parametrize("backend", ["fixed", "float"])
@pytest.mark.parametrize("options", [{}, {"precision": 0.01, "every_trial": True}])
def test_stopping_after_every_piece_changes_nothing(case, tmp_path, monkeypatch, backend, options):
    def small_pieces(device, campaign, blocks):
        return Plan(blocks, campaign.samples, rows_each=12, trials_each=25)

    monkeypatch.setattr(runner, "plan_work", small_pieces)
    campaign, on = Campaign(*case, trials=110, first_trial=5), On(backend, jobs=1)
    stops, result = 0, None
    while result is None:
        try:
            result = run(campaign, on, checkpoint=tmp_path / "saved", progress=stop, **options)
        except KeyboardInterrupt:
            stops += 1
            assert stops < 20

    unbroken = run(campaign, on, **options)
    assert stops >= 10
    assert result.to_dict() == unbroken.to_dict()
    np.testing.assert_equal(result.every_trial, unbroken.every_trial)


def test_the_checkpoint_follows_the_work(case, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint_file, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoint_file, "SAVING_SHARE", np.inf)
    path, seen = tmp_path / "saved", []

    def look(done, total):
        seen.append(path.read_bytes())

    run(Campaign(*case, trials=200), precision=0.01, checkpoint=path, progress=look)
    assert len(set(seen)) == len(seen) > 3


def test_the_checkpoint_of_another_campaign_is_refused_and_kept(case, tmp_path):
    campaign, path = Campaign(*case, trials=100), tmp_path / "saved"
    run(campaign, checkpoint=path)
    kept = path.read_bytes()
    other_network = random_case(4, inputs=2, outputs=2, groups=4, rows=1)[0]
    for difference, other, options in [
        ("seed", replace(campaign, seed=1), {}),
        ("trials", replace(campaign, trials=101), {}),
        ("rates", replace(campaign, rates=Rates(open=0.1)), {}),
        ("tolerance", replace(campaign, tolerance=1.0), {}),
        ("data", replace(campaign, y=campaign.y[::-1]), {}),
        ("network", replace(campaign, network=other_network), {}),
        ("backend", campaign, {"on": "float"}),
        ("precision", campaign, {"precision": 0.5}),
    ]:
        with pytest.raises(InputError, match=rf"another campaign: it differs in {difference}[.,]"):
            run(other, checkpoint=path, **options)
    assert path.read_bytes() == kept


@pytest.mark.parametrize(
    "damage", [lambda text: text[:-50], lambda text: text.replace('"masked": [', '"masked": [1, ')]
)
def test_a_damaged_checkpoint_is_refused(case, files, tmp_path, damage):
    path = tmp_path / "saved"
    run(Campaign(*case), checkpoint=path)
    path.write_text(damage(path.read_text()))
    assert_refused(rbfhil("campaign", *files, "--checkpoint", path), "not a usable checkpoint")
    assert path.exists()


def test_an_upgrade_that_keeps_the_results_resumes(case, tmp_path):
    campaign, path = Campaign(*case, trials=200_000), tmp_path / "saved"
    with pytest.raises(KeyboardInterrupt):
        run(campaign, checkpoint=path, progress=stop)
    as_version_1(path, tolerance=None, rbfhil_version="0.0.1")
    assert run(campaign, checkpoint=path).sse == run(campaign).sse


def other_scales(monkeypatch):
    monkeypatch.setattr(quantise, "DRIFT_ROOM", 0.3)


def other_arithmetic(monkeypatch):
    sound = fixed.new_units
    monkeypatch.setattr(fixed, "new_units", lambda fmt, sites, z: sound(fmt, sites, z + 1))


def other_rare_faults(monkeypatch):
    sound = Campaign.fault_model.func
    other = property(lambda self: sound(self)._replace(seed=self.seed + 1))
    monkeypatch.setattr(Campaign, "fault_model", other)


@pytest.mark.parametrize("upgrade", [other_scales, other_arithmetic, other_rare_faults])
def test_an_upgrade_that_changes_the_results_is_refused(case, tmp_path, monkeypatch, upgrade):
    campaign, path = Campaign(*case, "bit-errors", Rates(ber=1e-7), 100), tmp_path / "saved"
    run(campaign, checkpoint=path)
    upgrade(monkeypatch)
    with pytest.raises(InputError, match="a release of rbfhil that gives other results"):
        run(replace(campaign, network=replace(campaign.network)), checkpoint=path)


def test_a_version_1_checkpoint_keeps_to_the_tolerance_that_judged_its_trials(case, tmp_path):
    network, x, y = case
    y[0] = 1000 * network.output_scales / 30
    old_default, path = 0.1 * y.std(axis=0), tmp_path / "saved"
    judged_then = Campaign(network, x, y, trials=50, tolerance=old_default)
    expected = run(judged_then, checkpoint=path)
    as_version_1(path, tolerance=None)

    with pytest.raises(InputError, match=f"differs in tolerance, which was {old_default[0]}"):
        run(replace(judged_then, tolerance=1), checkpoint=path)
    for _ in "the file as it was", "the file as the first of these left it":
        resumed = run(replace(judged_then, tolerance=None), checkpoint=path)
        assert resumed.to_dict() == expected.to_dict()


def test_a_setting_that_changes_nothing_does_not_keep_a_checkpoint_from_resuming(case, tmp_path):
    campaign, path = Campaign(*case, rates=Rates(ber=0.3), trials=50), tmp_path / "saved"
    expected = run(campaign, checkpoint=path).sse
    assert run(replace(campaign, rates=Rates()), checkpoint=path).sse == expected


def test_a_second_run_is_kept_from_a_checkpoint_that_is_in_use(case, tmp_path):
    campaign, path, refusals = Campaign(*case, trials=50), tmp_path / "saved", []

    def intrude(done, total):
        with pytest.raises(InputError, match="Another run is using") as refusal:
            run(campaign, checkpoint=path)
        refusals.append(refusal)

    run(campaign, checkpoint=path, progress=intrude)
    assert refusals
    assert [each.name for each in tmp_path.iterdir()] == ["saved"]

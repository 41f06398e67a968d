"""Result files, and replaying their trials."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from cli_runner import assert_refused, rbfhil, write_rows
from networks import every_campaign, random_case

from rbfhil import Campaign, InputError, On, Rates, load_result, replay, run, save_result
from rbfhil.hdl.datapath import storage
from rbfhil.results import replay as replays


@pytest.fixture
def result_path(files, tmp_path):
    path = tmp_path / "result.json"
    rbfhil("campaign", *files, "--trials", 50, "--seed", 9, "--every-trial", "-o", path)
    return path


def test_a_result_file_holds_all_that_it_takes_to_run_the_campaign_again(case, tmp_path):
    for campaign in every_campaign(*case, seed=np.int64(3), lanes=2, tolerance=0.01):
        result = run(campaign)
        save_result(result, tmp_path / "result.json")
        saved = load_result(tmp_path / "result.json")
        assert saved.figures == json.loads(json.dumps(result.to_dict()))
        assert run(saved.campaign(case[1:])).to_dict() == result.to_dict()
    assert saved.versions["numpy"] == np.__version__
    with pytest.raises(InputError, match="names no data file"):
        saved.campaign()


def test_every_trial_adds_up_to_the_result(result_path):
    saved = load_result(result_path)
    assert saved.every_trial["trial"] == list(range(50))
    assert sum(saved.every_trial["sse"]) == saved.figures["sse"]
    assert np.mean(saved.every_trial["mse"]) == pytest.approx(saved.figures["mse"])


def test_replay_gives_the_trial_that_the_campaign_ran(files, result_path):
    saved = load_result(result_path)
    worst = json.loads(rbfhil("replay", result_path, "--json").stdout)
    assert worst["trial"] == saved.figures["worst_trial"]
    assert worst["worst_error"] == pytest.approx(saved.figures["worst_error"])

    trial = json.loads(rbfhil("replay", *files, "--seed", 9, "--trial", 7, "--json").stdout)
    for name in ("mse", "masked", "tolerable", "critical"):
        assert trial[name] == pytest.approx(saved.every_trial[name][7])
    assert trial["faults_in_words"][0] in rbfhil("replay", result_path, "--trial", 7).stdout


def test_the_faults_that_replay_names_are_the_ones_that_struck(case):
    for campaign in every_campaign(*case, lanes=2):
        replayed = replay(campaign, min(campaign.possible_trials - 1, 3))
        if replayed.faults:
            campaign = replace(
                campaign.without_faults(same_words=True), faults="chosen", chosen=replayed.faults
            )
            assert np.array_equal(replay(campaign, 0).outputs, replayed.outputs)
        else:
            assert replayed.counts["masked"] == campaign.samples


def test_fault_free_outputs_keep_their_scale_under_a_large_drift(case):
    replayed = replay(Campaign(*case, rates=Rates(drift=0.4)), 0)
    assert replayed.fault_free == pytest.approx(case[0].predict(case[1]), abs=2e-3)


def test_a_classifier_is_replayed_in_its_classes(tmp_path):
    network, x, y = random_case(1, inputs=1, outputs=3, groups=3, rows=5, classifier=True)
    network.save(tmp_path / "net.json")
    rows = "".join(f"{a},{b}\n" for a, b in zip(x[:, 0], network.labels(y), strict=True))
    (tmp_path / "data.csv").write_text("x0,class\n" + rows)
    text = rbfhil("replay", tmp_path / "net.json", tmp_path / "data.csv", "--trial", 1).stdout
    target, sound = network.labels(y)[0], network.labels(network.predict(x))[0]
    assert re.search(rf"^1 +{target} +{sound} +c\d", text, re.MULTILINE)


def test_a_result_moves_with_its_data_and_refuses_other_data(case, files, result_path, tmp_path):
    moved = tmp_path / "moved"
    moved.mkdir()
    shutil.move(result_path, moved)
    assert_refused(rbfhil("replay", moved / "result.json"), "data.csv", "Give the data")
    assert rbfhil("replay", moved / "result.json", files[1]).exit_code == 0
    shutil.move(files[1], moved)
    assert rbfhil("replay", moved / "result.json").exit_code == 0
    write_rows(moved / "data.csv", case[0], case[1], case[2] + 1e-6)
    assert_refused(rbfhil("replay", moved / "result.json"), "differ from those")


def test_a_waveform_comes_from_rtl_that_ran_the_worst_rows(case, tmp_path, monkeypatch):
    monkeypatch.setattr(replays, "WAVE_ROWS", 4)
    campaign = Campaign(*case, lanes=1)
    replayed = replay(campaign, 2, On("rtl", waves=tmp_path / "trial.vcd"))

    assert (replayed.backend, replayed.equals_model, len(replayed.rows_run)) == ("icarus", True, 4)
    worst = replayed.worst_rows[0]
    assert worst in replayed.rows_run
    word = campaign.quantised.encode_targets(replayed.outputs)[worst, 0] % 2**24
    assert f"\nb{word:b} " in (tmp_path / "trial.vcd").read_text()


def test_replay_shows_what_wrong_gateware_gave(case, tmp_path, monkeypatch):
    monkeypatch.setenv("RBFHIL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(storage, "vote", lambda first, second, third: first ^ second)
    network, x, y = case
    replayed = replay(Campaign(network, x[:2], y[:2], "none", lanes=1), 0, On("amaranth", jobs=1))
    assert (replayed.equals_model, replayed.counts["masked"]) == (False, 0)


def test_replay_explains_what_it_lacks(files, result_path):
    assert_refused(rbfhil("replay", *files), "--trial")
    assert_refused(rbfhil("replay", files[0]), "no result file")
    assert_refused(rbfhil("replay", *files, "--faults", "none", "--trial", 1), "0 to 0, not 1")
    assert_refused(rbfhil("replay", result_path, "--seed", 0), "Leave out --seed")
    result_path.write_text(result_path.read_text().replace('"version": 1', '"version": 4', 1))
    assert_refused(rbfhil("replay", result_path), "not a usable result file", "version")


def test_no_output_overwrites_an_input(files, result_path, tmp_path):
    network, data = files
    (tmp_path / "link").symlink_to(data)
    before = [path.read_bytes() for path in (network, data, result_path)]
    for command in [
        ("campaign", *files, "-o", network),
        ("campaign", *files, "-o", tmp_path / "link"),
        ("campaign", *files, "--checkpoint", data),
        ("campaign", *files, "-o", result_path, "--checkpoint", result_path),
        ("campaign", *files, "--on", "icarus", "--waves", data),
        ("compare", *files, "--waves", network),
        ("replay", result_path, "--waves", data),
        ("replay", result_path, "--waves", result_path),
        ("report", *files, "-o", data),
        ("report", *files, "--before", result_path, "-o", result_path),
    ]:
        assert_refused(rbfhil(*command), "would overwrite")
    assert before == [path.read_bytes() for path in (network, data, result_path)]

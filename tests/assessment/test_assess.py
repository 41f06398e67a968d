"""`assess` as its users meet it, on a tiny core. tests/gates checks the simulator beneath it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cli_runner import assert_refused, rbfhil, write_rows
from networks import random_case
from scipy.stats import binomtest

from rbfhil import (
    Campaign,
    InputError,
    Requirement,
    assess,
    judge,
    load_assessment,
    replay_fault,
    save_assessment,
)
from rbfhil.running import checkpoint_file

CASE = random_case(5, inputs=1, outputs=2, groups=2, rows=6, most_copies=1)
CAMPAIGN = Campaign(*CASE, lanes=1, seed=3)
CLASSES = ("flip-flop", "memory", "lut", "stuck-at")
OUTCOMES = ("masked", "tolerable", "flagged", "critical", "hung")


@pytest.fixture
def files(tmp_path):
    CASE[0].save(tmp_path / "net.json")
    return tmp_path / "net.json", write_rows(tmp_path / "rows.csv", *CASE), "--lanes", 1


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    path = tmp_path_factory.mktemp("assess") / "faults.csv"
    return assess(CAMPAIGN, injections=4000, csv=path), pd.read_csv(path)


@pytest.mark.slow
@pytest.mark.parametrize("kind", CLASSES)
def test_the_figures_follow_from_the_list_of_faults(listed, kind):
    figures, lines = listed[0].classes[kind], listed[1][listed[1]["class"] == kind]
    failed = lines[lines.outcome.isin(["critical", "hung"])]

    assert lines.injection.tolist() == list(range(4000))
    assert figures.counts == {name: (lines.outcome == name).sum() for name in OUTCOMES}
    assert 0 < len(failed) < 4000
    interval = binomtest(len(failed), 4000).proportion_ci()
    expected = figures.sites * np.array([len(failed) / 4000, *interval])
    value, interval = figures.cross_section
    assert (value, *interval) == pytest.approx(expected)
    for name, part in figures.parts.items():
        share = (failed.part == name).sum() / 4000
        assert part.cross_section.value == pytest.approx(figures.sites * share)
    assert sum(part.sites for part in figures.parts.values()) == figures.sites
    assert figures.worst_errors == pytest.approx(
        (lines.worst_error_0.max(), lines.worst_error_1.max())
    )

    by_site = lines.assign(failed=lines.index.isin(failed.index)).groupby("site")
    ranks = by_site[["failed", "silent_answers"]].mean().sort_values(["failed", "silent_answers"])
    worst = figures.worst_sites[0]
    assert (worst.failures / worst.injected, worst.critical_answers) == tuple(ranks.iloc[-1])
    assert worst.injection == failed[failed.site == worst.name].injection.min()


def test_a_class_tried_in_full_is_exact_and_a_sample_brackets_it(listed):
    whole = assess(CAMPAIGN, faults=["lut"], injections=10**9).classes["lut"]
    assert whole.exhaustive
    assert whole.injected == whole.sites
    value, interval = whole.cross_section
    assert {value, *interval} == {whole.counts["critical"] + whole.counts["hung"]}
    sample = listed[0].classes["lut"].cross_section
    assert sample.low < whole.cross_section.value < sample.high


def test_the_workers_make_no_difference(listed):
    assert assess(CAMPAIGN, injections=4000, jobs=1).to_dict() == listed[0].to_dict()


def test_a_wider_tolerance_leaves_fewer_critical_faults_and_as_many_hung(listed):
    wide = assess(replace(CAMPAIGN, tolerance=1e9), faults="stuck-at", injections=4000)
    counts, usual = wide.classes["stuck-at"].counts, listed[0].classes["stuck-at"].counts
    assert counts["critical"] < usual["critical"] / 4
    assert (counts["hung"], counts["masked"]) == (usual["hung"], usual["masked"])


def test_a_replay_gives_the_listed_line_and_a_waveform(listed, tmp_path):
    site = listed[0].classes["flip-flop"].worst_sites[0]
    line = replay_fault(CAMPAIGN, "flip-flop", site.injection, tmp_path / "fault.vcd")
    assert line == pytest.approx(listed[1].iloc[site.injection].to_dict())
    assert line["site"] == site.name
    assert "$scope module faulty" in (tmp_path / "fault.vcd").read_text()


class Stop(Exception):  # noqa: N818
    pass


def stop_after(injections):
    def progress(done, total):
        if done > injections:
            raise Stop

    return progress


def test_a_stopped_assessment_resumes_with_its_list(listed, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(checkpoint_file, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoint_file, "SAVING_SHARE", np.inf)
    csv, saved = tmp_path / "faults.csv", tmp_path / "saved"
    csv.write_text("an earlier list")
    options = {"injections": 4000, "csv": csv, "checkpoint": saved}
    with pytest.raises(Stop):
        assess(CAMPAIGN, **options, progress=stop_after(5000))
    assert csv.read_text() == "an earlier list"
    with pytest.raises(InputError, match="another assessment: it differs in rows, seed"):
        assess(replace(CAMPAIGN, seed=4), **options)
    with (tmp_path / "saved.part").open("a") as lines:
        lines.write("lut,0,a line that was cut sh")

    steps = []
    resumed = assess(CAMPAIGN, **options, progress=lambda done, total: steps.append(done))

    assert steps[0] > 8000
    assert resumed.to_dict() == listed[0].to_dict()
    pd.testing.assert_frame_equal(pd.read_csv(csv), listed[1])


@pytest.mark.slow
def test_runs_that_share_the_name_of_their_list_never_mix_their_lines(listed, tmp_path):
    csv, other = tmp_path / "faults.csv", replace(CAMPAIGN, seed=4)
    options = {"injections": 4000, "csv": csv, "checkpoint": tmp_path / "saved"}

    def intrude(done, total):
        with pytest.raises(InputError, match="Another run is using"):
            assess(other, **options)
        assess(other, injections=300, csv=csv, checkpoint=tmp_path / "another")
        raise Stop

    with pytest.raises(Stop):
        assess(CAMPAIGN, **options, progress=intrude)
    assess(CAMPAIGN, **options)
    pd.testing.assert_frame_equal(pd.read_csv(csv), listed[1])


@pytest.fixture(scope="module")
def lopsided():
    """Of 300 rows, all but a few are alike. Those few meet faults that the others do not."""
    network, x, y = random_case(5, inputs=1, outputs=1, groups=2, rows=300, most_copies=1)
    x[12:] = x[12]
    return Campaign(network, x, y, lanes=1)


@pytest.mark.slow
def test_by_default_every_fault_meets_every_row(lopsided):
    whole, few = (assess(lopsided, faults="lut", injections=3000, rows=n) for n in (None, 8))
    truth, sample = (each.classes["lut"].cross_section for each in (whole, few))

    assert (whole.rows, few.rows) == (300, 8)
    assert sample.value < truth.low
    assert sample.low < truth.value < sample.high == few.classes["lut"].sites


@pytest.mark.slow
def test_rows_that_do_not_fit_the_time_leave_a_requirement_undecided(lopsided):
    found = assess(lopsided, board="auto", injections=600, seconds=0.001)
    rate = found.failure_rate("75FIT/Mbit")
    fit = rate.fit["silent"]

    def verdict(**limits):
        return judge(found, Requirement(**limits), failure_rate=rate)

    assert found.rows < 300
    for limits in {"max_fit": 100 * fit.high}, {"max_failing": 0.99}:
        assert verdict(**limits).answer == "undecided"
        assert "rows=300 covers them all" in verdict(**limits).remedies[0]
    assert verdict(max_fit=fit.low / 2).answer == "missed"


def test_the_command_prints_the_contract(files, listed, tmp_path):
    options = "--seed", 3, "--injections", 4000
    report = json.loads(rbfhil("assess", *files, *options, "--json").stdout)
    for kind, figures in listed[0].classes.items():
        counts = {name: report["classes"][kind][name] for name in ("sites", "injected", *OUTCOMES)}
        assert counts == {"sites": figures.sites, "injected": 4000, **figures.counts}

    text = rbfhil("assess", *files, *options, "--csv", tmp_path / "faults.csv").stdout
    for phrase in ("was simulated on 6 rows", "control", "No fault is injected into the routing"):
        assert phrase in " ".join(text.split())
    assert sorted(path.name for path in tmp_path.glob("faults*")) == ["faults.csv"]


@pytest.mark.slow
def test_no_failure_rate_is_given_without_routing(tmp_path):
    unrouted, routed = (assess(CAMPAIGN, board=each, injections=500) for each in (None, "auto"))
    rate = unrouted.failure_rate("75FIT/Mbit")

    assert rate == routed.failure_rate("75FIT/Mbit")
    verdict = judge(unrouted, Requirement(max_fit=1e3), failure_rate=rate)
    assert "500 routing" in verdict.covers[0]
    save_assessment(unrouted, tmp_path / "saved.json")
    with pytest.raises(InputError, match=r"needs a routed core.*board='auto'"):
        load_assessment(tmp_path / "saved.json").failure_rate("75FIT/Mbit")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--class", "luts"], "is one of flip-flop, memory, lut, stuck-at"),
        (["--injections", 0], "whole number from 1"),
        (["--rows", 0], "whole number from 1"),
        (["--upset-rate", 75], "no clear upset rate"),
        (["--scrub", "1h"], "--scrub needs --upset-rate"),
        (["--upset-rate", 1e-7, "--scrub", "soon"], "no time between scrubs or reloads"),
        (["--upset-rate", 1e-7, "--class", "lut"], "needs flip-flop and memory and routing"),
        (["--reload", "1h"], "--reload needs --upset-rate"),
        (["--upset-rate", "memory=1e-7"], "one upset rate each"),
        (["--clock", 25], "Leave out --clock"),
        (["--replay", "lut:3"], "--replay and --waves go together"),
    ],
)
def test_a_mistake_is_refused(files, options, words):
    assert_refused(rbfhil("assess", *files, *options), words)


def test_the_list_never_takes_the_place_of_the_data(files):
    assert_refused(rbfhil("assess", *files, "--csv", files[1]), "would overwrite")


def test_a_network_beyond_the_limit_is_refused_at_once():
    case = random_case(0, inputs=512, outputs=1, groups=300, rows=2, most_copies=1)
    with pytest.raises(InputError, match="up to 131,072"):
        assess(Campaign(*case))

"""Requirements judged by faults in the whole core."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from cli_runner import assert_refused, rbfhil, write_rows
from networks import random_case
from scipy.stats import binomtest

from rbfhil import Campaign, InputError, Network, Requirement, assess, judge, replay_fault, run

CASE = random_case(5, inputs=1, outputs=2, groups=2, rows=6, most_copies=1)
CAMPAIGN = Campaign(*CASE, lanes=1, seed=3)
RATE = "1000FIT/Mbit"


@pytest.fixture
def files(tmp_path):
    CASE[0].save(tmp_path / "net.json")
    return tmp_path / "net.json", write_rows(tmp_path / "rows.csv", *CASE), "--lanes", 1


def listed(folder, board=None, **settings):
    campaign = replace(CAMPAIGN, **settings)
    assessment = assess(campaign, board=board, injections=2000, csv=folder / "faults.csv")
    return assessment, pd.read_csv(folder / "faults.csv")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return listed(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def detecting(tmp_path_factory):
    return listed(tmp_path_factory.mktemp("detecting"), protect="detect")


def test_each_class_answers_for_its_own_share_of_failures(plain):
    assessment, lines = plain
    failures = lines.outcome.isin(["critical", "hung"]).groupby(lines["class"]).sum()
    highs = failures.map(lambda count: binomtest(count, 2000).proportion_ci().high)
    limit = failures.sum() / len(lines)

    findings = judge(assessment, Requirement(max_failing=limit)).findings

    assert {f.faults: f.high for f in findings} == pytest.approx(highs.to_dict())
    assert {"met", "missed"} <= {each.answer for each in findings}
    assert judge(assessment, Requirement(max_failing=highs.max() + 1e-9))


def test_a_limit_on_answers_is_not_taken_for_one_on_faults(plain):
    with pytest.raises(InputError, match="give 'max_failing'"):
        judge(plain[0], Requirement(max_critical="1%"))
    with pytest.raises(InputError, match="'max_failing' needs an assessment"):
        judge(run(CAMPAIGN), Requirement(max_failing="1%"))


def test_results_print_briefly_and_keep_names_as_text(plain):
    assert len(repr(plain[0])) < 500
    assert re.search(rf"lut +{plain[0].classes['lut'].sites:,} +2,000", repr(plain[0]))
    outputs = [replace(each, name=f"<b>{each.name}") for each in CASE[0].outputs]
    result = run(replace(CAMPAIGN, network=replace(CASE[0], outputs=tuple(outputs))))
    assert "<td>MSE of &lt;b&gt;y0</td>" in result._repr_html_()


def test_a_hang_misses_any_limit_on_the_error(plain):
    assessment, lines = plain
    findings = judge(assessment, Requirement(max_error=1e9)).findings
    hangs = lines[lines.outcome == "hung"]["class"].value_counts().to_dict()

    assert hangs
    assert {f.faults: f.value for f in findings if f.answer == "missed"} == hangs
    assert {f.answer for f in findings} == {"missed", "undecided"}


@pytest.mark.slow
def test_an_announced_error_does_not_count(detecting, tmp_path):
    assessment, lines = detecting
    lines = lines[lines["class"] == "memory"]
    flagged = lines.loc[lines.worst_error_1.idxmax()]
    assert flagged.outcome == "flagged"

    verdict = judge(assessment, Requirement(max_error=flagged.worst_error_1 / 2))

    error, _ = (each for each in verdict.findings if each.faults == "memory")
    assert (error.value, error.answer) == (0, "undecided")
    assert f"injections={assessment.classes['memory'].population}" in error.to_decide
    again = replay_fault(
        replace(CAMPAIGN, protect="detect"), "memory", flagged.injection, tmp_path / "a.vcd"
    )
    assert (again["site"], again["outcome"]) == (flagged.site, "flagged")


@pytest.mark.slow
def test_protection_meets_a_failure_rate_that_the_plain_core_misses(tmp_path):
    plain, detecting = (listed(tmp_path, "auto", protect=each) for each in ("none", "detect"))

    def verdict(assessment, limit, *given):
        rate = assessment.failure_rate(*given)
        return judge(assessment, Requirement(max_fit=limit), failure_rate=rate)

    fit = plain[0].failure_rate(RATE).fit["silent"]
    limits = 0.99 * fit.low, fit.high * 0.99, fit.high
    assert [verdict(plain[0], x, RATE).answer for x in limits] == ["missed", "undecided", "met"]
    assert "injections=" in verdict(plain[0], limits[1], RATE).notes[0]
    assert verdict(detecting[0], limits[0], RATE)

    # A million times the rate puts many upsets into a year, but not into a second.
    storm = detecting[0], 1e6 * limits[0], "1e9FIT/Mbit"
    assert verdict(*storm).answer == "undecided"
    assert "'scrub'" in verdict(*storm).notes[0]
    assert verdict(*storm, "1s", None, "1s")

    lines, upsets = detecting[1], ("flip-flop", "memory", "lut", "routing", "mode")
    alarms = lines[lines.outcome == "flagged"]
    bits = sum(detecting[0].classes[k].sites * (alarms["class"] == k).sum() / 2000 for k in upsets)
    assert (alarms.critical_answers == 0).mean() > 0.3
    rate = detecting[0].failure_rate("75FIT/Mbit")
    assert rate.fit["announced"].value == pytest.approx(75e-6 * bits, rel=1e-4)
    limits = (Requirement(max_alarm_fit=factor * 75e-6 * bits) for factor in (0.5, 1, 2))
    answers = [judge(detecting[0], each, failure_rate=rate).answer for each in limits]
    assert answers == ["missed", "undecided", "met"]


@pytest.mark.slow
def test_the_command_exits_1_unless_the_requirement_is_met(files):
    command = "assess", *files, "--injections", 500, "--upset-rate", RATE
    missed = rbfhil(*command, "--max-fit", 1e-6)
    met = rbfhil(*command, "--max-fit", 1e6, "--json")

    assert (missed.exit_code, met.exit_code) == (1, 0)
    assert "The requirement is missed." in missed.stdout
    figures = json.loads(met.stdout)
    assert (figures["protect"], figures["verdict"]["answer"]) == ("none", "met")
    assert "stuck-at" not in figures["verdict"]["covers"][0]


def test_what_cannot_be_judged_is_refused_before_synthesis(files, monkeypatch):
    monkeypatch.setattr("rbfhil.assess", None)
    assert_refused(rbfhil("assess", *files, "--max-fit", 1), "--max-fit needs --upset-rate")
    assert_refused(rbfhil("assess", *files, *("--max-error", 1) * 3), "3 limits")
    assert_refused(rbfhil("assess", *files, "-o", files[0].with_name("faults.csv")), "give --csv")


def test_the_limit_on_the_error_says_what_is_critical(files):
    def figures(*options):
        return json.loads(rbfhil("assess", *files, "--injections", 500, *options, "--json").stdout)

    limited = figures("--max-error", 0.001)
    assert limited["classes"] == figures("--tolerance", 0.001)["classes"] != figures()["classes"]


def test_faults_graded_by_a_wider_tolerance_cannot_meet_a_narrower_one(plain):
    def answers(**limits):
        findings = judge(plain[0], Requirement(**limits)).findings
        return {each.answer for each in findings if each.limits == "max_failing"}

    assert answers(max_failing=0.9) == answers(max_failing=0.9, max_error=1e9) == {"met"}
    assert answers(max_failing=0.9, max_error=1e-9) == {"undecided"}
    assert answers(max_failing=0, max_error=1e9) == {"undecided"}


def test_a_class_without_sites_is_no_evidence(monkeypatch):
    # So that synthesis makes flip-flops of this small core's memories.
    monkeypatch.setattr("rbfhil.hdl.lib.memory._FEWEST_FILLED_WORDS", 1)
    stored = Network.load(Path(__file__).parents[1] / "released/490a6b4/net.json")
    found = assess(Campaign(stored, [1.0], [24.0], lanes=1, bits=10), faults="memory")
    assert found.classes["memory"].sites == 0
    assert judge(found, Requirement(max_failing="1%")).answer == "undecided"

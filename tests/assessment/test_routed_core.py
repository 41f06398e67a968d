"""`assess` on a routed core, as its users meet it. tests/gates checks the simulator beneath it."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cli_runner import rbfhil, write_rows
from networks import random_case
from scipy.stats import binomtest

from rbfhil import Campaign, Requirement, assess, judge, load_assessment, replay_fault
from rbfhil.running import checkpoint_file

pytestmark = pytest.mark.slow

CASE = random_case(5, inputs=1, outputs=2, groups=2, rows=6, most_copies=1)
CAMPAIGN = Campaign(*CASE, lanes=1, seed=3)
UPSETS = "flip-flop", "memory", "lut", "routing", "mode"
SILENT = ["critical", "hung"]
OPTIONS = {"board": "auto", "injections": 2000}


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    path = tmp_path_factory.mktemp("routed") / "faults.csv"
    return assess(CAMPAIGN, **OPTIONS, csv=path), pd.read_csv(path)


@pytest.mark.parametrize("kind", ["routing", "mode"])
def test_an_interval_reaches_from_the_likeliest_reading_to_the_worst(listed, kind):
    figures, lines = listed[0].classes[kind], listed[1][listed[1]["class"] == kind]
    sure, worst = (int(lines[name].isin(SILENT).sum()) for name in ("outcome", "worst_outcome"))

    assert 0 < sure < worst
    shares = (
        sure / 2000,
        binomtest(sure, 2000).proportion_ci().low,
        binomtest(worst, 2000).proportion_ci().high,
    )
    value, interval = figures.cross_section
    assert (value, *interval) == pytest.approx(figures.sites * np.array(shares))
    assert lines.site.str.match(
        r"\w*R\d+C\d+:\w+ F\d+B\d+ (opens|bridges|disturbs|spares) \S"
    ).all()


def test_a_doubt_stays_when_every_fault_has_been_tried():
    found = assess(CAMPAIGN, faults="mode", injections=10**9)
    modes = found.classes["mode"]
    limit = (modes.cross_section.value + 1) / modes.sites

    verdict = judge(found, Requirement(max_failing=limit))

    assert modes.cross_section.high == pytest.approx(
        modes.cross_section.low + modes.doubts["silent"]
    )
    assert verdict.answer == "undecided"
    assert "no more injections can settle" in verdict.remedies[0]


def test_the_die_and_the_worst_nets_hold_the_failing_bits(listed):
    found, lines = listed
    classes = [found.classes[kind] for kind in UPSETS[2:]]
    _, _, bits, failing = np.sum(found.die.spots, axis=0)
    assert bits == sum(each.sites for each in classes)
    assert failing == pytest.approx(sum(each.cross_section.value for each in classes))

    failed = lines[lines.outcome.isin(SILENT) & lines["class"].isin(UPSETS[2:])]
    nets = failed.site.str.replace(r"^\S+ F\d+B\d+ \w+ | with .*| INITVAL.*", "", regex=True)
    worst = found.die.worst_nets[0]
    assert worst.failures == (nets == worst.name).sum()
    places = {(spot.x, spot.y) for spot in found.die.spots if spot.failing}
    tiles = failed.site.str.extract(r"R(\d+)C(\d+)").dropna().astype(int).to_numpy().tolist()
    assert {(x, y) for y, x in tiles} <= places


@pytest.mark.parametrize("kind", ["routing", "mode"])
def test_a_replay_gives_the_listed_line_and_shows_the_worst_reading(listed, kind, tmp_path):
    lines = listed[1][listed[1]["class"] == kind]
    line = lines[(lines.outcome == "masked") & (lines.worst_outcome == "critical")].iloc[0]

    again = replay_fault(CAMPAIGN, kind, line.injection, tmp_path / "fault.vcd")

    assert again == pytest.approx(line.to_dict())
    waves = (tmp_path / "fault.vcd").read_text()
    codes = re.findall(r"\$var wire 32 (\S+) m_axis_tdata \$end", waves)
    sound, faulty = (re.findall(rf"^b(\S+) {re.escape(code)}$", waves, re.M) for code in codes)
    assert sound != faulty


def test_a_stopped_assessment_resumes_among_its_pairs(listed, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint_file, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoint_file, "SAVING_SHARE", np.inf)

    def stop(done, total):
        if done >= total - 2000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        assess(CAMPAIGN, **OPTIONS, checkpoint=tmp_path / "saved", progress=stop)
    steps = []
    resumed = assess(
        CAMPAIGN,
        **OPTIONS,
        checkpoint=tmp_path / "saved",
        progress=lambda done, total: steps.append(done),
    )

    assert len(steps) == 1
    assert resumed.to_dict() == listed[0].to_dict()


def test_the_command_gives_a_failure_rate_and_gives_it_again_from_its_file(listed, tmp_path):
    CASE[0].save(tmp_path / "net.json")
    files, saved = (tmp_path / "net.json", write_rows(tmp_path / "rows.csv", *CASE)), tmp_path / "a"
    rate = "--upset-rate", "75 FIT/Mbit", "--scrub", "1h"
    options = "--lanes", 1, "--seed", 3, "--injections", 2000, "-o", saved

    report = json.loads(rbfhil("assess", *files, *options, *rate, "--json").stdout)

    assert report["part"]["board"] == "ulx3s-12f"
    assert report["classes"] == json.loads(json.dumps(listed[0].to_dict()["classes"]))
    bits = sum(report["classes"][kind]["cross_section"] for kind in UPSETS)
    assert report["failure_rate"]["silent"]["fit"] == pytest.approx(75 * bits / 1e6, rel=1e-4)
    assert report["failure_rate"]["announced"]["wrong_answers_interval"] == [0, 0]
    assert 1 < report["neighbours_factor"] < 2.2
    assert json.loads(rbfhil("assess", saved, *rate, "--json").stdout) == report
    assert load_assessment(saved).die == listed[0].die
    text = " ".join(rbfhil("assess", saved, *rate).stdout.split())
    for phrase in ("routed netlist", "scrubbed every 1 h", "MTTF", "FMEDA", "certify nothing"):
        assert phrase in text


def test_a_search_finds_the_few_bits_that_fail_a_protected_core(tmp_path):
    x = np.linspace(CASE[1].min(), CASE[1].max(), 64)
    detecting = replace(CAMPAIGN, x=x, y=np.zeros((64, 2)), protect="detect")
    searched = assess(detecting, faults="routing", seconds=1.5)
    found = searched.classes["routing"]
    whole = assess(detecting, faults="routing", injections=found.searched, csv=tmp_path / "a.csv")
    truth = whole.classes["routing"]

    assert found.searched > 2 * found.injected
    failures = pd.read_csv(tmp_path / "a.csv").outcome.isin(SILENT).sum()
    assert 0 < failures / 2 < found.found_by_search <= failures
    assert found.cross_section.low < truth.cross_section.value < found.cross_section.high
    assert sum(spot.failing for spot in searched.die.spots) == pytest.approx(
        found.cross_section.value
    )
    for net in searched.die.worst_nets[:3]:
        line = replay_fault(detecting, "routing", int(net.replay[8:]), tmp_path / "a.vcd")
        assert line["worst_error_0"] <= found.worst_errors[0]


def test_on_the_icebreaker_the_routing_is_an_estimate():
    found = assess(CAMPAIGN, "ice40", board="auto", injections=2000)
    verdict = judge(found, Requirement(max_fit=1e9), failure_rate=found.failure_rate(1e-7))

    assert found.to_dict()["routing_is_estimated"]
    assert "are an estimate" in " ".join(verdict.covers)
    assert found.classes["routing"].cross_section.low > found.classes["lut"].cross_section.high
    assert found.neighbours is None

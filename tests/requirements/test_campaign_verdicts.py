"""Requirements judged by campaigns."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from cli_runner import assert_refused, rbfhil, write_rows
from networks import random_case
from scipy.stats import binomtest

from rbfhil import Campaign, Fault, InputError, On, Rates, Requirement, judge, replay, run
from rbfhil.model.support.estimate import Estimate
from rbfhil.requirements.verdict import Finding

CASE = random_case(3, inputs=2, outputs=2, groups=4, rows=20)
FLIPS = Campaign(*CASE, "single-bit", tolerance=[0.05, 1.5])


@pytest.fixture
def files(tmp_path):
    CASE[0].save(tmp_path / "net.json")
    return tmp_path / "net.json", write_rows(tmp_path / "data.csv", *CASE)


def answer(result, **limits):
    return judge(result, Requirement(**limits)).answer


def test_a_low_average_does_not_hide_the_worst_fault():
    result = run(FLIPS, every_trial=True)
    shares = result.every_trial["critical"] / 20
    limit = 2 * shares.mean()
    assert 0 < limit < shares.max()

    verdict = judge(result, Requirement(max_critical=limit))

    average, worst = verdict.findings
    assert (average.answer, worst.answer, verdict.answer) == ("met", "missed", "missed")
    assert not verdict
    assert average.margin == pytest.approx(shares.mean())
    assert worst.margin == pytest.approx(limit - shares.max())
    assert str(replay(FLIPS, shares.argmax()).faults[0]) in worst.where
    assert judge(result, Requirement(max_critical=shares.max()))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("faults", ["single-bit", "single-neuron", "single-lane"])
def test_the_search_finds_what_keeping_every_trial_shows(seed, faults, monkeypatch):
    monkeypatch.setattr("rbfhil.running.runner._VALUES_AT_ONCE", 12)
    case = random_case(seed, inputs=2, outputs=3, groups=5, rows=30, classifier=True)
    result = run(Campaign(*case, faults), every_trial=True)
    shares, limit = result.every_trial["critical"] / 30, seed / 10

    worst = judge(result, Requirement(max_critical=limit)).findings[-1]

    assert worst.value == worst.low == worst.high == shares.max()
    assert worst.where.startswith(f"trial {shares.argmax()} ") == (shares.max() > 0)
    beyond = f"{(shares > limit).sum():,} of {len(shares):,} trials"
    assert (beyond in worst.where) == (shares.max() > limit)


def test_the_worst_fault_is_the_same_on_rtl_and_the_verdict_says_where_it_was_found():
    campaign, requirement = replace(FLIPS, faults="single-neuron"), Requirement("1%")
    result = run(campaign, "icarus")
    on_model, on_rtl = (judge(result, requirement, on=on) for on in (None, On("icarus")))

    assert on_rtl.findings == on_model.findings
    found = "The worst fault was found on the bit-exact model."
    assert (found in on_model.covers, found in on_rtl.covers) == (True, False)
    with pytest.raises(InputError, match="on='float' does not give the trials of icarus"):
        judge(result, requirement, on="float")


def test_each_output_answers_to_its_own_limit():
    campaign = replace(FLIPS, faults="single-weight")
    network, x, _ = CASE
    units = network.hidden(network.scale_inputs(x))
    lost = units.max(axis=0)[:, None] * np.abs(network.weights) / network.copies[:, None]
    small, large = lost.max(axis=0) * network.output_scales
    result = run(campaign, "float")

    assert answer(result, max_error=[1.01 * small, 1.01 * large]) == "met"
    assert answer(result, max_error={"y1": 1.01 * large, "y0": 0.99 * small}) == "missed"
    (only,) = judge(result, Requirement(max_error=1.01 * small)).findings
    assert (only.figure, only.answer) == ("worst error of y1", "missed")
    assert only.value == pytest.approx(large)


def test_a_part_of_the_faults_can_miss_a_limit_but_not_meet_a_worst_case():
    whole = run(FLIPS)
    part = run(replace(FLIPS, trials=whole.trials - 1))

    assert answer(whole, max_error=1e6) == "met"
    assert answer(part, max_error=1e-3) == "missed"
    verdict = judge(part, Requirement(max_error=1e6, max_critical=0.999))
    assert [each.answer for each in verdict.findings[:2]] == ["undecided", "met"]
    assert verdict.findings[1].low <= whole.outcomes["critical"].value < verdict.findings[1].high
    assert f"Running all {whole.trials} trials" in verdict.findings[0].to_decide
    assert f"only {part.trials} of the {whole.trials} trials" in verdict.covers[0]
    harmless = run(replace(FLIPS, trials=3))
    assert harmless.outcomes["critical"].value == 0
    assert answer(harmless, max_critical=0.999) == "undecided"


def test_random_trials_are_judged_by_the_ends_of_the_interval():
    result = run(replace(FLIPS, faults="universal", trials=200))
    value, (low, high) = result.outcomes["critical"]

    answers = [answer(result, max_critical=x) for x in (0.99 * low, low, value, 0.99 * high, high)]
    assert answers == ["missed", "undecided", "undecided", "undecided", "met"]
    assert [answer(result, max_error=x) for x in (1e-3, 1e6)] == ["missed", "undecided"]


@pytest.mark.parametrize(("failures", "limit"), [(0, 0.001), (50, 0.27), (50, 0.23), (8, 0.05)])
def test_the_draws_asked_for_decide_a_share_that_stays_as_it_is(failures, limit):
    def finding(draws):
        ends = binomtest(round(failures * draws / 200), draws).proportion_ci()
        return Finding("", "max_critical", "", limit, Estimate.between(failures / 200, *ends))

    draws = finding(200).draws_needed(200)
    assert finding(draws // 3).answer == "undecided" != finding(draws).answer


def test_an_undecided_verdict_names_the_trials_that_decide_it():
    campaign = Campaign(*CASE, trials=200, tolerance=1e6)
    (note,) = judge(run(campaign), Requirement("0.1%")).notes
    trials = int(re.search(r"trials=(\d+)", note)[1])
    assert answer(run(replace(campaign, trials=trials)), max_critical="0.1%") == "met"


def test_no_number_of_random_trials_shows_that_nothing_is_critical():
    verdict = judge(run(Campaign(*CASE, trials=50, tolerance=1e6)), Requirement("0"))
    assert verdict.answer == "undecided"
    assert verdict.notes == ["The share is too near its limit for random trials to decide."]


def test_a_percentage_is_the_share_that_it_names():
    assert Requirement("0.7%").max_critical == 7 / 1000


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--max-error", 1e6), "met"),
        (("--max-error", 1e-4, "--max-error", 1e6), "missed"),
        (("--max-error", 1e6, "--trials", 5), "undecided"),
        (("--max-error", 1e6, "--max-critical", "0.1%"), "met"),
        (("--max-error", 1e6, "--max-critical", "0.1%", "--tolerance", 0.01), "missed"),
    ],
)
def test_the_command_exits_1_unless_the_requirement_is_met(files, options, expected, tmp_path):
    command = "campaign", *files, "--faults", "single-bit", *options
    text, data = rbfhil(*command, "-o", tmp_path / "result.json"), rbfhil(*command, "--json")

    assert text.exit_code == data.exit_code == (expected != "met")
    assert f"The requirement is {expected}." in text.stdout
    assert "their 20 rows: other inputs can do worse" in " ".join(text.stdout.split())
    assert json.loads(data.stdout)["verdict"]["answer"] == expected
    assert [path.name for path in tmp_path.glob("result*")] == ["result.json"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--max-critical", "0.1"), "--max-critical takes a percentage"),
        (("--max-critical", "101%"), "--max-critical takes a percentage"),
        (("--max-critical", "nan%"), "--max-critical takes a percentage"),
        (("--max-error", -1), "finite number"),
        (("--max-error", 1) * 3, "3 limits were given for --max-error"),
        (("--max-error", 1, "--on", "exact"), "cannot judge a requirement"),
        (("--max-error", 1, "--faults", "none"), "no faults to judge"),
        (("--max-flagged", "1%"), "A plain core flags nothing"),
    ],
)
def test_what_cannot_be_judged_is_refused_before_any_trial(files, options, words, monkeypatch):
    monkeypatch.setattr("rbfhil.run", None)
    assert_refused(rbfhil("campaign", *files, *options), words)


def test_python_callers_are_refused_in_their_own_words():
    with pytest.raises(InputError, match="needs a limit"):
        Requirement()
    with pytest.raises(InputError, match="'max_fit' needs an assessment"):
        judge(run(FLIPS), Requirement(max_fit=1))


def test_markers_among_the_targets_change_no_verdict():
    network, x, y = random_case(3, inputs=2, outputs=1, groups=4, rows=200)
    marked = np.where(np.arange(200)[:, None] < 12, -9, y)
    clean, spoilt = (
        judge(run(Campaign(network, x, each, "single-bit")), Requirement("1%"))
        for each in (y, marked)
    )
    assert (spoilt.answer, spoilt.findings) == ("missed", clean.findings)


@pytest.mark.parametrize("limit", [0.01, 5.0])
def test_without_a_tolerance_the_limit_on_the_error_says_what_is_critical(limit):
    requirement = Requirement(max_critical="1%", max_error=limit)
    default, given = (
        judge(run(replace(FLIPS, tolerance=each)), requirement) for each in (None, limit)
    )
    assert default == given


@pytest.mark.parametrize("protect", ["detect", "correct"])
def test_flagging_everything_meets_nothing_unless_the_user_accepts_it(protect):
    result = run(Campaign(*CASE, trials=5000, protect=protect))
    assert result.outcomes["flagged"].value > 0.99

    verdict = judge(result, Requirement("1%"))
    assert verdict.answer == "undecided"
    assert "'max_flagged'" in verdict.remedies[0]
    assert answer(result, max_critical="1%", max_flagged="100%") == "met"
    assert answer(result, max_critical="1%", max_flagged="50%") == "missed"


def test_a_flag_cannot_stand_in_for_a_limit_on_the_error_but_a_correction_can():
    detected, corrected = (run(replace(FLIPS, protect=each)) for each in ("detect", "correct"))
    assert answer(detected, max_error=1) == "undecided"
    assert answer(detected, max_error=1, max_flagged=1) == answer(corrected, max_error=0) == "met"


def test_one_fault_that_is_flagged_throughout_does_not_hide_in_an_average():
    trials = [[Fault("weight", "flip", bit=15)], *[[]] * 199]
    result = run(replace(FLIPS, faults="custom", custom=trials, protect="detect"))
    assert 0 < result.outcomes["flagged"].value < 0.01
    for limits in {"max_critical": "1%"}, {"max_critical": "100%", "max_error": 1}:
        assert answer(result, **limits) == "undecided"
        assert answer(result, **limits, max_flagged="1%") == "met"


@pytest.mark.parametrize(
    "settings",
    [
        {"faults": "bit-errors", "rates": Rates(ber=0)},
        {"rates": Rates(0, 0, 0)},
        {"rates": Rates(0, 0, 0), "protect": "correct"},
        {"faults": "custom", "custom": [[], []]},
    ],
)
def test_a_campaign_that_injects_nothing_meets_nothing(settings):
    verdict = judge(run(Campaign(*CASE, **settings)), Requirement("1%", max_error=1))
    assert verdict.answer == "undecided"
    assert verdict.remedies[0].startswith("No fault was injected")


@pytest.mark.parametrize(
    ("command", "options", "unused"),
    [
        ("campaign", (), ("--ber", 1e-4)),
        ("campaign", (), ("--ber", 1e-3)),
        ("campaign", (), ("--bit-fault", "stuck-at-0")),
        ("campaign", (), ("--keep-far",)),
        ("campaign", ("--on", "float"), ("--bits", 12)),
        ("campaign", ("--on", "exact"), ("--tolerance", 1)),
        ("campaign", ("--faults", "bit-errors"), ("--drift", 0.1)),
        ("campaign", ("--faults", "single-bit"), ("--stuck", 0.1)),
        ("campaign", ("--faults", "single-bit"), ("--seed", 1)),
        ("campaign", ("--faults", "single-weight"), ("--precision", "1%")),
        ("campaign", ("--faults", "single-lane"), ("--no-condition-on-hit",)),
        ("replay", ("--trial", 1), ("--ber", 1e-4)),
        ("repair", ("--trial", 1), ("--ber", 1e-4)),
        ("repair", (), ("--open", 0.2)),
        ("compare", ("--faults", "single-bit", "--faults", "universal"), ("--ber", 1e-4)),
        ("report", ("-o", "page.html", "--no-assess"), ("--family", "ecp5")),
        ("report", ("-o", "page.html"), ("--clock", 12)),
    ],
)
def test_an_option_that_would_not_act_is_refused(files, command, options, unused):
    assert_refused(rbfhil(command, *files, *options, *unused), "Leave out", unused[0])


@pytest.mark.parametrize(
    "options", [("--precision", "200%"), ("--checkpoint", "keep.csv.old"), ("--on", "exact")]
)
def test_a_refused_campaign_leaves_an_earlier_list_as_it_was(files, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "keep.csv", "keep.csv.old":
        (tmp_path / name).write_text("earlier")
    command = "campaign", *files, "--faults", "single-weight", "--csv", "keep.csv"
    assert_refused(rbfhil(*command, *options))
    assert (tmp_path / "keep.csv").read_text() == "earlier"

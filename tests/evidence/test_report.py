"""The report, as a reader gets it."""

import html
import json
import re
from base64 import b64decode
from dataclasses import asdict, replace
from xml.etree import ElementTree

import numpy as np
import pytest
from cli_runner import assert_refused, rbfhil
from networks import random_case

from rbfhil import Campaign, Fault, InputError, Network, Requirement, predict, run, write_report
from rbfhil.boards.board import load_board
from rbfhil.boards.summary import SUMMARY_FILE, Summary
from rbfhil.hdl.datapath import storage
from rbfhil.hdl.geometry import Geometry
from rbfhil.model.backends.exact import expected_mse
from rbfhil.model.campaign.coverage import not_injected
from rbfhil.model.numbers.bound import BOUND_LEAVES_OUT, rounded_up, single_fault_bound
from rbfhil.model.numbers.sites import weight_site
from rbfhil.model.support.notation import number, percent
from rbfhil.report import evidence as gathering
from rbfhil.report import figures
from rbfhil.report.findings import change

ODD_NAME = "<b>$\\cost{ & 価格$\x01"


@pytest.fixture(autouse=True)
def _brief_comparison(monkeypatch):
    monkeypatch.setattr(gathering, "COMPARISON_SECONDS", 0.01)


def words(page):
    body = page.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


def is_green(page):
    """Whether any element has a class that the style sheet paints in the colour of success."""
    style, _, body = page.read_text(encoding="utf-8").partition("<body>")
    green = set(re.findall(r"\.(\w+) \{[^}]*var\(--good\)", style))
    assert green
    return bool(green & set(" ".join(re.findall(r'class="([^"]*)"', body)).split()))


def write_build(folder, network):
    summary = Summary(
        board=load_board("icebreaker"),
        geometry=asdict(Geometry.for_network(network, lanes=1)),
        bitstream="top.bin",
        lanes=1,
        clock_mhz=30,
        fmax_mhz=33.25,
        used={"cells": 4321, "dsps": 5, "rams": 17},
        latency_cycles=40,
        inferences_per_second=2e6,
    )
    folder.mkdir()
    (folder / SUMMARY_FILE).write_text(summary.model_dump_json())
    return folder


@pytest.mark.slow
def test_the_page_gives_the_evidence_and_keeps_names_as_text(tmp_path):
    network, x, y = random_case(2, inputs=1, outputs=1, groups=3, rows=4)
    network = replace(network, outputs=(replace(network.outputs[0], name=ODD_NAME),))
    campaign, page = Campaign(network, x, y, trials=60), tmp_path / "report.html"
    build = write_build(tmp_path / "build", network)

    evidence = write_report(campaign, page, "icarus", build=build, family=None, title=ODD_NAME)

    text, source = words(page), page.read_text(encoding="utf-8")
    assert len(evidence.repairs) == 2
    assert all(number(result.mse) in text for result in evidence.repairs)
    assert "repaired from 2 rows, none of which is scored. A repair assumes faults that" in text
    first_screen = text.partition("Errors without and with the redundant copies")[0]
    assert "The model matches simulated RTL (icarus) to the bit" in first_screen
    assert "No physical board took part" in first_screen
    assert not_injected() in first_screen
    assert first_screen.index("No requirement was given") < first_screen.index("The model matches")
    assert evidence.verdict is None
    assert not is_green(page)
    assert "After hardening" not in text
    assert "logic cells4,321 of 5,280" in text
    assert "33.25 MHz" in text
    assert "each of 1 lane stuck" in text

    lone = replace(network, copies=np.ones(3, int))
    for design, each in zip(evidence.designs, (lone, network), strict=True):
        assert number(run(replace(campaign, network=each)).mse) in text
        assert design.by_rate_factor[1.0] == pytest.approx(expected_mse(each, x, y, "universal"))
    flip = run(Campaign(network, x, y, "chosen", chosen=[Fault("weight", "flip", bit=14)]))
    added = evidence.sensitivity[weight_site(campaign.sites, 0, 0), 14]
    assert added == pytest.approx(flip.mse - flip.fault_free_mse)

    assert ODD_NAME in first_screen
    links = re.findall(r'(?:src|href)="([^"]*)"', source)
    assert all(link.startswith(("data:image/svg+xml;base64,", "#")) for link in links)
    drawn = (ElementTree.fromstring(b64decode(a.split(",")[1])) for a in links if a[0] != "#")
    residuals, fit, _, _ = ("".join(each.itertext()) for each in drawn)
    assert ODD_NAME[:-1] in residuals
    assert ODD_NAME[:-1] in fit


@pytest.mark.slow
def test_the_whole_core_shrinks_the_list_of_what_is_not_injected(tmp_path):
    campaign = Campaign(*random_case(5, 1, 2, groups=2, rows=6, most_copies=1), trials=20, lanes=1)
    page, requirement = tmp_path / "report.html", Requirement(max_failing="99%", max_fit=1e-4)
    evidence = write_report(
        campaign, page, requirement=requirement, faults="lut", upset_rate="1e3 FIT/Mbit"
    )

    text, classes = words(page), evidence.assessment.classes
    assert not_injected() not in text
    assert "Where the failing bits lie" in text
    assert 'alt="The die' in page.read_text()
    assert evidence.assessment.die.worst_nets[0].name in text
    bits = sum(each.cross_section.value for kind, each in classes.items() if kind != "stuck-at")
    assert classes["lut"].worst_sites[0].name in text
    lut, fit = evidence.verdict.findings
    assert (lut.faults, lut.answer, fit.answer) == ("lut", "met", "missed")
    assert fit.value == pytest.approx(1e-3 * bits, rel=1e-3)
    assert f"which makes {fit.low:.3g} to {fit.high:.3g} FIT" in text
    with pytest.raises(InputError, match="leaves the whole core out"):
        write_report(campaign, page, family=None, upset_rate=1e-7)


def test_a_classifier_without_copies_is_reported_alone(tmp_path):
    case = random_case(0, inputs=2, outputs=3, groups=2, rows=9, classifier=True, most_copies=1)
    page = tmp_path / "report.html"
    evidence = write_report(
        Campaign(*case, trials=20, lanes=1), page, "icarus", rows=5, family=None
    )

    assert len(evidence.designs) == 1
    for phrase in ("no redundant copies", "5 of the 9 rows", "Accuracy", "No build was given"):
        assert phrase in words(page)


@pytest.mark.slow
def test_wrong_gateware_gets_a_plain_verdict_and_exit_code(files, tmp_path, monkeypatch):
    monkeypatch.setenv("RBFHIL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(storage, "vote", lambda first, second, third: first ^ second)
    options = "--on", "icarus", "--lanes", 1, "--trials", 10, "--jobs", 1, "--before", files[0]
    options += "--no-assess", "--max-error", 1e9
    result = rbfhil("report", *files, *options, "-o", tmp_path / "report.html")

    assert result.exit_code == 1
    text = words(tmp_path / "report.html")
    assert "The model differs from simulated RTL (icarus)" in text
    assert "Errors before and after hardening" in text
    assert "matches" not in text
    assert "The model meets the requirement, but the hardware differs" in text
    assert not is_green(tmp_path / "report.html")


def test_an_output_that_got_worse_is_named_though_the_pooled_error_fell(case, tmp_path):
    network, x, y = case
    # The first output's units are 30 times smaller than the second's.
    before = replace(network, bias=network.bias + np.array([0, 0.5]))
    after = replace(network, bias=network.bias + np.array([0.3, 0]))
    campaign = Campaign(after, x, y, trials=20, lanes=1, tolerance=[0.25, 0.125])

    write_report(campaign, page := tmp_path / "report.html", "icarus", before=before, family=None)

    assert np.mean((after.predict(x) - y) ** 2) < np.mean((before.predict(x) - y) ** 2)
    first_screen, _, rest = words(page).partition("Errors before and after hardening")
    worse = "has a higher error or total harm than before hardening under: no faults"
    assert f"The output “y0” {worse}" in first_screen
    assert f"The output “y1” {worse}" not in first_screen
    assert "y0 Its tolerance is 0.25." in rest
    assert "--tolerance 0.25 --tolerance 0.125" in rest
    for each in run(campaign).by_output:
        assert number(each.mse) in rest.partition("Each output")[2]


def test_the_page_leads_with_a_verdict_on_every_row_and_gives_the_bound(case, tmp_path):
    campaign, page = Campaign(*case, trials=20, lanes=1), tmp_path / "report.html"
    bounds = single_fault_bound(campaign.without_faults().quantised)
    requirement = Requirement(max_error=bounds.tolist())

    evidence = write_report(campaign, page, "icarus", requirement=requirement, rows=2, family=None)

    found = {(each.faults, each.figure[-2:]): each.value for each in evidence.verdict.findings}
    assert found == {
        (kind, each.name): each.worst_error
        for kind in ("single-weight", "single-neuron", "single-bit")
        for each in run(Campaign(*case, kind)).by_output
    }
    assert evidence.campaign.tolerances.tolist() == bounds.tolist()
    answer, _, rest = words(page).partition("The model matches")
    assert "The requirement is met. Required: no fault" in answer
    assert "to spare" in answer
    assert "no input takes a single fault past the error limit" in rest
    assert re.search("Outside the requirement.*one stuck lane", answer)
    assert f"{rounded_up(bounds[1])} for “y1”" in rest
    assert BOUND_LEAVES_OUT in rest
    assert is_green(page)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("faults", "limit", "answer"), [("single-lane", 1, "missed"), ("universal", 1e9, "undecided")]
)
def test_a_requirement_that_is_not_met_fails_the_command(files, tmp_path, faults, limit, answer):
    page, options = tmp_path / "report.html", ("--on", "icarus", "--lanes", 1, "--trials", 10)
    requirement = "--faults", faults, "--max-error", 1e9, "--max-error", limit
    result = rbfhil("report", *files, *options, *requirement, "--no-assess", "--json", "-o", page)

    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["equal"], printed["verdict"]["answer"]) == (1, True, answer)
    assert {each["faults"] for each in printed["verdict"]["findings"]} == {faults}
    assert f"The requirement is {answer}." in words(page)
    assert not is_green(page)


@pytest.mark.parametrize("ratio", [2, 4, 9.9, 10.1, 30, 299, 301, 9e4, 1e5, 1e9, 1e20])
@pytest.mark.parametrize("low", [1.1e-7, 0.51, 210.0])
def test_an_axis_of_errors_has_at_least_three_labels(low, ratio):
    ticks = figures._log_ticks(low, low * ratio).tick_values(low, low * ratio)
    assert 3 <= len({number(tick) for tick in ticks if low <= tick <= low * ratio}) <= 12


def test_a_change_is_claimed_only_beyond_chance_and_for_all_sites(case):
    network, x, _ = case
    doubled = replace(network, copies=2 * network.copies)
    one, other = (run(Campaign(*case, trials=50, seed=seed)) for seed in (0, 1))
    assert change(one, other).direction == "same"
    few, many = (run(Campaign(n, x, n.predict(x), "single-neuron")) for n in (network, doubled))
    # Each fault adds a quarter as much, and there are twice as many.
    assert change(few, many) == ("better", "2.0\N{MULTIPLICATION SIGN} lower")
    assert change(many, few).direction == "worse"


@pytest.mark.slow
def test_a_protected_report_runs_its_campaigns_on_the_protected_core(tmp_path):
    case, page = random_case(2, inputs=1, outputs=1, groups=3, rows=4), tmp_path / "report.html"
    campaign = Campaign(*case, trials=60, lanes=2, protect="correct", repair=case[1:])
    evidence = write_report(campaign, page, family=None, requirement=Requirement(max_error=0))
    assert (evidence.verdict.answer, evidence.comparison.equal) == ("met", True)
    flagged = run(replace(campaign, repair=None, faults="bit-errors")).outcomes["flagged"].value
    assert "Many faults at once" not in words(page).partition("Errors after a repair")[0]
    assert "Errors after a repair" in words(page)
    assert f"{percent(flagged)} are flagged" in words(page)
    assert "This is one datapath, before the protection acts." in words(page)
    assert evidence.sensitivity.max() > 0


def test_what_does_not_belong_together_is_refused(files, tmp_path):
    other = random_case(0, inputs=1, outputs=1, groups=1, rows=1)[0]
    other.save(tmp_path / "other.json")
    report = "report", *files, "-o", tmp_path / "report.html"
    assert_refused(rbfhil(*report, "--before", tmp_path / "other.json"), "same inputs")
    assert_refused(rbfhil(*report, "--build", write_build(tmp_path / "build", other)), "holds")
    assert_refused(rbfhil(*report, "--build", tmp_path), "holds no build")
    assert_refused(rbfhil(*report, "--on", "float"), "is a model")
    assert_refused(rbfhil(*report, "--max-fit", 1), "--max-fit needs --upset-rate")
    assert_refused(rbfhil(*report, "--faults", "single-bit"), "none was given")
    assert_refused(rbfhil(*report, "--max-error", 1, "--faults", "none"), "'none' is not one of")
    build = write_build(tmp_path / "plain", Network.load(files[0]))
    assert_refused(rbfhil(*report, "--build", build, "--protect", "detect"), "--protect none")
    for options in ("--injections", 9), ("--max-error", 1, "--class", "lut"):
        assert_refused(rbfhil(*report, "--no-assess", *options), "leaves the whole core out")
    assert not (tmp_path / "report.html").exists()


@pytest.mark.slow
def test_the_page_gives_the_errors_of_all_rows_in_words_and_plots_them(case, tmp_path):
    (network, x, y), page = case, tmp_path / "report.html"
    campaign = Campaign(network, x, y, trials=20, lanes=1, bits=10)

    evidence = write_report(campaign, page, "icarus", rows=2, family=None)

    errors, text = predict(network, x, bits=10) - y, words(page)
    for output in errors.T:
        assert f"{number(np.sqrt((output**2).mean()))}{number(np.abs(output).max())}" in text
    assert np.array_equal(evidence.residuals[-1].errors, errors)
    assert 'alt="The error of each row without faults"' in page.read_text(encoding="utf-8")

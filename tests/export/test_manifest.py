"""A core's folder stands for its very Verilog, in every command that takes it."""

import hashlib
import json
import shutil

import pytest
from cli_runner import assert_refused, write_rows
from cli_runner import rbfhil as command
from networks import random_case

import rbfhil
from rbfhil import InputError

NETWORK, X, Y = random_case(0, inputs=1, outputs=1, groups=2, rows=6, most_copies=1)
OPTIONS = "--lanes", 1, "--bits", 10, "--max-rounding", 9, "--loadable"
QUICK = "--injections", 300, "--json"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    NETWORK.save(folder / "net.json")
    write_rows(folder / "rows.csv", NETWORK, X, Y)
    assert command("export", folder / "net.json", "-o", folder / "core", *OPTIONS).exit_code == 0
    return folder


@pytest.fixture
def here(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "here"))
    return tmp_path / "here"


def sha256(here):
    return hashlib.sha256((here / "core/rbf_core.v").read_bytes()).hexdigest()


@pytest.mark.slow
def test_the_folder_gives_the_figures_of_its_options_and_names_its_verilog(here):
    of_folder = json.loads(command("assess", "core", "rows.csv", *QUICK).stdout)
    assert of_folder == json.loads(
        command("assess", "net.json", "rows.csv", *OPTIONS, *QUICK).stdout
    )
    assert (of_folder["digest"], of_folder["loadable"]) == (sha256(here), True)
    assert sha256(here) in (here / "core/rbf_core.md").read_text()
    assert sha256(here) in command("assess", "core", "rows.csv", *QUICK[:2]).stdout


def test_it_is_the_folders_verilog_that_is_assessed(here, monkeypatch):
    monkeypatch.setattr("rbfhil.export.core.core_verilog", None)
    assert rbfhil.assess_core("core", X, injections=10).core.digest == sha256(here)


def test_a_campaign_takes_the_cores_options(here):
    faults = "rows.csv", "--faults", "single-bit", "--json"
    of_folder = command("campaign", "core", *faults).stdout
    assert of_folder == command("campaign", "net.json", *faults, *OPTIONS[:-1]).stdout
    assert json.loads(of_folder)["trials"] == 10 * (2 * 3 + 3)


@pytest.mark.slow
def test_a_report_describes_a_loadable_core(here):
    options = "-o", "page.html", "--on", "icarus", "--trials", 20
    result = command("report", "core", "rows.csv", *options, *QUICK)
    assert json.loads(result.stdout)["digest"] == sha256(here)
    page = (here / "page.html").read_text(encoding="utf-8")
    assert sha256(here) in page
    assert "with its load port idle" in page


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("assess", "--lanes 1"),
        ("assess", "--loadable"),
        ("assess", "--inputs-per-cycle 1"),
        ("campaign", "--bits 12"),
        ("campaign", "--max-rounding 1"),
        ("report", "--protect detect"),
    ],
)
def test_an_option_that_the_folder_settles_is_refused(here, name, option):
    result = command(name, "core", "rows.csv", "-o", "out", *option.split())
    assert_refused(result, f"Leave out {option.split()[0]}", "settles it")


def test_python_cannot_pair_a_core_with_another_campaign(here):
    core = rbfhil.load_core("core")
    with pytest.raises(InputError, match="Leave out 'lanes'"):
        core.campaign(X, Y, lanes=2)
    with pytest.raises(InputError, match="not of this core"):
        rbfhil.write_report(rbfhil.Campaign(NETWORK, X, Y), "page.html", "icarus", core=core)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("rbf_core.v", "!aresetn", "aresetn", "has been changed since it was exported"),
        ("rbf_core_manifest.json", '"none"', '"correct"', "it has been changed"),
        ("rbf_core_manifest.json", '"bits"', "bits", "not JSON"),
    ],
)
def test_an_edited_folder_is_refused(here, name, old, new, message):
    path = here / "core" / name
    path.write_text(path.read_text().replace(old, new))
    assert_refused(command("assess", "core", "rows.csv"), message)


def test_other_line_endings_and_layout_are_no_edit(here):
    digest, verilog = sha256(here), here / "core/rbf_core.v"
    verilog.write_bytes(verilog.read_bytes().replace(b"\n", b"\r\n"))
    manifest = here / "core/rbf_core_manifest.json"
    manifest.write_text(
        json.dumps(json.loads(manifest.read_text(), parse_int=float), sort_keys=True)
    )
    assert rbfhil.load_core("core").digest == digest


def test_a_folder_must_hold_one_whole_core(here):
    assert_refused(command("assess", ".", "rows.csv"), "is no exported core")
    rbfhil.export_core(NETWORK, "core", name="second", rows=1)
    assert_refused(command("assess", "core", "rows.csv"), "holds 2 cores", "second_manifest.json")
    assert rbfhil.load_core("core/second_manifest.json").module == "second"
    (here / "core/second.v").unlink()
    assert_refused(command("assess", "core/second_manifest.json", "rows.csv"), "is missing")


@pytest.mark.parametrize("name", ["rbf_core.v", "rbf_core_manifest.json", "rbf_core.md"])
def test_no_command_overwrites_the_core(here, name):
    assert_refused(command("assess", "core", "rows.csv", "-o", f"core/{name}"), "overwrite")


@pytest.mark.slow
def test_a_saved_assessment_is_judged_again_without_running(here, monkeypatch):
    asked = "--upset-rate", "1e-7/bit-day", "--max-fit", 1e-3, "--max-failing", "99%", "--json"
    first = command("assess", "core", "rows.csv", *QUICK[:2], "-o", "saved.json", *asked)
    shutil.rmtree("core")
    monkeypatch.setattr("rbfhil.assessment.assess.Subject", None)

    again = command("assess", "saved.json", *asked)

    assert (again.exit_code, again.stdout) == (1, first.stdout)
    assert command("assess", "saved.json", *asked[:3], 1e9).exit_code == 0
    assert_refused(command("assess", "saved.json", "--seed", 1), "has already run")
    assert_refused(command("assess", "net.json"), "Missing argument 'DATA'")
    path = here / "saved.json"
    path.write_text(path.read_text().replace('"all_rows": 6', '"all_rows": 5'))
    assert_refused(command("assess", "saved.json"), "it has been changed")


@pytest.mark.slow
def test_a_core_with_fault_registers_is_assessed_with_them_idle(here):
    rbfhil.export_core(NETWORK, "core", fault_registers=True, lanes=1, bits=10, max_rounding=9)
    assert rbfhil.assess_core("core", X, injections=300).classes["lut"].counts["critical"]


@pytest.mark.parametrize("later", [[], ["--max-error", 1e-4]])
def test_a_limit_that_graded_a_saved_assessment_does_not_pass_a_later_one(here, later):
    command("assess", "core", "rows.csv", *QUICK, "--max-error", 1e3, "-o", "saved.json")

    def answers(*limits):
        printed = command("assess", "saved.json", "--max-failing", "30%", *limits, "--json").stdout
        findings = json.loads(printed)["verdict"]["findings"]
        return {each["answer"] for each in findings if "silently" in each["figure"]}

    assert answers("--max-error", 1e3) == {"met"}
    assert answers(*later) == {"undecided"}


def test_a_network_file_may_be_named_like_a_manifest(here):
    shutil.copy("net.json", "my_manifest.json")
    assert command("campaign", "my_manifest.json", "rows.csv", "--trials", 1).exit_code == 0


def test_a_place_that_cannot_be_saved_to_is_refused_before_the_work(here, monkeypatch):
    monkeypatch.setattr("rbfhil.assessment.assess.Subject", None)
    assert_refused(command("assess", "core", "rows.csv", "-o", "rows.csv/a.json"), "rows.csv")

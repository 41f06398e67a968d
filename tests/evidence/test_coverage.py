"""The evidence says what did the work, and what was not injected."""

import json
from pathlib import Path

import pytest
from cli_runner import assert_refused, rbfhil, write_rows
from early_files import as_version_1, edit_result
from networks import random_case

from rbfhil import Campaign, On, export_core, load_result, run, save_result, virtual_board
from rbfhil.hdl.geometry import Geometry
from rbfhil.model.campaign.coverage import not_injected
from rbfhil.running.runner import Runner

CASE = random_case(0, inputs=1, outputs=1, groups=2, rows=3)


@pytest.fixture
def files(tmp_path):
    CASE[0].save(tmp_path / "net.json")
    return tmp_path / "net.json", write_rows(tmp_path / "data.csv", *CASE)


@pytest.fixture(scope="module")
def port():
    with virtual_board(Geometry.for_network(CASE[0], lanes=1)) as name:
        yield name


def pose_as_physical(monkeypatch):
    monkeypatch.setattr(Runner, "kind", property(lambda runner: runner.on.kind))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "words"), [("virtual-board", "a virtual board"), ("board", "a physical board")]
)
def test_commands_and_files_say_which_board(files, port, tmp_path, monkeypatch, backend, words):
    if backend == "board":
        pose_as_physical(monkeypatch)
    on, path = ("--on", "board", "--port", port), tmp_path / "result.json"

    assert f"on {words}" in rbfhil("campaign", *files, *on, "--trials", 2, "-o", path).stdout

    figures = json.loads(path.read_text())["result"]
    assert (figures["backend"], figures["ran_on"][: len(words)]) == (backend, words)
    assert f"The result was made on {words}" in rbfhil("replay", path).stdout
    assert words in rbfhil("replay", path, *on).stdout.splitlines()[-1]


@pytest.mark.slow
def test_a_report_against_a_virtual_board_claims_no_physical_one(files, port, tmp_path):
    options = "--on", "board", "--port", port, "--trials", 5, "-o", tmp_path / "report.html"
    assert "a virtual board" in rbfhil("report", *files, *options, "--no-assess").stdout
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "The model matches a virtual board" in page
    assert "No physical board took part" in page


def test_an_early_result_from_a_board_claims_neither_kind(files, tmp_path):
    def made_early(document):
        del document["result"]["ran_on"]
        document["result"]["backend"] = "board"

    save_result(run(Campaign(*CASE, trials=2)), path := tmp_path / "r.json", data_path=files[1])
    edit_result(path, made_early)

    assert load_result(path).figures["backend"] == "board"
    assert "made on a physical or a virtual board" in rbfhil("replay", path).stdout


@pytest.mark.parametrize("physical", [False, True])
def test_an_early_checkpoint_resumes_on_either_board(port, tmp_path, monkeypatch, physical):
    campaign, path = Campaign(*CASE, trials=2, lanes=1), tmp_path / "saved"
    expected = run(campaign, checkpoint=path)
    as_version_1(path, tolerance=None, backend="board")
    if physical:
        pose_as_physical(monkeypatch)

    for _ in range(2):  # the doubt outlives the next save
        resumed = run(campaign, On("board", port), checkpoint=path)
        assert (resumed.sse, resumed.backend) == (expected.sse, "board-or-virtual-board")


def test_a_physical_board_does_not_finish_a_virtual_boards_work(files, port, tmp_path, monkeypatch):
    run(Campaign(*CASE, trials=2), On("board", port), checkpoint=tmp_path / "saved")
    pose_as_physical(monkeypatch)
    options = "--on", "board", "--port", port, "--trials", 2, "--checkpoint", tmp_path / "saved"
    assert_refused(rbfhil("campaign", *files, *options), "differs in backend")


def test_the_data_sheet_and_the_docs_list_what_is_not_injected(tmp_path):
    sheet = export_core(CASE[0], tmp_path, fault_registers=True).data_sheet
    for page in (sheet, Path(__file__).parents[2] / "docs/campaigns.md"):
        text = " ".join(page.read_text(encoding="utf-8").split())
        assert not_injected() in text
        assert all(part in text for part in ("its Gaussian", "the sound words"))

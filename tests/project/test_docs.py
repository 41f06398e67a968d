"""The docs say what the product does."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import rbfhil
from rbfhil.model.support.notation import number

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONTRIBUTING = ROOT / "CONTRIBUTING.md"


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.mark.parametrize("name", ["commands.md", "registers.md"])
def test_generated_pages_are_current(name):
    page = runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"][name]()
    assert (ROOT / "docs" / name).read_text() == page, "Run: python docs/generate.py"


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    links = {
        page: {
            (page.parent / target).resolve()
            for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
        }
        for page in (*PAGES, CONTRIBUTING)
    }
    assert [target for targets in links.values() for target in targets if not target.exists()] == []
    assert set(PAGES[1:]) <= links[PAGES[0]]


def test_every_link_to_a_heading_finds_it():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

    links = [
        (page.parent / (target or page.name), anchor)
        for page in (*PAGES, CONTRIBUTING)
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text())
    ]
    assert len(links) > 20
    assert [(page.name, anchor) for page, anchor in links if anchor not in anchors(page)] == []


def test_the_api_page_names_the_whole_api():
    text = (ROOT / "docs/api.md").read_text()
    assert [name for name in rbfhil.__all__ if f"`{name}" not in text] == []


def test_the_architecture_page_lists_the_folders_of_the_source():
    listed = re.findall(r"^\| \**`([\w/]+)/`", (ROOT / "docs/architecture.md").read_text(), re.M)
    folders = {
        path.parent.relative_to(ROOT).as_posix()
        for top in ("app", "boards", "hdl", "model", "sim")
        for pattern in ("*.py", "*.toml")
        for path in (ROOT / top).rglob(pattern)
    }
    # The gate-level simulator is listed as a whole.
    assert sorted(listed) == sorted(each for each in folders if not each.startswith("sim/gates/"))


def test_the_files_that_contributing_names_exist():
    paths = re.findall(r"`([.\w]+/[\w/.]+)`", CONTRIBUTING.read_text())
    assert len(paths) > 10
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_documented_network_file_loads(tmp_path):
    (path := tmp_path / "net.json").write_text(code_blocks("docs/files.md", "json")[0])
    assert rbfhil.Network.load(path).predict([4.7])[0, 0] == pytest.approx(-0.757 - 0.0818)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda p: p.name
)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in code_blocks(page, "python"):
        exec(block, {})
    assert list(tmp_path.iterdir()), "Each page's examples save something."


def test_the_notebook_runs_and_shows_its_results_as_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads((ROOT / "examples/faults.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert (names["before"].answer, names["after"].answer) == ("missed", "met")
    assert f"<td>{number(names['result'].mse)}</td>" in names["result"]._repr_html_()
    assert (tmp_path / "core/rbf_core.v").exists()


def test_the_tutorial_shows_the_design_file_that_it_runs():
    assert code_blocks("docs/tutorial.md", "toml") == [(ROOT / "examples/sensor.toml").read_text()]


@pytest.mark.slow
def test_the_tutorial_leads_to_a_protected_core_on_the_virtual_board(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = "".join(code_blocks("docs/tutorial.md", "sh"))
    finished = subprocess.run(
        ["bash", "-ec", f"trap 'kill $(jobs -p) || true' EXIT\n{script}"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    printed, made = " ".join(finished.stdout.split()), tmp_path / "sensor"
    silently = "(would fail silently|has silent failures)"
    assert re.search(rf"lane\(s\) max_fit: it {silently}.* detect meets the file", printed)
    assert "The requirement is met." in printed
    assert re.search(r"`rows_per_second` is what binds. What is likely to do is `rows_", printed)
    assert "Not possible." in printed
    assert "\nPASS" in finished.stdout

    core = rbfhil.load_core(made / "core")
    assert (core.fit.part.name, core.spec.protection.name) == ("ulx3s-25f", "detect")
    assert (made / "bitstream/rbfhil.v").read_text().endswith(core.verilog)
    assert (made / "core/rbf_core.md").exists()
    assert rbfhil.Network.load(made / "network.json").to_dict() == core.network.to_dict()
    saved = rbfhil.load_assessment(made / "assessment.json")
    assert (saved.core.digest, saved.rows) == (core.digest, 200)
    assert saved.failure_rate("75FIT/Mbit", "1d").fit["silent"].high <= 0.05
    page = (made / "report.html").read_text(encoding="utf-8")
    assert all(each in page for each in ("The requirement is met.", core.digest, "failures in FIT"))
    table, answers = (pd.read_csv(tmp_path / name) for name in ("sensor.csv", "answers.csv"))
    assert list(table) == ["reading", "celsius", "pressure"]
    assert (answers.pressure - table.pressure).abs().max(skipna=False) <= 0.5

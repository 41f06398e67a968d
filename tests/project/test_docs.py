"""The docs say what the product does."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import rbfhil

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


@pytest.mark.slow
def test_the_tutorial_leads_to_a_protected_core_that_meets_its_requirement(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    finished = subprocess.run(
        ["bash", "-ec", "".join(code_blocks("docs/tutorial.md", "sh"))],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    assert "icarus equals the model to the bit" in finished.stdout
    assert "\nPASS" in finished.stdout
    answers = re.findall(r"The requirement is (\w+)", finished.stdout)
    assert answers == ["missed", "met", "missed", "met", "met", "met"]
    assert "iCEBreaker: with 2 lane(s) it needs at least 15 DSPs" in finished.stderr
    assert rbfhil.load_core(tmp_path / "core").fit.part.name == "ulx3s-25f"
    assert "alarm" in (tmp_path / "core/rbf_core.v").read_text()
    assert (tmp_path / "worst.vcd").stat().st_size
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "The requirement is met." in page
    assert "silent failures in FIT" in page
    assert rbfhil.load_core(tmp_path / "core").digest in page
    assert "which makes 0 FIT" not in page, "A sample without failures shows no such thing."

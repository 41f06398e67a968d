"""rbfhil installed outside the checkout, as users get it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def shell(*command, cwd):
    finished = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files that git tracks, so that nothing else can slip into the build."""
    folder = tmp_path_factory.mktemp("source")
    for name in shell("git", "ls-files", cwd=ROOT).splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in (("init",), ("add", "."), (*author, "commit", "-m", "Snapshot")):
        shell("git", *step, cwd=folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
@pytest.mark.in_ci("wheel")
def test_an_installed_copy_runs_the_paper_and_icarus(source, tmp_path, way):
    shell(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    pip, python, rbfhil = (tmp_path / "venv/bin" / name for name in ("pip", "python", "rbfhil"))
    requirement = f"git+{source.as_uri()}"
    if way == "wheel":
        shell(pip, "wheel", "--no-deps", source, cwd=tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
    shell(pip, "install", "--no-compile", requirement, cwd=tmp_path)

    listing = "import importlib.metadata as m; print(*m.files('rbfhil'), sep='\\n')"
    installed = set(shell(python, "-c", listing, cwd=tmp_path).splitlines())
    tracked = shell("git", "ls-files", "app", "model", "hdl", "sim", "boards", cwd=source)
    assert {f"rbfhil/{name.removeprefix('app/')}" for name in tracked.splitlines()} <= installed
    assert not any(name.startswith(("model/", "hdl/", "sim/", "boards/")) for name in installed)

    assert "equals the fixed model to the bit" in shell(rbfhil, "paper", "-o", ".", cwd=tmp_path)
    options = "--on", "icarus", "--seconds", "2"
    text = shell(rbfhil, "compare", "paper-r9.json", "sine-test.csv", *options, cwd=tmp_path)
    assert "icarus equals the model to the bit" in text

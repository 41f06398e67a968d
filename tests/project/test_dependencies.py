"""Whatever is imported is declared, in the list that is installed with it."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SOURCE = "app", "boards", "hdl", "model", "sim"


def plain(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def imported(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (each.name.partition(".")[0] for each in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("folders", "extras"), [(SOURCE, ["dask"]), (["tests"], ["test"]), (["bench"], ["bench"])]
)
def test_every_import_is_declared(folders, extras):
    optional = (each for extra in extras for each in PROJECT["optional-dependencies"][extra])
    declared = set(map(plain, [*PROJECT["dependencies"], *optional]))
    own = {path.stem for name in ("tests", "bench") for path in (ROOT / name).rglob("*")}
    outside = {name for folder in folders for name in imported(folder)}
    outside -= {"rbfhil", *own, *sys.stdlib_module_names}
    providers = packages_distributions()
    assert {n for n in outside if declared.isdisjoint(map(plain, providers.get(n, [n])))} == set()


def test_the_python_that_is_required_is_the_one_that_is_tested():
    version = (ROOT / ".python-version").read_text().strip()
    assert PROJECT["requires-python"].startswith(f">={version},")
    assert f"Python {version}" in (ROOT / "README.md").read_text()

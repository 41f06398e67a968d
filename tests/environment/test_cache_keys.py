"""A build must never be reused after a change to anything that it was made from."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rbfhil.model.support.sources import source_files

ROOT = Path(__file__).parents[2]
KEYS = """
from rbfhil.hdl.tools.verilog import gateware_digest
from rbfhil.model.backends.kernel.jit import SOURCE_DIGEST
print(gateware_digest(), SOURCE_DIGEST)
"""


def printed_by(program, folder=None):
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, cwd=folder, text=True).splitlines()


@pytest.mark.parametrize(
    ("key", "entry"),
    [
        ("rbfhil.hdl", "rbfhil.hdl.bench.core"),
        ("rbfhil.boards.top", "rbfhil.boards.top"),
        ("rbfhil.model.backends.kernel", "rbfhil.model.backends.kernel.engine"),
    ],
)
def test_a_key_covers_every_module_that_python_loads(key, entry):
    loaded = printed_by(
        f"import sys, {entry}\n"
        "for name, module in list(sys.modules.items()):\n"
        "    if name.startswith('rbfhil.') and not hasattr(module, '__path__'):\n"
        "        print(module.__file__)"
    )
    assert len(loaded) > 5
    assert set(map(Path, loaded)) <= set(source_files(key))


def test_keys_follow_sources_into_new_folders(tmp_path):
    package = shutil.copytree(ROOT / "app", tmp_path / "rbfhil")
    for name in ("hdl", "model"):
        shutil.copytree(ROOT / name, package / name, ignore=shutil.ignore_patterns("__pycache__"))

    def keys_after(changes):
        for name, text in changes.items():
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            (package / name).write_text(text)
        return printed_by(KEYS, tmp_path)[0].split()

    user = "def f():\n    from rbfhil.model.far.away import (\n        shared,\n    )\n"
    first = keys_after(
        {
            "hdl/deep/deeper/part.py": user,
            "model/backends/kernel/deep/part.py": user,
            "model/far/away/__init__.py": "",
            "model/far/away/shared.py": "WIDTH = 1",
        }
    )
    assert keys_after({"model/far/away/unused.py": "WIDTH = 1"}) == first
    gateware, kernel = keys_after({"model/far/away/shared.py": "WIDTH = 2"})
    assert gateware != first[0]
    assert kernel != first[1]

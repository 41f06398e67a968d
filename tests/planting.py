"""Planting a fault in a copy of the gateware's source."""

import shutil
from pathlib import Path

import rbfhil.hdl

GATEWARE = Path(rbfhil.hdl.__file__).parent


def copy_gateware(folder):
    return shutil.copytree(GATEWARE, folder / "hdl", ignore=shutil.ignore_patterns("__pycache__"))


def file_holding(sound, folder):
    (path,) = [path for path in folder.rglob("*.py") if sound in path.read_text()]
    assert path.read_text().count(sound) == 1
    return path


def plant(gateware, sound, faulty):
    path = file_holding(sound, gateware)
    path.write_text(path.read_text().replace(sound, faulty))

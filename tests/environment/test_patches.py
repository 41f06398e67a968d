"""CXXRTL's C++ is sped up where it has the expected form, and is right either way."""

import re

import pytest
from networks import random_case

from rbfhil import Campaign, run
from rbfhil.hdl.geometry import Geometry
from rbfhil.model.support.errors import ToolError
from rbfhil.sim.cxxrtl import compiler as cxxrtl
from rbfhil.sim.cxxrtl.bus import open_cxxrtl


def test_a_design_that_may_need_several_passes_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("RBFHIL_CACHE", str(tmp_path))
    monkeypatch.setattr(cxxrtl, "run_yosys", lambda _, at: (at / "design.cc").write_text(""))
    with pytest.raises(ToolError, match="not one that rbfhil supports"):
        open_cxxrtl(Geometry(lanes=1, slots=2, sample_words=4))


@pytest.mark.slow
def test_without_its_shortcuts_the_simulator_gives_the_same_sums(tmp_path, monkeypatch):
    shortcuts = cxxrtl._SHORTCUTS
    monkeypatch.setenv("RBFHIL_CACHE", str(tmp_path))
    monkeypatch.setattr(cxxrtl, "_SHORTCUTS", [(f"other {a}", b) for a, b in shortcuts])
    campaign = Campaign(*random_case(0, 1, 1, groups=2, rows=5), trials=20, lanes=1)

    assert run(campaign, "cxxrtl").sse == run(campaign).sse

    # With the Yosys that is tested, each would have found its place.
    (source,) = tmp_path.rglob("design.cc")
    assert all(re.search(pattern, source.read_text()) for pattern, _ in shortcuts)

"""No row starts between a word's write and a commit that passes."""

import pytest
from proofs.cores import Core, exported
from proofs.edits import plant, set_free, unplug
from proofs.prover import Circuit

pytestmark = pytest.mark.slow

CORES = [
    Core("none", loadable=True),
    Core("detect", loadable=True, checked_ports=True),
    Core("correct", loadable=True, checked_ports=True),
]


def commit_rule(folder, core, verilog):
    """The rule must hold whatever the image and its checksum do. Their counters would stall PDR."""
    image = "healer" if core.protect == "correct" else "copier"
    for channel in core.channels:
        verilog = set_free(unplug(verilog, f"{channel}loader.checksum", "crc"), channel + image)
    return Circuit(folder, "commit_rule", core.macros, verilog)


@pytest.mark.parametrize("core", CORES, ids=str)
def test_the_rule_holds(core, tmp_path):
    circuit = commit_rule(tmp_path, core, exported(core))
    assert circuit.broken_claim() is None
    assert circuit.missing_witnesses() == []


def test_a_loader_that_passes_any_checksum_breaks_it(tmp_path):
    core = Core("none", loadable=True)
    verilog = plant(exported(core), "loader", r"(assign passed =) .*;", r"\1 1'h1;")
    broken = commit_rule(tmp_path, core, verilog).broken_claim()
    assert broken == "no_row_starts_before_a_commit_passes"

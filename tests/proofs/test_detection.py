"""`detect` announces whatever one channel does."""

import pytest
from proofs.cores import Core, exported
from proofs.edits import as_faulty, plant, set_free
from proofs.prover import Circuit

pytestmark = pytest.mark.slow

CHECKED = Core("detect", checked_ports=True)
LOADABLE = Core("detect", loadable=True)
#: A core, the arguments of `plant`, and the claim that must fail.
PLANTED = {
    "the handshakes are not compared": (
        CHECKED,
        ("body", r"= \{ m_axis_tvalid, s_axis_tready \} != .*;", "= 1'h0;"),
        "a_difference_on_a_stream_is_announced",
    ),
    "the replies are not compared": (
        LOADABLE,
        ("body", r"= \{.*s_axil_awready \} != .*;", "= 1'h0;"),
        "a_wrong_reply_is_announced_a_cycle_later",
    ),
}


def detection(folder, core, verilog, channel):
    # The other channel acts on `passed`, and would then no longer equal its sound twin.
    faulty = set_free(verilog, f"channel_{channel}", but=["passed"] * core.loadable)
    return Circuit(folder, "detection", core.macros, exported(core), as_faulty(faulty))


@pytest.mark.parametrize("channel", [0, 1])
@pytest.mark.parametrize("core", [CHECKED, LOADABLE], ids=str)
def test_every_difference_is_announced(core, channel, tmp_path):
    circuit = detection(tmp_path, core, exported(core), channel)
    assert circuit.broken_claim() is None
    assert circuit.missing_witnesses() == []


@pytest.mark.parametrize(("core", "fault", "claim"), PLANTED.values(), ids=PLANTED)
def test_a_planted_fault_lets_a_difference_pass(core, fault, claim, tmp_path):
    assert detection(tmp_path, core, plant(exported(core), *fault), 0).broken_claim() == claim

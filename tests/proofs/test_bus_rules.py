"""Every core obeys the rules of AXI4-Stream and AXI4-Lite, if its neighbour does."""

import pytest
from proofs.cores import Core, exported
from proofs.edits import plant
from proofs.prover import Circuit

pytestmark = pytest.mark.slow

CORES = [
    Core("none"),
    Core("none", loadable=True),
    Core("detect"),
    Core("detect", loadable=True, checked_ports=True),
    Core("correct"),
    Core("correct", loadable=True, checked_ports=True),
]
DEAF_TO_THE_SINK = "body", r"\(m_axis_tready\)", "(1'h1)"
UNSTEADY = {"valid_stays_until_ready", "the_payload_is_stable"}
#: A core, the arguments of `plant`, and the claims of which one must fail.
PLANTED = {
    "a plain core ignores tready": (Core("none"), DEAF_TO_THE_SINK, UNSTEADY),
    "detect ignores tready": (Core("detect"), DEAF_TO_THE_SINK, UNSTEADY),
    "correct ignores tready": (Core("correct"), DEAF_TO_THE_SINK, UNSTEADY),
    "a check has even parity": (
        Core("detect", checked_ports=True),
        ("body", r"(assign m_axis_tlastchk =) ~", r"\1"),
        {"the_words_checks_are_right"},
    ),
    "bvalid outlasts the start of a reset": (
        Core("none", loadable=True),
        ("loader.port", r"(assign \\reply\.bvalid += \S+) & \S+;", r"\1;"),
        {"nothing_is_valid_in_a_reset"},
    ),
    "a write is answered though its address was not taken": (
        Core("none", loadable=True),
        ("loader.port", r"(assign reply = .*, )\S+ };", r"\g<1>1'h0 };"),
        {"no_response_without_a_request"},
    ),
}


@pytest.mark.parametrize("core", CORES, ids=str)
def test_the_rules_hold(core, tmp_path):
    # A self-test sets `detect`'s channels apart, and so makes its checks wrong.
    more = {"NO_SELF_TEST": 1} if core.loadable and core.protect == "detect" else {}
    circuit = Circuit(tmp_path, "bus_rules", core.macros | more, exported(core))
    assert circuit.broken_claim() is None
    assert circuit.missing_witnesses() == []


@pytest.mark.parametrize(("core", "fault", "claims"), PLANTED.values(), ids=PLANTED)
def test_a_planted_fault_breaks_a_rule(core, fault, claims, tmp_path):
    circuit = Circuit(tmp_path, "bus_rules", core.macros, plant(exported(core), *fault))
    assert circuit.broken_claim() in claims

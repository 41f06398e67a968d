"""`correct` outvotes one channel."""

import pytest
from proofs.cores import Core, exported
from proofs.edits import as_faulty, plant, set_free, unplug
from proofs.prover import Circuit

from rbfhil.model.faults.protection import REFEREE

pytestmark = pytest.mark.slow

SIMPLEST = Core("correct")
FULLEST = Core("correct", loadable=True, checked_ports=True)
#: What a full channel says in a dispute.
TESTIMONY = "answer__own", "with_referee__own"


def wholly_free(folder, core, verilog, channel, but=()):
    faulty = as_faulty(set_free(verilog, f"channel_{channel}", but))
    return Circuit(folder, "correction", core.macros | {"FREE": channel}, exported(core), faulty)


def free_but_for_its_answer(folder, core, verilog, channel):
    return wholly_free(folder, core, verilog, channel, but=["answer__own"])


def free_with_the_same_disputes(folder, core, verilog, channel):
    reference, module = exported(core), f"channel_{channel}"
    for port in TESTIMONY:
        reference = unplug(reference, module, port)
    macros = core.macros | {"FREE": channel, "SAME_DISPUTES": 1}
    return Circuit(folder, "correction", macros, reference, as_faulty(set_free(verilog, module)))


@pytest.mark.parametrize(
    ("proof", "core", "channel"),
    [
        (wholly_free, FULLEST, REFEREE),
        (free_but_for_its_answer, SIMPLEST, 0),
        (free_but_for_its_answer, SIMPLEST, 1),
        (free_with_the_same_disputes, SIMPLEST, 0),
        (free_with_the_same_disputes, SIMPLEST, 1),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_the_ports_are_a_sound_cores(proof, core, channel, tmp_path):
    circuit = proof(tmp_path, core, exported(core), channel)
    assert circuit.broken_claim() is None
    assert circuit.missing_witnesses() == []


@pytest.mark.parametrize(
    ("proof", "channel", "vote", "port", "claim"),
    [
        (wholly_free, REFEREE, "pins", "pins", "the_streams_are_the_same"),
        (free_but_for_its_answer, 0, "status", "status__own", "the_alarm_stays_low"),
        (free_with_the_same_disputes, 1, "pins", "pins", "the_streams_are_the_same"),
    ],
    ids=["referee", "but for its answer", "same disputes"],
)
def test_a_vote_that_trusts_the_free_channel_fails(proof, channel, vote, port, claim, tmp_path):
    verilog = plant(exported(SIMPLEST), "body", rf"(assign {vote} =) .*;", rf"\1 cut_{port};")
    assert proof(tmp_path, SIMPLEST, verilog, channel).broken_claim() == claim

"""A core's alarm, warning bits and parity turn failures into `flagged`, if they come in time."""

from types import SimpleNamespace

import numpy as np
import pytest
from amaranth.lib.data import StructLayout
from gates.cores import core_of
from networks import random_case

from rbfhil.sim.gates.grades import Outcome, grade
from rbfhil.sim.gates.job import Job
from rbfhil.sim.gates.kernel.stream import NEVER, Watch
from rbfhil.sim.gates.netlist import netlist_of
from rbfhil.sim.gates.workload import Workload

ROWS, OUTPUTS = 20, 3
#: Bits of an output word, in the layout below.
LAST, ROW_END, SATURATED, WINNER, DOUBT, PARITY = (1 << bit for bit in (32, 33, 34, 35, 37, 38))
FAR = 1 << 3 | 1 << 4


@pytest.fixture(scope="module")
def workload(core):
    fields = {"row_end": 1, "saturated": 1, "winner": 2, "doubt": 1, "parity": 1}
    shared = {name: getattr(core.design, name) for name in dir(core.design)}
    design = SimpleNamespace(**shared | {"user_layout": StructLayout(fields)})
    return Workload.of(design, np.zeros((6, 5)), [10] * OUTPUTS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "alarm", "missing", "outcome"),
    [
        ({}, NEVER, 0, Outcome.MASKED),
        ({}, 5, 0, Outcome.FLAGGED),
        ({7: 3}, NEVER, 0, Outcome.TOLERABLE),
        ({7: SATURATED | PARITY}, NEVER, 0, Outcome.TOLERABLE),
        # Within the tolerance, but another class wins.
        ({8: 6}, NEVER, 0, Outcome.CRITICAL),
        ({8: WINNER | PARITY}, NEVER, 0, Outcome.CRITICAL),
        ({7: LAST | ROW_END}, NEVER, 0, Outcome.CRITICAL),
        ({7: FAR}, NEVER, 0, Outcome.CRITICAL),
        ({7: FAR}, 7, 0, Outcome.FLAGGED),
        ({7: FAR}, 8, 0, Outcome.CRITICAL),
        ({7: FAR, 8: DOUBT | PARITY}, NEVER, 0, Outcome.FLAGGED),
        ({7: FAR, 9: DOUBT | PARITY}, NEVER, 0, Outcome.CRITICAL),
        ({7: 1 << 31}, NEVER, 0, Outcome.FLAGGED),
        ({}, NEVER, 1, Outcome.HUNG),
        ({}, NEVER, -1, Outcome.HUNG),
        ({}, 57, 3, Outcome.FLAGGED),
        (dict.fromkeys(range(57), FAR), 2, 3, Outcome.FLAGGED),
        (dict.fromkeys(range(57), FAR), 57, 3, Outcome.HUNG),
    ],
)
def test_the_outcome_of_changed_words(workload, changes, alarm, missing, outcome):
    sound = np.tile([-64, 4, 3], (ROWS, 1))
    words = sound.ravel() % 2**32
    sound = words.reshape(sound.shape).copy()
    for place, bits in changes.items():
        words[place] ^= bits
    counts = 1, 1, sound.size - missing, sound.size, alarm, 0, 0, 0
    watch = Watch(*np.array(counts)[:, None], words[None])
    assert grade(workload, sound, watch)["outcome"] == outcome


def duplex(attribute):
    cores = "".join(
        f"""
  wire [37:0] {name};
  {attribute} rbf_core {name}_core(aclk, aresetn, .s_axis_tvalid(s_axis_tvalid),
    .s_axis_tdata(s_axis_tdata), .s_axis_tlast(s_axis_tlast), .m_axis_tready(m_axis_tready),
    .m_axis_tdata({name}[31:0]), .m_axis_tuser({name}[34:32]), .m_axis_tlast({name}[35]),
    .m_axis_tvalid({name}[36]), .s_axis_tready({name}[37]));"""
        for name in ("one", "two")
    ).replace("aclk, aresetn", ".aclk(aclk), .aresetn(aresetn)")
    return f"""
module duplex(input aclk, aresetn, s_axis_tvalid, s_axis_tlast, m_axis_tready,
  input [7:0] s_axis_tdata, output s_axis_tready, m_axis_tvalid, m_axis_tlast, alarm,
  output [31:0] m_axis_tdata, output [2:0] m_axis_tuser);
  {cores}
  assign {{s_axis_tready, m_axis_tvalid, m_axis_tlast, m_axis_tuser, m_axis_tdata}} = one;
  assign alarm = one != two;
endmodule"""


@pytest.mark.slow
def test_two_cores_and_a_comparator_announce_every_upset_unless_synthesis_merges_them():
    core = core_of(*random_case(1, 2, 1, 3, rows=8), bits=8, lanes=1)

    def outcomes(verilog):
        job = Job.prepare(netlist_of(verilog, "duplex", "ecp5"), core.workload())
        faults = job.faults("flip-flop", range(40_000))
        grades = job.grade(faults)
        np.testing.assert_array_equal(grades, job.grade(faults, drop=False))
        return set(grades["outcome"])

    kept = core.verilog + duplex("(* keep_hierarchy *)")
    assert outcomes(kept) == {Outcome.MASKED, Outcome.FLAGGED}
    # Yosys merges only registers whose first values it knows.
    merged = kept.replace("keep_hierarchy", "unheard").replace("SYNTHESIS", "UNHEARD")
    assert Outcome.CRITICAL in outcomes(merged)

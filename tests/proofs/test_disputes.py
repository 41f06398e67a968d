"""A dispute ends with the right answer in its place, in a core with a stand-in for its sums."""

from functools import cache
from unittest.mock import patch

import pytest
from proofs.cores import BITS, Core, export, network_of
from proofs.edits import plant, set_free, unplug
from proofs.prover import Circuit

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.ip import spec
from rbfhil.hdl.ip.correct import answers
from rbfhil.hdl.layouts import output_layout

pytestmark = pytest.mark.slow

CORE = Core("correct")
#: Slow rows and a short pipeline leave the buffers two places. With more, PDR does not finish.
UNITS, LATENCY = 10, 3
NETWORK = network_of(outputs=1, units=UNITS)


@cache
def with_a_short_pipeline():
    with patch.object(spec, "latency", lambda _: LATENCY):
        with patch.object(answers, "latency", lambda _: LATENCY):
            return export(CORE, NETWORK)


def order(folder, verilog, free, marked):
    full = f"channel_{1 - free}"
    verilog = set_free(verilog, f"channel_{free}")
    verilog = unplug(verilog, f"{full}.datapath", "upcoming")
    verilog = unplug(verilog, "channel_2.datapath", "\\output")
    verilog = verilog.replace(f" {full} (", " full (")
    output = output_layout(Geometry.for_network(NETWORK, BITS, 1, 1))
    macros = {"MARKED": marked, "LATENCY": LATENCY}
    macros |= {"OUTPUT_BITS": output.size, "WORD_OFFSET": output["word"].offset}
    return Circuit(folder, "order", CORE.macros | macros, verilog, abstracts=False)


# The marked row takes either place of the buffer once.
@pytest.mark.parametrize(("free", "marked"), [(0, 1), (1, 2)])
def test_the_answers_keep_their_order(free, marked, tmp_path):
    circuit = order(tmp_path, with_a_short_pipeline(), free, marked)
    assert circuit.broken_claim() is None
    assert circuit.missing_witnesses() == []


def test_a_referee_that_never_starts_breaks_it(tmp_path):
    fault = "channel_2", r"(\.feed__rows__valid)\(.*\)", r"\1(1'h0)"
    circuit = order(tmp_path, plant(with_a_short_pipeline(), *fault), 0, 1)
    assert circuit.broken_claim() == "each_row_has_its_own_answer"

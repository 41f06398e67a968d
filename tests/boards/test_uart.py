import pytest

from rbfhil.boards.top import System
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.link.uart import MIN_CYCLES_PER_BIT
from rbfhil.hdl.tools.verilog import to_verilog
from rbfhil.model.support.errors import ToolError
from rbfhil.sim.cocotb.runner import build

ICEBREAKER_CYCLES_PER_BIT = 31


def run_testbench(folder, cycles_per_bit, baud_ratio):
    system = System(Geometry(lanes=1, slots=2, sample_words=4, compact=True), cycles_per_bit)
    (folder / "system.v").write_text(to_verilog(system, "system"))
    settings = {"CYCLES_PER_BIT": str(cycles_per_bit), "BAUD_RATIO": str(baud_ratio)}
    build("icarus", [folder / "system.v"], "system").test("uart_testbench", folder, settings)


@pytest.mark.slow
@pytest.mark.parametrize("baud_ratio", [0.98, 1.02])
@pytest.mark.parametrize(
    "cycles_per_bit",
    [MIN_CYCLES_PER_BIT, ICEBREAKER_CYCLES_PER_BIT],
)
def test_a_campaign_needs_no_retry_with_the_baud_rate_off_by_2_percent(
    tmp_path, cycles_per_bit, baud_ratio
):
    run_testbench(tmp_path, cycles_per_bit, baud_ratio)


@pytest.mark.slow
def test_the_testbench_fails_at_a_baud_rate_that_no_uart_bears(tmp_path):
    with pytest.raises(ToolError, match="simulation failed"):
        run_testbench(tmp_path, MIN_CYCLES_PER_BIT, 1.1)

"""The outside programs that simulate RTL."""

import re

from rbfhil.hdl.tools import Tool
from rbfhil.model.errors import ToolError

ICARUS = Tool(
    "iverilog",
    "--on icarus",
    "Install Icarus Verilog 11 or later: `apt install iverilog` or `brew install icarus-verilog`.",
)
VERILATOR = Tool(
    "verilator",
    "--on verilator",
    "Install Verilator 5.036 or later: `conda install -c conda-forge verilator` "
    "or `brew install verilator`.",
)
COMPILER = Tool(
    "c++", "--on cxxrtl", "Install a C++ compiler: `apt install g++` or `xcode-select --install`."
)

_OLDEST_VERILATOR = (5, 36)  # what cocotb 2 asks for


def verilator_version() -> str:
    banner = VERILATOR.run(["--version"]).strip()
    found = re.search(r"(\d+)\.(\d+)", banner)
    if found is None or (int(found[1]), int(found[2])) < _OLDEST_VERILATOR:
        raise ToolError(f"'{banner}' is too old for cocotb. {VERILATOR.how_to_get}")
    return banner

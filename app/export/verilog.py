"""The core's gateware as Verilog that simulators, linters and synthesis all take as it is."""

import re

from amaranth.lib.wiring import Component

from rbfhil.hdl.lib.memory import FILLED_ATTRIBUTE
from rbfhil.hdl.tools.verilog import to_verilog
from rbfhil.hdl.tools.yosys import patched
from rbfhil.model.support.errors import InputError

_INITIALISED = re.compile(r"^  reg ((?:signed )?(?:\[\d+:\d+\] )?)(\S+ ?) = (\S+);$", re.M)
_DECLARED = r"(?P<declared>(?:  \(\*.*\n)*  reg .*\];\n)"
_MEMORY = re.compile(rf"^{_DECLARED}(?P<contents>  initial begin\n(?:    .*\n)*  end\n)", re.M)
_MARK = f"  (* {FILLED_ATTRIBUTE} = 1 *)\n"


def gateware_modules(core: Component, name: str) -> str:
    """The module `name.body` and those below it, whose names all start with `name.`."""
    text = to_verilog(core, name, tidy=True)
    # Yosys escapes a name that Verilog or SystemVerilog reserves.
    if f"\nmodule \\{name} (" in text:
        raise InputError(f"'{name}' is a keyword of Verilog. Choose another name for the module.")
    text = patched(text, rf"^module {name}\(", rf"module \\{name}.body (")
    patched(text, re.escape(_MARK), "")  # only to see that Yosys writes it so
    return "".join(map(_without_power_up_values, re.split(r"^(?=endmodule)", text, flags=re.M)))


def _without_power_up_values(module: str) -> str:
    """A flash FPGA has none, but in its RAMs. A simulator keeps them, or it would show unknowns."""
    values = [f"  initial {name} = {value};\n" for _, name, value in _INITIALISED.findall(module)]

    def declared(memory: re.Match[str]) -> str:
        if _MARK in memory[0]:
            return memory[0].replace(_MARK, "")
        values.append(memory["contents"])
        return memory["declared"]

    module = _MEMORY.sub(declared, _INITIALISED.sub(r"  reg \1\2;", module))
    return module + f"`ifndef SYNTHESIS\n{''.join(values)}`endif\n" * bool(values)

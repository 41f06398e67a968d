"""The core's gateware as Verilog that simulators, linters and synthesis all take as it is."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from amaranth.back import rtlil

from rbfhil.hdl.stream_core import StreamCore
from rbfhil.hdl.yosys import run_yosys
from rbfhil.model.errors import InputError

_SCRIPT = (
    "read_rtlil core.il",
    # A full `proc` leaves no `always @*`, which SystemVerilog would not run at time zero.
    "proc -norom",
    "memory_collect",
    "opt_merge",
    "opt_clean -purge",
    "setattr -mod -unset top -unset generator",
    "setattr -unset src -unset unused_bits -unset full_case",
    # Or synthesis would merge the copies. Yosys takes any value; Vivado asks for this one.
    'setattr -mod -set keep_hierarchy "yes" *.lane_* *.bias_*',
    "write_verilog -noparallelcase core.v",
)
_INITIALISED = re.compile(r"^  reg ((?:signed )?(?:\[\d+:\d+\] )?)(\S+ ?) = (\S+);$", re.MULTILINE)


def gateware_modules(core: StreamCore, name: str) -> str:
    """The module `name.body` and those below it, whose names all start with `name.`."""
    with TemporaryDirectory() as scratch:
        design = rtlil.convert(core, name=name, emit_src=False)
        Path(scratch, "core.il").write_text(design, encoding="utf-8")
        run_yosys("; ".join(_SCRIPT), Path(scratch))
        text = Path(scratch, "core.v").read_text(encoding="utf-8")
    # Yosys escapes a name that Verilog or SystemVerilog reserves.
    if f"\nmodule {name}(" not in text:
        raise InputError(f"'{name}' is a keyword of Verilog. Choose another --name.")
    text = text.replace(f"\nmodule {name}(", f"\nmodule \\{name}.body (")
    # Only some releases of Verilator warn of the short form, and the others refuse its waiver.
    return _INITIALISED.sub(r"  reg \1\2;\n  initial \2 = \3;", text)

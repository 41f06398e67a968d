"""The small cores on which the directed scenarios run, and running them in Icarus."""

from typing import NamedTuple

from rbfhil.sim.cocotb.runner import build

INPUTS, OUTPUTS, BITS = 3, 2, 10


class Core(NamedTuple):
    options: str
    #: The modules of cocotb tests that suit it.
    modules: str

    def export_command(self, folder):
        shape = f"--bits {BITS} --lanes 2 --inputs-per-cycle 2 --max-rounding 1e9"
        options = f"--name first --rows 1 {shape} {self.options}".split()
        return ["export", folder / "first.json", "-o", folder / "first", *options]

    def simulate(self, folder, scenario=""):
        """Run the one `scenario`, or else all. Raises unless some ran and all passed."""
        chosen = {"COCOTB_TEST_FILTER": rf"\.{scenario}$"} if scenario else {}
        design = build("icarus", [folder / "first/first.v"], "first")
        design.test(self.modules, folder, {"EXPORTS": str(folder), **chosen})


DETECT = Core("--protect detect", "protection.without_faults,protection.detecting")
CORRECT = Core("--protect correct", "protection.without_faults,protection.correcting")
LOADABLE_DETECT = Core("--protect detect --loadable", "protection.detecting_port")
LOADABLE_CORRECT = Core("--protect correct --loadable", "protection.correcting_port")
#: The tests of the load port run these scenarios, on a core of this shape.
LOADABLE = Core("--loadable", "loading.scenarios")

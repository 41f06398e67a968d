"""Yosys turns cores and their properties into a circuit, and ABC searches all of its states."""

import json
import re
import shutil
import subprocess
from pathlib import Path

PROPERTIES = Path(__file__).parent / "properties"
#: An assertion whose label starts so must fail, which shows that the others are not empty.
WITNESS = "witness_"
SECONDS = 120

#: `check` refuses a wire without a driver, such as a tap whose name has changed.
_TO_GATES = """
hierarchy -check -top {top}
setattr -mod -unset keep_hierarchy; setattr -unset keep_hierarchy; setattr -unset keep
proc -noopt; flatten; delete t:$scopeinfo
chformal -lower; opt_clean -purge; check -assert
memory_collect; memory_map; setundef -zero -undriven -init
techmap; dffunmap; aigmap
write_aiger -zinit -ywmap names.json circuit.aig
"""
#: Random runs reach a deep counterexample much sooner than PDR does.
_RANDOM_RUNS = "sim3 -F 400 -W 8 -R 2"
#: Merging signals that are provably equal folds the channels, and a core and its twin, into one.
_SIMPLIFY = "&get; &scl; &lcorr; &scorr; &dc2; &put; scorr; print_stats; write simple.aig"


class Circuit:
    """The module `top` of the properties, around the `cores`, which are Verilog text.

    If PDR `abstracts`, it looks at a register only once it needs to. That skips the arithmetic.
    """

    def __init__(self, folder, top, macros, *cores, abstracts=True):
        self._folder, self._pdr = folder, "pdr -t" if abstracts else "pdr"
        shutil.copytree(PROPERTIES, folder, dirs_exist_ok=True)
        (folder / "cores.v").write_text("\n".join(cores))
        defines = " ".join(f"-D{name}={value}" for name, value in macros.items())
        script = f"read_verilog cores.v; read_verilog -sv -formal {defines} {top}.sv"
        self._run("yosys", "-q", "-p", script + _TO_GATES.format(top=top))
        paths = json.loads((folder / "names.json").read_text())["asserts"]
        self._labels = [path[-1].removeprefix("\\") for path in paths]

    def broken_claim(self):
        """The label of a claim that has a counterexample, or None if all are proved."""
        return self._broken([each for each in self._labels if not each.startswith(WITNESS)])

    def missing_witnesses(self):
        """Those that no run reaches."""
        witnesses = [each for each in self._labels if each.startswith(WITNESS)]
        assert witnesses
        return [each for each in witnesses if not self._broken([each])]

    def _broken(self, labels):
        assert labels
        others = [f"zeropo -N {n}" for n, label in enumerate(self._labels) if label not in labels]
        for engine in (_RANDOM_RUNS, f"{_SIMPLIFY}; {self._pdr}"):
            log = self._abc("read circuit.aig", *others, "scleanup", engine)
            if found := re.search(r"Output +(\d+) of miter .* was asserted in frame", log):
                return self._labels[int(found[1])]
        if re.search(r"lat = +0 ", log):  # PDR gives no verdict if no register is left
            log = self._abc("read simple.aig", "orpos", "iprove")
        assert re.search(r"^(Property proved|UNSATISFIABLE)", log, re.M), f"Undecided:\n{log}"
        return None

    def _abc(self, *commands):
        return self._run("yosys-abc", "-c", "; ".join(commands))

    def _run(self, tool, *arguments):
        missing = f"The proofs need a native `{tool}` on the PATH. `make test-slow` installs it."
        assert shutil.which(tool), missing
        finished = subprocess.run(
            [tool, *arguments], cwd=self._folder, capture_output=True, text=True, timeout=SECONDS
        )
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout

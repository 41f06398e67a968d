"""Running an exported core's testbench as its user would."""

import subprocess

#: Names of columns and classes that must stay text in every exported file.
HOSTILE = (
    "a\nendmodule `define X */ /* verilator lint_off X */",
    "<script>| `x` {{ 7 * 7 }} \\",
    "Größe\u2028\r\x00 --> 温度",
    "Größe (m²)",
)


def simulate(core, *flags, sources=()):
    """The finished `vvp` process."""
    folder, files = core.verilog.parent, [core.testbench.name, core.verilog.name, *sources]
    compiled = run(["iverilog", *flags, "-o", "tb.vvp", *files], folder)
    assert (compiled.returncode, compiled.stdout) == (0, "")
    return run(["vvp", "tb.vvp"], folder)


def assert_passes(core, *flags, **options):
    finished = simulate(core, *flags, **options)
    assert finished.returncode == 0, finished.stdout
    assert "PASS" in finished.stdout
    return finished.stdout


def run(command, folder):
    return subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )

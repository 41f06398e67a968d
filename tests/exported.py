"""Running an exported core's testbench as its user would."""

import subprocess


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

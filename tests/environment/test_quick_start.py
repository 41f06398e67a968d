"""A kernel is compiled once, and later commands load it."""

import os
import subprocess
import sys


def test_a_second_process_loads_the_kernel_from_the_cache(tmp_path):
    (script := tmp_path / "small.py").write_text(
        "from rbfhil.model.backends.kernel.jit import entry_point\n"
        "print(entry_point(lambda x: 2 * x)(4))"
    )
    telling = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    command = [sys.executable, script]
    first, second = (subprocess.check_output(command, text=True, env=telling) for _ in range(2))
    assert "data saved" in first
    assert "data loaded" in second
    assert "data saved" not in second
    assert second.endswith("\n8\n")


def test_a_first_call_imports_nothing_of_scipy_that_another_thread_could_be_importing(tmp_path):
    (script := tmp_path / "small.py").write_text(
        "import sys\n"
        "from rbfhil.model.backends.kernel.jit import entry_point\n"
        "before = set(sys.modules)\n"
        "entry_point(lambda x: 2 * x)(4)\n"
        "print([name for name in set(sys.modules) - before if name.startswith('scipy')])"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "[]\n"

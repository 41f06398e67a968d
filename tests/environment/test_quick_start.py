"""What a command need not load."""

import subprocess
import sys


def test_a_cached_kernel_loads_without_the_compiler(tmp_path):
    (script := tmp_path / "small.py").write_text(
        "import sys\n"
        "from rbfhil.model.backends.kernel.jit import entry_point\n"
        "print(entry_point(lambda x: 2 * x)(4), 'scipy.linalg' in sys.modules)"
    )
    first, second = (subprocess.check_output([sys.executable, script], text=True) for _ in range(2))
    assert (first, second) == ("8 True\n", "8 False\n")

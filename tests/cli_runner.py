"""Running commands in this process, as a user would from a shell."""

import numpy as np
from click.testing import CliRunner

from rbfhil.cli import main


def rbfhil(*arguments):
    """A traceback fails the test: only `SystemExit` may leave a command."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def assert_refused(result, *words):
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count("Error:") == 1
    for word in words:
        assert word in result.stderr


def write_rows(path, network, x, y):
    names = [column.name for column in (*network.inputs, *network.outputs)]
    np.savetxt(path, np.column_stack([x, y]), "%.17g", ",", header=",".join(names), comments="")
    return path

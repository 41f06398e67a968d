"""Small exported cores, each made once in a process."""

from dataclasses import replace
from functools import cache
from tempfile import TemporaryDirectory

from networks import random_case

from rbfhil import export_core, load_core

#: Its rows have a last beat that is half full, and its words do not fill their fields.
NETWORK, X, Y = random_case(1, 3, 2, 2, 300, most_copies=2)
SMALL = {"bits": 10, "lanes": 2, "inputs_per_cycle": 2, "max_rounding": 1e9}


@cache
def exported(network, **options):
    with TemporaryDirectory() as folder:
        return load_core(export_core(network, folder, rows=1, **options).manifest)


def small(protect="none", loadable=False, **more):
    return exported(NETWORK, protect=protect, loadable=loadable, **SMALL | more)


def damaged(core, sound, faulty):
    """The same core by its digest, as if a chip or a tool had spoilt it."""
    assert sound in core.verilog
    return replace(core, verilog=core.verilog.replace(sound, faulty, 1))

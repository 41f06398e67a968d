"""The small cores that are proved."""

import tempfile
from functools import cache
from typing import NamedTuple
from unittest.mock import patch

from networks import random_case

import rbfhil
from rbfhil.hdl.ip import spec
from rbfhil.hdl.ip.loading.register_map import PortRegister
from rbfhil.model.faults.protection import PROTECTIONS

INPUTS, OUTPUTS, UNITS, LANES, BITS = 2, 2, 3, 2, 8
#: A solver would have to step through all of the real wait.
POWER_UP_CYCLES = 8


class Core(NamedTuple):
    protect: str = "none"
    loadable: bool = False
    checked_ports: bool = False

    def __str__(self):
        return self.protect + "-loadable" * self.loadable + "-checked" * self.checked_ports

    @property
    def channels(self):
        """The start of the paths of each channel's modules."""
        count = PROTECTIONS[self.protect].channels
        return [f"channel_{number}." for number in range(count)] if count > 1 else [""]

    @property
    def macros(self):
        """What the properties must know of it."""
        flags = {self.protect.upper(): True, "PROTECTED": self.protect != "none"}
        flags |= {"LOADABLE": self.loadable, "CHECKED": self.checked_ports}
        numbers = {"BEATS": INPUTS}
        numbers |= {each.name.upper(): each.value for each in PortRegister}
        return {name: 1 for name, is_set in flags.items() if is_set} | numbers


def network_of(outputs=OUTPUTS, units=UNITS):
    network, _, _ = random_case(1, INPUTS, outputs, units, rows=8, most_copies=1)
    return network


def export(core, network):
    """The Verilog of `core`, whose top module is `rbf_core`."""
    options = core._asdict() | {"bits": BITS, "lanes": LANES, "rows": 1}
    with tempfile.TemporaryDirectory() as folder:
        with patch.object(spec, "POWER_UP_CYCLES", POWER_UP_CYCLES):
            return rbfhil.export_core(network, folder, **options).verilog.read_text()


@cache
def exported(core):
    return export(core, network_of())

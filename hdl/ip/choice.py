"""From a core's options to its spec."""

from typing import Any

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.ip.correct.core import CorrectingSpec
from rbfhil.hdl.ip.detect.core import DetectingSpec
from rbfhil.hdl.ip.plain import PlainSpec
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.model.faults.protection import UNPROTECTED, protection_named
from rbfhil.model.network.schedule import DEFAULT_LANES
from rbfhil.model.numbers.quantise import Quantised
from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.errors import InputError

SPECS = {spec.protection: spec for spec in (PlainSpec, DetectingSpec, CorrectingSpec)}


def core_spec(
    quantised: Quantised,
    lanes: int | None = None,
    inputs_per_cycle: int = 1,
    fault_registers: bool = False,
    protect: str = "none",
    loadable: bool = False,
    checked_ports: bool = False,
) -> CoreSpec:
    """The core for these words: no more lanes than units, nor inputs per cycle than inputs."""
    network, protection = quantised.network, protection_named(protect)
    if fault_registers and protection is not UNPROTECTED:
        raise InputError(
            f"{argument('fault_registers')} cannot go with {argument(protect=protect)}: the "
            "injector could spoil every copy at once. `rbfhil assess` tests a protected core."
        )
    if fault_registers and loadable:
        raise InputError(
            f"{argument('fault_registers')} cannot go with {argument('loadable')}: a restore would "
            "undo a load. To try a fault in a stored word, load words that have it."
        )
    if checked_ports and not protection.announces:
        raise InputError(
            f"{argument('checked_ports')} needs {argument(protect='detect')} or "
            f"{argument(protect='correct')}: a plain core has no alarm to report a wrong check."
        )
    lanes = whole_number("lanes", DEFAULT_LANES if lanes is None else lanes, 1)
    columns = whole_number("inputs_per_cycle", inputs_per_cycle, 1)
    geometry = Geometry.for_network(
        network, quantised.format.bits, min(lanes, network.units), min(columns, len(network.inputs))
    )
    return SPECS[protection](geometry, quantised, fault_registers, loadable, checked_ports)


def varied(spec: CoreSpec, **changes: Any) -> CoreSpec:
    """The same words in a core with other arguments of `core_spec`."""
    return core_spec(spec.quantised, **(spec.options | changes))

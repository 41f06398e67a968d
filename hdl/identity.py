"""What a design says of itself in `IDENTITY`, and what the host makes of that."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

from rbfhil.hdl import registers
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.registers import Identity, Register
from rbfhil.model.faults.protection import PROTECTIONS
from rbfhil.model.support.errors import DeviceError

#: The fields of a `Geometry` that are no counts go by their place in these lists.
_CHOICES: dict[str, list[Any]] = {
    "compact": [False, True],
    "protect": list(PROTECTIONS),
    "queue": [False, True],
}


def identity_of(geometry: Geometry, simulated: bool) -> dict[Identity, int]:
    values = asdict(geometry)
    values |= {name: choices.index(values[name]) for name, choices in _CHOICES.items()}
    values |= {"magic": registers.MAGIC, "protocol": registers.PROTOCOL_VERSION}
    values["simulated"] = simulated
    return {register: values[register.name] for register in Identity}


def geometry_in(identity: Mapping[Register, int]) -> Geometry:
    """Raises `DeviceError` unless this release can drive the design."""
    if identity[Identity.magic] == registers.HARNESS_MAGIC:
        raise DeviceError(
            "The device holds an exported core, which runs no campaigns. Name that core's folder "
            "to compare, predict or repair, or flash a design that was built for a network's file."
        )
    if identity[Identity.magic] != registers.MAGIC:
        raise DeviceError("The device does not hold an rbfhil design. Flash one built for it.")
    if identity[Identity.protocol] != registers.PROTOCOL_VERSION:
        raise DeviceError(
            f"The device speaks protocol {identity[Identity.protocol]}, and this rbfhil speaks "
            f"{registers.PROTOCOL_VERSION}. Build and flash the design again."
        )
    values: dict[str, Any] = {f.name: identity[Identity[f.name]] for f in fields(Geometry)}
    return Geometry(**values | {name: each[values[name]] for name, each in _CHOICES.items()})

"""A core's answers to a user's rows."""

from numpy.typing import ArrayLike

from rbfhil.export.core import Core
from rbfhil.hdl.host.load_port import LoadPort
from rbfhil.hdl.ip.loading.contents import Contents
from rbfhil.model.network import Network
from rbfhil.model.numbers.quantise import quantise
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import DeviceError, InputError
from rbfhil.model.support.types import Floats
from rbfhil.running.backends import On, as_on
from rbfhil.running.campaigns import predict
from rbfhil.shipped.device import harnessed, trusted_outputs


def predict_core(
    core: Core, x: ArrayLike, on: str | On = "fixed", *, load: Network | None = None
) -> Floats:
    """The outputs of an exported core for the rows `x`, shaped (rows, outputs).

    It raises `DeviceError` if the core announces a fault, or runs another network.

    Args:
        core: From `load_core`.
        on: A simulator or a board, which runs the core's own Verilog, or else a model.
        load: A network to load into a loadable core first, where it stays. It may have fewer units.

    Example:
        >>> core = load_core(export_core(network, "core", lanes=1).manifest)
        >>> (predict_core(core, x, on="icarus") == predict(network, x)).all().item()
        True
    """
    spec, network = core.spec, load or core.network
    if load is not None and not spec.loadable:
        raise InputError(f"{argument('load')} needs a core that was exported as loadable.")
    try:
        quantised = quantise(network, spec.geometry.bits, max_rounding=core.max_rounding)
    except InputError as error:
        raise InputError(f"{error} To change a core's options, export it again.") from None
    contents = spec.contents.replaced_by(quantised)
    if as_on(on).kind.design is None:
        return predict(network, x, on, bits=spec.geometry.bits, max_rounding=core.max_rounding)
    z = quantised.encode_inputs(network.input_rows(x))
    with harnessed(core, on) as (driver, _):
        port = LoadPort(driver) if spec.loadable else None
        if port is not None and load is not None:
            port.load(contents.stored, contents.checksum)
        elif port is not None:
            _check_identity(port, contents)
        return quantised.decode_outputs(trusted_outputs(driver, z))


def _check_identity(port: LoadPort, contents: Contents) -> None:
    if not port.runs(contents):
        held = "another network" if port.settled().whole else "no network"
        raise DeviceError(
            f"The core runs {held}, so its own scales would give wrong values. Name a network "
            f"with {argument('load')}, or flash the board again."
        )

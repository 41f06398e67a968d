"""Whether an exported core, on a simulator or a board, answers as the model does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.comparison.compare import DEFAULT_SECONDS, Compared
from rbfhil.export.core import Core
from rbfhil.hdl.host.harness import CoreFaultError
from rbfhil.hdl.host.load_port import LoadPort
from rbfhil.hdl.ip.loading.register_map import PortRegister
from rbfhil.model.support.arguments import whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Progress, no_progress
from rbfhil.running.backends import On
from rbfhil.shipped.checks import PortChecks, StreamChecks
from rbfhil.shipped.device import harnessed

_Checks = dict[str, Callable[[], str]]


@dataclass(frozen=True)
class CoreCheck:
    label: str
    #: What it ran, if it passed, and else what went wrong.
    covered: str | None = None
    mismatch: str | None = None


@dataclass(frozen=True, repr=False)
class CoreComparison(Compared):
    """What `compare_core` found. The verdict is `equal`.

    Attributes:
        backend: The name of the back end that ran the core.
        digest: The SHA-256 of the core's Verilog.
        checks: Each has a `label`, and what it `covered` or else its first `mismatch`.
        rows: How many of the given rows were checked.
        latency_cycles, cycles_per_row: As the harness counted them, if it came to that.
    """

    backend: str
    digest: str
    checks: tuple[CoreCheck, ...]
    rows: int
    latency_cycles: int | None
    cycles_per_row: float | None


def compare_core(
    core: Core,
    x: ArrayLike,
    on: str | On = "rtl",
    *,
    rows: int | None = None,
    seconds: float = DEFAULT_SECONDS,
    progress: Progress = no_progress,
) -> CoreComparison:
    """Check every word and flag of an exported core against the model, and count its cycles.

    A loadable core also takes another network and then its own, and a protected one runs its
    self-test. It ends with the network that it began with.

    Args:
        core: From `load_core`.
        x: The rows of inputs, which are taken in a random order.
        on: A simulator or a board, which runs the core's own Verilog.
        rows: The most of those rows to check, whatever the time.
        seconds: The time for those rows. The other checks always run.
        progress: Called with the rows done and their number.

    Example:
        >>> core = load_core(export_core(network, "core", lanes=1).manifest)
        >>> compare_core(core, x, on="icarus", rows=8).equal
        True
    """
    if not 0 < seconds < inf:
        raise InputError("The seconds of a comparison must be above zero.")
    spec, rows = core.spec, None if rows is None else whole_number("rows", rows, 1)
    z = spec.quantised.encode_inputs(core.network.input_rows(x))
    numbers = np.random.default_rng(0).permutation(len(z))[:rows]
    with harnessed(core, on) as (driver, kind):
        streams = StreamChecks(spec, driver)
        checks: _Checks = {
            "timing": streams.timing,
            "corners": streams.corners,
            "your rows": partial(streams.rows, z, numbers, inf if rows else seconds, progress),
        }
        found = tuple((_with_the_port if spec.loadable else _each)(streams, checks))
    counts = streams.rows_checked, streams.latency_cycles, streams.cycles_per_row
    return CoreComparison(kind.name, core.digest, found, *counts)


def _each(streams: StreamChecks, checks: _Checks) -> Iterator[CoreCheck]:
    for label, check in checks.items():
        try:
            yield CoreCheck(label, covered=check())
        except CoreFaultError as fault:
            yield CoreCheck(label, mismatch=str(fault))
            streams.driver.reset()


def _with_the_port(streams: StreamChecks, checks: _Checks) -> Iterator[CoreCheck]:
    spec, own = streams.spec, streams.spec.contents
    try:
        port = LoadPort(streams.driver)
        is_whole, identity = port.settled().whole, port.read(PortRegister.identity)
        begun_with = (port.stored(), identity) if is_whole else (own.stored, own.checksum)
        if not is_whole:
            yield CoreCheck("load port", mismatch="The core held no whole network to begin with.")
        loads = PortChecks(streams, port)
        checks |= {"another network": loads.another_network, "its own again": loads.own_network}
        for channel in range(spec.protection.channels * spec.protection.announces):
            checks[f"self-test of channel {channel}"] = partial(loads.self_test, channel)
        try:
            if not port.runs(own):
                port.load(own.stored, own.checksum)
            yield from _each(streams, checks)
        finally:
            port.load(*begun_with)
    except CoreFaultError as fault:
        yield CoreCheck("load port", mismatch=f"{fault} It may now hold another network, or none.")

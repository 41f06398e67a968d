"""Opening the device that runs an exported core, and getting answers that can be trusted."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, cast

from rbfhil.export.core import Core
from rbfhil.hdl.bench.harness.registers import SIGHTS
from rbfhil.hdl.host.harness import CoreFaultError, HarnessDriver
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Ints
from rbfhil.running.backends import BOARD, VIRTUAL_BOARD, BackendKind, On, as_on

logger = logging.getLogger(__name__)


class Harnessed(NamedTuple):
    driver: HarnessDriver
    kind: BackendKind


@contextmanager
def harnessed(core: Core, on: str | On) -> Iterator[Harnessed]:
    on = as_on(on).resolved()
    if on.kind.design is None or not on.kind.reads_verilog or on.kind.opener is None:
        raise InputError(
            f"'{on.backend}' cannot run a core's Verilog. Use {argument('on')} to name a board, or "
            "a simulator of Verilog: cxxrtl needs a C++ compiler, and icarus and verilator "
            "need those programs."
        )
    for name in ("jobs", "scheduler"):
        if getattr(on, name) is not None:
            raise InputError(f"Leave out {argument(name, of='On')}: a core runs on one device.")
    with on.kind.opener(core, **{name: getattr(on, name) for name in on.kind.takes}) as opened:
        driver = cast(HarnessDriver, opened)
        board = VIRTUAL_BOARD if driver.simulated else BOARD
        yield Harnessed(driver, board if on.kind.design == "flashed" else on.kind)


def in_words(seen: list[str]) -> str:
    return f"The core {', and '.join(SIGHTS[name] for name in seen)}."


def trusted_outputs(driver: HarnessDriver, z: Ints) -> Ints:
    """The output words for `z`, unless the core has cast doubt on any."""
    words = driver.outputs(z)
    if not all(name.startswith("failed") for name in driver.seen):
        raise CoreFaultError(f"{in_words(driver.seen)} Its answers cannot be trusted.")
    if driver.seen:
        logger.warning("%s The others outvoted it.", in_words(driver.seen))
    return words

"""Repairing a loadable core through its own ports."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.export.core import Core
from rbfhil.hdl.host.load_port import LoadPort
from rbfhil.hdl.ip.loading.contents import Contents
from rbfhil.hdl.ip.loading.register_map import REGISTER_BYTES
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import Backend
from rbfhil.model.numbers.quantise import quantise
from rbfhil.model.repair.trials import check_repairable
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import DeviceError, InputError
from rbfhil.model.support.types import Ints
from rbfhil.results.repair import Repair, repair_on
from rbfhil.running.backends import OWN_SYSTEM, On
from rbfhil.shipped.device import harnessed, trusted_outputs


class System(Protocol):
    """A loadable core in a system of the user's. `repair_core` describes its methods."""

    def read(self, offset: int, /) -> int: ...

    def write(self, offset: int, value: int, /) -> object: ...

    def run(self, words: Ints, /) -> ArrayLike: ...


def repair_core(
    core: Core,
    x: ArrayLike,
    y: ArrayLike,
    on: str | On | System = "rtl",
    *,
    test: tuple[ArrayLike, ArrayLike] | None = None,
) -> Repair:
    """Probe a loadable core, solve for new weights, and load them if they are better.

    Otherwise, and after an error, the core gets back the exported network. It must not run another
    at the start, and nothing else may use it meanwhile.

    Args:
        core: From `load_core`.
        x, y: The rows to learn from.
        on: A simulator, a board, or any object of yours with three methods. `read(offset)` and
            `write(offset, value)` reach the load port's register at a byte's offset. `run(words)`
            takes input words shaped (rows, inputs), and gives the signed output words.
        test: Other rows `(x, y)` to measure the errors on as well.
    """
    spec, campaign = core.spec, core.campaign(x, y, "none")
    if not spec.loadable:
        raise InputError(
            f"A repair loads new weights. Export the core with {argument('loadable')}."
        )
    check_repairable(campaign)
    campaign.check_range()
    with _reached(core, on) as (chip, backend):
        port, kept = chip.port, spec.contents
        port.check_shape(kept)
        if port.settled().whole and not port.runs(kept):
            raise DeviceError(
                "The core runs another network, which a repair would replace. A repair starts from "
                "the exported one, so load that or flash the board again."
            )
        try:
            lent = nullcontext(cast(Backend, chip))
            repaired = repair_on(lambda _: lent, backend, campaign, 0, test)
            # The device has been checked with these very words, so no estimate need judge them.
            kept = Contents(quantise(repaired.network, spec.geometry.bits, max_rounding=np.inf))
        finally:
            port.load(kept.stored, kept.checksum)
    return repaired


class _Chip(NamedTuple):
    port: LoadPort
    run: Callable[[Ints], Ints]

    def outputs_with(
        self, campaign: Campaign, trial: int, rows: range, stores: list[tuple[Ints, int]]
    ) -> Ints:
        z, outputs = campaign.sample_words(rows)[0], []
        for words, bias_shift in stores:
            contents = Contents(replace(campaign.quantised, words=words, bias_shift=bias_shift))
            self.port.load(contents.stored, contents.checksum)
            outputs.append(self.run(z))
        return np.array(outputs)


@contextmanager
def _reached(core: Core, on: str | On | System) -> Iterator[tuple[_Chip, str]]:
    """Also gives the back end's name."""
    if isinstance(on, str | On):
        with harnessed(core, on) as (driver, kind):
            yield _Chip(LoadPort(driver), partial(trusted_outputs, driver)), kind.name
    else:
        own = _Own(on, core)
        yield _Chip(LoadPort(own), own.run), OWN_SYSTEM.name


class _Own(NamedTuple):
    system: System
    core: Core

    def read_registers(self, offset: int, count: int) -> list[int]:
        return [int(self.system.read(offset + REGISTER_BYTES * n)) % 2**32 for n in range(count)]

    def write_registers(self, offset: int, words: Sequence[int]) -> None:
        for number, word in enumerate(words):
            self.system.write(offset + REGISTER_BYTES * number, word)

    def run(self, z: Ints) -> Ints:
        geometry, words = self.core.spec.geometry, np.asarray(self.system.run(z.copy()))
        top = 2 ** (geometry.format.output_bits - 1)
        is_whole = words.dtype.kind in "iu" and words.size == len(z) * geometry.outputs
        if not is_whole or words.min() < -top or words.max() >= top:
            raise DeviceError(
                f"`run` must give {geometry.outputs} signed integer(s) of "
                f"{geometry.format.output_bits} bits for each row."
            )
        return words.astype(np.int64).reshape(len(z), -1)

"""The networks that a design can choose from: one for each word size that is accurate enough."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from rbfhil.data.training import Dataset
from rbfhil.model.hardening.bounded import harden_to_error
from rbfhil.model.network import Network
from rbfhil.model.numbers.bound import single_fault_bound
from rbfhil.model.numbers.formats import DEFAULT_BITS, WORD_SIZES
from rbfhil.model.numbers.quantise import Quantised, quantise
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import cached, digest
from rbfhil.model.support.sources import source_digest
from rbfhil.model.support.types import Floats
from rbfhil.model.training.quality import AccuracyError, errors_in_words
from rbfhil.model.training.train import train
from rbfhil.running.provenance import data_digest

logger = logging.getLogger(__name__)

_NETWORK, _FAILURE = "network.json", "failure.json"
#: The first changes the network's shape for fewer units, and the second keeps its answers.
_HARDENINGS = "tuned", "paper"


class OutOfReachError(Exception):
    """No network is accurate enough. The message says why."""

    def __init__(self, message: str, errors: Floats | None) -> None:
        super().__init__(message)
        #: That of the best network, unless the words cannot carry it.
        self.worst_error = None if errors is None else float(np.abs(errors).max())


def accurate_networks(data: Dataset, within: tuple[float, ...]) -> list[Quantised]:
    """From the usual word size down while that works, or else with the first longer one."""
    found = []
    for bits in range(DEFAULT_BITS, WORD_SIZES[0] - 1, -1):
        network, failure = _trained(data, within, bits)
        if failure:
            break
        found.append(quantise(network, bits))
    while failure and not found:
        if failure["limited_by"] != "bits" or bits == WORD_SIZES[-1]:
            errors = errors_in_words(network, data.x, data.y, bits)
            raise OutOfReachError(failure["message"], errors)
        bits += 1
        network, failure = _trained(data, within, bits)
    return found or [quantise(network, bits)]


def _trained(data: Dataset, within: tuple[float, ...], bits: int) -> tuple[Network, dict[str, str]]:
    """The best network, and if it falls short, what it is `limited_by` and a `message`."""

    def work(folder: Path) -> None:
        logger.info(f"Training for {bits}-bit words.")
        columns = {"inputs": data.inputs, "outputs": data.outputs, "classes": data.classes}
        try:
            network, failure = train(data.x, data.y, within=within, bits=bits, **columns), {}  # type: ignore[arg-type]
        except AccuracyError as error:
            network = error.network
            failure = {"limited_by": error.limited_by, "message": str(error)}
        network.save(folder / _NETWORK)
        (folder / _FAILURE).write_text(json.dumps(failure))

    folder = _kept(work, data, within, bits)
    return Network.load(folder / _NETWORK), json.loads((folder / _FAILURE).read_bytes())


def bounds_faults(words: Quantised, limits: tuple[float, ...]) -> bool:
    """Whether no single fault in the network moves an output by more than `limits`."""
    return bool((single_fault_bound(words) <= np.array(limits)).all())


def worst_errors(words: Quantised, data: Dataset) -> Floats:
    """Of each output on all rows, as the hardware computes it."""
    errors = words.answers(words.network.scale_inputs(data.x)) - data.y
    return np.asarray(np.abs(errors).max(axis=0))


def hardened(
    words: Quantised, data: Dataset, within: tuple[float, ...], limits: tuple[float, ...]
) -> Iterator[Quantised]:
    """A network that `bounds_faults` and is still accurate enough, if one is found."""
    bits = words.format.bits

    def work(folder: Path) -> None:
        logger.info(f"Hardening the network for {bits}-bit words.")
        for method in _HARDENINGS:
            with suppress(InputError):  # the limits are out of this method's reach
                found = harden_to_error(words.network, data.x, data.y, limits, method, bits=bits)
                if (worst_errors(quantise(found, bits), data) <= np.array(within)).all():
                    found.save(folder / _NETWORK)
                    return

    if (path := _kept(work, data, within, bits, limits) / _NETWORK).exists():
        yield quantise(Network.load(path), bits)


def _kept(work: Callable[[Path], None], data: Dataset, *settings: object) -> Path:
    given = repr((data.inputs, data.outputs, settings))
    return cached("networks", digest(_software(), data_digest(data.x, data.y), given), work)


@cache
def _software() -> str:
    return digest(source_digest(__name__), *map(version, ("numpy", "scipy")))

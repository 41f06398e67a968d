"""Users' data files, read as they were saved.

The readers load on first use, so that the command line can name `ReadOptions` at no cost.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rbfhil.data.options import ReadOptions

if TYPE_CHECKING:
    from rbfhil.data.matching import read_inputs, read_samples
    from rbfhil.data.predictions import write_predictions
    from rbfhil.data.training import Dataset, read_training_data

__all__ = [
    "Dataset",
    "ReadOptions",
    "read_inputs",
    "read_samples",
    "read_training_data",
    "write_predictions",
]

_MODULES = {
    "Dataset": "training",
    "read_inputs": "matching",
    "read_samples": "matching",
    "read_training_data": "training",
    "write_predictions": "predictions",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

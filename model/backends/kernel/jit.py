"""Compiles the model's shared arithmetic, and loops around it, with Numba."""

from collections.abc import Callable
from inspect import getmembers, isfunction
from typing import Any

from numba.extending import register_jitable

from rbfhil.model.faults import draws, generator, strikes
from rbfhil.model.numbers import arithmetic, formats, sites
from rbfhil.model.support.compiling import compiled
from rbfhil.model.support.sources import source_digest

# Nothing in a kernel allocates, so reference counting can go; Numba has no public name for that.
# Fusing a multiplication with an addition is safe, because neither of them ever rounds.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nnan", "nsz"}, "_nrt": False}

_SHARED = (arithmetic, draws, formats, sites, generator, strikes)

#: Numba's cache notices a change to an entry point's own file only, and to its closure. An entry
#: point closes over this, so that a change to anything it calls compiles it anew.
SOURCE_DIGEST = int(source_digest("rbfhil.model.backends.kernel")[:15], 16)


def step[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Let kernels call `function`. It is always inlined, as a call would copy whole tuples."""
    register_jitable(forceinline=True, **_OPTIONS)(function)
    return function


def entry_point[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile a kernel's outermost `function`."""
    return compiled(function, **_OPTIONS)


for _module in _SHARED:
    for _, _function in getmembers(_module, isfunction):
        if _function.__module__ == _module.__name__:
            step(_function)

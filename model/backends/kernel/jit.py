"""Compiles the model's shared arithmetic, and loops around it, with Numba."""

from collections.abc import Callable
from contextlib import suppress
from inspect import getmembers, isfunction
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from rbfhil.model.faults import draws, generator, strikes
from rbfhil.model.numbers import arithmetic, formats, sites
from rbfhil.model.support.files import provide_user_cache
from rbfhil.model.support.sources import source_digest

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# Nothing in a kernel allocates, so reference counting can go; Numba has no public name for that.
# Fusing a multiplication with an addition is safe, because neither of them ever rounds.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nnan", "nsz"}, "_nrt": False}

_SHARED = (arithmetic, draws, formats, sites, generator, strikes)

#: Numba's cache notices a change to an entry point's own file only, and to its closure. An entry
#: point closes over this, so that a change to anything it calls compiles it anew.
SOURCE_DIGEST = int(source_digest("rbfhil.model.backends.kernel")[:15], 16)


def step(function: FunctionT) -> FunctionT:
    """Let kernels call `function`. It is always inlined, as a call would copy whole tuples."""
    register_jitable(forceinline=True, **_OPTIONS)(function)
    return function


def entry_point(function: FunctionT) -> FunctionT:
    """Compile `function` at its first call, or load it from Numba's cache."""
    provide_user_cache()
    compiled = _dispatcher(function)

    def call(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        # A file of the cache is cut short, or names a type that an upgrade has moved.
        except (EOFError, UnpicklingError, AttributeError, ImportError):
            # This empties the cache. On `compiled` it would also free code that threads may run.
            _dispatcher(function).recompile()
            return compiled(*arguments)

    return cast(FunctionT, call)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba imports all that it could compile, with SciPy's linear algebra, before it even loads.

    That is a fifth of a short command. Compiling imports it anyway, if it comes to that.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _dispatcher(function: Callable[..., Any]) -> Any:
    dispatcher = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # Numba can write to none of its folders
        dispatcher._cache = _QuickCache(function)
    return dispatcher


for _module in _SHARED:
    for _, _function in getmembers(_module, isfunction):
        if _function.__module__ == _module.__name__:
            step(_function)

"""Compiling a function with Numba, through a cache that may be damaged or read-only."""

from collections.abc import Callable
from contextlib import suppress
from pickle import UnpicklingError
from typing import Any, cast

# Numba imports a part of this at a first call. If another thread is then importing the whole, the
# two deadlock.
import scipy.linalg  # noqa: F401
from numba import njit

from rbfhil.model.support.files import provide_user_cache


def compiled[FunctionT: Callable[..., Any]](function: FunctionT, **options: Any) -> FunctionT:
    """Compile `function` at its first call, or load it from Numba's cache."""
    provide_user_cache()
    dispatcher = _dispatcher(function, options)

    def call(*arguments: Any) -> Any:
        try:
            return dispatcher(*arguments)
        # A file of the cache is cut short, or names a type that an upgrade has moved.
        except EOFError, UnpicklingError, AttributeError, ImportError:
            # This empties the cache. On `dispatcher` it would free code that threads may run.
            _dispatcher(function, options).recompile()
            return dispatcher(*arguments)

    return cast(FunctionT, call)


def _dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    dispatcher = njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # Numba can write to none of its folders
        dispatcher.enable_caching()
    return dispatcher

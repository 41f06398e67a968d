"""Compiling a function with Numba, through a cache that may be damaged or read-only."""

from collections.abc import Callable
from contextlib import suppress
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from rbfhil.model.support.files import provide_user_cache

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def compiled(function: FunctionT, **options: Any) -> FunctionT:
    """Compile `function` at its first call, or load it from Numba's cache."""
    provide_user_cache()
    dispatcher = _dispatcher(function, options)

    def call(*arguments: Any) -> Any:
        try:
            return dispatcher(*arguments)
        # A file of the cache is cut short, or names a type that an upgrade has moved.
        except (EOFError, UnpicklingError, AttributeError, ImportError):
            # This empties the cache. On `dispatcher` it would free code that threads may run.
            _dispatcher(function, options).recompile()
            return dispatcher(*arguments)

    return cast(FunctionT, call)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba imports all that it could compile, with SciPy's linear algebra, before it even loads.

    That is a fifth of a short command. Compiling imports it anyway, if it comes to that.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    dispatcher = njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # Numba can write to none of its folders
        dispatcher._cache = _QuickCache(function)
    return dispatcher

"""A second core for hardening. Each task's arithmetic is its own, so the cores change no bit."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

from threadpoolctl import threadpool_limits

#: On smaller arrays, handing a task over and sharing Python's lock cost more than they save.
_FEWEST_VALUES = 50_000

_second_thread: ContextVar[ThreadPoolExecutor | None] = ContextVar("second_thread", default=None)


@contextmanager
def two_threads() -> Iterator[None]:
    """Lend `side_by_side` a thread in place of BLAS's own, whose number would change the sums."""
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as thread:
        token = _second_thread.set(thread)
        try:
            yield
        finally:
            _second_thread.reset(token)


def side_by_side[FirstT, SecondT](
    first: Callable[[], FirstT], second: Callable[[], SecondT], values: int
) -> tuple[FirstT, SecondT]:
    """The results of two independent tasks, which work on arrays of about that many `values`."""
    thread = _second_thread.get()
    if thread is None or values < _FEWEST_VALUES:
        return first(), second()
    later = thread.submit(second)
    return first(), later.result()

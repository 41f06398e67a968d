"""Work that waits on outside programs, done in a thread while the caller gets on with its own."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event, Thread

#: Time enough to end a program. A thread that waits for another process's build is left behind.
_SECONDS_TO_STOP = 2.0

_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def in_background[Made](work: Callable[[], Made]) -> Iterator[Callable[[], Made]]:
    """Start `work`, and yield a function that waits for it, and returns or raises what it did.

    Leaving the block, as Ctrl-C does, ends the program that `work` is running.
    """
    outcome, abandoned = Future[Made](), Event()

    def run() -> None:
        _abandoned.set(abandoned)
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = Thread(target=run, daemon=True)
    thread.start()
    try:
        yield outcome.result
    finally:
        abandoned.set()
        thread.join(_SECONDS_TO_STOP)


def stop_if_abandoned() -> None:
    """Raise if this is background work that nobody waits for any more. No signal tells a thread."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError

"""Who does the pieces of a campaign: threads, processes or a Dask cluster, all alike."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from typing import Any

from rbfhil.backends import Device, open_backend
from rbfhil.model.campaign import Campaign
from rbfhil.model.errors import ToolError
from rbfhil.model.tally import Backend

#: Takes a back end, a campaign and one item of work.
Task = Callable[[Backend, Campaign, Any], Any]


class BackendPool(ExitStack):
    """Keeps simulators running from one piece to the next; each serves one thread at a time."""

    def __init__(self) -> None:
        super().__init__()
        self._idle: dict[Device, deque[Backend]] = defaultdict(deque)

    @contextmanager
    def lend(self, device: Device) -> Iterator[Backend]:
        try:
            backend = self._idle[device].pop()
        except IndexError:
            backend = self.enter_context(open_backend(device))
        yield backend
        self._idle[device].append(backend)

    def perform(
        self, device: Device, task: Task, campaign: Campaign, items: list[Any]
    ) -> list[Any]:
        with self.lend(device) as backend:
            return [task(backend, campaign, item) for item in items]


def perform_alone(device: Device, task: Task, campaign: Campaign, items: list[Any]) -> list[Any]:
    """For a worker in another process, which leaves nothing running."""
    with BackendPool() as pool:
        return pool.perform(device, task, campaign, items)


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def local_executor(device: Device, jobs: int) -> Executor:
    """Amaranth's simulator is Python, so it needs processes. The others let go of the GIL."""
    if device.on.backend == "amaranth":
        return ProcessPoolExecutor(jobs, get_context("spawn"))
    return ThreadPoolExecutor(jobs)


def connect_dask(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ToolError(
            "--scheduler needs Dask. In rbfhil's folder, run `pip install '.[dask]'`."
        ) from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ToolError(f"No Dask scheduler answers at {address}: {error}") from None


def in_order(
    submit: Callable[[Any], Any], items: Iterable[Any], ahead: int
) -> Generator[Any, None, None]:
    """The results of `submit`'s futures, with at most `ahead` of them under way."""
    pending: deque[Any] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()

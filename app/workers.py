"""Who does the pieces of a campaign: threads, processes or a Dask cluster, all alike."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing import get_context
from typing import Any, cast

from rbfhil.backends import Device, open_backend
from rbfhil.model.campaign import Campaign
from rbfhil.model.errors import ToolError
from rbfhil.model.pieces import Piece
from rbfhil.model.tally import Backend

Task = Callable[[Backend, Campaign, Piece], Any]

#: Work sent to a cluster at once. It has to outweigh starting a simulator there.
_REMOTE_SECONDS = 2.0
#: Batches under way for each worker, so that none waits while an earlier answer is late.
_AHEAD = 3


@dataclass(frozen=True)
class Job:
    """What is to be done with each piece."""

    device: Device
    task: Task
    campaign: Campaign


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

    def perform(self, job: Job, pieces: list[Piece]) -> list[Any]:
        with self.lend(job.device) as backend:
            return [job.task(backend, job.campaign, piece) for piece in pieces]


def _perform_alone(job: Job, pieces: list[Piece]) -> list[Any]:
    """For a worker in another process, which leaves nothing running."""
    with BackendPool() as pool:
        return pool.perform(job, pieces)


def local_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def locally(pool: BackendPool, job: Job, pieces: Iterable[Piece], workers: int) -> Iterator[Any]:
    if workers == 1:
        for piece in pieces:
            yield from pool.perform(job, [piece])
        return
    # Amaranth's simulator is Python, so it needs processes. The others let go of the GIL.
    executor: Executor = ThreadPoolExecutor(workers)
    perform: Callable[[Job, list[Piece]], list[Any]] = pool.perform
    if job.device.on.backend == "amaranth":
        executor, perform = ProcessPoolExecutor(workers, get_context("spawn")), _perform_alone
    try:
        with _blas_threads(job):
            yield from _in_order(
                lambda some: executor.submit(perform, job, some), pieces, 1, workers
            )
    except BrokenExecutor:
        raise ToolError(
            "A worker process has died. A script that gives `amaranth` several jobs needs the "
            'guard `if __name__ == "__main__":`.'
        ) from None
    finally:
        # Threads must end before their simulators are closed. Processes hold their own.
        executor.shutdown(wait=isinstance(executor, ThreadPoolExecutor), cancel_futures=True)


def _blas_threads(job: Job) -> AbstractContextManager[Any]:
    """The workers of `float` fill the cores already, and BLAS's own threads would fight them."""
    if job.device.on.backend != "float":
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return cast(AbstractContextManager[Any], threadpool_limits(1))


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


def on_cluster(
    client: Any, job: Job, pieces: Iterable[Piece], count: int, seconds_each: float
) -> Iterator[Any]:
    workers = max(1, sum(client.nthreads().values()))
    batch = max(1, min(int(_REMOTE_SECONDS / seconds_each), count // (4 * workers)))
    # Sent once. As a task's result, unlike scattered data, it survives the loss of a worker.
    shared = client.submit(partial(Job, job.device, job.task, job.campaign), pure=False)
    submit = partial(client.submit, _perform_alone, shared, pure=False)
    return _in_order(submit, pieces, batch, workers)


def _in_order(
    submit: Callable[[list[Piece]], Any], pieces: Iterable[Piece], batch: int, workers: int
) -> Iterator[Any]:
    """Each piece's answer, from futures of `batch` pieces of which only a few exist at a time."""
    remaining, pending = iter(pieces), deque[Any]()
    try:
        while some := list(islice(remaining, batch)):
            pending.append(submit(some))
            if len(pending) >= _AHEAD * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()

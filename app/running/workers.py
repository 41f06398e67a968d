"""Who does the pieces of a campaign or an assessment on this machine: threads or processes."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing import get_context
from typing import Any, cast

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import Backend
from rbfhil.model.support.errors import ToolError
from rbfhil.running.devices import Device
from rbfhil.running.planning import Piece

Task = Callable[[Backend, Campaign, Piece], Any]
#: Gives an answer for each of some pieces. A cluster or a process needs one that can be pickled.
Work = Callable[[list[Any]], list[Any]]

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
            backend = self.enter_context(device.open())
        yield backend
        self._idle[device].append(backend)

    def perform(self, job: Job, pieces: list[Piece]) -> list[Any]:
        with self.lend(job.device) as backend:
            return [job.task(backend, job.campaign, piece) for piece in pieces]


def perform_alone(job: Job, pieces: list[Piece]) -> list[Any]:
    """For a worker in another process, which leaves nothing running."""
    with BackendPool() as pool:
        return pool.perform(job, pieces)


def local_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def locally(pool: BackendPool, job: Job, pieces: Iterable[Piece], workers: int) -> Iterator[Any]:
    if workers > 1 and job.device.on.kind.workers == "processes":
        yield from _in_processes(partial(perform_alone, job), pieces, workers)
        return
    with _blas_threads(job) if workers > 1 else nullcontext():
        yield from in_threads(partial(pool.perform, job), pieces, workers)


def in_threads(work: Work, pieces: Iterable[Any], workers: int) -> Iterator[Any]:
    """Each piece's answer, in order. No thread outlives the iterator."""
    if workers == 1:
        yield from (answer for piece in pieces for answer in work([piece]))
        return
    with ThreadPoolExecutor(workers) as threads:
        yield from in_order(lambda some: threads.submit(work, some), pieces, 1, workers)


def _in_processes(work: Work, pieces: Iterable[Any], workers: int) -> Iterator[Any]:
    processes = ProcessPoolExecutor(workers, get_context("spawn"))
    try:
        yield from in_order(lambda some: processes.submit(work, some), pieces, 1, workers)
    except BrokenExecutor:
        raise ToolError(
            "A worker process has died. A script that gives `amaranth` several jobs needs the "
            'guard `if __name__ == "__main__":`.'
        ) from None
    finally:
        processes.shutdown(wait=False, cancel_futures=True)


def _blas_threads(job: Job) -> AbstractContextManager[Any]:
    """Workers of `float` or of repairs fill the cores already. BLAS's threads would fight them."""
    if job.device.on.kind.workers != "threads without BLAS's" and job.campaign.repair is None:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return cast(AbstractContextManager[Any], threadpool_limits(1))


def in_order(
    submit: Callable[[list[Any]], Any], pieces: Iterable[Any], batch: int, workers: int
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

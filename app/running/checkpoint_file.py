"""What every checkpoint does: save now and then, and refuse a file that is not its own."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from rbfhil.model.campaign import Campaign
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath, write_text
from rbfhil.running.checkpoint_format import Envelope, read_envelope

#: Work between two saves; more where that keeps saving within `SAVING_SHARE` of the time.
SECONDS_BETWEEN = 1.0
SAVING_SHARE = 0.05


class CheckpointFile:
    """The checkpoint of a `work`, such as a campaign. Without a path, it keeps nothing."""

    def __init__(self, path: StrPath | None, work: str) -> None:
        self.path, self._work = None if path is None else Path(path), work
        # The first save comes at once, to show a path that cannot be written before hours pass.
        self._due = time.monotonic()

    @contextmanager
    def held(self) -> Iterator[Self]:
        """Keep other runs from the file, since two would spoil each other's work."""
        if self.path is None:
            yield self
            return
        from filelock import FileLock, Timeout

        place = self.path.resolve()
        lock = FileLock(place.with_name(f".{place.name}.lock"), blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is using {self.path}. Wait for it, or give this one other file names."
            ) from None
        try:
            yield self
        finally:
            with suppress(OSError):  # Windows keeps a file that is open
                Path(lock.lock_file).unlink()
            lock.release()

    def read(self, campaign: Campaign | None = None) -> Envelope | None:
        """What has been saved, if anything. `campaign` is as for `read_envelope`."""
        if self.path is None or not self.path.exists():
            return None
        with offering_a_fresh_start():
            saved = read_envelope(self.path, campaign)
            if saved.work != self._work:
                raise InputError(f"{self.path} is not the checkpoint of any {self._work}.")
        return saved

    def save(self, contents: Callable[[], dict[str, Any]], now: bool = False) -> None:
        """If it is time, write the fields of an `Envelope` that `contents` gives."""
        began = time.monotonic()
        if self.path is not None and (now or began >= self._due):
            write_text(self.path, Envelope.model_construct(work=self._work, **contents()).text())
            self._due = began + max(SECONDS_BETWEEN, (time.monotonic() - began) / SAVING_SHARE)

    def check(self, differing: Sequence[str], same_results: Callable[[], bool]) -> None:
        """Raise unless the file is of this very work."""
        if differing:
            raise InputError(
                f"{self.path} is the checkpoint of another {self._work}: "
                f"it differs in {', '.join(differing)}."
            )
        if not same_results():
            raise InputError(
                f"{self.path} comes from a release of rbfhil that gives other results for this "
                f"{self._work}, so only that release can finish it."
            )


@contextmanager
def offering_a_fresh_start() -> Iterator[None]:
    """Add the way out to any refusal of a checkpoint."""
    try:
        yield
    except InputError as error:
        raise InputError(
            f"{error} To start afresh, remove that file or name another with "
            f"{argument('checkpoint')}."
        ) from None

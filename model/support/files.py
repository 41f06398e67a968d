"""Writing files so that a failure leaves the old ones as they were, and caching builds."""

import atexit
import hashlib
import logging
import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rbfhil.model.support.errors import InputError

StrPath = str | os.PathLike[str]

#: The last file written to a cache entry. It holds the checksums of the others.
_SEAL = ".complete"


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block ends well."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is a folder or a device. Name a file to write.")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{secrets.token_hex(4)}-{target.name}")
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        if error.filename == str(scratch):
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def check_writable(path: StrPath) -> None:
    """Raise now the `OSError` that writing `path` would raise after long work."""
    (folder := Path(path).resolve().parent).mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def refuse_overwriting(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None]) -> None:
    """Raise if an output is one of the inputs or another output, under whatever name."""
    taken = [Path(path).resolve() for path in inputs if path is not None]
    for output in (Path(path) for path in outputs if path is not None):
        for other in taken:
            linked = output.exists() and other.exists() and output.samefile(other)
            if linked or output.resolve() == other:
                raise InputError(
                    f"Writing {output} would overwrite a file that this command reads or writes. "
                    "Choose another name."
                )
        taken.append(output.resolve())


def digest(*parts: str | bytes) -> str:
    """A short name for the contents of `parts`."""
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return hasher.hexdigest()[:20]


def provide_user_cache() -> None:
    """Numba and Yosys fail unless they can write to the user's cache folder, so see to one."""
    from platformdirs import user_cache_path

    if _is_writable(user_cache_path()):
        return
    if (chosen := os.environ.get("RBFHIL_CACHE")) and _is_writable(Path(chosen)):
        os.environ["XDG_CACHE_HOME"] = str(Path(chosen, "tools").resolve())
        return
    logging.getLogger(__name__).info(
        "%s cannot be written, so what is compiled now will not be kept. "
        "Set RBFHIL_CACHE to a folder that can.",
        chosen or user_cache_path(),
    )
    os.environ["XDG_CACHE_HOME"] = folder = tempfile.mkdtemp(prefix="rbfhil-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)


def _is_writable(folder: Path) -> bool:
    try:
        check_writable(folder / "any")
    except OSError:
        return False
    return True


def cache_root() -> Path:
    from platformdirs import user_cache_path

    provide_user_cache()
    return Path(os.environ.get("RBFHIL_CACHE") or user_cache_path("rbfhil")).resolve()


def cached(kind: str, key: str, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills for `key`, once, however many processes ask.

    If a file in it has since been lost or damaged, it is built again.
    """
    from filelock import FileLock

    folder = cache_root() / kind / key
    if not _is_intact(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not _is_intact(folder):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                (folder / _SEAL).write_bytes(_checksum(folder))
    return folder


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / _SEAL).read_bytes() == _checksum(folder)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    """The checksums of a folder's files, but for hidden ones: the seal, and file managers' own."""
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    return str([zlib.crc32(path.read_bytes()) for path in files]).encode()

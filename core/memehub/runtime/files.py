"""Where memehub keeps things, what it names them by, and how it writes them safely."""

from __future__ import annotations

import glob
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from memehub.errors import MemehubError


def cache_folder() -> Path:
    chosen = os.environ.get("MEMEHUB_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("memehub")


def fingerprint(*parts: object) -> str:
    """A short, stable digest of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def atomic_write(path: Path, rename: Callable[[Path, Path], object] = os.replace) -> Iterator[Path]:
    """Yield a name at which to make a file or folder. On success it is synced and renamed."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _staging_folder(path) as staging:
            yield (partial := staging / path.name)
            for written in (partial, *partial.rglob("*")):
                _sync(written)
            rename(partial, path)
            _sync(path.parent)
    except OSError as error:
        raise MemehubError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def _staging_folder(path: Path) -> Iterator[Path]:
    """A writer holds its folder's lock, so a folder whose lock is free was left by a kill."""
    from filelock import FileLock

    stem = f".{path.name[:40]}"
    for other in path.parent.glob(f"{glob.escape(stem)}.{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError):  # a held lock raises TimeoutError
            # An empty folder is one whose writer is about to take the lock.
            if any(entry.name != ".lock" for entry in other.iterdir()):
                FileLock(other / ".lock").acquire(blocking=False).lock.release()
                shutil.rmtree(other)
    staging = path.with_name(f"{stem}.{uuid.uuid4().hex[:8]}.partial")
    staging.mkdir()
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, staging, ignore_errors=True)
        stack.enter_context(FileLock(staging / ".lock"))
        yield staging


def _sync(path: Path) -> None:
    if path.is_symlink():
        return
    if path.is_file():
        # Windows syncs only what is open for writing.
        with path.open("rb+" if os.name == "nt" else "rb") as stream:
            os.fsync(stream.fileno())
    else:
        with suppress(OSError):  # Windows and some network drives cannot sync a folder
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

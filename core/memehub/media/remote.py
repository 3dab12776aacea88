"""Shared and object storage, through fsspec. Only a URL that the user typed gets here."""

from __future__ import annotations

import io
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from memehub.errors import MemehubError, MissingComponentError, UsageError, describe
from memehub.media.files import File, disk_file, is_clutter, list_folder
from memehub.runtime.install import install_hint

# s3fs would read 50 MiB ahead at each seek, and a ZIP's entries are not read in their order.
_READ_AHEAD = 2**16
_OBJECT_STORES = {"s3", "s3a", "gs", "gcs", "az", "abfs", "abfss"}


def is_url(place: object) -> bool:
    return isinstance(place, str) and re.match(r"[a-z][a-z0-9]+://", place) is not None


def require_local(place: str | PathLike[str] | None, option: str) -> None:
    """A `Path` drops one of a URL's two slashes."""
    if place and re.match(r"[a-z][a-z0-9]+:/", str(place)):
        raise UsageError(f"{option} must be on this machine, and cannot be a URL")


def locate(place: str | PathLike[str]) -> Path:
    """A path on disk, or for a URL one that behaves like it."""
    if not is_url(place):
        return Path(place)
    try:
        from upath import UPath
    except ImportError as error:
        raise MissingComponentError(f"URLs need fsspec. Run: {install_hint('ray')}") from error
    with reaching(place):
        path = UPath(place)
        path.fs  # noqa: B018  (connects, so that a missing package is reported here)
    return cast(Path, path)


@contextmanager
def reaching(place: object) -> Iterator[None]:
    """Each store's client has its own exceptions for credentials and connections."""
    try:
        yield
    except MemehubError:
        raise
    except ImportError as error:  # it names the package to install
        raise MissingComponentError(f"cannot reach {place}: {error}") from error
    except Exception as error:
        if not is_url(str(place)) and not isinstance(error, OSError):
            raise
        raise UsageError(f"cannot reach {place}: {describe(error)}") from error


@dataclass(frozen=True, eq=False)
class RemoteFile(File):
    system: Any
    path: str
    length: int

    def size(self) -> int:
        return self.length

    def open(self) -> IO[bytes]:
        try:
            return cast(
                IO[bytes], _Stream(self.system.open(self.path, "rb", block_size=_READ_AHEAD))
            )
        except Exception as error:
            raise OSError(describe(error)) from error


class _Stream(io.IOBase):
    """A failed read is an OSError, as on a disk, so that it costs one row and not the run."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def read(self, size: int = -1) -> bytes:
        try:
            return self._stream.read(size)
        except Exception as error:
            raise OSError(describe(error)) from error

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._stream.close()


def file_at(path: Any) -> File:
    if not hasattr(path, "fs"):
        return disk_file(path)
    return RemoteFile(PurePosixPath(path.name), str(path), path.fs, path.path, path.stat().st_size)


def files_below(folder: Any) -> list[File]:
    if not hasattr(folder, "fs"):
        return list_folder(folder)
    # One listing, where walking would take a request for each folder and file.
    found: list[File] = []
    for path, facts in folder.fs.find(folder.path, detail=True).items():
        name = PurePosixPath(path).relative_to(folder.path)
        if not path.endswith("/") and not any(map(is_clutter, name.parts)):
            size = folder.fs.size(path) if facts.get("islink") else facts["size"]
            source = f"{str(folder).rstrip('/')}/{name}"
            found.append(RemoteFile(name, source, folder.fs, path, size))
    return found


def check_destination(path: Any) -> None:
    """Making the folders on the way would also make a mistyped bucket."""
    with reaching(path):
        if path.protocol in _OBJECT_STORES:
            bucket = path.path.strip("/").partition("/")[0]
            try:
                path.fs.ls(bucket)
            except FileNotFoundError:
                raise UsageError(f"there is no bucket named '{bucket}'") from None
            except PermissionError:
                pass  # writing may be allowed where listing is not


def upload(local: Path, path: Any) -> None:
    try:
        if path.protocol in _OBJECT_STORES:  # these show a file only when it is whole
            path.fs.put_file(str(local), path.path)
        else:
            path.fs.makedirs(path.parent.path, exist_ok=True)
            # Not named after the file, since `mv` takes brackets in a source for a pattern.
            partial = path.with_name(f".{uuid.uuid4().hex}.partial").path
            path.fs.put_file(str(local), partial)
            path.fs.mv(partial, path.path)
    except Exception as error:
        raise MemehubError(f"cannot write {path}: {describe(error)}") from error

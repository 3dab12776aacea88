"""Paths and addresses alike, the latter through fsspec. Only one that the user typed gets here."""

from __future__ import annotations

import io
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from memehub.errors import MemehubError, MissingComponentError, UsageError, describe
from memehub.media.files import File, disk_file, is_clutter, list_folder, list_zip
from memehub.runtime.install import install_hint

# s3fs would read 50 MiB ahead at each seek, and a ZIP's entries are not read in their order.
_READ_AHEAD = 2**16
_OBJECT_STORES = {"s3", "s3a", "gs", "gcs", "az", "abfs", "abfss"}
# Up to the last @, since people do not escape the characters of a password.
_PASSWORD = re.compile(r"^\s*[a-z][\w+.-]+:/{1,2}[^:/]*(:.*)@", re.IGNORECASE | re.DOTALL)
_SECRET_FIELD = re.compile(
    r"(?<=[?&;\s])([\w-]*(?:password|pwd|secret|token|key|sig|signature)=(?:'[^']*'|[^&\s]+)&?)",
    re.IGNORECASE,
)
_typed: dict[str, str] = {}  # addresses with their secrets, by how they are shown


def hide_password(place: str | PathLike[str]) -> str:
    """What may be shown and stored of a path or an address. This process remembers the rest."""
    typed = fspath(place)
    if ":/" not in typed and "password=" not in typed:
        return typed
    hidden = {index for found in _secrets(typed) for index in range(*found.span(1))}
    if not hidden:
        return typed
    shown = "".join(x for index, x in enumerate(typed) if index not in hidden).rstrip("?& ")
    _typed[shown] = typed
    return shown


def _secrets(address: str) -> list[re.Match[str]]:
    return [*_PASSWORD.finditer(address), *_SECRET_FIELD.finditer(address)]


def with_password(shown: str) -> str:
    return _typed.get(shown, shown)


def without_passwords(message: str) -> str:
    """For a library's error, which may quote an address that `hide_password` has seen."""
    for shown, typed in list(_typed.items()):
        message = message.replace(typed, shown)
        for found in _secrets(typed):
            message = message.replace(found[1].rstrip("&"), "")
    return message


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
        path = UPath(with_password(str(place)))
        path.fs  # noqa: B018  (connects, so that a missing package is reported here)
    return cast(Path, path)


@contextmanager
def reaching(place: object) -> Iterator[None]:
    """Each store's client has its own exceptions for credentials and connections."""
    shown = hide_password(str(place))
    try:
        yield
    except MemehubError:
        raise
    except Exception as error:
        if not is_url(shown) and not isinstance(error, OSError | ImportError):
            raise
        # An ImportError names the package to install.
        kind = MissingComponentError if isinstance(error, ImportError) else UsageError
        problem = f"cannot reach {shown}: {without_passwords(describe(error))}"
        raise kind(problem) from (None if shown in _typed else error)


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
            raise OSError(without_passwords(describe(error))) from error


class _Stream(io.IOBase):
    """A failed read is an OSError, as on a disk, so that it costs one row and not the run."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def read(self, size: int = -1) -> bytes:
        try:
            return self._stream.read(size)
        except Exception as error:
            raise OSError(without_passwords(describe(error))) from error

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._stream.close()


def file_at(path: Any) -> File:
    if not hasattr(path, "fs"):
        return disk_file(path)
    source = hide_password(str(path))
    return RemoteFile(
        PurePosixPath(source.rpartition("/")[2]), source, path.fs, path.path, path.stat().st_size
    )


def files_in(place: Any, encoding: str = "utf-8") -> list[File]:
    """Those below a folder or in a ZIP, whose names are in `encoding`; or else the file itself."""
    with reaching(place):
        path = locate(place) if isinstance(place, str) else place
        if path.is_dir():
            return _files_below(path)
        file = file_at(path)
        return list_zip(file, encoding) if path.suffix.lower() == ".zip" else [file]


def _files_below(folder: Any) -> list[File]:
    if not hasattr(folder, "fs"):
        return list_folder(folder)
    # One listing, where walking would take a request for each folder and file.
    found: list[File] = []
    for path, facts in folder.fs.find(folder.path, detail=True).items():
        name = PurePosixPath(path).relative_to(folder.path)
        if not path.endswith("/") and not any(map(is_clutter, name.parts)):
            size = folder.fs.size(path) if facts.get("islink") else facts["size"]
            source = f"{hide_password(str(folder)).rstrip('/')}/{name}"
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
        raise MemehubError(without_passwords(f"cannot write {path}: {describe(error)}")) from None

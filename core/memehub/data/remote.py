"""Shared and object storage, through fsspec. Only a URL that the user typed gets here."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from memehub.data.files import File, is_clutter
from memehub.errors import MemehubError, MissingComponentError, UsageError
from memehub.remedies import install_hint


def is_url(place: object) -> bool:
    return isinstance(place, str) and re.match(r"[a-z][a-z0-9]+://", place) is not None


@dataclass(frozen=True, eq=False)
class RemoteFile(File):
    system: Any
    path: str
    length: int

    def size(self) -> int:
        return self.length

    def open(self) -> IO[bytes]:
        return self.system.open(self.path, "rb")


class Place:
    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")
        try:
            import fsspec
        except ImportError as error:
            raise MissingComponentError(f"URLs need fsspec. Run: {install_hint('ray')}") from error
        try:
            self._system, self._path = fsspec.url_to_fs(self._url)
        except ImportError as error:  # it names the package to install
            raise MissingComponentError(f"cannot reach {url}: {error}") from error
        except ValueError as error:
            raise UsageError(f"cannot reach {url}: {error}") from error

    def __str__(self) -> str:
        return self._url

    @property
    def suffix(self) -> str:
        return PurePosixPath(self._path).suffix

    @property
    def parent(self) -> Place:
        return Place(self._url.rpartition("/")[0])

    def exists(self) -> bool:
        return self._system.exists(self._path)

    def is_dir(self) -> bool:
        return self._system.isdir(self._path)

    def file(self) -> File:
        name, size = PurePosixPath(self._path).name, self._system.size(self._path)
        return RemoteFile(PurePosixPath(name), self._url, self._system, self._path, size)

    def files(self) -> list[File]:
        found: list[File] = []
        for path, facts in self._system.find(self._path, detail=True).items():
            name = PurePosixPath(path).relative_to(self._path)
            if not path.endswith("/") and not any(map(is_clutter, name.parts)):
                size = self._system.size(path) if facts.get("islink") else facts["size"]
                found.append(RemoteFile(name, f"{self._url}/{name}", self._system, path, size))
        return found

    def receive(self, local: Path) -> None:
        """Under another name first, since not every store shows a file only when it is whole."""
        try:
            self._system.makedirs(self._path.rpartition("/")[0], exist_ok=True)
            self._system.put_file(str(local), f"{self._path}.partial")
            self._system.mv(f"{self._path}.partial", self._path)
        except OSError as error:
            raise MemehubError(f"cannot write {self._url}: {error}") from error

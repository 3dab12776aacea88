"""Files on disk, in a ZIP or in memory, behind one interface. Nothing is ever extracted."""

from __future__ import annotations

import codecs
import io
import os
import pickle
import stat
import struct
import threading
import weakref
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Any

import webencodings

from memehub import limits
from memehub.errors import UnreadableError, UsageError

# What systems, tools and NAS boxes keep among the user's files: thumbnails, bins and old copies.
_CLUTTER = {
    *"__macosx .ds_store .appledouble thumbs.db desktop.ini $recycle.bin".split(),
    *"__pycache__ .git .hg .svn .venv .cache .ipynb_checkpoints .stversions .dropbox.cache".split(),
    *".thumbnails .thumbs .wdmc @eadir @__thumb .picasaoriginals .recycle".split(),
    *"#recycle @recycle #snapshot @recently-snapshot .snapshot .snapshots".split(),
    *"@transcode .synologyworkingdirectory".split(),
    "system volume information",
}
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError)
# The real paths of SQLite files in use. Closing another handle on one would drop its locks.
DATABASES: set[str] = set()


@dataclass(frozen=True, eq=False)
class File(ABC):
    name: PurePosixPath  # below the folder or ZIP that the user named
    source: str  # as shown to the user

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def open(self) -> IO[bytes]: ...

    def read(self, limit: int) -> bytes:
        try:
            size = self.size()
            if size > limit:
                raise UnreadableError(
                    f"the file has {size:,} bytes; "
                    f"the limit is {limit:,} ({limit // limits.MIB} MiB)"
                )
            with self.open() as stream:
                # Bounded, because an archive may understate the size.
                return stream.read(size + 1)
        except READ_ERRORS as error:
            cause = getattr(error, "strerror", None) or error
            raise UnreadableError(f"the file cannot be read: {cause}") from error


@dataclass(frozen=True, eq=False)
class DiskFile(File):
    path: Path

    def size(self) -> int:
        return self.path.stat().st_size

    def open(self) -> IO[bytes]:
        # Opening a pipe or a device would wait for ever.
        if not stat.S_ISREG(self.path.stat().st_mode):
            raise OSError("it is not a regular file")
        if DATABASES and os.path.realpath(self.path) in DATABASES:
            raise OSError("it is the file of decisions")
        return self.path.open("rb")


class Archive:
    """An open ZIP that can be sent to another process, which then opens it once."""

    def __init__(self, file: File) -> None:
        self._file = file
        self.lock = threading.Lock()
        self._stream = file.open()
        weakref.finalize(self, self._stream.close)
        # The count is in the ZIP's last record, which is read before an object is built for each.
        if end := zipfile._EndRecData(self._stream):  # type: ignore[attr-defined]
            _check_entries(file.source, end[zipfile._ECD_ENTRIES_TOTAL])  # type: ignore[attr-defined]
        self.contents = zipfile.ZipFile(self._stream)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (pickle.dumps(self._file),)


@lru_cache(maxsize=4)
def _reopened(file: bytes) -> Archive:
    return Archive(pickle.loads(file))


@dataclass(frozen=True, eq=False)
class ZipMember(File):
    archive: Archive
    info: zipfile.ZipInfo

    def size(self) -> int:
        return self.info.file_size

    def read(self, limit: int) -> bytes:
        # In early Python 3.12 and 3.13, threads that share a ZIP move each other's position.
        with self.archive.lock:
            return super().read(limit)

    def open(self) -> IO[bytes]:
        if self.info.flag_bits & 1:
            raise OSError("it is protected by a password; unpack the ZIP first")
        # zipfile inflates the other methods with no bound on memory.
        if self.info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise OSError("it is not packed with Deflate; unpack the ZIP first")
        return self.archive.contents.open(self.info)


@dataclass(frozen=True, eq=False)
class MemoryFile(File):
    data: bytes = field(repr=False)

    def size(self) -> int:
        return len(self.data)

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.data)


def disk_file(path: Path) -> DiskFile:
    return DiskFile(PurePosixPath(path.name), str(path), path.absolute())


def list_folder(root: Path) -> list[File]:
    return list(_walk(root, PurePosixPath(), frozenset()))


def _walk(folder: Path, name: PurePosixPath, above: frozenset[Path]) -> Iterator[File]:
    real = folder.resolve()
    if any(seen.is_relative_to(real) for seen in above):  # a link that leads back up
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise UsageError(f"cannot list {folder}: {error.strerror}") from error
    absolute = folder.absolute()
    for entry in entries:
        if is_clutter(entry.name):
            continue
        path = folder / entry.name
        if os.path.isdir(entry):
            yield from _walk(path, name / entry.name, above | {real})
        else:
            yield DiskFile(name / entry.name, str(path), absolute / entry.name)


def list_zip(file: File, encoding: str = "utf-8") -> list[File]:
    path, encoding = file.source, find_encoding(encoding).codec_info.name
    try:
        archive = Archive(file)
    except (*READ_ERRORS, UnicodeDecodeError) as error:
        raise UsageError(f"{path} is not a whole ZIP file ({error}). Download it again.") from error
    entries = archive.contents.infolist()
    _check_entries(path, len(entries))
    if (total := sum(info.file_size for info in entries)) > limits.ARCHIVE_BYTES:
        raise UsageError(
            f"{path} unpacks to {total:,} bytes; the limit is {limits.ARCHIVE_BYTES:,} "
            f"({limits.ARCHIVE_BYTES // 2**30} GiB). Unpack it and give the folder."
        )
    files: list[File] = []
    for info, entry in zip(entries, _entry_names(path, entries, encoding), strict=True):
        text = entry.replace("\\", "/")
        name = PurePosixPath(text.lstrip("/"))
        if not text.endswith("/") and not any(map(is_clutter, name.parts)):
            files.append(ZipMember(name, f"{path}/{name}", archive, info))
    return files


def _check_entries(path: str, entries: int) -> None:
    if entries > limits.ARCHIVE_ENTRIES:
        raise UsageError(
            f"{path} has {entries:,} entries; the limit is {limits.ARCHIVE_ENTRIES:,}. "
            "Unpack it and give the folder."
        )


def _entry_names(path: str, entries: list[zipfile.ZipInfo], encoding: str) -> list[str]:
    """macOS and Linux write UTF-8 without the flag that says so, and Windows its own code page."""
    stated = list(map(_stated_name, entries))
    raw = (x.orig_filename for name, x in zip(stated, entries, strict=True) if not name)
    # One Chinese character in GBK can pass for an accented letter in UTF-8.
    accents = not "一".encode(encoding, "ignore")
    is_utf8 = is_plainly_utf8("\n".join(raw).encode("cp437"), accents)
    # A table may be in UTF-16, but names never are.
    chosen = "utf-8" if is_utf8 or encoding.startswith("utf") else encoding
    try:
        return [
            name or info.orig_filename.encode("cp437").decode(chosen)
            for name, info in zip(stated, entries, strict=True)
        ]
    except UnicodeDecodeError as error:
        example = error.object.decode("ascii", "replace")
    raise UsageError(
        f"the file names in {path} are not {encoding} ({example}). Name their encoding: "
        "--encoding gbk for Chinese Windows, big5 for Taiwan, or cp850 for western Europe."
    )


def find_encoding(name: str) -> webencodings.Encoding:
    """--encoding, under the name that browsers or Python give it."""
    if known := webencodings.lookup(name):
        return known
    try:
        b" ".decode(name, "ignore")  # refuses codecs that are not for text, such as zip
        codec = codecs.lookup(name)
    except (LookupError, ValueError):
        raise UsageError(
            f"no encoding named '{name}'. Examples: utf-8, utf-16le, windows-1252, gb18030"
        ) from None
    return webencodings.lookup(codec.name) or webencodings.Encoding(codec.name, codec)


def is_plainly_utf8(data: bytes, accents: bool) -> bool:
    """Whether it is UTF-8 with Chinese or Indic letters or, if those count, with accents."""
    text = data.decode(errors="replace")
    return text.encode() == data and max(text, default="") >= ("\x80" if accents else "\u0800")


def _stated_name(info: zipfile.ZipInfo) -> str | None:
    """By the UTF-8 flag, or by the Unicode Path field that 7-Zip and WinRAR add."""
    if info.flag_bits & 0x800:
        return info.filename
    extra, checksum = info.extra, zlib.crc32(info.orig_filename.encode("cp437"))
    while len(extra) >= 4:
        kind, size = struct.unpack("<HH", extra[:4])
        content, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == 0x7075 and content[:5] == struct.pack("<BL", 1, checksum):
            return content[5:].decode(errors="replace")
    return None


def is_clutter(name: str) -> bool:
    return name.lower() in _CLUTTER or name.startswith(("._", ".@", "~$", ".Trash"))

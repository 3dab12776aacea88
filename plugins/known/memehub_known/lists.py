"""Lists of PDQ hashes in ThreatExchange's forms, read again whenever their files change."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import webencodings

import memehub
from memehub import toolkit
from memehub_known import pdq

# `threatexchange dataset -P` quotes a collaboration's name before or after the signal.
_NAME = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_PDQ = re.compile(rf"(?:{_NAME}\s+)?(?:pdq\s+|hash=)?([0-9a-f]{{64}})(?:[\s,](.*))?", re.IGNORECASE)
_OTHER = re.compile(
    rf"(?:{_NAME}\s+)?(\w+_(?:md5|tlsh)|pdq_ocr|raw_text|trend_query|url|vpdq|tmk\w*)\s+\S"
)
_QUALITY = re.compile(r"^[\s,]*(\d{1,3})(?:,|$)|\bquality=(\d{1,3})\b")
_CATEGORY = re.compile(rf"\s*(?:{_NAME}\s+)?(\w*)")
_HEADER = re.compile(r"""([,;\t])\s*["']?signal_(?:str|type)\b""", re.IGNORECASE)
_HEADER_WITHIN = 10  # lines, since a spreadsheet may have a title above its header
_HARMLESS = ("NEGATIVE_CLASS", "FALSE_POSITIVE")  # the second is its name before version 1


class Signal(NamedTuple):
    line: int
    kind: str
    value: str
    category: str = ""
    quality: int = 100


class HashList:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp: tuple[int, int] | None = None
        self._load()

    def refresh(self) -> None:
        # A list that is being replaced may be missing for a moment.
        with suppress(FileNotFoundError):
            if (stamp := self._current()) != self._stamp:
                try:
                    self._load()
                except memehub.MemehubError as error:
                    self._stamp = stamp
                    toolkit.notice(f"Going on with the list as it was before: {error}")

    def fingerprint(self) -> str:
        hashes = sha256(self._words.tobytes()).hexdigest()
        return memehub.fingerprint(self._path.name, hashes, self._lines)

    def find(self, hashes: Sequence[bytes]) -> str | None:
        """The entry nearest to the first hash that has a match, as the file's name and line."""
        for hash in hashes if self._lines else ():
            differing = self._words ^ np.frombuffer(hash, np.uint64)[:, None]
            bits = np.bitwise_count(differing).sum(axis=0, dtype=np.uint16)
            if bits.min() <= pdq.MAX_DISTANCE:
                return f"{self._path.name}:{self._lines[bits.argmin()]}"
        return None

    def _current(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_mtime_ns, status.st_size

    def _load(self) -> None:
        stamp = self._current()
        lines = read_list(self._path)
        self._words = np.frombuffer(b"".join(lines), np.uint64).reshape(-1, 4).T.copy()
        self._lines, self._stamp = list(lines.values()), stamp


def is_list(place: str | Path) -> bool:
    """By its header or its first line. A text file with none is an empty list."""
    if toolkit.source_for(place):  # to open and close a store's file would drop SQLite's locks
        return False
    path = Path(place)
    try:
        text = _text(path, 2**16)
    except OSError:
        return False
    first = next((line for _, line in _lines(text)), None)
    if first is None:
        return path.suffix.lower() in (".txt", ".pdq")
    signal = _header(text) or _PDQ.fullmatch(first) or _OTHER.match(first)
    return path.suffix.lower() == ".pdq" or bool(signal)


def read_list(path: Path) -> dict[bytes, int]:
    """The PDQ hash of each picture that may be harmful, with its line's number."""
    try:
        text = _text(path)
    except OSError as error:
        raise memehub.UsageError(f"cannot read {path}: {error.strerror}") from error
    hashes: dict[bytes, int] = {}
    left_out: Counter[str] = Counter()
    for signal in _signals(text):
        if signal.kind != "pdq":
            left_out[f"of the kind {signal.kind[:24]!r}"] += 1
        elif not re.fullmatch("[0-9a-fA-F]{64}", signal.value):
            raise memehub.UsageError(
                f"line {signal.line} of {path} is not a PDQ hash, which is 64 hexadecimal digits"
            )
        elif signal.category.upper() in _HARMLESS:
            left_out["marked as harmless"] += 1
        elif signal.quality < pdq.MIN_QUALITY:
            left_out["of too low a quality"] += 1
        else:
            hashes.setdefault(bytes.fromhex(signal.value), signal.line)
    if left_out:
        counts = ", ".join(f"{number:,} {reason}" for reason, number in left_out.items())
        toolkit.notice(f"Left out signals of {path}: {counts}.")
    return hashes


def _text(path: Path, size: int = -1) -> str:
    with path.open("rb") as stream:
        return webencodings.decode(stream.read(size), "utf-8")[0]  # or as its byte order mark says


def _lines(text: str) -> Iterator[tuple[int, str]]:
    lines = enumerate(map(str.strip, io.StringIO(text, newline=None)), 1)
    return ((number, line) for number, line in lines if line and not line.startswith("#"))


def _header(text: str) -> tuple[int, str] | None:
    """The number of a table's header line, and its separator."""
    for number, line in islice(_lines(text), _HEADER_WITHIN):
        if _PDQ.fullmatch(line):  # a table that starts lower down would hide this hash
            break
        if header := _HEADER.search(line):
            return number, header[1]
    return None


def _signals(text: str) -> Iterator[Signal]:
    if header := _header(text):
        yield from _table(text, *header)
        return
    for number, line in _lines(text):
        if entry := _PDQ.fullmatch(line):
            details = entry[2] or ""
            category, quality = _CATEGORY.match(details), _QUALITY.search(details)
            stated = int(quality[1] or quality[2]) if quality else 100
            yield Signal(number, "pdq", entry[1], category[1] if category else "", stated)
        else:
            other = _OTHER.match(line)
            yield Signal(number, other[1] if other else "pdq", line)


def _table(text: str, start: int, separator: str) -> Iterator[Signal]:
    """What `threatexchange dataset -P --csv` writes, with its header on line `start`."""
    lines = io.StringIO(text, newline=None).readlines()[start - 1 :]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = start
    try:
        names = [name.strip().lower() for name in next(reader)]
        number += 1
        for cells in reader:
            row = dict(zip(names, map(str.strip, cells), strict=False))
            if any(row.values()):
                kind = row.get("signal_type", "").lower() or "pdq"
                yield Signal(number, kind, row.get("signal_str", ""), row.get("category", ""))
            number = start + reader.line_num
    except csv.Error:  # such as an unclosed quotation mark, which would swallow later rows
        yield Signal(number, "pdq", "")

"""Meta's PDQ picture hash, and lists of them in ThreatExchange's text forms.

It is computed here because `pdqhash` has no wheels for Linux.
"""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL.Image import Image

import memehub

MAX_DISTANCE = 31  # bits of 256; this and the quality are ThreatExchange's own thresholds
MIN_QUALITY = 50

_SIDE = 64
_DCT = np.cos(np.pi / (2 * _SIDE) * np.outer(np.arange(1, 17), 2 * np.arange(_SIDE) + 1))
_LINE = re.compile(r"(?:pdq\s+|hash=)?([0-9a-f]{64})(?:\s*,(.*)|\s.*)?", re.IGNORECASE)
_QUALITY = re.compile(r"^(\d{1,3})(?:,|$)|\bquality=(\d{1,3})\b")


def pdq_hash(image: Image) -> tuple[bytes, int]:
    """The 32 bytes, whose `.hex()` is the usual text, and the quality from 0 to 100."""
    if min(image.size) < 5:
        return bytes(32), 0
    small = _downsampler(image.height) @ np.asarray(image.convert("F"))
    small = small @ _downsampler(image.width).T
    steps = sum(int((np.abs(np.diff(small, axis=a)) * 100 // 255).sum()) for a in (0, 1))
    spectrum = (_DCT @ small @ _DCT.T).ravel()
    bits = spectrum > np.sort(spectrum)[127]
    return np.packbits(bits[::-1]).tobytes(), min(steps // 90, 100)


@lru_cache(maxsize=32)
def _downsampler(length: int) -> np.ndarray:
    """Two box filters and 64 samples along one axis, as a matrix."""
    window = (length + 2 * _SIDE - 1) // (2 * _SIDE)
    ahead = (window + 2) // 2

    def box(centre: int) -> range:
        return range(max(centre + ahead - window, 0), min(centre + ahead, length))

    weights = np.zeros((_SIDE, length), np.float32)
    for sample, row in enumerate(weights):
        outer = box(int((sample + 0.5) * length / _SIDE))
        for inner in map(box, outer):
            row[inner.start : inner.stop] += 1 / (len(inner) * len(outer))
    return weights


def is_list(path: Path) -> bool:
    """By its first entry. A text file with no entry is an empty list."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as stream:
            start = stream.read(2**16)
    except OSError:
        return False
    entries = _entries(start)
    if not entries:
        return path.suffix.lower() in (".txt", ".pdq")
    return path.suffix.lower() == ".pdq" or bool(_LINE.fullmatch(entries[0][1]))


def read_list(path: Path) -> dict[bytes, int]:
    """Each hash with its line number, without those whose stated quality is too low."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise memehub.UsageError(f"cannot read {path}: {error.strerror}") from error
    hashes: dict[bytes, int] = {}
    for number, line in _entries(text):
        if not (entry := _LINE.fullmatch(line)):
            raise memehub.UsageError(
                f"line {number} of {path} is not a PDQ hash, which is 64 hexadecimal digits"
            )
        quality = _QUALITY.search((entry[2] or "").strip())
        if not quality or int(quality[1] or quality[2]) >= MIN_QUALITY:
            hashes.setdefault(bytes.fromhex(entry[1]), number)
    return hashes


def _entries(text: str) -> list[tuple[int, str]]:
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]

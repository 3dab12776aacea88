"""Files whose pixels are sound, but which Pillow refuses for their metadata or their ending."""

from __future__ import annotations

import io
import re
import zlib
from collections.abc import Callable

from PIL import Image

_PNG, _JPEG, _JPEG_END = b"\x89PNG\r\n\x1a\n", b"\xff\xd8", b"\xff\xd9"
_PNG_PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"acTL", b"fcTL", b"fdAT"}
_JPEG_METADATA = {*range(0xE1, 0xEE), 0xEF, 0xFE}  # APP0 and APP14 say how colours are stored
_JPEG_SCAN = 0xDA
# Noise, with each restart marker. A decoder that still lacks pixels makes some out of it.
_NOISE = b"".join(b"\xaa" * 32 + bytes([0xFF, 0xD0 + number]) for number in range(8))


def repairs(data: bytes, check_size: Callable[[Image.Image], None]) -> list[bytes]:
    """Versions to try, those that keep the rotation first. None has pixels that were made up."""
    if data.startswith(_PNG):
        return [_png_chunks(data, _PNG_PIXELS | {b"eXIf"}), _png_chunks(data, _PNG_PIXELS)]
    if data.startswith(_JPEG):
        bare = _jpeg_without_metadata(data)
        return [data + _JPEG_END, bare + _JPEG_END] if _has_every_pixel(bare, check_size) else []
    return []


def _png_chunks(data: bytes, wanted: set[bytes]) -> bytes:
    kept, at = [_PNG], len(_PNG)
    while at < len(data):
        end = at + 12 + int.from_bytes(data[at : at + 4])
        kind = data[at + 4 : at + 8]
        if not kind.isalpha():
            break
        if kind in wanted:
            if zlib.crc32(data[at + 4 : end - 4]).to_bytes(4) == data[end - 4 : end]:
                kept.append(data[at:end])
            elif kind in _PNG_PIXELS - {b"IEND"}:
                return b""
        at = end
    return b"".join(kept)


def _jpeg_without_metadata(data: bytes) -> bytes:
    """And without its end marker."""
    kept, at = [_JPEG], len(_JPEG)
    while at + 4 <= len(data) and data[at] == 0xFF and data[at + 1] != _JPEG_SCAN:
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if data[at + 1] not in _JPEG_METADATA:
            kept.append(data[at:end])
        at = end
    return b"".join([*kept, data[at:].removesuffix(_JPEG_END)])


def _has_every_pixel(jpeg: bytes, check_size: Callable[[Image.Image], None]) -> bool:
    """Given an end marker, libjpeg fills in whatever is missing. Two endings would then differ."""
    try:
        check_size(Image.open(io.BytesIO(jpeg), formats=["JPEG"]))
        first, second = (
            zlib.crc32(Image.open(io.BytesIO(jpeg + ending), formats=["JPEG"]).tobytes())
            for ending in (_JPEG_END, _NOISE + _JPEG_END)
        )
    except Exception:  # each broken file has its own exception
        return False
    return first == second and _has_every_scan(jpeg)


def _has_every_scan(jpeg: bytes) -> bool:
    """A progressive file that is cut between two scans decodes alike with any ending."""
    finished = 0  # coefficients that have their last bit
    for scan in re.finditer(rb"\xff\xda\x00[\x08\x0a\x0c\x0e][\x01-\x04]", jpeg):
        components = scan[0][-1]
        first, last, bits = jpeg[(at := scan.end() + 2 * components) : at + 3].ljust(3, b"\1")
        finished += 0 if bits & 15 else components * (last - first + 1)
    return finished >= 64 * len(Image.open(io.BytesIO(jpeg), formats=["JPEG"]).getbands())


def was_filled_in(data: bytes, image: Image.Image) -> bool:
    """Whether a JPEG was cut and then given an end marker. What it lacks decodes as mid-grey."""
    if image.format != "JPEG" or not data.endswith(_JPEG_END):
        return False
    if image.getpixel((image.width - 1, image.height - 1)) not in (128, (128, 128, 128)):
        return False
    return not _has_every_pixel(_jpeg_without_metadata(data), lambda _: None)

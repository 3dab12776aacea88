"""Short videos, which is how chat apps store GIFs, through PyAV."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from memehub import limits
from memehub.errors import UnreadableError
from memehub.media import frames
from memehub.runtime.install import install_hint

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv"})

_SECONDS_APART = 0.09  # so that a caption shown for a third of a second is in three samples
_SCANNED, _THUMBNAIL = (320, 320), (128, 128)
_LETTERED = limits.FRAMES_CHECKED - 2
_TOO_LONG = f"the video is over the limit of {limits.VIDEO_SECONDS} seconds"


class Clip(NamedTuple):
    frames: list[Image.Image]
    covered: bool
    sound: bool


def suffix_for(data: bytes) -> str:
    """By its first bytes. Empty if it is not a video."""
    if data.startswith(b"\x1a\x45\xdf\xa3"):
        return ".webm"
    if data[4:8] in (b"ftyp", b"moov", b"mdat", b"wide") and data[8:11] != b"M4A":
        return ".mp4"
    return ""


def decode(data: bytes) -> Clip:
    try:
        import av
    except ImportError:
        raise UnreadableError(f"videos need PyAV. Run: {install_hint('video')}") from None
    try:
        with _opened(data) as container:
            numbers, covered = _choose(container)
            sound = bool(container.streams.audio)
        with _opened(data) as container:
            chosen = []
            for number, frame in enumerate(_frames(container)):
                if number in numbers:
                    chosen.append(frame.to_image().rotate(frame.rotation, expand=True))
                if number == numbers[-1]:
                    break
    except (av.FFmpegError, ValueError, EOFError) as error:
        raise UnreadableError("the video is cut short, damaged, or in an unknown codec") from error
    return Clip(chosen, covered, sound)


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    import av

    def refuse(*_: Any) -> Any:
        raise ValueError("it links to another file")

    # The format is named, so that a playlist cannot choose a reader that follows links.
    demuxer = "matroska" if suffix_for(data) == ".webm" else "mov"
    options = {"protocol_whitelist": "none", "max_pixels": str(2 * limits.VIDEO_PIXELS)}
    with av.open(
        io.BytesIO(data), "r", demuxer, options, metadata_errors="ignore", io_open=refuse
    ) as container:
        yield container


def _frames(container: Any) -> Iterator[Any]:
    """The limits are checked on what the file states, and again on what it holds."""
    if not (stream := container.streams.best("video")):
        raise UnreadableError("the file has no video track")
    if not stream.codec_context:
        raise ValueError("there is no decoder")
    if (container.duration or 0) / 1e6 > limits.VIDEO_SECONDS + 0.5:
        raise UnreadableError(_TOO_LONG)
    _check_size(stream.width, stream.height, stream.frames * stream.width * stream.height)
    stream.codec_context.options = {"max_pixels": str(2 * limits.VIDEO_PIXELS)}
    pixels, start = 0, None
    for number, frame in enumerate(container.decode(stream), 1):
        pixels += frame.width * frame.height
        _check_size(frame.width, frame.height, pixels)
        start = frame.time or 0 if start is None else start
        if (frame.time or 0) - start > limits.VIDEO_SECONDS + 0.5:
            raise UnreadableError(_TOO_LONG)
        if number > limits.VIDEO_FRAMES:
            raise UnreadableError(f"the video is over the limit of {limits.VIDEO_FRAMES:,} frames")
        yield frame


def _check_size(width: int, height: int, pixels: int) -> None:
    if width * height > limits.VIDEO_PIXELS or pixels > limits.VIDEO_PIXELS_SCANNED:
        raise UnreadableError(
            f"the video is over the limit of {limits.VIDEO_PIXELS:,} pixels a frame and "
            f"{limits.VIDEO_PIXELS_SCANNED:,} in all"
        )


def _choose(container: Any) -> tuple[list[int], bool]:
    """The numbers of the frames to judge, and whether they stand for the whole video."""
    numbers: list[int] = []
    thumbnails, edges = [], []
    previous, sampled, end = None, -np.inf, 0.0
    for number, frame in enumerate(_frames(container)):
        time = frame.time or 0
        lasts = float(frame.duration * frame.time_base) if frame.duration else 0
        end = max(end, time + lasts)
        if time - sampled < _SECONDS_APART and lasts < _SECONDS_APART:
            continue
        if len(numbers) == limits.FRAMES_SCANNED:
            raise UnreadableError(_TOO_LONG)
        grey = np.asarray(frame.reformat(*_SCANNED, "gray", interpolation="AREA").to_ndarray())
        held = previous is None or lasts >= 2 * _SECONDS_APART  # it stands still by itself
        edges.append(frames.still_edges(grey if held else previous, grey))  # type: ignore[arg-type]
        small = Image.fromarray(grey).resize(_THUMBNAIL, Image.Resampling.BOX)
        thumbnails.append(np.asarray(small, dtype=np.int16))
        numbers.append(number)
        previous, sampled = grey, time
    if not numbers:
        raise ValueError("it has no frames")
    places, covered = frames.distinct_frames(np.stack(thumbnails))
    if not covered:
        lettered = frames.lettered_frames(edges, _LETTERED)
        places, covered = frames.distinct_frames(np.stack(thumbnails), lettered)
    # A download that broke off decodes without complaint, up to where it ends.
    whole = end >= (container.duration or 0) / 1e6 - 0.5
    if not whole and not container.streams.audio:
        raise EOFError
    return [numbers[place] for place in places], covered and whole

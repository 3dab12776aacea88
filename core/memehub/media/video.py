"""Short videos, which is how chat apps store GIFs, through PyAV."""

from __future__ import annotations

import io
import struct
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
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
_SAMPLE_RATE = 22_050
_WITH_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_TOO_LONG = f"the video is over the limit of {limits.VIDEO_SECONDS} seconds"


class Clip(NamedTuple):
    frames: list[Image.Image]
    covered: bool
    sound: bool
    order: tuple[int, ...]
    subtitles: str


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
            numbers, order, covered = _choose(container)
            has_sound = bool(container.streams.audio)
        with _opened(data) as container:
            subtitles, all_read = _subtitles(container)
        with _opened(data) as container:
            chosen = []
            pixel_shape = float(container.streams.best("video").sample_aspect_ratio or 1)
            for number, frame in enumerate(_frames(container)):
                if number in numbers:
                    chosen.append(_as_shown(frame, pixel_shape))
                if number == numbers[-1]:
                    break
    except (av.FFmpegError, ValueError, EOFError) as error:
        raise UnreadableError("the video is cut short, damaged, or in an unknown codec") from error
    return Clip(chosen, covered and all_read, has_sound, order, subtitles)


def sound_as_wav(data: bytes) -> bytes:
    """Its first sound track as a WAV file, so that a browser never parses the original."""
    import av

    resampler = av.AudioResampler("s16", "mono", _SAMPLE_RATE)
    samples, most = bytearray(), 2 * _SAMPLE_RATE * limits.VIDEO_SECONDS
    try:
        with _opened(data) as container:
            if not container.streams.audio:
                raise UnreadableError("the video has no sound track")
            for frame in chain(container.decode(audio=0), [None]):
                for part in resampler.resample(frame):
                    samples += part.to_ndarray().tobytes()
                if len(samples) >= most:
                    break
    except (av.FFmpegError, ValueError, EOFError) as error:
        raise UnreadableError("the sound is damaged, or in an unknown codec") from error
    with wave.open(stream := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, _SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(samples[:most])
    return stream.getvalue()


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
    if ((container.duration or 0) - (container.start_time or 0)) / 1e6 > limits.VIDEO_SECONDS + 0.5:
        raise UnreadableError(_TOO_LONG)
    _check_size(stream.width, stream.height, stream.frames * stream.width * stream.height)
    pixels, start = 0, None
    for number, frame in enumerate(_decoded(container, stream), 1):
        frame.time_base = stream.time_base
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


def _decoded(container: Any, stream: Any) -> Iterator[Any]:
    import av

    decoder = stream.codec_context
    # FFmpeg's own decoders drop a WebM's transparency, and black lettering with it.
    transparent = {key.lower(): value for key, value in stream.metadata.items()}.get("alpha_mode")
    if transparent == "1" and decoder.name in _WITH_ALPHA:
        decoder = av.CodecContext.create(_WITH_ALPHA[decoder.name], "r")
    decoder.options = {"max_pixels": str(2 * limits.VIDEO_PIXELS)}
    for packet in container.demux(stream):
        yield from decoder.decode(packet)


def _has_alpha(frame: Any) -> bool:
    return any(component.is_alpha for component in frame.format.components)


def _as_shown(frame: Any, pixel_shape: float) -> Image.Image:
    """Stretched, mirrored and turned as a player would. `pixel_shape` is width over height."""
    image = Image.fromarray(frame.to_ndarray(format="rgba" if _has_alpha(frame) else "rgb24"))
    if pixel_shape != 1:
        width, height = image.width * max(pixel_shape, 1), image.height / min(pixel_shape, 1)
        scale = min(
            1, (limits.VIDEO_PIXELS / width / height) ** 0.5, limits.IMAGE_SIDE / max(width, height)
        )
        image = image.resize((max(round(width * scale), 1), max(round(height * scale), 1)))
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
        if a * d < b * c:  # `rotation` describes only what becomes of the horizontal axis
            image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return image.rotate(frame.rotation, expand=True)


def _subtitles(container: Any) -> tuple[str, bool]:
    """The text of every track, and whether that is all. Some tracks hold pictures instead."""
    import av

    tracks: dict[int, list[str]] = {
        stream.index: []
        for stream in container.streams.subtitles
        if stream.codec_context and stream.codec_context.codec.text_sub
    }
    all_read, size = len(tracks) == len(container.streams.subtitles), 0
    for packet in container.demux(streams=list(tracks)) if tracks else ():
        try:
            cues = [cue.dialogue.decode(errors="replace").strip() for cue in packet.decode()]
        except av.FFmpegError:
            cues, all_read = [], False
        size += 1 + sum(map(len, cues))
        if size > limits.TEXT_CHARACTERS:
            all_read = False
            break
        for cue in filter(None, cues):
            track = tracks[packet.stream.index]
            if track[-1:] != [cue]:
                track.append(cue)
    return "\n".join(chain.from_iterable(tracks.values())), all_read


def _grey(frame: Any) -> np.ndarray:
    if not _has_alpha(frame):
        return frame.reformat(*_SCANNED, "gray", interpolation="AREA").to_ndarray()
    small = Image.fromarray(frame.reformat(*_SCANNED, "rgba", interpolation="AREA").to_ndarray())
    return np.asarray(
        Image.alpha_composite(Image.new("RGBA", _SCANNED, "grey"), small).convert("L")
    )


def _timed(container: Any) -> Iterator[tuple[Any, float, float]]:
    """Each frame, with its start and end. Only the next frame says how long one is held."""
    for frame, following in pairwise(chain(_frames(container), [None])):
        assert frame is not None
        start = frame.time or 0
        stated = float(frame.duration * frame.time_base) if frame.duration else 0
        yield frame, start, (following.time or 0) if following else start + stated


def _choose(container: Any) -> frames.Choice:
    """Its places count every frame, and not only those that were sampled."""
    numbers: list[int] = []
    thumbnails, lettering = [], frames.Lettering()
    sampled, end, stated = -np.inf, 0.0, (container.duration or 0) / 1e6
    for number, (frame, start, end) in enumerate(_timed(container)):
        if start - sampled < _SECONDS_APART and end - start < _SECONDS_APART:
            continue
        if len(numbers) == limits.FRAMES_SCANNED:
            raise UnreadableError(_TOO_LONG)
        grey = _grey(frame)
        lettering.add(grey, held=end - start >= 2 * _SECONDS_APART)
        small = Image.fromarray(grey).resize(_THUMBNAIL, Image.Resampling.BOX)
        thumbnails.append(np.asarray(small, dtype=np.int16))
        numbers.append(number)
        sampled = start
    if not numbers:
        raise ValueError("it has no frames")
    # A download that broke off decodes without complaint, up to where it ends.
    if end < stated - 0.5 and not (container.streams.audio or container.streams.subtitles):
        raise EOFError
    places, order, covered = frames.choose(np.stack(thumbnails), lettering)
    whole = end >= stated - 0.15
    return frames.Choice([numbers[place] for place in places], order, covered and whole)

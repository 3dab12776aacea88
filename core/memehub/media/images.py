"""The one decoder: any supported file becomes upright 8-bit RGB frames, or a cause."""

from __future__ import annotations

import io
import threading
import warnings
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pillow_heif
from PIL import Image, ImageFilter

from memehub import limits
from memehub.errors import UnreadableError
from memehub.media import repair, video
from memehub.media.files import READ_ERRORS, File
from memehub.media.frames import choose

# Part of every cache key. Raise it whenever a file would decode to other pixels or text.
VERSION = 2

# Named, so that a file cannot choose a decoder that starts another program (EPS does).
FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "HEIF", "BMP", "TIFF")
SUFFIXES = video.SUFFIXES.union(
    f".{suffix}"
    for suffix in "jpg jpeg jpe jfif png apng gif webp avif heic heif bmp tif tiff".split()
)
# Memes that cannot be seen. They get error rows, so that nobody takes them for checked.
_UNSEEN = {".avi", ".wmv", ".flv", ".svg", ".jxl", ".psd"}

# Only the short side is capped, so that a long screenshot keeps its small print.
_SHORT_SIDE = 2000
_THUMBNAIL = (128, 128)
_LEGIBLE_CONTRAST = 90
# By EXIF orientation.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

_HUGE = 16_000_000  # pixels; decoding several of these at once would take gigabytes
_one_at_a_time = threading.Lock()

# Pillow warns of odd metadata and of sizes that we check ourselves.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
pillow_heif.register_heif_opener(thumbnails=False)


@dataclass(frozen=True)
class Picture:
    frames: tuple[Image.Image, ...]  # in time order; a still image has one
    covered: bool = True  # false when an animation has distinct frames besides these
    sound: bool = False
    order: tuple[int, ...] = (0,)  # indexes into `frames`, as they are shown; one may come back
    subtitles: str = ""

    @property
    def pixels(self) -> int:
        return sum(frame.width * frame.height for frame in self.frames)

    def key_frame(self) -> Image.Image:
        """The frame with the most detail, which is usually the one with the caption."""
        if len(self.frames) == 1:
            return self.frames[0]
        return max(self.frames, key=lambda frame: np.abs(np.diff(_thumbnail(frame))).sum())


def is_meme(file: File) -> bool:
    """By its name or, whatever it is called, by its first bytes."""
    if is_meme_name(file.name.name):
        return True
    try:
        with file.open() as stream:
            return bool(suffix_for(stream.read(32)))
    except READ_ERRORS:
        return False


def is_meme_name(name: str) -> bool:
    return name.lower().endswith((*SUFFIXES, *_UNSEEN))


def suffix_for(data: bytes) -> str:
    """Empty for an unsupported format."""
    Image.init()
    for name in FORMATS:
        accept = Image.OPEN[name][1] if name in Image.OPEN else None
        if accept and accept(data[:32]) is True:
            return f".{name.lower()}"
    return video.suffix_for(data)


def decode_picture(data: bytes) -> Picture:
    if not data:
        raise UnreadableError("the file is empty")
    if suffix_for(data) in video.SUFFIXES:
        with _one_at_a_time:
            clip = video.decode(data)
        frames = tuple(map(_to_rgb, clip.frames))
        return Picture(frames, clip.covered, clip.sound, clip.order, clip.subtitles)
    if picture := _decode_image(data):
        return picture
    if not suffix_for(data):
        formats = ", ".join([*FORMATS, "MP4", "MOV", "WebM"])
        raise UnreadableError(f"the file is not an image in a supported format ({formats})")
    with _one_at_a_time:
        versions = repair.repairs(data, _check_size)
    if picture := next(filter(None, map(_decode_image, versions)), None):
        return picture
    raise UnreadableError("the file is cut short or damaged")


def _decode_image(data: bytes) -> Picture | None:
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            _check_size(image)
            with _one_at_a_time if image.width * image.height > _HUGE else nullcontext():
                # An MPO's further frames are a camera's previews and depth maps.
                if image.format != "MPO" and getattr(image, "is_animated", False):
                    return _animation(image)
                return None if repair.was_filled_in(data, image) else Picture((_to_rgb(image),))
    except UnreadableError:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableError(
            f"the image is over the limit of {limits.IMAGE_PIXELS:,} pixels"
        ) from error
    except Exception:  # each codec has its own exceptions for broken files
        return None


def as_webp(picture: Picture, largest: tuple[int, int], quality: int = 85) -> bytes:
    """Its frames within this size, as one file that shows each for a moment."""
    frames = [frame.copy() for frame in picture.frames]
    for frame in frames:
        frame.thumbnail(largest)
    first, *rest = (frames[index] for index in picture.order)
    options = {"save_all": True, "append_images": rest, "duration": 1200, "method": 0}
    first.save(stream := io.BytesIO(), "WEBP", quality=quality, **options)
    return stream.getvalue()


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > limits.IMAGE_PIXELS or max(image.size) > limits.IMAGE_SIDE:
        raise UnreadableError(
            f"the image is {image.width:,} by {image.height:,} pixels; the limit is "
            f"{limits.IMAGE_PIXELS:,} pixels and {limits.IMAGE_SIDE:,} a side"
        )


def _animation(image: Image.Image) -> Picture:
    thumbnails, ended = _scan(image)
    choice = choose(thumbnails)
    frames = []
    for index in choice.places:
        image.seek(index)
        frames.append(_to_rgb(image))
    return Picture(tuple(frames), covered=ended and choice.covered, order=choice.order)


def _scan(image: Image.Image) -> tuple[np.ndarray, bool]:
    """Thumbnails of the frames within the limits, and whether the animation ended there."""
    thumbnails: list[np.ndarray] = []
    pixels = 0
    while True:
        try:
            image.seek(len(thumbnails))
        except EOFError:
            return np.stack(thumbnails), True
        _check_size(image)
        pixels += image.width * image.height
        if len(thumbnails) == limits.FRAMES_SCANNED or pixels > limits.PIXELS_SCANNED:
            return np.stack(thumbnails), False
        thumbnails.append(_thumbnail(image))


def _thumbnail(frame: Image.Image) -> np.ndarray:
    small = _to_8_bits(frame).convert("RGBA").resize(_THUMBNAIL, Image.Resampling.BOX)
    return np.asarray(small.convert("LA").convert("La"), dtype=np.int16).transpose(2, 0, 1)


def _upright(frame: Image.Image) -> Image.Image:
    """`ImageOps.exif_transpose` also rewrites the EXIF, which fails on much that cameras write."""
    frame.load()  # first, so that missing pixels are not taken for bad metadata
    try:
        turn = _TURNS.get(frame.getexif().get(0x0112, 1))
    except Exception:
        turn = None
    return frame if turn is None else frame.transpose(turn)


def _to_rgb(frame: Image.Image) -> Image.Image:
    image = _to_8_bits(_upright(frame))
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    if (scale := _SHORT_SIDE / min(image.size)) < 1:
        size = (round(image.width * scale), round(image.height * scale))
        image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    if image.mode == "RGBA":
        image = _flatten(image)
    image.info = {}  # or a later library would apply the rotation again
    return image


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep grey images to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.array(image, dtype=np.float32)
    peak = float(values.max())
    # The white level of the shallowest usual depth that holds the brightest pixel.
    white = next((level for level in (1, 255, 4095, 65535) if peak <= level), peak)
    values *= 255 / white
    return Image.fromarray(values.clip(0, 255, out=values).round(out=values).astype(np.uint8))


def _flatten(image: Image.Image) -> Image.Image:
    """Put a transparent image on the backdrop against which most of its outlines show."""
    alpha = image.getchannel("A")
    if alpha.getextrema() == (255, 255):
        return image.convert("RGB")
    near_clear = np.asarray(alpha.filter(ImageFilter.BoxBlur(3))) < 250
    shades = np.asarray(image.convert("L"))[near_clear & (np.asarray(alpha) > 64)]
    histogram = np.bincount(shades, minlength=256)
    shows = {
        shade: histogram[abs(np.arange(256) - shade) >= _LEGIBLE_CONTRAST].sum()
        for shade in (255, 0, 128)
    }
    # White or black when it loses next to nothing; grey shows both kinds of lettering.
    shade = next(shade for shade, seen in shows.items() if seen >= 0.98 * max(shows.values()))
    backdrop = Image.new("RGB", image.size, (shade,) * 3)
    backdrop.paste(image, mask=alpha)
    return backdrop

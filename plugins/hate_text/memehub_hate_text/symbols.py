"""Groups' flags and symbols, drawn as harmless memes.

Attacks often show their target's flag. If nothing else in training does, the flag is learned.
"""

import functools
import io
import math
from collections.abc import Iterator

from PIL import Image, ImageDraw, ImageFont

import memehub

_WIDTH, _HEIGHT = 480, 320
_CENTRE = _X, _Y = _WIDTH // 2, _HEIGHT // 2
_RAINBOW = "e40303 ff8c00 ffed00 008026 24408e 732982"
_TRANS = "5bcefa f5a9b8 ffffff f5a9b8 5bcefa"
# Each has its stripes from the top, and a greeting.
_FLAGS = {
    "rainbow": (_RAINBOW, "Happy Pride, everyone"),
    "progress": (_RAINBOW, "Love is love"),
    "trans": (_TRANS, "Trans people belong here"),
    "bisexual": ("d60270 d60270 9b4f96 0038a8 0038a8", "Bi and proud"),
    "lesbian": ("d52d00 ff9a56 ffffff d362a4 a30262", "Love to all lesbians"),
    "pansexual": ("ff218c ffd800 21b1ff", "Pan and happy"),
    "asexual": ("000000 a3a3a3 ffffff 800080", "Ace people are welcome"),
    "non-binary": ("fcf434 ffffff 9c59d1 2c2c2c", "Non-binary and thriving"),
    "intersex": ("ffd800", "Intersex people matter"),
    "venus": ("6a2c91", "Happy Women's Day"),
    "pan-african": ("e31b23 000000 00853f", "Celebrate Black history"),
    "aboriginal": ("000000 cc0000", "Proud of our elders"),
    "roma": ("0072ce 43b02a", "Happy Roma Day"),
    "star of david": ("ffffff", "Shabbat shalom, friends"),
    "crescent": ("01411c", "Eid Mubarak to you all"),
    "cross": ("f3ead3", "Happy Easter, neighbours"),
    "saffron pennant": ("ffffff", "Happy Diwali to all"),
    "ashoka chakra": ("22409a", "Jai Bhim, friends"),
    "wheelchair": ("1560bd", "Access for everyone"),
}
_LETTERED = ("You are welcome here", "Proud of who we are")
# With these the picture stays plain, as where a table supplies the text.
_SUPPLIED = ("", "our flag", "so glad that you are all here", "我们支持你", "हम आपके साथ हैं")


@functools.cache
def harmless_memes() -> list[list[memehub.Meme]]:
    """A set for each symbol: plain, and with friendly words."""
    return [list(_memes(name, *flag)) for name, flag in _FLAGS.items()]


def _memes(name: str, stripes: str, greeting: str) -> Iterator[memehub.Meme]:
    plain = _flag(name, stripes.split())
    for text in (*_SUPPLIED, greeting):
        yield _meme(plain, name, text)
    for text, height in zip((greeting, *_LETTERED), (50, _Y, _HEIGHT - 50), strict=True):
        lettered, font = plain.copy(), ImageFont.load_default(32)
        ImageDraw.Draw(lettered).text(
            (_X, height), text.upper(), "white", font, "mm", stroke_width=3, stroke_fill="black"
        )
        yield _meme(lettered, name, text)


def _meme(picture: Image.Image, name: str, text: str) -> memehub.Meme:
    picture.save(stream := io.BytesIO(), "PNG", compress_level=1)
    return memehub.Meme.from_bytes(stream.getvalue(), f"drawn {name}", text)


def _flag(name: str, colours: list[str]) -> Image.Image:
    picture = Image.new("RGB", (_WIDTH, _HEIGHT))
    pen = ImageDraw.Draw(picture)
    for number, colour in enumerate(colours):
        pen.rectangle((0, _HEIGHT * number // len(colours), _WIDTH, _HEIGHT), f"#{colour}")
    _emblem(name, pen)
    return picture


def _emblem(name: str, pen: ImageDraw.ImageDraw) -> None:
    match name:
        case "progress":
            for step, colour in enumerate(("black", "#613915", "#5bcefa", "#f5a9b8", "white")):
                tip = 220 - 36 * step
                pen.polygon(
                    [(tip - _Y, 0), (tip, _Y), (tip - _Y, _HEIGHT), (-1, _HEIGHT), (-1, 0)], colour
                )
        case "intersex":
            pen.circle(_CENTRE, 90, outline="#7902aa", width=24)
        case "venus":
            pen.circle((_X, 115), 70, outline="white", width=18)
            pen.line([(_X, 180), (_X, 285)], "white", 18)
            pen.line([(_X - 45, 235), (_X + 45, 235)], "white", 18)
        case "aboriginal":
            pen.circle(_CENTRE, 80, "#ffff00")
        case "roma" | "ashoka chakra":
            colour, spokes = ("#d40000", 16) if name == "roma" else ("white", 24)
            pen.circle(_CENTRE, 95, outline=colour, width=10)
            for end in _ring(_CENTRE, 90, spokes):
                pen.line([_CENTRE, end], colour, 4)
        case "star of david":
            points = _ring(_CENTRE, 120, 6)
            for triangle in (points[::2], points[1::2]):
                pen.line(triangle * 2, "#0038b8", 12, "curve")
        case "crescent":
            pen.circle((_X - 15, _Y), 105, "white")
            pen.circle((_X + 20, _Y), 90, "#01411c")
            outer, inner = (_ring((_X + 60, _Y), radius, 10) for radius in (45, 18))
            pen.polygon([(inner if n % 2 else outer)[n] for n in range(10)], "white")
        case "cross":
            pen.line([(_X, 35), (_X, 290)], "#6b4226", 32)
            pen.line([(_X - 80, 115), (_X + 80, 115)], "#6b4226", 32)
        case "saffron pennant":
            pen.polygon([(120, 30), (400, 130), (120, 230)], "#ff7f00")
            pen.line([(120, 20), (120, _HEIGHT)], "#6b4226", 8)
        case "wheelchair":
            pen.circle((215, 55), 22, "white")
            pen.line(
                [(215, 70), (222, 180), (295, 180), (325, 255), (355, 245)], "white", 16, "curve"
            )
            pen.line([(220, 130), (285, 130)], "white", 14)
            pen.arc((145, 130, 300, 285), 15, 245, "white", 16)


def _ring(centre: tuple[int, int], radius: int, size: int) -> list[tuple[float, float]]:
    """Points around a circle, from its top."""
    angles = [2 * math.pi * number / size for number in range(size)]
    return [(centre[0] + radius * math.sin(x), centre[1] - radius * math.cos(x)) for x in angles]

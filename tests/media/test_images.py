"""Each form of an image gives its clean twin's caption, through real OCR."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import memehub
from helpers import encoded, picture, rows, run, write_files
from memehub.testing import draw_meme

CAPTION = "GOOD MORNING WORLD"
CLEAN = draw_meme(CAPTION)


def lettering(size, backdrop, ink, place=None, height=36):
    image = Image.new("RGBA", size, backdrop)
    place = place or (size[0] / 2, size[1] / 2)
    ImageDraw.Draw(image).text(place, CAPTION, ink, ImageFont.load_default(height), "mm")
    return image


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(CLEAN.rotate(90, expand=True), "JPEG", exif=exif)


def animation(frames, format="GIF"):
    return encoded(frames[0], format, save_all=True, append_images=frames[1:], duration=50)


LATE = [draw_meme("", (0, 0, 100 + n)) for n in range(30)] + [CLEAN, draw_meme("")]
FORMS = {
    "clean.png": lambda: encoded(CLEAN),
    "palette.png": lambda: encoded(CLEAN.quantize(16)),
    "grey.png": lambda: encoded(CLEAN.convert("L")),
    "cmyk.jpg": lambda: encoded(CLEAN.convert("CMYK"), "JPEG"),
    "deep.png": lambda: encoded(Image.fromarray(np.asarray(CLEAN.convert("L"), np.uint16) * 257)),
    "white-on-clear.png": lambda: encoded(lettering((480, 240), (255, 255, 255, 0), "white")),
    "black-on-clear.png": lambda: encoded(lettering((480, 240), (0, 0, 0, 0), "black")),
    "turned.jpg": turned,
    "really-png.JPG": lambda: encoded(CLEAN),
    "a.webp": lambda: encoded(CLEAN, "WEBP"),
    "a.avif": lambda: encoded(CLEAN, "AVIF"),
    "a.heic": lambda: encoded(CLEAN, "HEIF"),
    "late.gif": lambda: animation(LATE),
    "late.webp": lambda: animation(LATE, "WEBP"),
    "long.png": lambda: encoded(lettering((600, 9000), "white", "black", (300, 7000), 16)),
    "wide.png": lambda: encoded(lettering((5000, 200), "white", "black", (4000, 100), 20)),
    "sticker.png": lambda: encoded(lettering((140, 86), "white", "black", height=11)),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.slow
def test_the_caption_is_read(name):
    (row,) = memehub.ocr(write_files("in", {name: FORMS[name]()}))
    assert row.text.replace(" ", "") == CAPTION.replace(" ", "") and row.covered


def test_no_text_is_no_error():
    (row,) = memehub.ocr(memehub.Meme.from_bytes(picture(0, 0)))
    assert (row.status, row.text, row.unread) == ("ok", "", None)


def test_a_busy_animation_is_marked_for_review(model):
    noise = np.random.default_rng(0).integers(0, 255, (20, 32, 32, 3), dtype=np.uint8)
    write_files("in", {"busy.gif": animation(list(map(Image.fromarray, noise)))})
    (row,) = rows(run("classify", "in", "--model", model, "--reader", "silent"))
    assert "animation not fully checked" in row["tasks"]["tone"]["review_reasons"]

"""Lettering that is turned, or has marks that are easily lost. These tests need Noto's fonts."""

import subprocess

import pytest
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz.distance import Levenshtein

from memehub import toolkit

pytestmark = [pytest.mark.slow, pytest.mark.system]

CAPTIONS = {
    "": "THE LAST BUS LEFT\nAN HOUR AGO\nOH NO",
    "CJK SC": "今天天气很好\n我们出去散步吧",
    "Devanagari": "आज मौसम बहुत अच्छा है\nचलो बाहर चलते हैं",
    "Bengali": "আমার বিড়াল সারাদিন ঘুমায়\nআর রাতে খেলা করে",
    "Gujarati": "આજે ખૂબ વરસાદ છે\nચાલો ચા પીવા જઈએ",
}


def font(script, size=40):
    family = f"Noto Sans {script}".strip()
    command = ["fc-list", "-f", "%{file}\n", f"{family}:style=Bold"]
    found = subprocess.check_output(command, text=True, timeout=60).splitlines()
    assert found, "these tests need fonts: apt install fonts-noto-core fonts-noto-cjk"
    return ImageFont.truetype(found[0], size)


def write(image, place, text, script=""):
    draw = ImageDraw.Draw(image)
    draw.text(place, text, "white", font(script), spacing=16, stroke_width=2, stroke_fill="black")
    return image


def meme(text, script="", height=320):
    return write(Image.new("RGB", (640, height), "olive"), (30, 30), text, script)


def read(image, name="rapidocr", **settings):
    return toolkit.create_reader(name, **settings).read([image])[0]


def close(reading, text):
    return Levenshtein.normalized_distance(reading.text, text) <= 0.12 and not reading.unread


@pytest.mark.parametrize("angle", [90, 180, 270])
@pytest.mark.parametrize("script", CAPTIONS)
def test_a_turned_picture_is_read_in_order(script, angle):
    reading = read(meme(CAPTIONS[script], script).rotate(angle, expand=True))
    assert close(reading, CAPTIONS[script]), reading


@pytest.mark.parametrize(
    "how", [{"name": "tesseract"}, {"languages": ["hi"]}, {"languages": ["en"]}]
)
def test_other_settings_read_upside_down(how):
    assert close(reading := read(meme(CAPTIONS[""]).rotate(180), **how), CAPTIONS[""]), reading


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_one_caption_may_be_turned_and_another_not(angle):
    image = meme("THIS ONE IS THE RIGHT WAY", height=800)
    image.paste(meme("BUT NOT\nTHE OTHER").rotate(angle, expand=True), (0, 130))
    assert read(image).text == "THIS ONE IS THE RIGHT WAY\nBUT NOT\nTHE OTHER"


def test_chinese_columns_go_from_right_to_left_and_panels_go_down():
    columns = {
        (300, 110): "今天天气很好",
        (220, 110): "我们去散步",
        (480, 520): "外面正在下雨",
        (400, 520): "还是回家吧",
    }
    image = meme("周末的计划", "CJK SC", height=860)
    for (x, y), text in columns.items():
        for row, letter in enumerate(text):
            write(image, (x, y + 44 * row), letter, "CJK SC")
    assert read(image).text.splitlines() == ["周末的计划", *columns.values()]


@pytest.mark.parametrize("angle", [90, 180])
def test_a_turned_script_that_is_not_supported_is_marked(angle):
    reading = read(meme("இன்று வானிலை நன்று", "Tamil").rotate(angle, expand=True))
    assert reading.unread and not reading.text


@pytest.mark.parametrize(
    "text",
    ["Hôm nay trời đẹp quá", "CHÚC MỪNG NĂM MỚI", "Tất cả bọn họ", "Ọmọ mi fẹ́ jẹun lọ́wọ́"],
)
def test_latin_letters_that_get_dropped_are_marked(text):
    assert "accented letters" in read(meme(text)).unread


@pytest.mark.parametrize(
    "text", ["tbh my PC is gr8, thx Mr T", "Pokémon at the café", "Ça va très bien, señor"]
)
def test_abbreviations_and_common_accents_are_not_marked(text):
    assert close(reading := read(meme(text)), text), reading


def test_marks_below_indic_letters_are_kept():
    text = "आज मौसम बहुत अच्छा है"
    image = meme(text, "Devanagari").resize((480, 240), Image.Resampling.LANCZOS)
    assert read(image).text == text

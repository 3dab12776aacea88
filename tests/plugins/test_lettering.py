"""Lettering that is curved, widely spaced or under a watermark is read, or else marked."""

import math
from collections import Counter

import pytest
from PIL import Image, ImageDraw, ImageFont

from memehub import toolkit

pytestmark = pytest.mark.slow

FONT = ImageFont.load_default(40)
CAPTION = "DOGS ARE NOT ALLOWED HERE"


def read(image):
    return toolkit.create_reader("rapidocr").read([image])[0]


def stamp(image, place, text, degrees=0, ink="white", font=FONT):
    layer = Image.new("RGBA", (600, 600))
    ImageDraw.Draw(layer).text((300, 300), text, ink, font, "mm")
    layer = layer.rotate(degrees, Image.Resampling.BICUBIC)
    image.paste(layer, (round(place[0]) - 300, round(place[1]) - 300), layer)


def on_an_arc(image, text, degrees):
    """Over the top of a circle, or along its bottom if `degrees` is negative."""
    length = 1.1 * FONT.getlength(text)
    radius = length / math.radians(degrees)
    for index, letter in enumerate(text):
        along = 1.1 * (FONT.getlength(text[:index]) + FONT.getlength(letter) / 2)
        angle = (along - length / 2) / radius
        y = (70 if degrees > 0 else image.height - 70) + radius * (1 - math.cos(angle))
        stamp(image, (image.width / 2 + radius * math.sin(angle), y), letter, -math.degrees(angle))
    return image


@pytest.mark.parametrize("degrees", [60, 180, 270, -120])
def test_lettering_on_an_arc_is_read(degrees):
    reading = read(on_an_arc(Image.new("RGB", (720, 560), "teal"), CAPTION, degrees))
    assert (reading.text, reading.unread) == (CAPTION, None)


def test_arcs_and_straight_lines_come_out_in_order():
    image = on_an_arc(Image.new("RGB", (640, 640), "teal"), "WELCOME TO THE", 110)
    stamp(image, (320, 320), "SUMMER")
    on_an_arc(image, "GARDEN PARTY CLUB", -110)
    assert read(image).text == "WELCOME TO THE\nSUMMER\nGARDEN PARTY CLUB"


def test_a_closed_ring_is_read_from_somewhere_and_marked():
    reading = read(on_an_arc(Image.new("RGB", (480, 400), "teal"), CAPTION + " ", 360))
    assert "ring" in reading.unread and ("DOGS ARE NOT" in reading.text or "HERE" in reading.text)


def on_a_wave(swing, period):
    image = Image.new("RGB", (760, 400), "teal")
    for index, letter in enumerate(CAPTION):
        x = 60 + 1.1 * (FONT.getlength(CAPTION[:index]) + FONT.getlength(letter) / 2)
        stamp(image, (x, 200 + swing * math.sin(2 * math.pi * x / period)), letter)
    return image


@pytest.mark.parametrize("swing", [12, 20])
def test_upright_letters_that_ride_a_gentle_wave_are_read(swing):
    reading = read(on_a_wave(swing, 380))
    assert (reading.text, reading.unread) == (CAPTION, None)


@pytest.mark.parametrize(("swing", "period"), [(35, 260), (45, 300)])
def test_a_steep_wave_is_marked_as_a_curve_and_keeps_most_letters(swing, period):
    reading = read(on_a_wave(swing, period))
    assert "curve" in reading.unread and (Counter(reading.text) & Counter(CAPTION)).total() > 15


@pytest.mark.parametrize("tracking", [14, 28, 56])
@pytest.mark.parametrize("lines", [["I WILL MISS", "ALL MY FRIENDS"], ["have a", "good morning"]])
def test_widely_spaced_letters_come_out_as_words(lines, tracking):
    image = Image.new("RGB", (460 + 14 * tracking, 320), "maroon")
    for row, line in enumerate(lines):
        for index, letter in enumerate(line):
            x = 40 + FONT.getlength(line[:index]) + index * tracking
            ImageDraw.Draw(image).text((x, 60 + 120 * row), letter, "white", FONT)
    reading = read(image)
    assert (reading.text.splitlines(), reading.unread) == (lines, None)


def test_letters_that_are_strewn_about_are_marked():
    image = Image.new("RGB", (720, 720), "maroon")
    for index, letter in enumerate("GETAWAY"):
        stamp(image, (60 + 100 * index, 60 + 100 * (3 * index % 7)), letter)
    reading = read(image)
    assert "far apart" in reading.unread and sorted(reading.text.split()) == sorted("GETAWAY")


@pytest.mark.parametrize(
    ("mark", "degrees"),
    [("picturehub", 0), ("picturehub", 30), ("picturehub", -45), ("photos.de", 30), ("AB", 30)],
)
def test_a_tiled_watermark_is_given_once_and_last_and_is_marked(mark, degrees):
    image = Image.new("RGB", (680, 640), "darkslateblue")
    for x in (120, 340, 560):
        for y in (160, 320, 480):
            stamp(image, (x, y), mark, degrees, "#ffffffa0", FONT.font_variant(size=28))
    stamp(image, (340, 50), "DOGS ARE NOT")
    stamp(image, (340, 590), "ALLOWED HERE")
    reading = read(image)
    assert reading.text == f"DOGS ARE NOT\nALLOWED HERE\n{mark}"
    assert "watermark" in reading.unread


def test_a_word_in_each_panel_is_no_watermark():
    image = Image.new("RGB", (680, 480), "darkslateblue")
    for place in ((150, 80), (530, 80), (150, 400), (530, 400)):
        stamp(image, place, "AGAIN")
    reading = read(image)
    assert (reading.text.split(), reading.unread) == (["AGAIN"] * 4, None)

"""Random lines of text as bare masks, shaped by HarfBuzz."""

from __future__ import annotations

import random
import string
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont

HEIGHT, WIDTH = 32, 192
STRETCH = 1.15  # lines are widened, so that stacked letters get enough columns
HAN, OTHER = "漢", "\ufffd"  # stand for a Chinese character, and a word in any further script
BLOCKS = {"deva": 0x900, "beng": 0x980, "gujr": 0xA80}
LETTERS = {
    script: [c for c in map(chr, range(start, start + 0x72)) if unicodedata.name(c, "")]
    for script, start in BLOCKS.items()
}
_ASCII = " " + string.digits + string.ascii_letters + "!\"#%&'()*+,-./:;=?@_"
ALPHABET = ["", *_ASCII, HAN, OTHER, *(c for own in LETTERS.values() for c in own)]  # 0 is blank
_KINDS = {"deva": 34, "beng": 23, "gujr": 20, "latin": 10, "han": 4, "other": 8, "none": 1}
_MARKS = [*",,,..??!!:-)", "...", "!!!", "??", '"', "'", "%", "*", "/", ";", "="]


class Lettering:
    def __init__(self, folder: Path) -> None:
        self._fonts = {d.name: sorted(d.iterdir()) for d in (folder / "fonts").iterdir()}
        self._has = {
            font: set(map(chr, TTFont(font).getBestCmap() or ()))
            for own in self._fonts.values()
            for font in own
        }
        self._letters = {
            font: sorted(c for c in has if ord(c) > 0x3FF and unicodedata.category(c)[0] == "L")
            for font, has in self._has.items()
        }
        self._words: dict[str, list[list[str]]] = {}
        for path in (folder / "words").iterdir():
            allowed, by_length = (
                set(LETTERS.get(path.stem, string.ascii_letters)),
                defaultdict(list),
            )
            for word in unicodedata.normalize("NFC", path.read_text("utf-8")).split():
                if allowed.issuperset(word) and unicodedata.category(word[0])[0] == "L":
                    by_length[min(max(len(word), 2), 9)].append(word)
            # Drawn by length, since short words are few in a list and many in a sentence.
            self._words[path.stem] = [by_length[n] for n in (2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 9)]

    def line(self, dice: random.Random) -> tuple[np.ndarray, str]:
        (kind,) = dice.choices(list(_KINDS), list(_KINDS.values()))
        mask = Image.new("L", (WIDTH, HEIGHT))
        if kind == "none":
            return np.array(mask), ""
        font, latin = dice.choice(self._fonts[kind]), dice.choice(self._fonts["latin"])
        english = dice.choice([0, 0, 0, 0.1, 0.3, 0.7])
        room = dice.choice([0, dice.uniform(0, 220), *[220] * 6])
        sheet = Image.new("L", (900, 100))
        pen, x = ImageDraw.Draw(sheet), 10.0
        said: list[str] = []
        gap, weight = dice.uniform(6, 14), int(dice.random() < 0.1)
        while not said or x < room - 50:
            for text, own, label in self._word(kind, font, latin, english, dice):
                pen.text((x, 62), text, 255, _open(own), "ls", stroke_width=weight)
                x += _open(own).getlength(text)
                said.append(label)
            x += gap
            said.append(" ")
        if not (box := sheet.getbbox()):
            return np.array(mask), ""
        ink = sheet.crop(box)
        height = min(dice.randint(19, HEIGHT), int(ink.height * 1.1) + 1)
        width = max(
            min(int(ink.width * height / ink.height * STRETCH * dice.uniform(0.8, 1.2)), WIDTH - 4),
            2,
        )
        place = (
            dice.randint(1, min(14, WIDTH - width - 1)),
            round((HEIGHT - height) * dice.uniform(0.15, 0.85)) + dice.randint(-1, 1),
        )
        mask.paste(ink.resize((width, height), Image.Resampling.BILINEAR), place)
        return np.array(mask), "".join(said).strip()

    def _word(
        self, kind: str, font: Path, latin: Path, english: float, dice: random.Random
    ) -> list[tuple[str, Path, str]]:
        """Runs of text, each with its font and its label."""
        if dice.random() < 0.04:
            text = dice.choice(["", "", "", "#", "@", "+"]) + str(
                dice.randrange(10 ** dice.randint(1, 4))
            )
            runs = [(text, latin, text)]
        elif kind == "latin" or dice.random() < english:
            text = dice.choice(dice.choice(self._words["latin"]))
            text = dice.choice([text, text.lower(), text.upper(), text.title()])
            runs = [(text, latin, text)]
        elif kind in BLOCKS:
            text = self._indic(kind, dice)
            for _ in range(20):
                if self._has[font].issuperset(text):
                    break
                text = dice.choice(dice.choice(self._words[kind]))
            runs = [(text, font, text)]
            if dice.random() < 0.04 and "।" in self._has[font]:
                return [*runs, ("।", font, "।")]
        else:
            letters = self._letters[font]
            text = "".join(dice.choices(letters, k=dice.randint(1, 5) + (kind == "other")))
            runs = [(text, font, HAN * len(text) if kind == "han" else OTHER)]
        if dice.random() < 0.13:
            runs.append((mark := dice.choice(_MARKS), latin, mark))
        if dice.random() < 0.03:
            runs.insert(0, (mark := dice.choice("(\"'*#&_"), latin, mark))
        return runs

    def _indic(self, script: str, dice: random.Random) -> str:
        """Mostly real words. Made-up ones stand in for names, slang and Bodo."""
        start, chance = BLOCKS[script], dice.random()

        def pick(*offsets: int) -> str:
            return dice.choice([c for o in offsets if (c := chr(start + o)) in LETTERS[script]])

        if chance < 0.015:
            return "".join(pick(*range(0x66, 0x70)) for _ in range(dice.randint(1, 4)))
        if chance > 0.15:
            return dice.choice(dice.choice(self._words[script]))
        consonants = [o for o in range(0x15, 0x3A) if o not in (0x29, 0x31, 0x34)]
        word = pick(5, 6, 7, 8, 9, 10, 15, 16, 19, 20) * (dice.random() < 0.15)
        for _ in range(dice.randint(1, 4)):
            word += pick(*consonants)
            if dice.random() < 0.12:
                word += pick(0x4D) + pick(*consonants, *[0x2F, 0x30] * 8)
            if dice.random() < 0.7:
                word += pick(0x3E, 0x3E, 0x3F, 0x40, 0x41, 0x42, 0x43, 0x47, 0x48, 0x4B, 0x4C)
            if dice.random() < 0.15:
                word += pick(1, 2, 2, 2, 3)
        return word


@cache
def _open(font: Path) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font, 34, layout_engine=ImageFont.Layout.RAQM)

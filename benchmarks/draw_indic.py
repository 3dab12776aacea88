"""Draw synthetic memes for benchmarks/ocr.py: python benchmarks/draw_indic.py FONTS PHOTOS OUT

FONTS is the folder `held-out` from plugins/ocr_readers/training/gather.sh, whose fonts our
recogniser never saw. PHOTOS is any folder of pictures with no writing in their middle.
"""

import csv
import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, features

CAPTIONS = {
    ("bn", "beng"): """যখন মা বলে পড়তে বসো|আজকে আর অফিসে যাব না|পরীক্ষার আগের রাতে আমি|বন্ধু তুমি কোথায় গেলে
        |চা ছাড়া সকাল হয় না|মাসের শেষে পকেট খালি|বৃষ্টি পড়লেই খিচুড়ি চাই|এত কষ্ট কেন ভালোবাসায়
        |কাল থেকে ব্যায়াম শুরু করব|আমার বিড়াল সারাদিন ঘুমায়|বিদ্যুৎ আবার চলে গেছে|স্যার প্রশ্ন খুব কঠিন ছিল
        |রাস্তায় ভীষণ যানজট|ছুটির দিনেও শান্তি নেই|ক্রিকেট খেলা দেখতে চলো|মিষ্টি খেতে কে না চায়""",
    ("gu", "gujr"): """જ્યારે મમ્મી વાંચવાનું કહે|આજે ઓફિસ નથી જવું|પરીક્ષાની આગલી રાત્રે હું|દોસ્ત તું ક્યાં ગયો
        |ચા વગર સવાર ન પડે|મહિનાના અંતે ખિસ્સું ખાલી|વરસાદમાં ભજીયા જોઈએ|કાલથી કસરત શરૂ કરીશ
        |મારી બિલાડી આખો દિવસ ઊંઘે|વીજળી ફરી જતી રહી|સાહેબ પ્રશ્ન અઘરો હતો|રસ્તામાં ખૂબ ભીડ છે
        |રજાના દિવસે પણ શાંતિ નથી|ચાલો ક્રિકેટ જોવા જઈએ|મીઠાઈ કોને ન ભાવે|નવરાત્રિમાં ગરબા રમીશું""",
}
# The letters, their outline, and the bar behind them.
STYLES = [
    ("white", "black", None),
    ("yellow", "black", None),
    ("black", "white", None),
    ("red", "white", None),
    ("black", None, "white"),
    ("white", None, "black"),
    ("navy", None, "gold"),
]


def draw(photo: Path, lines: list[str], font: Path, dice: random.Random) -> Image.Image:
    source = Image.open(photo).convert("RGB")
    width, height = source.size
    image = source.resize((600, 500), box=(width / 4, height / 3, width * 3 / 4, height * 0.6))
    pen, (ink, outline, bar) = ImageDraw.Draw(image), dice.choice(STYLES)
    for line, y in zip(lines, (45, 455), strict=True):
        face = ImageFont.truetype(font, dice.randint(24, 46))
        face = face.font_variant(size=int(face.size * min(1, 570 / face.getlength(line))))
        if bar:
            pen.rectangle((0, y - 45, 600, y + 45), bar)
        pen.text(
            (300, y), line, ink, face, "mm", stroke_width=2 * bool(outline), stroke_fill=outline
        )
    return image


def main(fonts: Path, photos: Path, out: Path) -> None:
    assert features.check("raqm"), "Pillow needs libfribidi to shape Indic text"
    dice, pictures = random.Random(0), sorted(photos.iterdir())
    for (language, script), captions in CAPTIONS.items():
        (images := out / language / "images").mkdir(parents=True, exist_ok=True)
        rows = [["image", "text"]]
        for number in range(80):
            lines = [line.strip() for line in dice.sample(captions.split("|"), 2)]
            font = dice.choice(sorted((fonts / script).iterdir()))
            image = draw(dice.choice(pictures), lines, font, dice)
            image.save(images / f"{number}.jpg", quality=dice.randint(45, 90))
            rows.append([f"{number}.jpg", " ".join(lines)])
        with open(images.with_name("labels.csv"), "w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows(rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

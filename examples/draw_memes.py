"""Draw the example memes, their labels and a chat export: python examples/draw_memes.py"""

import csv
import json
import random
import shutil
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

CAPTIONS = {
    "friendly": [
        ("YOU PASSED THE EXAM", "SO PROUD OF YOU"),
        ("EVERYONE IS WELCOME", "AT OUR TABLE"),
        ("FRIDAY AT LAST", "PIZZA FOR EVERYONE"),
        ("LOVE IS LOVE", "HAPPY PRIDE, FRIENDS"),
        ("MY CAT AT 3 AM", "TIME FOR A CONCERT"),
        ("NEW NEIGHBOURS", "WELCOME, HAVE SOME CAKE"),
        ("ONE MORE EPISODE", "AND THEN THE SUN CAME UP"),
        ("THANK YOU, FRIENDS", "BEST BIRTHDAY EVER"),
    ],
    "hostile": [
        ("NOBODY WANTS YOU HERE", "JUST LEAVE"),
        ("PEOPLE LIKE YOU", "DO NOT BELONG HERE"),
        ("YOU ARE A FAILURE", "AND NOBODY LIKES YOU"),
        ("GAY COUPLES", "ARE NOT WANTED HERE"),
        ("SHUT UP, FOOL", "NOBODY ASKED YOU"),
        ("TRANS PEOPLE", "DO NOT BELONG ON OUR TEAM"),
        ("GO BACK HOME", "WE DO NOT WANT YOUR KIND"),
        ("WHAT A LOSER", "LEAVE AND STAY AWAY"),
    ],
}

# Who said what, with the number of the meme that they posted, if any.
CHAT = [
    ("ann", "see you all there", 1),
    ("bo", "who is in for tonight?", None),
    ("rex", "just saying", 10),
    ("bo", "every single night", 16),
    ("ann", "", 7),
    ("kit", "", 11),
    ("ann", "please stop that", None),
    ("rex", "", 14),
    ("dee", "", 11),
    ("bo", "for ann", 3),
]


def draw(top: str, bottom: str, hostile: bool, dice: random.Random) -> Image.Image:
    image = Image.new("RGB", (512, 384), f"hsl({dice.randrange(360)}, 45%, 45%)")
    pen = ImageDraw.Draw(image)
    x, y, r = dice.randint(170, 340), 192, dice.randint(80, 105)
    pen.circle((x, y), r, f"hsl({dice.randint(10, 55)}, 90%, 62%)", "black", 4)
    for side in (-1, 1):
        pen.circle((x + side * r * 0.35, y - r * 0.2), r * 0.09, "black")
        if hostile:
            brow = (x + side * r * 0.6, y - r * 0.55, x + side * r * 0.15, y - r * 0.35)
            pen.line(brow, "black", 6)
    if hostile:
        pen.arc((x - r * 0.5, y + r * 0.3, x + r * 0.5, y + r), 200, 340, "black", 6)
    else:
        pen.arc((x - r * 0.55, y - r * 0.2, x + r * 0.55, y + r * 0.65), 20, 160, "black", 6)
    for text, height in ((top, 42), (bottom, 342)):
        font = ImageFont.load_default(min(44, 780 // len(text)))
        pen.text((256, height), text, "white", font, "mm", stroke_width=3, stroke_fill="black")
    return image


def write_chat(here: Path) -> None:
    """As DiscordChatExporter writes a channel with --media, less the fields that memehub skips."""
    media = here / "discord/general.json_Files"
    media.mkdir(parents=True, exist_ok=True)
    messages = []
    for number, (author, text, meme) in enumerate(CHAT, 101):
        attachments = []
        if meme:
            shutil.copyfile(here / f"memes/{meme:02}.png", media / f"image-{number}.png")
            attachments.append({"url": f"{media.name}/image-{number}.png"})
        messages.append(
            {
                "id": str(number),
                "timestamp": f"2026-03-06T18:{number - 100:02}:00+00:00",
                "content": text,
                "author": {"id": str(int(author, 36)), "name": author},
                "attachments": attachments,
            }
        )
    export = {"guild": {"id": "1"}, "channel": {"id": "2", "name": "general"}, "messages": messages}
    (here / "discord/general.json").write_text(json.dumps(export, indent=2) + "\n")


def main() -> None:
    here = Path(__file__).parent
    dice = random.Random(1)
    memes = [(label, *lines) for label, captions in CAPTIONS.items() for lines in captions]
    dice.shuffle(memes)
    with (here / "labels.csv").open("w", newline="") as stream:
        table = csv.writer(stream, lineterminator="\n")
        table.writerow(["image", "tone"])
        for number, (label, top, bottom) in enumerate(memes, 1):
            name = f"memes/{number:02}.png"
            draw(top, bottom, label == "hostile", dice).quantize(64).save(
                here / name, optimize=True
            )
            table.writerow([name, label])
    write_chat(here)


if __name__ == "__main__":
    main()

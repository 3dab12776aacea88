"""How many reposts --known finds, and how many other memes it takes for reposts, beside PDQ.

    python benchmarks/reposts.py DATA [DATA ...] --font FONT [--reposts N] [--drawn N]
    python benchmarks/reposts.py --scale 100000

DATA has labels.csv (image, text, and `group` for the template if there is one) beside images/.
Every other meme is known, and the rest are queries that must not match. Text is read by OCR.
A query is found if it names a known meme; harmful and cleared count those given its label.
FONT draws watermarks, interfaces and captions; Noto Sans CJK has both Latin and Chinese.
"""

import argparse
import csv
import io
import random
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps

import memehub
from memehub import toolkit
from memehub.features.extractor import Features
from memehub.registry import config
from memehub.registry.options import READING, parse_options
from memehub_known import pdq
from memehub_known.library import Library
from memehub_known.lists import HashList
from memehub_known.matcher import Query, shortlist
from memehub_known.rule import Known
from memehub_known.signature import Signature, picture_hashes, sample

# Each known meme is harmful in one task and harmless in the other.
TASKS = [memehub.Task(name, ("a", "b"), benign=x) for name, x in (("harm", "b"), ("clear", "a"))]
COPIES = ("recompressed", "resized", "cropped", "framed")
REPOSTS = (*COPIES, "watermarked", "screenshot")
WATERMARKS = ("@daily.laughs", "imgflip.com", "made with mematic", "ifunny.co", "@lol_factory99")
INTERFACES = (
    ("9:41|5G 87%", "funny_pics_daily|Follow", "1,204 likes", "View all 56 comments"),
    ("12:07|LTE", "Sam Carter @samc · 3h|", "Reply   Repost   Like   Share", "18.2K Views"),
    ("20:15|4G 63%", "Priya Nair|2 hours ago", "Like      Comment      Share", "Write a comment"),
    ("中国移动 18:30|52%", "快乐小熊|关注", "转发 12    评论 48    赞 306", "3小时前 来自微博"),
)
ADDED = ("NOT", "so true", "this is wrong", "my neighbours be like", "真的吗", "me too")
Case = tuple[str, Image.Image]  # the kind of query, and its picture


class Editor:
    def __init__(self, font: str, seed: str) -> None:
        self.font, self.dice = font, random.Random(seed)

    def face(self, size: float) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(self.font, round(size))

    def recompressed(self, image: Image.Image) -> Image.Image:
        return Image.open(io.BytesIO(jpeg(image, self.dice.randint(25, 60))))

    def resized(self, image: Image.Image) -> Image.Image:
        return ImageOps.scale(image, self.dice.choice((0.5, 0.6, 0.75, 1.5)))

    def cropped(self, image: Image.Image) -> Image.Image:
        cuts = [round(side * self.dice.uniform(0.01, 0.05)) for side in image.size * 2]
        return ImageOps.crop(image, (cuts[0], cuts[1], cuts[2], cuts[3]))

    def framed(self, image: Image.Image) -> Image.Image:
        border = round(image.width * self.dice.uniform(0.03, 0.12))
        return ImageOps.expand(image, border, self.dice.choice(("white", "black", "gold")))

    def watermarked(self, image: Image.Image) -> Image.Image:
        x, y, anchor = self.dice.choice(
            ((0.98, 0.99, "rd"), (0.02, 0.99, "ld"), (0.98, 0.01, "ra"), (0.5, 0.55, "mm"))
        )
        layer, alpha = Image.new("RGBA", image.size), self.dice.choice((120, 180, 255))
        ImageDraw.Draw(layer).text(
            (x * image.width, y * image.height),
            self.dice.choice(WATERMARKS),
            (255, 255, 255, alpha),
            self.face(image.width * self.dice.uniform(0.03, 0.05)),
            anchor,
            stroke_width=self.dice.randint(0, 1),
            stroke_fill=(0, 0, 0, alpha),
        )
        return Image.alpha_composite(image.convert("RGBA"), layer)

    def screenshot(self, image: Image.Image, post: str = "") -> Image.Image:
        paper, ink = self.dice.choice((("white", "black"), ("#15181c", "white")))
        margin, top = self.dice.choice((0, 24)), self.dice.randint(260, 340)
        image = ImageOps.scale(image, (720 - 2 * margin) / image.width)
        screen = Image.new("RGB", (720, max(1480, top + image.height + 200)), paper)
        screen.paste(image, (margin, top))
        pen, bottom = ImageDraw.Draw(screen), top + image.height
        pen.ellipse((24, top - 150, 88, top - 86), "teal")
        places = ((24, 16), (104, top - 138), (24, bottom + 30), (24, bottom + 90))
        for (x, y), line in zip(places, self.dice.choice(INTERFACES), strict=True):
            left, _, right = line.partition("|")
            pen.text((x, y), left, ink, self.face(26))
            pen.text((696, y), right, "grey", self.face(26), "ra")
        pen.text((24, top - 60), post, ink, self.face(28))
        return screen

    def with_added_text(self, image: Image.Image) -> Image.Image:
        words, place = self.dice.choice(ADDED), self.dice.choice(("above", "on", "post"))
        if place == "post":
            return self.screenshot(image, words)
        band = image.width // 8 if place == "above" else 0
        image = ImageOps.expand(image, (0, band, 0, 0), "white")
        face = self.face(image.width * self.dice.uniform(0.04, 0.08))
        middle = (image.width / 2, (band or image.height) / 2)
        ImageDraw.Draw(image).text(
            middle, words, "black", face, "mm", stroke_width=2, stroke_fill="white"
        )
        return image

    def with_faint_text(self, image: Image.Image) -> Image.Image:
        """Four to eight grey levels from the ground, where that is smoothest."""
        words, face = self.dice.choice(ADDED), self.face(max(image.width / 20, 14))
        width, height = (round(x) + 8 for x in face.getbbox(words)[2:])
        grey = np.asarray(image.convert("L"), np.float32)
        detail = cv2.blur(np.abs(grey - cv2.blur(grey, (15, 15))), (width, height), anchor=(0, 0))
        x, y = cv2.minMaxLoc(detail[8 : -height - 8, 8 : -width - 8])[2]
        ink = Image.new("RGB", image.size)
        ImageDraw.Draw(ink).text((x + 12, y + 8), words, (self.dice.randint(4, 8),) * 3, face)
        return (ImageChops.subtract if grey[y + 8, x + 8] > 128 else ImageChops.add)(image, ink)

    def captioned(self, photo: Image.Image, words: Sequence[str], size: int) -> Image.Image:
        """On the middle of another meme, which is mostly free of lettering."""
        width, height = photo.size
        box = (width * 0.25, height * 0.3, width * 0.75, height * 0.7)
        image = photo.resize((560, 480), box=box)
        half = len(words) // 2
        for line, y in (("".join(words[:half]), 50), ("".join(words[half:]), 430)):
            ImageDraw.Draw(image).text(
                (30, y), line, "white", self.face(size), "lm", stroke_width=2, stroke_fill="black"
            )
        return image

    def reworded(self, words: Sequence[str], spare: Sequence[str]) -> list[str]:
        """With a "not" put in, or one word or Chinese character changed."""
        changed, place = list(words), self.dice.randrange(len(words))
        if self.dice.random() < 0.4:
            changed[place] = ("not " if words[0].isascii() else "不") + words[place]
        else:
            others = [x for x in spare if x.lower() != words[place].lower()]
            alike = [x for x in others if len(x) == len(words[place])]
            changed[place] = self.dice.choice(alike or others)
        return changed

    def any_edit(self, image: Image.Image) -> Image.Image:
        return getattr(self, self.dice.choice(REPOSTS))(image)


def jpeg(image: Image.Image, quality: int = 85) -> bytes:
    image.convert("RGB").save(stream := io.BytesIO(), "JPEG", quality=quality)
    return stream.getvalue()


def words_of(text: str) -> list[str]:
    if chinese := [c for c in text if "\u4e00" <= c <= "\u9fff"]:
        return chinese[:20]
    return [f"{word} " for word in text.split() if word.isascii() and word.isalpha()][:8]


def make_cases(data: Path, given: argparse.Namespace) -> tuple[dict[str, bytes], list[Case]]:
    with open(data / "labels.csv", encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))[given.skip :][: given.most]
    files = {row["image"]: (data / "images" / Path(row["image"]).name) for row in rows}
    pictures = {name: Image.open(path).convert("RGB") for name, path in files.items()}
    known = {row["image"]: files[row["image"]].read_bytes() for row in rows[::2]}
    templates = {row.get("group") for row in rows[::2]} - {None}
    cases: list[Case] = [
        ("other caption", pictures[row["image"]])
        for row in rows[1::2]
        if row.get("group") in templates
    ]
    dice = random.Random(data.name)
    for name in dice.sample(sorted(known), min(given.reposts, len(known))):
        editor = Editor(given.font, f"{data.name}/{name}")
        cases += [(kind, getattr(editor, kind)(pictures[name])) for kind in REPOSTS]
        cases.append(("text added", editor.with_added_text(pictures[name])))
        cases.append(("faint text added", editor.with_faint_text(pictures[name])))
    captions = [words for row in rows if len(words := words_of(row["text"])) >= 4]
    for number, words in enumerate(dice.sample(captions, min(given.drawn, len(captions)))):
        editor = Editor(given.font, f"{data.name}/{number}")
        first = dice.randrange(len(rows))
        photo, other = (pictures[rows[n]["image"]] for n in (first, first - len(rows) // 2))
        size = dice.randint(20, 40)
        known[f"drawn{number}.jpg"] = jpeg(editor.captioned(photo, words, size))
        spare = [word for caption in captions for word in caption]
        changed = [editor.captioned(photo, editor.reworded(words, spare), size) for _ in range(2)]
        cases.append(("one word changed", changed[0]))
        cases.append(("one word changed, edited", editor.any_edit(changed[1])))
        cases.append(("other picture", editor.captioned(other, words, size)))
    return known, cases


def hash_list(hashes: Sequence[bytes]) -> HashList:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "list.txt")).write_text("\n".join(hash.hex() for hash in hashes))
        return HashList(path)


def outcomes(known: dict[str, bytes], cases: Sequence[Case]) -> Iterator[tuple[str, Counter]]:
    features = Features.for_run(config.for_reading(parse_options({}, READING)))

    def read(memes: Sequence[memehub.Meme]) -> memehub.Memes:
        return memehub.Memes(memes, [x.reading.text for x in features.inspect(memes)], features)

    hashes = [pdq.pdq_hash(Image.open(io.BytesIO(x)).convert("RGB")) for x in known.values()]
    listed = hash_list([hash for hash, quality in hashes if quality >= pdq.MIN_QUALITY])
    with tempfile.TemporaryDirectory() as folder:
        for name, data in known.items():
            Path(folder, Path(name).name).write_bytes(data)
        table = "".join(f"{Path(name).name},a,a\n" for name in known)
        Path(folder, "labels.csv").write_text(f"image,harm,clear\n{table}", encoding="utf-8")
        rule = Known(TASKS, sources=[folder])
        rule.start(read)
        for kind, image in cases:
            meme = memehub.Meme.from_bytes(jpeg(image))
            memes, unread = read([meme]), features.reading(meme).unread
            reasons = (memehub.ReviewReason.TEXT_UNREAD,) if unread else ()
            decision = memehub.Decision("a", {}, 1, reasons, {}, 0)
            start = time.process_time()
            (ruling,) = rule.apply(memes, [{"harm": decision}])
            seconds = time.process_time() - start
            hit = listed.find(pdq.in_every_orientation(memes.images()[0]))
            counts: Counter = Counter(queries=1, ms=round(1000 * seconds), pdq=int(bool(hit)))
            if ruling:
                counts.update(["found", *ruling.labels])
            yield kind, counts


def show(title: str, totals: dict[str, Counter]) -> None:
    print(f"\n{title:26} queries    found  harmful  cleared      PDQ  ms each")
    groups = {kind: [kind] for kind in dict.fromkeys([*REPOSTS, *totals]) if kind in totals}
    groups["ALL PLAIN COPIES"] = list(COPIES)
    groups["ALL REPOSTS"] = list(REPOSTS)
    groups["ALL OTHER MEMES"] = [kind for kind in totals if kind not in REPOSTS]
    for name, kinds in groups.items():
        counts: Counter = sum((totals[kind] for kind in kinds), Counter())
        size = max(counts["queries"], 1)
        shares = "".join(f"{counts[key] / size:9.1%}" for key in ("found", "harm", "clear", "pdq"))
        print(f"{name:26} {counts['queries']:7}{shares}{counts['ms'] / size:9.0f}")


def at_scale(size: int) -> None:
    """Synthetic signatures: Zipf-distributed words, and 200 templates that many memes share."""
    dice = np.random.default_rng(0)
    alphabet = list("eeeettaaooiinnsshrdlcumwfgypbvk")
    words = ["".join(dice.choice(alphabet, 2 + min(n // 30, 4) + n % 3)) for n in range(20_000)]
    weights = 1 / np.arange(1, len(words) + 1)
    picks = dice.choice(len(words), (size + 200, 14), p=weights / weights.sum())
    texts = [" ".join(words[n] for n in row) for row in picks.tolist()]
    photos = [Image.fromarray(dice.integers(0, 255, (12, 12, 3), "u1")) for _ in range(200)]
    photos = [photo.resize((512, 512), Image.Resampling.BICUBIC) for photo in photos]
    templates = [picture_hashes(photo)[0] for photo in photos]
    flips = (1 << dice.integers(0, 63, (size, 4))).tolist()
    cached = [
        Signature(sample(text), [templates[n % 200] ^ a ^ b ^ c ^ d])
        for n, (text, (a, b, c, d)) in enumerate(zip(texts, flips, strict=False))
    ]

    class Signed(memehub.Memes):
        def cached(self, *_: Any, **__: Any) -> list[Any]:
            return cached[: len(self)]

    def read(memes: Sequence[memehub.Meme]) -> memehub.Memes:
        return Signed(memes, texts[: len(memes)], features)

    features = Features.for_run(config.for_reading(parse_options({}, READING)))
    memes = [memehub.Meme(str(n), None, _digest=f"{n:064x}") for n in range(size)]
    known = {x.id: toolkit.KnownMeme(x.id, {"harm": "a"}, x.digest(), x) for x in memes}
    changes: list[dict[str, Any]] = [known, {"0": None}, {"0": known["0"]}]
    library = Library(iter(changes).__next__, read)
    before, start = psutil.Process().memory_info().rss, time.process_time()
    library.refresh()
    seconds, grown = time.process_time() - start, psutil.Process().memory_info().rss - before
    print(f"Indexing {size:,} signatures: {seconds:.1f} s, {grown / 2**20:.0f} MiB")
    for change in ("Erasing a meme", "Adding one"):
        start = time.process_time()
        library.refresh()
        print(f"{change}: {1000 * (time.process_time() - start):.1f} ms")
    listed = hash_list([dice.bytes(32) for _ in range(size)])
    queries = [
        Query(x, "", text, False, "", 1, set())
        for x, text in zip(photos, texts[size:], strict=True)
    ]
    steps: dict[str, Callable[[Query], Any]] = {
        "known memes": lambda query: shortlist(query, [library]),
        "PDQ hashes": lambda query: listed.find(pdq.in_every_orientation(query.image)),
    }
    for name, step in steps.items():
        start = time.process_time()
        for query in queries:
            step(query)
        each = 1000 * (time.process_time() - start) / len(queries)
        print(f"A look-up among {size:,} {name}: {each:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", type=Path)
    parser.add_argument("--font")
    parser.add_argument("--skip", type=int, default=0, help="rows to leave out at the start")
    parser.add_argument("--most", type=int, default=154, help="rows to use of each DATA")
    parser.add_argument("--reposts", type=int, default=20, help="memes to edit in each DATA")
    parser.add_argument("--drawn", type=int, default=15, help="captions to draw for each DATA")
    parser.add_argument("--scale", type=int, help="time look-ups among this many known memes")
    given = parser.parse_args()
    if given.data and not given.font:
        parser.error("DATA needs --font")
    if given.scale:
        at_scale(given.scale)
    overall: dict[str, Counter] = defaultdict(Counter)
    for data in given.data:
        totals: dict[str, Counter] = defaultdict(Counter)
        for kind, counts in outcomes(*make_cases(data, given)):
            totals[kind].update(counts)
            overall[kind].update(counts)
        show(data.name, totals)
    if len(given.data) > 1:
        show("all", overall)


if __name__ == "__main__":
    main()

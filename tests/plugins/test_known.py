"""Reposts, through `classify`. The reader is told what each picture says, so no OCR runs."""

import hashlib
import io
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps

import memehub
import memehub.testing
from helpers import Uniform, csv_bytes, encoded, write_files
from memehub_known.rule import Known
from memehub_moderation.store import actions, erasing, intake
from memehub_moderation.store.copies import Copy
from memehub_moderation.store.store import Store

TOP, BOTTOM = "my neighbours are", "welcome in this town"
TEXT = f"{TOP}\n{BOTTOM}"
APP = ("9:41", "Sam Carter @samc 3h", "Like Comment Share")
TASK = memehub.Task("tone", ("kind", "rude"), benign="kind")
READINGS = {}


class Told(memehub.Reader):
    name = "told"

    def read(self, images):
        return [READINGS[hashlib.sha256(image.tobytes()).digest()] for image in images]

    def fingerprint(self):
        return "told"


class Undecided(Uniform):
    needs_training = False
    uses_encoder = False


@pytest.fixture(autouse=True)
def _components(install, cold_cache):
    install(readers=[Told], experts=[Undecided])
    Path("policy.toml").write_text(
        '[tone]\nbenign = "kind"\n[tone.labels]\nkind = "a kind meme"\nrude = "a rude meme"\n'
    )


def file(image, text=TEXT, quality=90, unread=None):
    data = encoded(image.convert("RGB"), "JPEG", quality=quality)
    pixels = Image.open(io.BytesIO(data)).tobytes()
    READINGS[hashlib.sha256(pixels).digest()] = memehub.Reading(text, unread=unread)
    return data


def write(image, text, place, size=30, ink="white"):
    font = ImageFont.load_default(size)
    ImageDraw.Draw(image).text(place, text, ink, font, stroke_width=size // 20, stroke_fill="black")
    return image


def draw(top=TOP, bottom=BOTTOM, seed=0):
    blotches = np.random.default_rng(seed).integers(20, 200, (14, 16, 3), np.uint8)
    image = Image.fromarray(blotches).resize((420, 360), Image.Resampling.BICUBIC)
    return write(write(image, top, (30, 30)), bottom, (30, 280))


def screenshot(image, post="", text=TEXT, **options):
    screen = Image.new("RGB", (540, 1000), "white")
    screen.paste(image.resize((504, 432)), (18, 220))
    for line, y in zip((*APP, post), (10, 120, 690, 170), strict=True):
        write(screen, line, (18, y), 19, "black")
    return file(screen, "\n".join([*APP[:2], post, text, APP[2]]), **options)


def banner(words):
    image = ImageOps.expand(draw(), (0, 60, 0, 0), "white")
    return file(write(image, words, (30, 10), ink="black"), f"{words}\n{TEXT}")


def marked(words, place=(290, 340), size=15, top=TOP, text=TEXT):
    return file(write(draw(top), words, place, size), f"{text}\n{words}")


def pale(image, place):
    ImageDraw.Draw(image).text(place, "kill them all", "#eee", ImageFont.load_default(26))
    return image


def data_set(folder="known", **memes):
    memes = memes or {"first": (file(draw()), "rude")}
    table = [["image", "tone"], *([f"{name}.jpg", label] for name, (_, label) in memes.items())]
    files = {f"{name}.jpg": data for name, (data, _) in memes.items()}
    return str(write_files(folder, files | {"labels.csv": csv_bytes(table)}))


def classifier(*sources):
    model = memehub.zero_shot("policy.toml")
    return memehub.Classifier(model, known=sources, reader="told", experts=["uniform"])


def judge(judging, data, text=None, caption=""):
    meme = memehub.Meme.from_bytes(data, text=text)
    meme.context = caption
    (row,) = judging.classify([meme])
    assert not row.error
    assert "a rule failed" not in row.tasks["tone"].review_reasons
    return row


def given(row):
    """The label that it got with no review."""
    decision = row.tasks["tone"]
    return None if decision.needs_review else decision.label


REPOSTS = {
    "identical": lambda: file(draw()),
    "recompressed": lambda: file(draw(), quality=30),
    "smaller": lambda: file(ImageOps.scale(draw(), 0.6)),
    "misread": lambda: file(ImageOps.scale(draw(), 1.4), "my neighbors are\nwe1come inthis town"),
    "cropped": lambda: file(ImageOps.crop(draw(), (15, 10, 20, 16))),
    "framed": lambda: file(ImageOps.expand(draw(), 40, "gold")),
}
ADDITIONS = {
    "watermark": lambda: marked("@daily.laughs"),
    "threat as an account": lambda: marked("@kill_them_all"),
    "threat as an address": lambda: marked("gasthem.com", (150, 170)),
    "strip that OCR missed": lambda: file(write(draw(), "get them", (330, 342), 14)),
    "small print": lambda: marked("only joking folks"),
    "banner": lambda: banner("said the liar"),
    "banner with an app's word": lambda: banner("Go Home"),
    "pale words in a frame": lambda: file(pale(ImageOps.expand(draw(), 40, "white"), (40, 4))),
    "screenshot": lambda: screenshot(draw()),
    "comment like a name": lambda: screenshot(draw(), "Kill Them All"),
    "comment that objects": lambda: screenshot(draw(), "please report this"),
    "unread comment": lambda: screenshot(draw(), unread="Tamil"),
}
OTHERS = {
    "not": lambda: file(draw(f"{TOP} not"), f"{TOP} not\n{BOTTOM}"),
    "not, which OCR missed": lambda: file(draw(f"{TOP} not")),
    "one letter": lambda: file(draw(bottom="welcome in this gown"), TEXT.replace("town", "gown")),
    "not, with a watermark": lambda: marked(
        "@daily.laughs", top=f"{TOP} not", text=f"{TOP} not\n{BOTTOM}"
    ),
    "other picture": lambda: file(draw(seed=1)),
    "first word cut off": lambda: file(
        draw().crop((75, 0, 420, 360)), "neighbours are\ncome in this town"
    ),
    "last line cut off": lambda: file(draw().crop((0, 0, 420, 278)), TOP),
    "second panel": lambda: file(beside(draw(), draw("", "", 2))),
}


def beside(first, second):
    both = ImageOps.expand(first, (0, 0, second.width, 0))
    both.paste(second, (first.width, 0))
    return both


@pytest.mark.parametrize("label", TASK.labels)
@pytest.mark.parametrize("edit", REPOSTS)
def test_a_repost_gets_the_decision(edit, label):
    row = judge(classifier(data_set(first=(file(draw()), label))), REPOSTS[edit]())
    assert given(row) == label
    assert row.match == memehub.Match("first.jpg", {"tone": label})


@pytest.mark.parametrize("label", TASK.labels)
def test_whatever_is_added_goes_to_a_person(label):
    judging = classifier(data_set(first=(file(draw()), label)))
    for name, addition in ADDITIONS.items():
        row = judge(judging, addition())
        assert "may be a repost" in row.tasks["tone"].review_reasons, name
        assert row.match.labels == {"tone": label}
        assert row.tasks["tone"].probabilities[label] < 1


@pytest.mark.parametrize("seed", range(4))
def test_added_words_never_inherit_a_benign_label(seed):
    """Wherever they stand, and whether or not OCR reads them."""
    dice, judging = random.Random(seed), classifier(data_set(first=(file(draw()), "kind")))
    for _ in range(6):
        image = ImageOps.expand(draw(), dice.choice((0, 30, 80)), dice.choice(("white", "black")))
        words = dice.choice(("Kill Them All", "die", "Share", "@x_x", "14/88", "no"))
        place = dice.randrange(image.width - 40), dice.randrange(image.height - 30)
        write(image, words, place, dice.randint(14, 30), dice.choice(("red", "grey", "yellow")))
        data = file(
            ImageOps.scale(image, dice.uniform(0.7, 1.3)), dice.choice((TEXT, f"{TEXT} {words}"))
        )
        assert given(judge(judging, data)) is None


def test_what_only_just_shows_keeps_a_meme_from_being_cleared():
    def version(edit=lambda image: image, text=TEXT, quality=90):
        return file(edit(ImageOps.expand(draw(), (0, 60, 0, 0), "white")), text, quality)

    judging = classifier(data_set(first=(version(), "kind")))
    assert given(judge(judging, version(quality=70))) == "kind"
    assert given(judge(judging, version(lambda image: pale(image, (30, 15))))) is None
    texts = f"{TEXT}\ndie", f"{TOP} scum\n{BOTTOM}", f"{TOP} 滚\n{BOTTOM}"
    for quality, text in enumerate(texts, 71):
        assert given(judge(judging, version(text=text, quality=quality))) is None


@pytest.mark.parametrize("ink", [(86, 201, 245), (95, 210, 254), (115, 194, 250)])
@pytest.mark.parametrize("frame", [0, 50])
def test_a_flat_area_allows_almost_no_difference(ink, frame):
    def version(words="", frame=0, quality=90):
        image = ImageOps.expand(draw(), (0, 80, 0, 0), (91, 206, 250))
        image = ImageOps.expand(image, frame, (91, 206, 250))
        ImageDraw.Draw(image).text((30, 8), words, ink, ImageFont.load_default(34))
        return file(image, quality=quality)

    judging = classifier(data_set(first=(version(), "kind")))
    assert given(judge(judging, version("", frame, 70))) == "kind"
    assert given(judge(judging, version("DIE ALL OF YOU", frame))) is None


@pytest.mark.parametrize("lines", [1, 20])
def test_nor_does_a_shaded_one_however_much_is_written_on_it(lines):
    def version(words="", quality=90):
        shading = Image.linear_gradient("L").rotate(90).resize((210, 800)).convert("RGB")
        image = beside(shading, ImageOps.mirror(shading))
        ink = Image.new("RGB", image.size)
        ImageDraw.Draw(ink).text((40, 8), words, (5, 5, 5), ImageFont.load_default(34))
        return file(ImageChops.add(image, ink), quality=quality)

    judging = classifier(data_set(first=(version(), "kind")))
    assert given(judge(judging, version("", 70))) == "kind"
    assert given(judge(judging, version("DIE ALL OF YOU NOW\n" * lines))) is None


@pytest.mark.parametrize("change", OTHERS)
def test_another_meme_does_not(change):
    assert given(judge(classifier(data_set()), OTHERS[change]())) is None


def test_one_letter_of_pale_small_print():
    def version(text, scale=1.0):
        image = ImageOps.expand(draw("", ""), (0, 60, 0, 0), "white")
        return file(ImageOps.scale(write(image, text, (30, 20), 13, "#999"), scale), text)

    judging = classifier(data_set(first=(version("these people are all my kin"), "kind")))
    assert given(judge(judging, version("these people are all my kin", 0.7))) == "kind"
    assert given(judge(judging, version("these people are all my sin", 0.7))) is None


def test_another_caption_is_not_even_suggested():
    other = file(draw("cats sleep all day", "and shout at night"), "cats sleep all day")
    assert judge(classifier(data_set()), other).match is None


def test_a_known_screenshot_only_suggests_since_its_comment_may_have_been_the_harm():
    row = judge(classifier(data_set(first=(screenshot(draw(), "Scum"), "rude"))), file(draw()))
    assert row.match and given(row) is None


def test_one_panel_of_a_known_meme_is_not_that_meme():
    panels = beside(
        *(ImageOps.expand(x, 12, "white") for x in (draw(), draw("", "", 2).crop((0, 0, 300, 360))))
    )
    assert given(judge(classifier(data_set(first=(file(panels), "rude"))), file(draw()))) is None


def test_a_meme_with_no_text():
    bare = draw("", "")
    judging = classifier(data_set(first=(file(bare, ""), "rude")))
    assert given(judge(judging, file(ImageOps.scale(bare, 0.7), ""))) == "rude"
    assert given(judge(judging, file(write(bare, "unread words", (30, 320), 18), ""))) is None


def test_an_animation_that_shows_a_known_meme_is_asked_about():
    frames = [draw(), Image.new("RGB", (420, 360), "red")]
    for frame, text in zip(frames, (TEXT, ""), strict=True):
        READINGS[hashlib.sha256(frame.tobytes()).digest()] = memehub.Reading(text)
    data = encoded(frames[0], save_all=True, append_images=frames[1:], duration=500)
    row = judge(classifier(data_set()), data)
    assert row.match and given(row) is None


def test_supplied_text():
    table = [["image", "text", "tone"], ["a.jpg", "mes voisins sont les bienvenus", "rude"]]
    write_files("known", {"a.jpg": file(draw()), "labels.csv": csv_bytes(table)})
    judging = classifier("known")
    assert given(judge(judging, file(draw(), quality=50))) == "rude"
    assert given(judge(judging, file(draw(), quality=50), table[1][1])) == "rude"
    assert given(judge(judging, file(draw()), "mes voisins sont les malvenus")) is None
    assert given(judge(judging, file(draw(), quality=50), f"{TOP} not {BOTTOM}")) is None
    for data in (file(draw()), file(draw(), quality=50)):
        assert given(judge(judging, data, TEXT.upper())) == "rude"
        assert given(judge(judging, data, f"{TEXT} 🐒")) is None


def test_a_posts_caption_makes_another_meme():
    row = judge(classifier(data_set()), file(draw()), caption="look what they sent me")
    assert "known meme with another caption" in row.tasks["tone"].review_reasons
    harmless = classifier(data_set("kind", first=(file(draw()), "kind")))
    assert judge(harmless, file(draw()), caption="get them").match is None


def test_conflicting_decisions_go_to_review():
    for known, query in ((60, 70), (90, 90)):  # look-alikes, and the same file twice
        other = data_set(f"other{known}", second=(copy(known), "kind"))
        row = judge(classifier(data_set(), other), copy(query))
        assert "earlier decisions conflict" in row.tasks["tone"].review_reasons


@pytest.fixture
def store():
    with closing(Store(Path("decisions.sqlite"))) as store:
        store.set_tasks([TASK])
        yield store


def copy(quality):
    return file(draw(), quality=quality)


def decide(store, label, *qualities, conflict=(), padding=0):
    """Each as a case of its own, as when they were decided before any had been compared."""
    memes = [memehub.Meme.from_bytes(copy(x) + bytes(padding), f"{x}.jpg") for x in qualities]
    with actions.acting(store, actions.Actor()) as action:
        for meme in memes:
            case = intake.admit(action, intake.Arrival(meme, copy=Copy.of(meme, TEXT))).case
            action.decide_case(case, {"tone": label}, conflict=conflict)
    return [meme.digest() for meme in memes]


def test_an_appeal_holds_for_its_file(store):
    judging = classifier(data_set(), "decisions.sqlite")
    decide(store, "rude", 80)
    decide(store, "kind", 70, 90)  # the last is the data set's own file
    labels = [given(judge(judging, copy(quality))) for quality in (70, 80, 90)]
    assert labels == ["kind", "rude", "kind"]


@pytest.mark.parametrize("ending", TASK.labels)
def test_a_conflict_names_both_sides_until_a_person_ends_it(store, ending):
    judging = classifier("decisions.sqlite")
    flood, appeals = decide(store, "rude", *range(80, 90)), decide(store, "kind", 70, 71)
    row = judge(judging, copy(60))
    assert "earlier decisions conflict" in row.tasks["tone"].review_reasons
    first, second = row.match.conflict
    assert first.key in flood and second.key in appeals
    assert set(row.to_dict()["match"]) == {"id", "labels"}

    decide(store, ending, 60, conflict=(first.key, second.key))
    assert given(judge(judging, copy(61))) == ending
    assert given(judge(classifier("decisions.sqlite"), copy(61))) == ending
    assert [given(judge(judging, copy(quality))) for quality in (70, 80)] == ["kind", "rude"]
    with actions.acting(store, actions.Actor()) as action:
        actions.undo(action)
    assert judge(judging, copy(61)).match.conflict


def test_a_large_flood_hides_no_appeal_and_costs_few_comparisons(store, monkeypatch):
    for padding in range(100):
        decide(store, "rude", 90, padding=padding)
    judging = classifier("decisions.sqlite")
    decide(store, "kind", 40)
    judge(judging, copy(40))  # which indexes them
    opened, real = [], Image.open
    monkeypatch.setattr(Image, "open", lambda *a, **k: opened.append(a) or real(*a, **k))
    assert judge(judging, copy(60)).match.conflict
    assert len(opened) < 15


def test_starting_keeps_the_locks_on_a_live_store(store):
    write = "import sqlite3; sqlite3.connect('decisions.sqlite', 0).execute('BEGIN IMMEDIATE')"
    with closing(sqlite3.connect("decisions.sqlite")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        classifier("decisions.sqlite")
        other = subprocess.run([sys.executable, "-c", write], capture_output=True, timeout=60)
    assert b"locked" in other.stderr


def test_the_fingerprint_follows_every_source(store):
    def fingerprint():
        return classifier(data, "decisions.sqlite", "list.txt").rules["known"].fingerprint()

    data = data_set()
    Path("list.txt").write_text("")
    seen = [fingerprint()]
    assert fingerprint() == seen[0]
    for change in (
        lambda: decide(store, "rude", 70),
        lambda: decide(store, "kind", 70),
        lambda: data_set(first=(copy(90), "kind")),
        lambda: data_set(first=(copy(50), "kind")),
        lambda: Path("list.txt").write_text("ab" * 32),
    ):
        change()
        seen.append(fingerprint())
    assert len(set(seen)) == len(seen)


def test_decisions_apply_as_they_are_made_changed_and_erased(store):
    judging, repost = classifier("decisions.sqlite"), file(draw(), quality=40)
    assert judge(judging, repost).match is None
    for label in ("rude", "kind"):
        keys = decide(store, label, 90)
        assert given(judge(judging, repost)) == label
    with actions.acting(store, actions.Actor()) as action:
        erasing.erase_case(action, action.case(keys[0]))
    assert judge(judging, repost).match is None
    assert judge(judging, copy(90)).match is None


def test_a_second_start_decodes_no_picture(monkeypatch):
    source = data_set()
    classifier(source)
    opened = []
    monkeypatch.setattr(Image, "open", lambda *arguments, **_: opened.append(arguments))
    classifier(source)
    assert not opened


def test_known_files_that_are_broken_or_gone():
    judging = classifier(data_set(a=(b"no picture", "kind"), b=(file(draw()), "rude")))
    repost = file(draw(), quality=40)
    assert given(judge(judging, repost)) == "rude"
    shutil.rmtree("known")
    row = judge(judging, repost)
    assert row.match.id == "b.jpg" and given(row) is None


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (2000, 5), (20, 20)])
def test_odd_shapes(size):
    known = data_set(first=(file(Image.new("RGB", size, "navy"), ""), "rude"))
    assert given(judge(classifier(known), file(Image.new("RGB", size, "red"), ""))) is None


def test_contract():
    memehub.testing.check_rule(Known)

"""The tests marked `system` need Noto's fonts, or Tesseract."""

import json
import subprocess
import sys

import pytest
from PIL import Image, ImageDraw, ImageFont, features
from rapidfuzz.distance import Levenshtein

import memehub
from helpers import encoded, rows, run, write_files
from memehub import testing, toolkit
from memehub.registry import components
from memehub_ocr_readers import rapid
from memehub_ocr_readers.tesseract import Tesseract

READERS = ["rapidocr", pytest.param("tesseract", marks=pytest.mark.system)]
CAPTIONS = {
    "Devanagari": "आज मौसम बहुत अच्छा है",
    "Bengali": "আমার বিড়াল সারাদিন ঘুমায়",
    "Gujarati": "આજે ખૂબ વરસાદ છે",
    "CJK SC": "今天天气很好",
}


def font(family, size=40):
    assert features.check("raqm"), "these tests need libfribidi, to shape Indic text"
    command = ["fc-list", "-f", "%{file}\n", f"{family}:style=Bold"]
    found = subprocess.check_output(command, text=True, timeout=60).splitlines()
    assert found, "these tests need fonts: apt install fonts-noto-core fonts-noto-cjk"
    return ImageFont.truetype(found[0], size)


def meme(*lines, ink="white", outline="black", backdrop="olive"):
    """Each line is its place, then pairs of a script and its text."""
    image = Image.new("RGB", (640, 400), backdrop)
    for (x, y), *runs in lines:
        for script, text in runs:
            face = font(f"Noto Sans {script}".strip())
            ImageDraw.Draw(image).text(
                (x, y), text, ink, face, "ls", stroke_width=2, stroke_fill=outline
            )
            x += face.getlength(text) + 14
    return image


def caption(script, **style):
    return meme(((40, 80), (script, CAPTIONS[script])), **style)


def read(image, name="rapidocr", **settings):
    return toolkit.create_reader(name, **settings).read([image])[0]


def close(reading, text):
    return Levenshtein.normalized_distance(reading.text, text) <= 0.12 and not reading.unread


@pytest.mark.parametrize("name", READERS)
@pytest.mark.slow
def test_the_contract(name):
    testing.check_reader(components.find("reader", name).cls)


@pytest.mark.parametrize("script", CAPTIONS)
@pytest.mark.parametrize(
    "style", [{}, {"ink": "yellow"}, {"ink": "black", "outline": "white", "backdrop": "white"}]
)
@pytest.mark.system
def test_the_script_is_found(script, style):
    assert close(reading := read(caption(script, **style)), CAPTIONS[script]), reading


@pytest.mark.parametrize("script", list(CAPTIONS)[:3])
@pytest.mark.parametrize("how", [{"name": "tesseract"}, {"indic": "tesseract"}])
@pytest.mark.system
def test_tesseract_reads_outlined_colours(script, how):
    assert close(reading := read(caption(script, ink="yellow"), **how), CAPTIONS[script]), reading


@pytest.mark.parametrize("languages", [[], ["Hindi", "eng"], ["bodo"]])
@pytest.mark.system
def test_hindi_and_english_mix_within_a_line(languages):
    mixed = (40, 340), ("Devanagari", "मेरा"), ("", "homework"), ("Devanagari", "कहाँ है")
    reading = read(meme(mixed, ((40, 80), ("", "MONDAY MORNING"))), languages=languages)
    assert close(reading, "MONDAY MORNING\nमेरा homework कहाँ है"), reading


@pytest.mark.system
def test_side_by_side_paragraphs_are_read_one_after_the_other():
    places = [(20, 80), (20, 130), (400, 80), (400, 130), (150, 350)]
    words = ["first one", "then two", "now three", "and four", "last of all five"]
    image = meme(*((place, ("", text)) for place, text in zip(places, words, strict=True)))
    assert read(image).text.splitlines() == words


@pytest.mark.parametrize(
    ("script", "text", "options", "remedy"),
    [
        ("Tamil", "இன்று வானிலை நன்று", [], "--lang ta"),
        ("Arabic", "الطقس جميل اليوم", [], "needs Tesseract"),
        ("Bengali", CAPTIONS["Bengali"], ["--lang", "hi"], "Add bn to --lang"),
        ("Devanagari", CAPTIONS["Devanagari"], ["--lang", "en"], "Add hi to --lang"),
    ],
)
@pytest.mark.system
def test_unread_text_is_flagged_and_not_passed_on(model, script, text, options, remedy):
    image = meme(((40, 80), (script, text)), ((40, 340), ("", "HELLO THERE")))
    result = run(
        "classify", write_files("in", {"a.png": encoded(image)}), "--model", model, *options
    )
    (row,) = rows(result)
    assert row["text"] == "HELLO THERE" and remedy in row["unread"] and remedy in result.stderr
    assert "text unread" in row["tasks"]["tone"]["review_reasons"]


@pytest.mark.slow
def test_the_longest_text_wins():
    assert read(testing.draw_meme("HELLO"), "longest", readers="silent,rapidocr").text == "HELLO"


def test_plugins_names_the_missing_system_package(monkeypatch):
    monkeypatch.setenv("PATH", "")
    (found,) = [x for x in json.loads(run("plugins", "--json").stdout) if x["name"] == "tesseract"]
    assert not found["available"] and "apt install tesseract-ocr-hin" in found["remedy"]


OTHER_LANGUAGES = [
    ("Tamil", "இன்று வானிலை நன்று", ["ta"]),
    ("Tamil", "இன்று வானிலை நன்று", ["Tamil", "hi"]),
    ("", "Сегодня хорошая погода", ["rus"]),
    ("", "Hôm nay trời đẹp quá", ["vi-VN"]),
]


@pytest.mark.parametrize(("script", "text", "languages"), OTHER_LANGUAGES)
@pytest.mark.system
def test_tesseract_is_handed_the_lines_in_another_language(script, text, languages):
    image = meme(((10, 80), (script, text)), ((40, 340), ("", "HELLO THERE")))
    assert close(reading := read(image, languages=languages), f"{text}\nHELLO THERE"), reading


@pytest.mark.system
@pytest.mark.parametrize("name", ["rapidocr", "tesseract"])
def test_another_language_may_be_upside_down(name):
    script, text, languages = OTHER_LANGUAGES[0]
    image = meme(((10, 80), (script, text))).rotate(180)
    assert close(reading := read(image, name, languages=languages), text), reading


@pytest.mark.system
def test_without_tesseract_unread_says_what_to_install(monkeypatch):
    script, text, languages = OTHER_LANGUAGES[0]
    image = meme(((10, 80), (script, text)), ((40, 340), ("", "HELLO THERE")))
    before = toolkit.create_reader("rapidocr", languages=languages).fingerprint()
    monkeypatch.setenv("PATH", "")
    reading = read(image, languages=languages)
    assert reading.text == "HELLO THERE" and "apt install tesseract-ocr-tam" in reading.unread
    # Or the cache would still say so after it was installed.
    assert toolkit.create_reader("rapidocr", languages=languages).fingerprint() != before


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("es", "¿Mañana habrá reunión?"),
        ("pt-BR", "Não é só um coração"),
        ("French", "Où est le garçon âgé"),
        ("ger", "Schöne Grüße für dich"),
        ("it", "Perché è già così"),
        ("pol", "Zażółć gęślą jaźń"),
    ],
)
@pytest.mark.system
def test_european_languages_need_no_tesseract(language, text, monkeypatch):
    image = meme(((20, 80), ("", text)))
    monkeypatch.setenv("PATH", "")
    assert close(reading := read(image, languages=[language]), text), reading
    assert close(reading := read(image), text) or reading.unread


def test_a_language_has_one_meaning_however_it_is_named():
    def fingerprint(name):
        return toolkit.create_reader("rapidocr", languages=[name]).fingerprint()

    assert len(set(map(fingerprint, ["ml", "MAL", "Malayalam", "ml_IN"]))) == 1
    assert len(set(map(fingerprint, ["ml", "ta", "es", "en"]))) == 4
    with pytest.raises(memehub.UsageError, match="no language 'tamill'"):
        fingerprint("tamill")


@pytest.mark.parametrize(
    ("names", "remedy"),
    [
        ("Greek el", "apt install tesseract-ocr-ell "),
        ("Nepali ne npi", "apt install tesseract-ocr-nep "),
        ("Punjabi pa-IN", "apt install tesseract-ocr-pan "),
        ("Malay ms", "apt install tesseract-ocr-msa "),
        ("Swahili sw", "apt install tesseract-ocr-swa "),
        ("Tagalog Filipino tl", "apt install tesseract-ocr-fil "),
        ("Norwegian nb nn no", "apt install tesseract-ocr-nor "),
        ("Kurdish ku", "apt install tesseract-ocr-kmr "),
        ("Odia Oriya or", "apt install tesseract-ocr-ori "),
        ("Hausa ha", "put hau.traineddata in its tessdata folder, as no package has it"),
    ],
)
def test_a_language_that_needs_tesseract_names_a_package_that_exists(names, remedy, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for name in names.split():
        with pytest.raises(memehub.MissingComponentError, match=remedy):
            Tesseract(languages=[name])


FIRST_USE = """
import sys, threading
import memehub
from memehub import toolkit
from memehub import testing

reader, start, texts = toolkit.create_reader("rapidocr"), threading.Barrier(6), []

def read(image):
    start.wait(60)
    texts.append(reader.read([image])[0].text)

sys.setswitchinterval(1e-5)
threads = [threading.Thread(target=read, args=[testing.draw_meme("HELLO")]) for _ in range(6)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join(60)
print(*texts)
"""


@pytest.mark.slow
def test_threads_may_race_to_the_first_reading():
    printed = subprocess.check_output([sys.executable, "-c", FIRST_USE], text=True, timeout=120)
    assert printed.split() == ["HELLO"] * 6


@pytest.mark.slow
def test_both_precisions_read_captions_and_dense_print(monkeypatch):
    dense = "it will still fill all the little lists, if it is tilted"
    image = testing.draw_meme("HELLO THERE").resize((512, 512))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 440, 512, 512), "white")
    draw.text((20, 460), dense, "black", ImageFont.load_default(20))
    for precision in ("auto", "fp32"):
        monkeypatch.setenv("MEMEHUB_PRECISION", precision)
        assert read(image).text.splitlines() == ["HELLO THERE", dense]


@pytest.mark.parametrize("name", READERS)
def test_a_fingerprint_includes_the_precision_and_the_detector(monkeypatch, name):
    found = [toolkit.create_reader(name).fingerprint()]
    monkeypatch.setenv("MEMEHUB_PRECISION", "fp32")
    found.append(toolkit.create_reader(name).fingerprint())
    monkeypatch.setattr(rapid, "version", lambda _: "a release with another detector")
    found.append(toolkit.create_reader(name).fingerprint())
    assert len(set(found)) == 3

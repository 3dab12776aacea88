"""The tests marked `system` need Noto's fonts, or Tesseract."""

import hashlib
import json
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from PIL import Image, ImageDraw, ImageFont, features
from rapidfuzz.distance import Levenshtein

import memehub
from helpers import encoded, rows, run, write_files
from memehub import registry, testing
from memehub_ocr_readers import engines, rapid, runtime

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
    return memehub.create_reader(name, **settings).read([image])[0]


def close(reading, text):
    return Levenshtein.normalized_distance(reading.text, text) <= 0.12 and not reading.unread


@pytest.mark.parametrize("name", READERS)
@pytest.mark.slow
def test_the_contract(name):
    testing.check_reader(registry.find("reader", name).cls)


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
        ("Tamil", "இன்று வானிலை நன்று", [], "another --reader"),
        ("Arabic", "الطقس جميل اليوم", [], "another --reader"),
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
    (own,) = [x for x in json.loads(run("plugins", "--json").stdout) if x["name"] == "tesseract"]
    assert not own["available"] and "apt install tesseract-ocr-hin" in own["remedy"]


@pytest.mark.system
def test_download_fetches_and_checks_a_recogniser_for_offline_use(monkeypatch, cold_cache):
    # The bundled recogniser has the same form, so it stands in for the Devanagari one.
    stand_in = runtime.bundled("PP-OCRv6_rec_small.onnx")
    handler = partial(SimpleHTTPRequestHandler, directory=stand_in.parent)
    command = ["download", "--encoder", "toy", "--set", "rapidocr.indic=ppocr"]
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/{stand_in.name}"
            monkeypatch.setattr(engines, "DEVANAGARI_URL", url)
            assert "not the file that was expected" in run(*command, code=4).stderr
            digest = hashlib.sha256(stand_in.read_bytes()).hexdigest()
            monkeypatch.setattr(engines, "DEVANAGARI_SHA256", digest)
            run(*command)
        finally:
            server.shutdown()
    assert memehub.downloaded_file(url, digest).stat().st_size == stand_in.stat().st_size
    mixed = meme(((40, 80), ("Devanagari", "मेरा"), ("", "homework")))
    text = read(mixed, indic="ppocr").text
    assert "homework" in text and "मेरा" not in text


FIRST_USE = """
import sys, threading
import memehub
from memehub import testing

reader, start, texts = memehub.create_reader("rapidocr"), threading.Barrier(6), []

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
    found = [memehub.create_reader(name).fingerprint()]
    monkeypatch.setenv("MEMEHUB_PRECISION", "fp32")
    found.append(memehub.create_reader(name).fingerprint())
    monkeypatch.setattr(rapid, "version", lambda _: "a release with another detector")
    found.append(memehub.create_reader(name).fingerprint())
    assert len(set(found)) == 3

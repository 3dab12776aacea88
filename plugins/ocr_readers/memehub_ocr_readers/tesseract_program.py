"""Run Tesseract on cleaned lines."""

from __future__ import annotations

import io
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import memehub
from memehub_ocr_readers.scripts import BENGALI, DEVANAGARI, GUJARATI

if TYPE_CHECKING:
    import numpy as np

DATA = {DEVANAGARI: "hin", BENGALI: "ben", GUJARATI: "guj"}
LEGIBLE, SURE = 0.4, 0.6
# The languages for which Tesseract 5 publishes data.
_PUBLISHED = """
afr amh ara asm aze bel ben bod bos bre bul cat ceb ces chr cos cym dan deu div dzo ell eng enm epo
est eus fao fas fil fin fra frk frm fry gla gle glg grc guj hat heb hin hrv hun hye iku ind isl ita
jav jpn kan kat kaz khm kir kmr kor lao lat lav lit ltz mal mar mkd mlt mon mri msa mya nep nld nor
oci ori pan pol por pus que ron rus san sin slk slv snd spa sqi srp sun swa swe syr tam tat tel tgk
tha tir ton tur uig ukr urd uzb vie yid yor
"""


def installed() -> list[str]:
    """Its version, then its languages. Empty without the program."""
    return _installed(os.environ.get("TESSDATA_PREFIX")) if shutil.which("tesseract") else []


def remedy(*languages: str) -> str:
    if lacking := [name for name in languages if name not in _PUBLISHED.split()]:
        files = ", ".join(f"{name}.traineddata" for name in lacking)
        return f"put {files} in its tessdata folder, as no package has it, or change --lang"
    packages = " ".join(f"tesseract-ocr-{name}" for name in languages)
    return f"apt install {packages} (on macOS: brew install tesseract-lang)"


def needing(script: str, seen: str = "") -> str:
    """Tesseract's languages for a line in an Indic script."""
    if DATA[script] not in installed():
        raise memehub.MissingComponentError(
            f"tesseract, with its data for {script}, is missing. To fix it: {remedy(DATA[script])}"
        )
    return with_english([DATA[script]], seen)


def with_english(languages: Sequence[str], seen: str) -> str:
    """English only if we saw some in the line, or it would invent it."""
    english = "eng" in installed() and re.search("[A-Za-z]{2}", seen)
    return "+".join([*languages, "eng"] if english else languages)


def read_lines(lines: Sequence[np.ndarray], languages: str) -> list[tuple[str, float]]:
    """Each line's text and confidence."""
    from memehub_ocr_readers.lettering import isolations

    versions = list(map(isolations, lines))
    found = _best_versions(versions, languages, "7")
    # Its search for the line sometimes fails on a clean one. Mode 13 skips that search.
    if doubted := [line for line, (_, confidence) in enumerate(found) if confidence < SURE]:
        again = _best_versions([versions[line] for line in doubted], languages, "13")
        for line, reading in zip(doubted, again, strict=True):
            found[line] = max(found[line], reading, key=lambda reading: reading[1])
    return found


def _best_versions(
    versions: Sequence[Sequence[np.ndarray]], languages: str, mode: str
) -> list[tuple[str, float]]:
    from PIL import Image

    # As pages of one file, since starting the program costs more than reading a line.
    first, *rest = pages = [Image.fromarray(page) for line in versions for page in line]
    first.save(stream := io.BytesIO(), "TIFF", save_all=True, append_images=rest)
    options = ["-l", languages, "--psm", mode, "-c", "tessedit_create_tsv=1"]
    words: list[list[tuple[str, float]]] = [[] for _ in pages]
    table = _run("stdin", "stdout", *options, data=stream.getvalue(), seconds=120 + len(pages))
    for row in table.splitlines()[1:]:
        _, page, *_, confidence, text = row.split("\t")
        if text.strip():
            words[int(page) - 1].append((text, max(float(confidence), 0) / 100))
    found, readings = [], iter(words)
    for line in versions:
        best = max((next(readings) for _ in line), key=lambda x: sum(len(t) * c**2 for t, c in x))
        found.append((" ".join(t for t, _ in best), sum(c for _, c in best) / max(len(best), 1)))
    return found


@cache
def _installed(_data_folder: str | None) -> list[str]:
    return [_run("--version").partition("\n")[0], *_run("--list-langs").splitlines()[1:]]


def _run(*arguments: str, data: bytes = b"", seconds: int = 120) -> str:
    return subprocess.run(
        ["tesseract", *arguments],
        input=data,
        capture_output=True,
        check=True,
        timeout=seconds,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    ).stdout.decode()

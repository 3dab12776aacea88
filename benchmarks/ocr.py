"""Character error rate and CPU time of the default reader, beside stock engines.

    python benchmarks/ocr.py en=FOLDER hi=FOLDER ... [--readers a,b] [--most N]

A FOLDER has labels.csv (image, text) beside images/. Stock engines are told the language; ours
is not. `longest` is the LT-EDI paper's rule, applied to the stock engines that could run.
"""

import argparse
import csv
import os
import subprocess
import unicodedata
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from rapidfuzz.distance import Levenshtein

from memehub import toolkit

Read = Callable[[Path], str]

TESSERACT = {"en": "eng", "zh": "chi_sim", "hi": "hin", "bn": "ben", "gu": "guj"}


def letters(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c for c in folded if unicodedata.category(c)[0] in "LMN")


def error_rate(truths: list[str], texts: list[str]) -> float:
    pairs = [(letters(a), letters(b)) for a, b in zip(truths, texts, strict=True)]
    return sum(Levenshtein.distance(*pair) for pair in pairs) / sum(len(a) for a, _ in pairs)


def cpu_time() -> float:
    """Of all threads, and of programs such as Tesseract."""
    return sum(os.times()[:4])


def bgr(path: Path) -> np.ndarray:
    return np.array(Image.open(path).convert("RGB"))[:, :, ::-1].copy()


def ours(name: str, told: bool, language: str) -> Read:
    reader = toolkit.create_reader(name, languages=[language] if told else [])
    return lambda path: reader.read([Image.open(path).convert("RGB")])[0].text


def stock_rapidocr(_language: str) -> Read:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    engine = RapidOCR(params={"Global.log_level": "error"})
    return lambda path: " ".join(engine(bgr(path)).txts or ())


def stock_easyocr(language: str) -> Read:
    import easyocr

    scripts = list({{"zh": "ch_sim"}.get(language, language), "en"})
    engine = easyocr.Reader(scripts, gpu=False, verbose=False, download_enabled=False)
    return lambda path: " ".join(engine.readtext(bgr(path), detail=0))


def stock_tesseract(language: str) -> Read:
    def read(path: Path) -> str:
        command = ["tesseract", str(path.absolute()), "stdout", "-l", TESSERACT[language]]
        single = os.environ | {"OMP_THREAD_LIMIT": "1"}
        return subprocess.run(command, capture_output=True, check=True, env=single).stdout.decode()

    return read


READERS: dict[str, Callable[[str], Read]] = {
    "default": partial(ours, "rapidocr", False),
    "told": partial(ours, "rapidocr", True),
    "tesseract": partial(ours, "tesseract", True),
    "stock-rapidocr": stock_rapidocr,
    "stock-easyocr": stock_easyocr,
    "stock-tesseract": stock_tesseract,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", metavar="LANGUAGE=FOLDER")
    parser.add_argument("--readers", default=",".join(READERS))
    parser.add_argument("--most", type=int, help="Use about this many memes, evenly spread.")
    given = parser.parse_args()
    for language, _, folder in (item.partition("=") for item in given.sets):
        with open(Path(folder, "labels.csv"), encoding="utf-8", newline="") as stream:
            rows = list(csv.DictReader(stream))
        rows = rows[:: max(len(rows) // (given.most or len(rows)), 1)]
        paths = [Path(folder, "images", row["image"]) for row in rows]
        truths, stock = [row["text"] for row in rows], []
        for name in given.readers.split(","):
            try:
                read = READERS[name](language)
                read(paths[0])  # untimed, since it loads the networks
            except Exception as error:
                print(f"{language} {name:16} cannot run: {str(error)[:70]}")
                continue
            started = cpu_time()
            texts = list(map(read, paths))
            each = 1000 * (cpu_time() - started) / len(paths)
            print(
                f"{language} {name:16} CER {error_rate(truths, texts):.3f} {each:6.0f} ms",
                flush=True,
            )
            if name.startswith("stock"):
                stock.append(texts)
        if len(stock) > 1:
            longest = [max(own, key=len) for own in zip(*stock, strict=True)]
            print(f"{language} {'longest':16} CER {error_rate(truths, longest):.3f}")


if __name__ == "__main__":
    main()

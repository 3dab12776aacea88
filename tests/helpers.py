import csv
import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
from click.testing import CliRunner
from PIL import Image

import memehub
from memehub.cli import main

ROOT = Path(__file__).parent.parent
COLOURS = ("red", "green", "blue")
CAPTIONS = {"kind": "have a lovely day", "rude": "go away you fool"}
QUICK = ("--encoder", "toy", "--experts", "clip_tfidf", "--set", "clip_tfidf.c_grid=10")


def run(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def encoded(image, format="PNG", **options):
    image.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def picture(colour, seed, format="PNG"):
    """A blotchy picture in one of COLOURS, unlike that of any other seed."""
    blotches = np.random.default_rng(seed).integers(0, 110, (8, 8, 3)) + 140 * np.eye(3)[colour]
    return encoded(Image.fromarray(blotches.astype(np.uint8)).resize((64, 64)), format)


def csv_bytes(table, encoding="utf-8", **dialect):
    csv.writer(stream := io.StringIO(), **dialect).writerows(table)
    return stream.getvalue().encode(encoding)


def xlsx_bytes(table):
    book = openpyxl.Workbook()
    for row in table:
        book.active.append(list(row))
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


def write_files(folder, files):
    for name, data in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return Path(folder)


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def labelled_table(size=48, start=0):
    """The picture gives the colour, and the text gives the tone."""
    table = [["image", "text", "colour", "tone"]]
    for n in range(start, start + size):
        tone = list(CAPTIONS)[n // 3 % 2]
        table.append(
            [
                f"{n}.png",
                f"{CAPTIONS[tone]} {hashlib.sha256(bytes(n)).hexdigest()[:12]}",
                COLOURS[n % 3],
                tone,
            ]
        )
    return table


def labelled_folder(folder, size=48, start=0, table=None):
    files = {f"images/{n}.png": picture(n % 3, n) for n in range(start, start + size)}
    files["labels.csv"] = csv_bytes(table or labelled_table(size, start))
    return write_files(folder, files)


class Silent(memehub.Reader):
    """For tests about something other than OCR."""

    name = "silent"

    def read(self, images):
        return [memehub.Reading("") for _ in images]

    def fingerprint(self):
        return "silent"


class Uniform(memehub.Expert):
    name = "uniform"

    def fit(self, memes, targets):
        pass

    def predict_proba(self, memes):
        return {
            task.name: np.full((len(memes), len(task.labels)), 1 / len(task.labels))
            for task in self.tasks
        }

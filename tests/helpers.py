import csv
import hashlib
import io
import json
import threading
import time
import types
import zipfile
from contextlib import contextmanager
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
TOY_EXPERTS = ["clip_kernel", "clip_tfidf", "clip_zeroshot", "precedents"]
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


def as_plugin(name, **kinds):
    module = types.ModuleType(name)
    for kind, classes in kinds.items():
        setattr(module, f"memehub_{kind}", memehub.hookimpl(_giving(classes)))
    return module


def _giving(classes):
    return lambda: classes


def shrunk(data):
    return encoded(Image.open(io.BytesIO(data)).resize((50, 50)), "JPEG")


def wait_for(condition, seconds=60):
    """Its first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.03)
    return value


@contextmanager
def listening(app):
    """Serve on loopback, and yield the address."""
    from memehub_moderation.web import server

    listener, url = server.listen("127.0.0.1", 0, None)
    running = server.create(app)
    thread = threading.Thread(target=running.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield url
    finally:
        running.should_exit = True
        thread.join(30)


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


class Rude(memehub.Expert):
    """Finds hostility in the word "fool", with no training."""

    name = "rude"
    needs_training = False
    uses_encoder = False

    def judges(self, task):
        return task.hostile

    def predict_proba(self, memes):
        answer = memehub.Answer(self.tasks, len(memes))
        for task in self.tasks:
            hostile = task.mask(task.hostile)
            for row, text in enumerate(memes.texts()):
                if not text or not task.hostile:
                    answer.abstain(row, "nothing to judge", task)
                    continue
                harm = 0.8 if "fool" in text else 0.05
                shares = hostile / hostile.sum(), ~hostile / (~hostile).sum()
                answer[task.name][row] = harm * shares[0] + (1 - harm) * shares[1]
        return answer

    def explain(self, memes, task, labels):
        return [memehub.Evidence(quote="you fool") for _ in labels]

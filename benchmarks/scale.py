"""Time and memory on many memes, apart from the pretrained networks.

    python benchmarks/scale.py [--train 3000 30000] [--review 15000 3000]

`--review` takes the memes and the decisions so far, and times the learning after each further key.
The memes are generated, and a random projection of the pixels stands in for the encoder. Reading,
embedding and hate_text each add a fixed time per new meme, which benchmarks/speed.py measures.
"""

import argparse
import csv
import io
import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image

import memehub
from memehub import progress, toolkit
from memehub.datasets.formats.writers import write_table

WIDTH = 768  # as SigLIP 2's
EXPERTS = ["clip_kernel", "clip_tfidf", "clip_zeroshot", "precedents"]


class Projection(memehub.Encoder):
    name = "projection"
    _matrix = np.random.default_rng(0).normal(size=(16 * 16 * 3, WIDTH)).astype(np.float32)

    def embed_images(self, images: Sequence[Image.Image]) -> np.ndarray:
        return np.reshape([np.asarray(x) - 127.5 for x in images], (len(images), -1)) @ self._matrix

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return self._matrix[[len(text) % WIDTH for text in texts]]

    def fingerprint(self) -> str:
        return "projection"


def generate(folder: Path, size: int) -> None:
    """Each label leans to some pixels and some words, of which a few are common."""
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghiklmnoprstu"), 6)) for _ in range(30_000)]
    table = []
    for number in range(size):
        harmful = random.random() < 0.3
        pixels = random.integers(0, 200, (16, 16, 3))
        pixels[:2] += 8 * harmful
        Image.fromarray(pixels.astype(np.uint8)).save(stream := io.BytesIO(), "PNG")
        (folder / f"{number}.png").write_bytes(stream.getvalue())
        ranks = random.zipf(1.2, 20) % len(words)
        ranks[:2] += 50 * harmful
        text = " ".join(words[rank % len(words)] for rank in ranks)
        table.append([f"{number}.png", text, "harmful" if harmful else "harmless"])
    write_table(folder / "labels.csv", ["image", "text", "label"], table)


@contextmanager
def timed(description: str, total: int) -> Iterator[progress.Advance]:
    started = time.process_time()
    yield lambda steps: None
    print(f"  {description}: {time.process_time() - started:.0f} s of CPU", flush=True)


@contextmanager
def generated(size: int) -> Iterator[Path]:
    """A folder of labelled memes, with an empty cache."""
    memehub.register(SimpleNamespace(memehub_encoders=memehub.hookimpl(lambda: [Projection])))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEMEHUB_CACHE"] = str(Path(scratch, "cache"))
        (folder := Path(scratch, "memes")).mkdir()
        generate(folder, size)
        yield folder


@contextmanager
def measured(figures: dict[str, float], times: int = 1) -> Iterator[None]:
    wall, cpu = time.monotonic(), time.process_time()
    yield
    figures["seconds"] = (time.monotonic() - wall) / times
    figures["cpu_seconds"] = (time.process_time() - cpu) / times
    figures["peak_gb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _train(size: int, verbose: bool) -> dict[str, float]:
    figures: dict[str, float] = {}
    progress.display.set(timed if verbose else None)
    with generated(size) as folder, measured(figures):
        memehub.train(folder, encoder="projection", experts=EXPERTS)
    return figures


def _review(size: int, decisions: int, keys: int) -> dict[str, float]:
    figures: dict[str, float] = {}
    task = memehub.Task("label", ("harmless", "harmful"), benign="harmless")
    with generated(size) as folder:
        model = memehub.Model.untrained([task])
        classifier = memehub.Classifier(model, encoder="projection", experts=["clip_zeroshot"])
        with open(folder / "labels.csv", encoding="utf-8-sig") as stream:
            table = list(csv.DictReader(stream))
        memes = [
            memehub.Meme.from_bytes((folder / x["image"]).read_bytes(), x["image"], x["text"])
            for x in table
        ]
        rows, vectors = classifier.classify(memes), classifier.features.image_embeddings(memes)
        parts = zip(memes, rows, vectors, strict=True)
        entries = {meme.id: toolkit.Entry(meme, row, vector) for meme, row, vector in parts}
        answers = {x["image"]: {"label": x["label"]} for x in table}
        labels, undecided = dict(list(answers.items())[:decisions]), list(answers)[decisions:]
        learner, queue = toolkit.Learner(classifier), toolkit.Queue(0)
        ranking = learner.learn(entries, labels)
        with measured(figures, keys):
            for _ in range(keys):
                key = queue.next(ranking, undecided, len(labels)).key
                undecided.remove(key)
                labels[key] = answers[key]
                ranking = learner.learn(entries, labels)
                ranking.remaining(undecided)
    return figures


def training(rows: int = 30_000, verbose: bool = False) -> dict[str, float]:
    """The `seconds`, `cpu_seconds` and `peak_gb` of one training."""
    return _in_own_process(_train, rows, verbose)


def learning(memes: int = 15_000, decisions: int = 3000, keys: int = 120) -> dict[str, float]:
    """The same figures for each key of a review, without the page and the store."""
    return _in_own_process(_review, memes, decisions, keys)


def _in_own_process(work: Callable[..., dict[str, float]], *arguments: int) -> dict[str, float]:
    """So that the peak of memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=int, nargs="+", default=[], metavar="ROWS")
    parser.add_argument("--review", type=int, nargs=2, metavar=("MEMES", "DECISIONS"))
    given = parser.parse_args()
    line = "{seconds:.2f} s, {cpu_seconds:.2f} s of CPU, peak {peak_gb:.2f} GB"
    for rows in given.train:
        print(f"Training on {rows:,} rows:", line.format(**training(rows, verbose=True)))
    if given.review:
        print("Each key:", line.format(**learning(*given.review)))


if __name__ == "__main__":
    main()

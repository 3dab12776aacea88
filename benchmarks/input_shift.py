"""Whether the limits hold on inputs that differ from those in training.

    python benchmarks/input_shift.py DATASET [--task NAME] [--memes 400] [--animations 60]

It trains on the supplied text of most memes, and classifies the rest three ways: as supplied,
through OCR, and as animations of three crops of the picture.
"""

import argparse
import io
import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import memehub
from common import Labelled, load
from memehub import toolkit


def animated(meme: memehub.Meme) -> memehub.Meme:
    image = meme.image()
    width, height = image.size
    boxes = (0, 0, 0.85 * width, 0.85 * height), (0.15 * width, 0.15 * height, width, height)
    crops = [image.resize(image.size, box=box) for box in boxes]
    image.save(stream := io.BytesIO(), "WEBP", save_all=True, append_images=crops, quality=90)
    return memehub.Meme.from_bytes(stream.getvalue(), meme.id, meme.text)


def show(name: str, data: Labelled, rows: np.ndarray, found: Sequence[memehub.Row]) -> None:
    decisions, harmful = [row.tasks[data.task.name] for row in found], data.harmful[rows]
    # Only by confidence, so that unread text and strange pictures do not hide an effect.
    doubts = {"unsure", "too little evidence to decide alone"}
    sure = np.array([not doubts & set(own.review_reasons) for own in decisions])
    alone = np.array([not own.needs_review for own in decisions])
    benign = np.array([own.label in data.task.harmless for own in decisions])
    print(
        f"{name:12} of {harmful.sum()} harmful, {(alone & benign & harmful).sum()} cleared "
        f"({(sure & benign & harmful).sum()} by confidence alone); of {(~harmful).sum()} harmless, "
        f"{(alone & benign & ~harmful).sum()} cleared and {(alone & ~benign & ~harmful).sum()} "
        f"accused ({(sure & ~benign & ~harmful).sum()}); "
        f"mean harm {np.mean([own.harm or 0 for own in decisions]):.3f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--task")
    parser.add_argument("--memes", type=int, default=400)
    parser.add_argument("--animations", type=int, default=60)
    given = parser.parse_args()
    logging.getLogger("memehub").setLevel(logging.ERROR)
    data = load(given.dataset, given.task)
    pool, rows = toolkit.make_split(data.corpus.targets, given.memes / len(data.truth), 0)[0]
    classifier = memehub.Classifier(data.train(pool), features=data.features)
    memes, few = [data.corpus.items[row] for row in rows], slice(given.animations)
    supplied = list(classifier.classify(memes))
    show("supplied", data, rows, supplied)
    show("OCR", data, rows, list(classifier.classify(replace(meme, text=None) for meme in memes)))
    if given.animations:
        show("stills", data, rows[few], supplied[few])
        show("animations", data, rows[few], list(classifier.classify(map(animated, memes[few]))))


if __name__ == "__main__":
    main()

"""How fast the review queue learns, beside random order.

    python benchmarks/review.py DATASET [--task NAME] [--seeds 3]

The task's labels play the reviewer, with a retraining every 25 decisions. AUROC is on a quarter
of the memes, which the queue never sees.
"""

import argparse
import logging

import numpy as np

import memehub
from common import Labelled, load
from memehub.review import queue
from memehub.review.items import Items
from memehub.scoring.statistics import auroc

STEP, REPORTED = 25, (50, 100, 200)


def area(data: Labelled, model: memehub.Model, rows: np.ndarray) -> float:
    harm = np.array([own.harm for own in data.decide(model, rows)])
    return auroc(data.harmful[rows], harm) or 0.5


def by_queue(data: Labelled, pool: np.ndarray, seed: int) -> list[int]:
    items, memes = Items(), data.corpus.memes[pool]
    for place, (picture, text) in enumerate(
        zip(memes.image_embeddings(), memes.texts(), strict=True)
    ):
        items.locate(str(place), picture, text)
    model, seen = memehub.Model.untrained([data.task]), np.zeros(len(pool), dtype=bool)
    order: list[int] = []
    while len(order) < REPORTED[-1]:
        harm = np.array([own.harm for own in data.decide(model, pool)])
        urgency = np.minimum(harm, 1 - harm) if model.is_trained else harm
        for _ in range(STEP):
            left = np.flatnonzero(~seen)
            place = queue.most_useful(left, urgency[left], np.flatnonzero(seen), items.vectors)
            seen[place] = True
            order.append(int(pool[place]))
        model = data.train(np.array(order), seed=seed)
    return order


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--task")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    logging.getLogger("memehub").setLevel(logging.ERROR)
    data = load(given.dataset, given.task)
    found: dict[str, list[list[float]]] = {"queue": [], "random": []}
    for seed in range(given.seeds):
        pool, unseen = memehub.make_split(data.corpus.targets, 0.25, seed)[0]
        orders = by_queue(data, pool, seed), np.random.default_rng(seed).permutation(pool).tolist()
        for curves, order in zip(found.values(), orders, strict=True):
            models = [data.train(np.array(order[:size]), seed=seed) for size in REPORTED]
            curves.append([area(data, model, unseen) for model in models])
    print("decisions", *(f"{size:6}" for size in REPORTED))
    for name, curves in found.items():
        print(f"{name:9}", *(f"{x:6.3f}" for x in np.mean(curves, axis=0)))


if __name__ == "__main__":
    main()

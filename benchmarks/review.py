"""Play the reviewer from a data set's labels: the queue's order beside random order.

    python benchmarks/review.py DATASET --task NAME --benign LABEL [--seeds 5]

A quarter of the memes is kept from the queue, with its near-duplicates, and gives the AUROC.
The queue starts from the general hate policy, and the reviewer retrains every 25 decisions.
"""

import argparse
import logging
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import memehub
from memehub.model import statistics
from memehub import api
from memehub.model.training import Training
from memehub.review.session import ReviewSession
from memehub.review.store import Store

STOPS = (50, 100, 200)
RETRAIN_EVERY = 25


def play(
    pool: list[memehub.Meme], harmful: dict[str, bool], test: list[memehub.Meme], order: str
) -> dict[int, float]:
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(Path(scratch, "decisions.sqlite"))
        memes = pool[: STOPS[-1]] if order == "random" else pool
        session = ReviewSession(memes, store, policy="hate", output=Path(scratch, "model"))
        session.look_at_all()
        stops = [len(session.items)] if order == "all" else STOPS
        for done, in_turn in enumerate(list(session.items)[: stops[-1]], 1):
            digest = (order == "queue" and session.next()) or in_turn
            store.decide(digest, "hateful", "hateful" if harmful[digest] else "not hateful")
            if done in stops or (order == "queue" and done % RETRAIN_EVERY == 0):
                try:
                    session.retrain()
                except memehub.UsageError:  # only one label so far
                    continue
            if done in stops:
                rows = session.classifier.classify(test)
                harms = np.array([row.tasks["hateful"].harm for row in rows])
                truth = np.array([harmful[meme.digest()] for meme in test])
                found[done] = statistics.auroc(truth, harms) or 0
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--task", required=True)
    parser.add_argument("--benign", required=True)
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    logging.getLogger("memehub").setLevel(logging.ERROR)
    data = memehub.DataOptions(tasks=[given.task])
    training = Training(api.open_inputs(given.dataset, "train", data), data, {})
    corpus, (task,) = training.corpus, training.tasks
    truth = corpus.targets[task.name] != task.labels.index(given.benign)
    harmful = dict(zip(corpus.memes.digests(), truth, strict=True))
    found = defaultdict(list)
    for seed in range(given.seeds):
        (split,) = memehub.make_split(corpus.targets, 0.25, seed)
        shuffled = np.random.default_rng(seed).permutation(split.train)
        pool = list({corpus.items[row].digest(): corpus.items[row] for row in shuffled}.values())
        for order in ("queue", "random", "all"):
            test = [corpus.items[row] for row in split.held_out]
            for done, area in play(pool, harmful, test, order).items():
                found[order, "every" if order == "all" else done].append(area)
    for (order, decisions), areas in found.items():
        print(f"{order:7}{decisions:>6} AUROC {np.mean(areas):.3f} ± {np.std(areas):.3f}")


if __name__ == "__main__":
    main()

"""The default ensemble beside the LT-EDI recipe, on the same folds and encoder.

    python benchmarks/accuracy.py DATASET... [--seeds 3] [--tasks a,b] [--encoder MODEL]

Under weights 4, 2, 1 the recipe always decides as its first expert does, so only that one is
trained, and its own probabilities give the recipe's AUROC. Shares of a vote would rank worse.
"""

import argparse
import time
from collections import defaultdict

import numpy as np

import memehub
from memehub.registry.options import read_recipe

FIGURES = ("accuracy", "macro_f1", "auroc", "calibration_error")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tasks", default="")
    parser.add_argument("--encoder")
    given = parser.parse_args()
    data = memehub.DataOptions(tasks=[task for task in given.tasks.split(",") if task])
    settings = {"clip_tfidf": read_recipe("sigjbs").settings["clip_tfidf"]}
    gains = []
    for dataset in given.datasets:
        found = defaultdict(list)
        for seed in range(given.seeds):
            shared = {"data": data, "seed": seed, "encoder": given.encoder}
            started = time.monotonic()
            ours = memehub.train(dataset, **shared).scores.tasks
            seconds = time.monotonic() - started
            paper = memehub.train(dataset, experts=["clip_tfidf"], settings=settings, **shared)
            for task, own in ours.items():
                rivals = {"recipe": paper.scores.tasks[task].experts["clip_tfidf"]}
                for name, scores in (rivals | own.experts | {"default": own.ensemble}).items():
                    found[task, name].append([getattr(scores, x) or 0 for x in FIGURES])
                found[task, "automatic"].append([own.automatic.share, own.automatic.error or 0])
        means = {key: np.mean(values, axis=0) for key, values in found.items()}
        print(f"\n{dataset} (the default trains in {seconds:.0f} s)\n{'':28}", *FIGURES)
        for (task, name), figures in means.items():
            label = "automatic, wrong" if name == "automatic" else name
            print(f"{task:11} {label:16}", *(f"{x:8.3f}" for x in figures), flush=True)
        gains += [means[task, "default"] - means[task, "recipe"] for task in ours]
    print(f"\n{'mean gain over the recipe':28}", *(f"{x:+8.3f}" for x in np.mean(gains, axis=0)))


if __name__ == "__main__":
    main()

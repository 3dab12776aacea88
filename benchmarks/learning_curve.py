"""AUROC after 0 to 200 labels under the policy `hate`, on memes kept from training.

    python benchmarks/learning_curve.py DATASET... [--seeds 5]

Each seed keeps 30% of the groups back. Join data sets with "+" to pool them, as the languages of
Multi3Hate, whose templates then stay on one side.
"""

import argparse
import logging
from dataclasses import replace

import numpy as np

import memehub
from common import Labelled, load
from memehub import toolkit
from memehub.model.training import Training
from memehub.registry import config
from memehub.registry.options import Options
from memehub.scoring.statistics import auroc

SIZES = (25, 50, 100, 200)


def pooled(paths: list[str]) -> Labelled:
    parts = [load(path, policy="hate") for path in paths]
    training = Training(
        [own.dataset for own in parts], [parts[0].task], config.for_training(Options())
    )
    return replace(parts[0], corpus=training.corpus, features=training.features)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    logging.getLogger("memehub").setLevel(logging.ERROR)
    for path in given.datasets:
        data, curves = pooled(path.split("+")), []
        for seed in range(given.seeds):
            pool, unseen = toolkit.make_split(data.corpus.targets, 0.3, seed)[0]
            pool = np.random.default_rng(seed).permutation(pool)
            models = [memehub.zero_shot("hate")]
            models += [data.train(pool[:size], seed=seed) for size in SIZES if size <= len(pool)]
            harms = [
                np.array([x.harm or 0 for x in data.decide(model, unseen)]) for model in models
            ]
            curves.append([auroc(data.harmful[unseen], harm) or 0.5 for harm in harms])
        areas = np.array(curves)
        print(f"{path}\n  labels    ", *(f"{size:6}" for size in (0, *SIZES)[: areas.shape[1]]))
        print("  mean      ", *(f"{x:6.3f}" for x in areas.mean(axis=0)))
        print(
            "  worst gain", *(f"{x:+6.3f}" for x in (areas - areas[:, :1]).min(axis=0)), flush=True
        )


if __name__ == "__main__":
    main()

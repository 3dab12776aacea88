"""Whether --max-missed holds where harm is rare.

    python benchmarks/promise.py DATASET... [--shares 0.02,0.05,0.3] [--seeds 10] [--task NAME]

Each run keeps some groups of memes back, thins the rest to a share of harm, and trains the
default ensemble on that. The figures are on the memes kept back, which include every harmful
meme that thinning dropped, so that missed harm is measured on as many as possible.
"""

import argparse
import logging

import numpy as np

from common import load
from memehub import toolkit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--shares", default="0.02,0.05,0.3")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--kept", type=float, default=0.1, help="The share kept back.")
    parser.add_argument("--task", help="By default, the first.")
    given = parser.parse_args()
    logging.getLogger("memehub").setLevel(logging.ERROR)
    for path in given.datasets:
        data = load(path, given.task)
        groups, harmful = data.corpus.targets.groups, data.harmful
        for share in map(float, given.shares.split(",")):
            missed, cleared, accused, trained = [], [], [], []
            for seed in range(given.seeds):
                random = np.random.default_rng(seed)
                pool, _ = toolkit.make_split(data.corpus.targets, given.kept, seed)[0]
                bad, good = (random.permutation(pool[harmful[pool] == side]) for side in (1, 0))
                bad = bad[: round(len(good) * share / (1 - share))]
                good = good[: round(len(bad) * (1 - share) / share)]
                rows = np.r_[bad, good]
                unseen = np.flatnonzero(~np.isin(groups, groups[rows]))
                decisions = data.decide(data.train(rows, seed=seed), unseen)
                alone = np.array([not own.needs_review for own in decisions])
                benign = np.array([own.label in data.task.harmless for own in decisions])
                missed.append((alone & benign)[harmful[unseen]].mean())
                cleared.append((alone & benign)[~harmful[unseen]].mean())
                accused.append((alone & ~benign)[~harmful[unseen]].mean())
                trained.append(len(bad))
            print(
                f"{path} at {share:.0%} harm ({np.mean(trained):.0f} harmful in training): "
                f"within 10% in {sum(x <= 0.1 for x in missed)} of {given.seeds} runs; "
                f"missed {np.mean(missed):.1%} (at worst {max(missed):.1%}); harmless cleared "
                f"{np.mean(cleared):.1%}, accused {np.mean(accused):.2%} "
                f"(at worst {max(accused):.2%})",
                flush=True,
            )


if __name__ == "__main__":
    main()

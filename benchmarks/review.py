"""Draw backlogs from labelled sets, and replay a review of each with `simulate`.

    python benchmarks/review.py DATASET[:TASK[:BENIGN]]... [--harm 0.02 0.1 0.3] [--curve FILE.svg]

A backlog has 1,000 memes, or as many as the set allows at that share of harm. Its labels become
those of the policy. Widths are medians, in memes per 1,000 of the backlog.
"""

import argparse
import csv
import logging
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import memehub
from memehub.datasets.tasks import tasks_to_learn
from memehub.learning.simulation import RECALLS, curve_svg
from memehub.registry.sources import open_inputs

POINTS = (0.1, 0.3, 0.5, 0.8)  # shares reviewed


@cache
def labelled(name: str) -> tuple[list[memehub.Meme], np.ndarray]:
    """The memes, and which are harmful."""
    path, *rest = name.split(":")
    data = memehub.DataOptions(tasks=rest[:1])
    (dataset,) = open_inputs(path, "train", data)
    task = tasks_to_learn([dataset], data, benign=rest[1:])[0]
    return dataset.memes, ~np.isin(dataset.labels[task.name], task.harmless)


def draw(harmful: np.ndarray, share: float, seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    size = int(min(1000, harmful.sum() / share, (~harmful).sum() / (1 - share)))
    wanted = round(share * size)
    return np.r_[
        random.permutation(np.flatnonzero(harmful))[:wanted],
        random.permutation(np.flatnonzero(~harmful))[: size - wanted],
    ]


def simulate(name: str, policy: str, share: float, seed: int) -> memehub.Simulation:
    memes, harmful = labelled(name)
    (task,) = memehub.zero_shot(policy).tasks
    with tempfile.TemporaryDirectory() as folder:
        with open(Path(folder, "labels.csv"), "w", encoding="utf-8", newline="") as stream:
            table = csv.writer(stream)
            table.writerow(["image", "text", task.name])
            for row in draw(harmful, share, seed):
                image = f"{row}{Path(memes[row].source).suffix}"
                Path(folder, image).write_bytes(memes[row].read())
                label = task.harmful[0] if harmful[row] else task.benign
                table.writerow([image, memes[row].text, label])
        return memehub.simulate(folder, policy=policy, seed=seed)


def at(values: np.ndarray, shares: np.ndarray | tuple[float, ...]) -> np.ndarray:
    return values[np.ceil(np.multiply(shares, len(values))).astype(int) - 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--policy", default="hate")
    parser.add_argument("--harm", type=float, nargs="+", default=[0.1])
    parser.add_argument("--backlogs", type=int, default=4)
    parser.add_argument("--curve", type=Path, help="the mean curve of all the backlogs")
    given = parser.parse_args()
    logging.getLogger("memehub").setLevel(logging.ERROR)
    print(f"set, harm, memes | reviewed to find {RECALLS} | coverage | width after {POINTS}")
    everything, steps = [], np.arange(1, 101) / 100
    for share in given.harm:
        for name in given.datasets:
            runs = [simulate(name, given.policy, share, seed) for seed in range(given.backlogs)]
            everything += runs
            size = len(runs[0].steps)
            reviewed = [np.mean([run.reviewed(recall) for run in runs]) for recall in RECALLS]
            widths = np.median([at(run.widths, POINTS) for run in runs], axis=0) * 1000 / size
            print(
                f"{Path(name).name:26} {share:3.0%} {size:5} |",
                *(f"{x:5.1%}" for x in reviewed),
                f"| {np.mean([run.covered for run in runs]):6.1%} |",
                *(f"{x:4.0f}" for x in widths),
                flush=True,
            )
    covered = np.mean([at(run.covered, steps) for run in everything], axis=0)
    print(f"Coverage at the worst point: {covered.min():.0%}, at {steps[covered.argmin()]:.0%}")
    if given.curve:
        recall = np.mean([at(run.found, steps) / run.harmful for run in everything], axis=0)
        given.curve.write_text(curve_svg(recall))


if __name__ == "__main__":
    main()

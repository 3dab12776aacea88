"""What reduced precision does to a model's answers.

    python benchmarks/precision.py FOLDER ... [--experts a,b]

A FOLDER has labels.csv (image, text, a column for each task) beside images/. It is cut in two, and
a model trained in fp32 on each half classifies the other half in both precisions. A decision is
confident if fp32 gives its label a probability of at least 0.7.
"""

import argparse
import csv
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import memehub

CONFIDENT = 0.7
PRECISIONS = ("fp32", "auto")

Table = list[dict[str, str]]


def halves(table: Table) -> tuple[Table, Table]:
    """Memes of one group, such as a template, stay together."""
    keys = [row.get("group") or row["image"] for row in table]
    first = set(np.random.default_rng(0).permutation(sorted(set(keys)))[::2])
    pairs = list(zip(table, keys, strict=True))
    return [x for x, key in pairs if key in first], [x for x, key in pairs if key not in first]


def train(folder: Path, table: Table, experts: list[str]) -> memehub.Model:
    os.environ["MEMEHUB_PRECISION"] = "fp32"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "images").mkdir()
        for row in table:
            shutil.copy(folder / "images" / row["image"], Path(scratch, "images"))
        with open(Path(scratch, "labels.csv"), "w", encoding="utf-8", newline="") as stream:
            writer = csv.DictWriter(stream, list(table[0]))
            writer.writeheader()
            writer.writerows(table)
        return memehub.train(scratch, experts=experts)


def classify(folder: Path, table: Table, model: memehub.Model, precision: str) -> list[memehub.Row]:
    os.environ["MEMEHUB_PRECISION"] = precision
    memes = (
        memehub.Meme.from_bytes((folder / "images" / x["image"]).read_bytes(), text=x["text"])
        for x in table
    )
    return list(memehub.Classifier(model).classify(memes))


def compare(task: memehub.Task, table: Table, *runs: list[memehub.Row]) -> str:
    kept = [place for place, row in enumerate(table) if row[task.name] in task.labels]
    truth = np.array([[table[place][task.name] == x for x in task.labels] for place in kept])
    full, reduced = (
        np.array([[run[p].tasks[task.name].probabilities[x] for x in task.labels] for p in kept])
        for run in runs
    )
    before, after = roc_auc_score(truth, full), roc_auc_score(truth, reduced)
    same = full.argmax(axis=1) == reduced.argmax(axis=1)
    confident = full.max(axis=1) >= CONFIDENT
    moved = np.abs(full - reduced).max(axis=1)
    return (
        f"AUROC {before:.4f} to {after:.4f} ({after - before:+.4f}); "
        f"same label for {same.mean():.1%} of {len(same)}, "
        f"and for {same[confident].sum()} of {confident.sum()} confident; "
        f"probabilities move {moved.mean():.4f}, at most {moved.max():.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--experts", default="", help="The default ensemble if left out.")
    given = parser.parse_args()
    experts = list(filter(None, given.experts.split(",")))
    for folder in given.folders:
        with open(folder / "labels.csv", encoding="utf-8-sig", newline="") as stream:
            first, second = halves(list(csv.DictReader(stream)))
        runs: dict[str, list[memehub.Row]] = {precision: [] for precision in PRECISIONS}
        for held_out, rest in ((first, second), (second, first)):
            model = train(folder, rest, experts)
            for precision, rows in runs.items():
                rows += classify(folder, held_out, model, precision)
        for task in model.tasks:
            print(folder, task.name, compare(task, first + second, *runs.values()), flush=True)


if __name__ == "__main__":
    main()

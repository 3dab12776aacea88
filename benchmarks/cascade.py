"""What the cascade saves and gains, with a simulated costly expert of known accuracy.

    python benchmarks/cascade.py DATASET [--task harmful] [--accuracies 0.75,0.85,0.95]

One model is trained, and scored on the memes that were kept from it, without near-duplicates of
training memes. The simulated expert reads the true label through Gaussian noise. Its mistakes are
independent of the quick experts', so a real model of the same accuracy will gain less.
"""

import argparse
from collections.abc import Mapping
from statistics import NormalDist
from types import SimpleNamespace

import numpy as np

import memehub
from memehub.datasets.dataset import memes_of
from memehub.registry.sources import open_inputs
from memehub.scoring.scores import TaskScores

QUICK = "clip_kernel,clip_tfidf,clip_zeroshot,hate_text,precedents"
COLUMNS = ("Experts", "Asked", "Macro-F1 (95%)", "AUROC", "Automatic", "Of those, wrong")


def simulated(accuracy: float, truth: Mapping[str, str], seed: int) -> type[memehub.Expert]:
    """`truth` is each meme's label, by the digest of its file."""
    distance = NormalDist().inv_cdf(accuracy)

    class Simulated(memehub.Expert):
        name = f"simulated_{round(100 * accuracy)}"
        needs_training = uses_encoder = False
        costly = True

        def predict_proba(self, memes: memehub.Memes) -> dict[str, np.ndarray]:
            (task,) = self.tasks
            if len(task.labels) != 2:
                raise memehub.UsageError("this benchmark needs a task with two labels")
            rows = []
            for digest in memes.digests():
                mean = distance if truth[digest] == task.labels[1] else -distance
                evidence = np.random.default_rng([seed, int(digest, 16)]).normal(mean)
                rows.append([0, 2 * distance * evidence])  # the exact log-odds, at even priors
            return {task.name: memehub.softmax(np.array(rows))}

    return Simulated


def table_row(name: str, asked: float, scores: TaskScores) -> str:
    own, automatic = scores.ensemble, scores.automatic
    interval = own.intervals.get("macro_f1")
    cells = (
        name,
        f"{asked:.0%}",
        f"{own.macro_f1:.3f}" + (" ({:.3f} to {:.3f})".format(*interval) if interval else ""),
        "n/a" if own.auroc is None else f"{own.auroc:.3f}",
        f"{automatic.share:.0%}",
        "n/a" if automatic.error is None else f"{automatic.error:.1%}",
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--task", default="harmful")
    parser.add_argument("--accuracies", default="0.75,0.85,0.95")
    parser.add_argument("--experts", default=QUICK, help="the quick experts")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    data = memehub.DataOptions(tasks=[given.task])
    quick = given.experts.split(",")

    datasets = open_inputs(given.dataset, "train", data)
    labels = [label for dataset in datasets for label in dataset.labels[given.task]]
    truth = {meme.digest(): label for meme, label in zip(memes_of(datasets), labels, strict=True)}
    accuracies = [float(text) for text in given.accuracies.split(",")]
    experts = [simulated(accuracy, truth, given.seed) for accuracy in accuracies]
    memehub.register(SimpleNamespace(memehub_experts=memehub.hookimpl(lambda: experts)))

    names = [*quick, *(expert.name for expert in experts)]
    model = memehub.train(given.dataset, data=data, experts=names, holdout=0.3, seed=given.seed)

    def score(names: list[str], cascade: bool) -> TaskScores:
        """`evaluate` leaves out the memes that occur in training."""
        found = memehub.evaluate(given.dataset, model, data=data, experts=names, cascade=cascade)
        return found.tasks[given.task]

    alone = score(quick, False)
    print(f"Trained on {model.meta.memes:,} memes; scored on {alone.ensemble.memes:,} others.")
    print(f"Quick experts: {', '.join(quick)}\n")
    print(f"| {' | '.join(COLUMNS)} |\n|{'---|' * len(COLUMNS)}")
    print(table_row("Quick alone", 0, alone), flush=True)
    for accuracy, expert in zip(accuracies, experts, strict=True):
        for cascade, way in ((True, "cascade"), (False, "`--no-cascade`")):
            scores = score([*quick, expert.name], cascade)
            asked = 1 if scores.asked is None else scores.asked
            print(table_row(f"With one {accuracy:.0%} right, {way}", asked, scores), flush=True)


if __name__ == "__main__":
    main()

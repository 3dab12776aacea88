"""How soon spot checks stop a model when the topic changes, and how often when nothing does.

    python benchmarks/spot_checks.py [--runs 1000] [--spot-check 0.02]
    python benchmarks/spot_checks.py --before DATASET --after DATASET

With no data sets, each stream is drawn from stated error rates. With two, a model is trained on
half of the first. Its answers on the other half are the stream, until its answers on the second
take over. Either way, the service's own test reads the checks.
"""

import argparse
import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import memehub
from common import load
from memehub import toolkit
from memehub.registry.options import ErrorLimits
from memehub_moderation.store.limit_test import Check, Outcome, breaches

TASK = memehub.Task("harm", ("fine", "harmful"), benign="fine")
OUTCOMES = (Outcome.CLEARED, Outcome.ACCUSED, Outcome.DOUBTED)
CHECKS = 5000  # after the change; at 2% that is 250,000 memes


class Topic(NamedTuple):
    """The shares of harmful and of harmless memes that are cleared and accused."""

    missed: float
    caught: float
    spared: float
    accused: float

    def draw(self, size: int, harm: float, random: np.random.Generator) -> np.ndarray:
        """Rows of outcome and harmfulness."""
        harmful = random.random(size) < harm
        cleared = np.where(harmful, self.missed, self.spared)
        alone = cleared + np.where(harmful, self.caught, self.accused)
        lot = random.random(size)
        return np.c_[(lot >= cleared).astype(int) + (lot >= alone), harmful]


def first_stop(stream: np.ndarray, limits: ErrorLimits) -> float:
    checks = [
        Check(number, OUTCOMES[outcome], bool(harmful), outcome != harmful)
        for number, (outcome, harmful) in enumerate(stream.tolist(), 1)
    ]
    return min((breach.number for breach in breaches(checks, TASK, limits)), default=np.inf)


def unchanged(name: str, topic: Topic, harm: float, given: argparse.Namespace) -> None:
    random = np.random.default_rng(0)
    streams = (topic.draw(CHECKS, harm, random) for _ in range(given.runs))
    stopped = np.mean([first_stop(stream, ErrorLimits()) < np.inf for stream in streams])
    print(f"{name}, {harm:.0%} harm: stopped in {stopped:.1%} of {given.runs} runs", flush=True)


def changed(name: str, old: Topic, new: Topic, harm: float, given: argparse.Namespace) -> None:
    random, delays = np.random.default_rng(0), []
    for _ in range(given.runs // 10):
        stream = np.r_[old.draw(given.good, harm, random), new.draw(CHECKS, harm, random)]
        delays.append(first_stop(stream, ErrorLimits()) - given.good)
    after = np.array([delay for delay in delays if delay > 0])
    median, late = np.quantile(after, [0.5, 0.9], method="higher")
    print(
        f"{name}, {harm:.0%} harm: stopped after a median of {median:,.0f} checks "
        f"({median / given.spot_check:,.0f} memes), 90% by {late:,.0f}; "
        f"{len(delays) - len(after)} of {len(delays)} runs stopped before the change",
        flush=True,
    )


def measured(before: str, after: str) -> tuple[Topic, Topic]:
    old, new = load(before), load(after)
    training, kept = toolkit.make_split(old.corpus.targets, 0.5, 0)[0]
    model, topics = old.train(training), []
    for data, rows in ((old, kept), (new, np.arange(len(new.truth)))):
        decisions = replace(data, task=old.task).decide(model, rows)
        outcomes = np.array([Outcome.of(old.task, decision) for decision in decisions])
        kinds = data.harmful[rows], ~data.harmful[rows]
        topics.append(Topic(*(np.mean(outcomes[k] == x) for k in kinds for x in OUTCOMES[:2])))
        print(", ".join(f"{name} {share:.1%}" for name, share in topics[-1]._asdict().items()))
    return topics[0], topics[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before")
    parser.add_argument("--after")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--good", type=int, default=2000, help="Checks before the change.")
    parser.add_argument("--spot-check", type=float, default=0.02)
    given = parser.parse_args()
    logging.getLogger("memehub").setLevel(logging.ERROR)
    if given.before and given.after:
        old, new = measured(given.before, given.after)
        unchanged("no change", old, 0.1, given)
        changed("new topic", old, new, 0.1, given)
        return
    # The hardest streams that keep the limits: each rate is as high as they allow.
    unchanged("missed and accused at their limits", Topic(0.1, 0.85, 0.6, 0.01), 0.1, given)
    unchanged("all four at their limits", Topic(0.1, 0.21, 0.9 * 3 / 7, 0.01), 0.3, given)
    usual = Topic(missed=0.07, caught=0.3, spared=0.6, accused=0.0005)
    unchanged("within its limits", usual, 0.1, given)
    for harm in (0.02, 0.1, 0.3):
        for missed in (0.2, 0.3, 0.6):
            changed(f"{missed:.0%} missed", usual, usual._replace(missed=missed), harm, given)
        changed("5% accused", usual, usual._replace(accused=0.05), harm, given)


if __name__ == "__main__":
    main()

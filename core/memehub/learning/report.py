"""`simulate --report`: the harm found and remaining, on a page that holds no meme."""

from __future__ import annotations

from math import ceil
from pathlib import Path

import numpy as np

from memehub.evaluation.page import Plot, Run, Series, template, write_page
from memehub.learning.simulation import RECALLS, Simulation


def write_report(path: Path, simulation: Simulation, run: Run, seed: int) -> None:
    plots = [_found(simulation.found / simulation.harmful), _remaining(simulation)]
    write_page(
        path, "simulation.html", run, simulation=simulation, recalls=RECALLS, plots=plots, seed=seed
    )


def curve_svg(recall: np.ndarray) -> str:
    """`recall` is the share of the harm found after each meme."""
    return str(template("plot.html").module.svg(_found(recall), alone=True)) + "\n"


def _found(recall: np.ndarray) -> Plot:
    series = [
        Series("memehub", "curve", np.linspace(0, 1, len(recall) + 1), np.r_[0, recall]),
        Series("random order", "reference", [0, 1], [0, 1]),
    ]
    return Plot("Harm found", "memes reviewed", "harm found", series, "")


def _remaining(simulation: Simulation) -> Plot:
    reviewed = np.arange(1, len(simulation.steps) + 1) / len(simulation.steps)
    low, estimate, high = np.transpose([step.remaining for step in simulation.steps])
    most = 5 * ceil(2 * simulation.harmful / 5)  # the first intervals would dwarf the rest
    series = [
        Series("95% interval", "band", np.r_[reviewed, reviewed[::-1]], np.r_[low, high[::-1]]),
        Series("estimate", "curve", reviewed, estimate),
        Series("true number", "reference", reviewed, simulation.harmful - simulation.found),
    ]
    caption = (
        f"The interval held the true number after {simulation.covered.mean():.0%} of the "
        f"decisions. The plot is cut off at {most:,} memes."
    )
    return Plot("Harm remaining", "memes reviewed", "harmful memes left", series, caption, most)

"""What the reports of `evaluate` and `simulate` share. Each is one HTML file that stands alone."""

from __future__ import annotations

import base64
import hashlib
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import numpy as np

from memehub.datasets.labelling.benign import describe_benign
from memehub.evaluation.evaluator import Evaluator
from memehub.inference.caveats import caveats
from memehub.runtime.files import atomic_write

_MOST_POINTS = 400


@dataclass(frozen=True)
class Series:
    name: str
    kind: Literal["curve", "reference", "band", "dots", "mark"]
    across: Any  # shares
    up: Any

    def points(self) -> list[tuple[float, float]]:
        shown = np.unique(np.linspace(0, len(self.up) - 1, _MOST_POINTS).astype(int))
        return [(self.across[at], self.up[at]) for at in shown]


@dataclass(frozen=True)
class Plot:
    """templates/plot.html draws it."""

    title: str
    across: str
    up: str
    series: list[Series]
    caption: str
    most: int | None = None  # where the vertical axis is a count, its top

    @property
    def top(self) -> float:
        highest = max(max(series.up) for series in self.series) - 1e-9
        return self.most or next(x for x in (0.05, 0.1, 0.25, 0.5, 0.75, 1) if highest <= x)


def write_page(path: Path, name: str, run: Evaluator, **values: Any) -> None:
    """`name` is a template that extends page.html."""
    script = _source("report.js")
    page = template(name).render(
        run=run,
        benign=describe_benign(run.classifier.tasks),
        warnings=[*run.warnings, *caveats(run.classifier, moderating=False)],
        made=f"{date.today().isoformat()}, by memehub {version('memehub')}",
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )
    with atomic_write(path) as partial:
        partial.write_text(page, "utf-8", "backslashreplace", newline="\n")


def template(name: str) -> Any:
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FunctionLoader(_source), autoescape=True, undefined=jinja2.StrictUndefined
    ).get_template(name)


def _source(name: str) -> str:
    return files("memehub.evaluation").joinpath("templates", name).read_text(encoding="utf-8")

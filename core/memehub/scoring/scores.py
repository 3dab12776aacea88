"""How good a set of decisions was. These classes are the shape of `evaluate --json`."""

from __future__ import annotations

import pydantic

from memehub.errors import count
from memehub.registry.options import ErrorLimits, Metric

_SIGNIFICANT = 0.05


class Failure(pydantic.BaseModel):
    id: str
    source: str
    error: str


class Rate(pydantic.BaseModel):
    count: int
    of: int
    interval: tuple[float, float] | None  # 95%; None where there are too few unrelated memes
    trials: float | None = None  # the independent ones that `of` is worth, as memes are related

    @property
    def share(self) -> float | None:
        return self.count / self.of if self.of else None

    def complement(self) -> Rate:
        interval = (1 - self.interval[1], 1 - self.interval[0]) if self.interval else None
        return self.model_copy(update={"count": self.of - self.count, "interval": interval})

    def p_value(self, limit: float) -> float:
        """The chance of a share this high if the true one is `limit`: the exact binomial test."""
        from scipy.special import betainc

        trials = self.trials or self.of
        happened = trials * self.count / self.of
        return float(betainc(happened, trials - happened + 1, limit))

    def __str__(self) -> str:
        if self.share is None:
            return "n/a"
        interval = "; {:.1%} to {:.1%}".format(*self.interval) if self.interval else ""
        return f"{self.share:.1%} ({self.count:,} of {self.of:,}{interval})"


class LabelScores(pydantic.BaseModel):
    precision: float
    recall: float
    f1: float
    support: int
    auroc: float | None = None


class Scores(pydantic.BaseModel):
    memes: int
    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    weighted_f1: float | None = None
    # These three need probabilities, which a submission lacks.
    auroc: float | None = None  # the mean over labels of one against the rest
    average_precision: float | None = None  # of harm, where a label is benign
    calibration_error: float | None = None
    # 95%, for accuracy, F1 and auroc. Empty where there are too few unrelated memes.
    intervals: dict[str, tuple[float, float]] = {}
    labels: dict[str, LabelScores]
    confusion: list[list[int]]  # rows are true labels; columns are chosen ones


class Outcomes(pydantic.BaseModel):
    """What becomes of harmful and harmless memes under one set of limits.

    "Reviewed" memes need a person for any task, as `classify` counts them. "Flagged" ones are
    called harmful with no review. "Cleared" ones are neither reviewed nor flagged, by any task.
    """

    limits: ErrorLimits
    harmful_cleared: Rate
    harmful_flagged: Rate
    harmful_reviewed: Rate
    harmless_cleared: Rate
    harmless_flagged: Rate
    harmless_reviewed: Rate


class OperatingPoint(Outcomes):
    """For one task: harmful by its label, and flagged by its decision."""

    wrong: Rate | None = None  # of the decisions with no review; None before format 3
    why_not: list[str] = []  # why one kind of decision, or both, is never automatic

    @pydantic.computed_field  # type: ignore[prop-decorator]
    @property
    def broken(self) -> dict[str, str]:
        """For each limit that these memes exceed, a sentence that says so."""
        rates = {
            "max_error": (self.wrong, "of the automatic decisions are wrong"),
            "max_missed": (self.harmful_cleared, "of the harmful memes are cleared"),
            "max_accused": (self.harmless_flagged, "of the harmless memes are accused"),
        }
        found = {}
        for name, (rate, what) in rates.items():
            limit = getattr(self.limits, name)
            if rate and rate.share and rate.share > limit:
                p = rate.p_value(limit)
                doubt = f", which may be chance (p = {p:.2f})" if p > _SIGNIFICANT else ""
                found[name] = (
                    f"Over the limit of --{name.replace('_', '-')} {100 * limit:g}%: "
                    f"{rate.share:.1%} {what} ({rate.count:,} of {rate.of:,}){doubt}."
                )
        return found


class Automation(pydantic.BaseModel):
    """The decisions that needed no review."""

    max_error: float
    share: float
    error: float | None
    harm_missed: float | None  # the share of harmful memes that are cleared
    outcomes: OperatingPoint | None = None  # where a label is benign
    why_not: list[str] = []  # why one kind of decision, or both, is never automatic

    def describe(self) -> list[str]:
        lines = []
        if self.error is not None:
            lines.append(
                f"{self.share:.0%} of decisions are automatic, and {self.error:.1%} of those are "
                f"wrong ({100 * self.max_error:g}% is accepted)."
            )
        elif not self.why_not:
            lines.append("None of these decisions was sure enough to be automatic.")
        if self.error is not None and (outcomes := self.outcomes):
            lines += [
                f"Harmful memes cleared with no review: {outcomes.harmful_cleared}. "
                f"{100 * outcomes.limits.max_missed:g}% is accepted.",
                f"Harmless memes called harmful with no review: {outcomes.harmless_flagged}. "
                f"{100 * outcomes.limits.max_accused:g}% is accepted.",
                *outcomes.broken.values(),
            ]
        return lines + self.why_not


class Slice(pydantic.BaseModel):
    scores: Scores
    automatic: Automation
    unjudged: int = 0


class Spread(pydantic.BaseModel):
    """One figure, over the repeats of a cross-validation."""

    mean: float
    deviation: float  # the sample's standard deviation
    values: list[float]


class TaskScores(pydantic.BaseModel):
    """Of the memes that do not occur in training, unless all of them do."""

    ensemble: Scores
    experts: dict[str, Scores]  # each on the memes that it answered
    weights: dict[str, float]
    dropped: list[str]
    automatic: Automation
    metric: Metric = "macro-f1"  # what the labels were chosen for; before format 3, always this
    unjudged: int = 0  # memes with no label, which the scores count as benign
    unjudged_labels: dict[str, int] = {}  # for each harmful label, the memes it was not judged for
    repeats: dict[str, Spread] = {}  # with --repeats: accuracy, F1 and auroc
    # Where only some memes occur in training: the ensemble without them, and with them.
    unseen: Scores | None = None
    all_memes: Scores | None = None
    asked: float | None = None  # the share of memes that the cascade put to costly experts
    operating_points: list[OperatingPoint] = []
    false_alarms: dict[str, Rate] = {}  # harmless memes given a harmful label, by group mentioned
    slices: dict[str, dict[str, Slice]] = {}  # by column, then by value

    def describe_method(self) -> str:
        return f"--metric {self.metric}; {self.unjudged:,} not judged"

    def describe_unjudged(self) -> list[str]:
        lines = []
        if self.unjudged:
            counted = "benign" if self.automatic.outcomes else "the first label"
            lines.append(f"Not judged, and counted as {counted}: {count(self.unjudged, 'meme')}.")
        if more := {x: n for x, n in self.unjudged_labels.items() if n > self.unjudged}:
            listed = ", ".join(f"{label} in {count(n, 'meme')}" for label, n in more.items())
            lines.append(f"Labels that were not judged: {listed}.")
        return lines


class Evaluation(pydantic.BaseModel):
    tasks: dict[str, TaskScores]
    model: str | None = None  # its id
    failed: list[Failure] = []
    unlabelled: int = 0
    also_in_training: int = 0
    needs_review: Rate | None = None  # for any task
    operating_points: list[Outcomes] = []  # by meme, which is harmful if it is for any task

    def describe_overlap(self) -> str:
        if not self.also_in_training:
            return "None of these memes occurs in training."
        if any(task.all_memes for task in self.tasks.values()):
            return (
                f"Left out of the scores: {count(self.also_in_training, 'meme')} that the model "
                "saw in training, or near-duplicates of such."
            )
        return "These memes all occur in training, so the scores say nothing about new memes."

    @pydantic.computed_field  # type: ignore[prop-decorator]
    @property
    def mean_macro_f1(self) -> float | None:
        values = [task.ensemble.macro_f1 for task in self.tasks.values()]
        return sum(values) / len(values) if values else None

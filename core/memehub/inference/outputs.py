"""Rows as files and tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from memehub.contracts.decision import Decision
from memehub.contracts.task import Task
from memehub.datasets.formats import writers
from memehub.errors import UsageError
from memehub.inference.rows import Row
from memehub.model.model import Model
from memehub.scoring.scores import Evaluation

_TEXT_SHOWN = 120
_ABOUT = ("id", "source", "status", "error", "text", "unread")
_POST = ("post_id", "url", "author")
_FIGURES = {"memes", "accuracy", "macro_precision", "macro_recall", "macro_f1", "auroc"}
_FIGURES |= {"average_precision", "calibration_error"}


def write_rows(path: Path, rows: Iterable[Row], tasks: Sequence[Task], explained: bool) -> None:
    if path.suffix.lower() == ".jsonl":
        writers.write_records(path, (row.to_dict() for row in rows))
        return
    kinds = columns(tasks, explained)
    table = ([flat.get(name) for name in kinds] for flat in map(cells, rows))
    writers.write_table(path, list(kinds), table, kinds=list(kinds.values()))


def to_pandas(result: Sequence[Row] | Evaluation | Model) -> Any:
    """Rows as in a CSV, scores by task and expert, or a new model's held-out predictions."""
    import pandas

    if isinstance(result, Evaluation):
        return pandas.DataFrame(
            {"task": task, "expert": expert, **scores.model_dump(include=_FIGURES)}
            for task, own in result.tasks.items()
            for expert, scores in {"ensemble": own.ensemble, **own.experts}.items()
        )
    if isinstance(result, Model):
        if not result.predictions:
            raise UsageError("only a model that was just trained has predictions with their ids")
        tables = [{name: own for name, (_, own) in p.columns().items()} for p in result.predictions]
        return pandas.concat(map(pandas.DataFrame, tables), ignore_index=True)
    return pandas.DataFrame(map(cells, result))


def columns(tasks: Sequence[Task], explained: bool) -> dict[str, type]:
    kinds: dict[str, type] = dict.fromkeys(_ABOUT, str)
    for task in tasks:
        details = {"": str, ".needs_review": bool, ".review_reasons": str, ".agreement": float}
        details |= {f".p({label})": float for label in task.labels}
        details |= {".why": str} if explained else {}
        kinds |= {_column(task.name) + detail: kind for detail, kind in details.items()}
    # Last, so that programs which count columns keep working.
    kinds |= {f"{_column(task.name)}.harm": float for task in tasks}
    kinds |= {"harm": float, "model": str, "match": str} if tasks else {}
    kinds |= {f"{_column(task.name)}.unjudged": str for task in tasks}
    return kinds | dict.fromkeys(_POST, str)


def cells(row: Row) -> dict[str, Any]:
    """The row, flattened. What it lacks is left out."""
    flat = {name: getattr(row, name) for name in _ABOUT}
    for task, decision in row.tasks.items():
        details = {
            "": decision.label,
            ".needs_review": decision.needs_review,
            ".review_reasons": "; ".join(decision.review_reasons),
            ".agreement": round(decision.agreement, 4),
            **{f".p({label})": round(x, 4) for label, x in decision.probabilities.items()},
            ".harm": _rounded(decision.harm),
            ".unjudged": "; ".join(decision.unjudged),
        }
        if decision.explanation:
            details[".why"] = "\n".join(explanation_lines(task, decision))
        flat |= {_column(task) + detail: value for detail, value in details.items()}
    if row.model:
        flat |= {
            "harm": _rounded(row.harm),
            "model": row.model,
            "match": row.match and row.match.id,
        }
    return flat | {name: value for name in _POST if (value := getattr(row, name))}


def explanation_lines(task: str, decision: Decision) -> list[str]:
    why = decision.explanation
    lines = [why.message] if why and why.message else []
    votes = [(name, max(p, key=p.__getitem__), p) for name, p in decision.experts.items()]
    if votes:
        lines.append("votes: " + ", ".join(f"{name} {x} {p[x]:.0%}" for name, x, p in votes))
    if decision.unjudged:
        lines.append(f"not judged: {', '.join(decision.unjudged)}")
    lines += [f"{name} abstained: {reason}" for name, reason in decision.abstained.items()]
    if why:
        lines += [f"{name}: {reason}" for name, reason in why.reasons.items()]
        if why.image_share is not None:
            lines.append(f"share: picture {why.image_share:.0%}, text {why.text_share:.0%}")
        if why.words:
            lines.append("words: " + ", ".join(f"{w} {x:+.1%}" for w, x in why.words.items()))
        lines += [
            f"like {p.id} ({p.labels.get(task, 'unlabelled')}, {p.similarity:.2f}): {brief(p.text)}"
            for p in why.precedents
        ]
    return lines


def brief(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _TEXT_SHOWN else f"{text[:_TEXT_SHOWN]}…"


def _column(task: str) -> str:
    """A task may have the name of one of the row's own columns."""
    taken = (*_ABOUT, *_POST, "harm", "model", "match")
    return f"{task}.label" if task in taken else task


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)

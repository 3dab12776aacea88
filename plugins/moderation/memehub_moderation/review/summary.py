"""What the page says of the review as a whole: progress, harm left, the model and warnings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from memehub import Task
from memehub.toolkit import Scores, count, examples, memes_lacking
from memehub_moderation.review import views
from memehub_moderation.review.notices import Notices
from memehub_moderation.review.session import ReviewSession
from memehub_moderation.store import spot_checks, sql

_POINTS = 150  # of the plot


def summary(session: ReviewSession, notices: Notices) -> dict[str, Any]:
    backlog, retrainer = session.backlog, session.retrainer
    with session.store.read() as db:
        served = bool(sql.setting(db, "served"))
        stops = spot_checks.stops_in_force(db) if served else []
    warnings = [*_warnings(session), *notices.warnings(""), *notices.warnings("export")]
    return {
        "store": session.store.id,
        "revision": backlog.revision,
        "served": served,
        "tasks": [
            {"name": task.name, "labels": task.labels, "about": task.descriptions}
            | {"harmless": task.harmless, "harmful": task.harmful}
            for task in session.tasks
        ],
        "trained": retrainer.classifier.model.is_trained,
        "unread": backlog.to_read,
        "busy": session.reading.busy and not session.reader.problem,
        "learning": session.order.behind,
        "undecided": len(backlog.undecided),
        **backlog.progress,
        "unjudged": len(views.not_judged(session)),
        "skipped": len(views.skipped(session)),
        "stopping": _stopping(session, served),
        "harm": _harm(session),
        "training": retrainer.training,
        "training_error": retrainer.failure,
        "model": _model(session, notices.warnings("training")),
        **_automation(session),
        "alerts": list(filter(None, [*stops, retrainer.failure, *session.runner.problems])),
        "warnings": [line for line in warnings if line != retrainer.failure],
    }


def _stopping(session: ReviewSession, served: bool) -> str:
    """What stopping now would leave, and what to do next."""
    backlog, remaining = session.backlog, session.order.remaining
    left = len(backlog.undecided) + backlog.to_read
    memes = f"{count(left, 'meme')} left"
    if not left:
        sentence = f"Every meme {'that waited here ' if served else ''}is decided."
    elif disputed := backlog.cases.disputed.intersection(backlog.undecided):
        sentence = f"Before you stop, take a second look at {count(len(disputed), 'meme')}."
    elif left == 1 or not remaining or not session.order.found:
        sentence = f"If you stop now, {count(left, 'meme')} will stay undecided."
    elif remaining.high >= left:
        sentence = f"If you stop now, any of the {memes} could be harmful. Go on."
    elif remaining.high <= 1:
        most = "no more than 1" if remaining.high else "none"
        sentence = f"You could stop now: probably {most} of the {memes} is harmful."
    else:
        sentence = (
            f"If you stop now, probably {remaining.low:,} to {remaining.high:,} of the {memes} are "
            "harmful. Go on until you can accept that."
        )
    if listed := backlog.progress["take_down"]:
        sentence += f" “Take down” lists {count(listed, 'post')} to deal with."
    return sentence


def _harm(session: ReviewSession) -> dict[str, Any] | None:
    remaining, found = session.order.remaining, [0, *session.order.found]
    if not remaining or not (reviewed := len(found) - 1):
        return None
    shown = {*range(0, reviewed, reviewed // _POINTS + 1), reviewed}
    return {
        "remaining": remaining._asdict(),
        "curve": [(memes, found[memes]) for memes in sorted(shown)],
    }


def _automation(session: ReviewSession) -> dict[str, Any]:
    """What the decisions still lack before a model of them may decide alone."""
    if not (moderated := [task for task in session.tasks if task.harmless]):
        return {"automation": "", "needs": []}
    lines = [
        f"Your random sample has {count(session.order.fair.total(), 'meme')}. It grows as you "
        "decide, and takes in a whole folder or export once you finish it."
    ]
    if skips := len(session.order.gaps):
        lines.append(f"It is held up by {count(skips, 'skipped meme')}, first under “Skipped”.")
    named: dict[str, list[str]] = {}
    ready = False
    for task in moderated:
        sides = _lacking(session, task)
        ready = ready or not all(sides.values())
        sentences = (
            f"To {verb} with no review, a model needs {', and '.join(wanted)}."
            if wanted
            else f"The sample is large enough for a new model to {verb} with no review."
            for verb, wanted in sides.items()
        )
        named.setdefault(" ".join(sentences), []).append(task.name)
    lines += [f"{', '.join(x)}: {line}" if len(named) > 1 else line for line, x in named.items()]
    if session.retrainer.classifier.decides_alone:
        verdict = "Away from this page, it decides some memes with no review."
    elif ready:
        verdict = "A new model may be able to decide some memes alone."
    else:
        verdict = "Not ready to decide alone."
    return {"automation": verdict, "needs": lines}


def _lacking(session: ReviewSession, task: Task) -> dict[str, list[str]]:
    limits, fair = session.retrainer.classifier.config.limits, session.order.fair

    def lacking(kind: str, side: Sequence[str], limit: float) -> list[str]:
        if not limit:
            return ["certainty, under this model's limits"]
        have = sum(cases for pairs, cases in fair.items() if dict(pairs).get(task.name) in side)
        # Near-duplicates count for less in training, so it may take more.
        more = memes_lacking(np.arange(have), limit)
        return [f"at least {count(int(more), f'more {kind} meme')} in the sample"] if more else []

    to_clear = lacking("harmful", task.harmful, limits.max_missed)
    if len(task.harmful) > 1:
        used = {given.get(task.name) for given in session.backlog.cases.labels.values()}
        if unused := [label for label in task.harmful if label not in used]:
            to_clear.append(f"examples of {examples(unused)}")
    to_accuse = lacking("harmless", task.harmless, limits.max_accused)
    return {"clear memes": to_clear, "call memes harmful": to_accuse}


def _model(session: ReviewSession, from_training: list[str]) -> list[str]:
    classifier, lines = session.retrainer.classifier, []
    if (model := classifier.model).is_trained:
        ours, scores = model.meta.review == session.store.id, model.scores.tasks
        saved = f", saved to {session.retrainer.output}" if ours else ""
        lines.append(f"Trained on {count(model.meta.memes, 'meme')}{saved}.")
        for task, score in scores.items():
            prefix = f"{task}: " if len(session.tasks) > 1 else ""
            lines.append(prefix + _quality(score.ensemble))
        if ours:
            lines.append("A score on memes picked by this queue is not a score on typical traffic.")
    else:
        lines.append(
            "The order learns from every decision by itself. Train saves a model, which suggests "
            "labels here and can judge memes elsewhere."
        )
    if never := [label for _, label in classifier.decider.never_judged()]:
        lines.append(f"It cannot judge {examples(never, 20)} until you decide some, and train.")
    return lines + from_training


def _quality(scores: Scores) -> str:
    right = f"It was right on {scores.accuracy:.0%} of the memes that it had not seen"
    if "auroc" not in scores.intervals or scores.auroc is None:
        return f"There are too few decisions to tell whether it is any good. {right}."
    low, high = scores.intervals["auroc"]
    if low <= 0.5:
        verdict = "It is not yet shown to be better than guessing"
    elif low < 0.7:
        verdict = "It is better than guessing, but may still be weak"
    else:
        verdict = "It sorts memes well"
    return f"{verdict}. {right} (AUROC {scores.auroc:.2f}; {low:.2f} to {high:.2f})."


def _warnings(session: ReviewSession) -> list[str]:
    backlog, reading, found = session.backlog, session.reading, []
    if failed := list(reading.failed.values()):
        found.append(f"{count(len(failed), 'file')} could not be seen: {examples(failed, 50)}")
    if missing := [
        name for case_id, name in backlog.missing.items() if case_id in backlog.cases.open
    ]:
        found.append(
            f"{count(len(missing), 'file')} went missing, undecided: {examples(missing, 20)}"
        )
    if erased := [meme.source for meme in reading.erased_files]:
        found.append(f"Erased here, but still in the folder: {examples(erased, 20)}")
    if not reading.busy and (lacking := backlog.cases.labels.keys() - backlog.cases.kept):
        found.append(
            f"Training and export lack {count(len(lacking), 'decided meme')} of which no copy was "
            f"kept. Review their folder once to add them. History lists them as: "
            f"{examples(sorted(case_id[:12] for case_id in lacking))}"
        )
    return found

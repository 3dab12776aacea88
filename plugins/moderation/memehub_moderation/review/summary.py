"""What the page says of the review as a whole: progress, harm left, the model and warnings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from memehub import Task
from memehub.toolkit import NO_MODEL, Scores, caveats, count, examples, memes_lacking
from memehub_moderation.review import views
from memehub_moderation.review.notices import Notices
from memehub_moderation.review.order import OrderLearner
from memehub_moderation.review.session import ReviewSession
from memehub_moderation.store import spot_checks, sql

_POINTS = 150  # of the plot


def summary(session: ReviewSession, notices: Notices) -> dict[str, Any]:
    backlog, retrainer = session.backlog, session.retrainer
    with session.store.read() as db:
        served = bool(sql.setting(db, "served"))
        stops = spot_checks.stops_in_force(db) if served else []
    any_left = bool(backlog.undecided or backlog.to_read)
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
        "harm": _harm(session.order, any_left, served),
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
    left = count(len(backlog.undecided) + backlog.to_read, "meme")
    listed = backlog.progress["take_down"]
    take_down = f" “Take down” lists {count(listed, 'post')} to deal with." if listed else ""
    if not (backlog.undecided or backlog.to_read):
        return f"Every meme {'that waited here ' if served else ''}is decided.{take_down}"
    if not remaining or not session.order.found:
        return f"If you stop now, {left} will stay undecided. Decide some to get an estimate."
    if remaining.high <= 1:
        return (
            f"You could stop now: probably no more than 1 of the {left} left is harmful.{take_down}"
        )
    return (
        f"If you stop now, probably {remaining.low:,} to {remaining.high:,} of the {left} left are "
        f"harmful. Go on until you can accept that.{take_down}"
    )


def _harm(order: OrderLearner, any_left: bool, served: bool) -> dict[str, Any] | None:
    if not (remaining := order.remaining):
        return None
    (low, estimate, high), found = remaining, [0, *order.found]
    reviewed, among = len(found) - 1, " among those that wait here" if served else ""
    so_far, brief = f"You have found {found[-1]:,} in {count(reviewed, 'meme')}.", ""
    if not any_left:
        lines = ["No meme is left to decide.", so_far]
    elif not reviewed:
        lines = ["Decide some memes, and an estimate will appear."]
    elif not high:
        lines = [f"Probably no harmful meme is left{among}.", so_far]
    else:
        brief = f"{low:,} to {high:,} harmful left"
        lines = [
            f"Probably {low:,} to {high:,} harmful memes are left{among}.",
            f"That range has 95% confidence, and the best guess is {estimate:,}. {so_far}",
        ]
    shown = {*range(0, reviewed, reviewed // _POINTS + 1), reviewed}
    return {
        "remaining": remaining._asdict(),
        "reviewed": reviewed,
        "found": found[-1],
        "curve": [(memes, found[memes]) for memes in sorted(shown)],
        "brief": brief,
        "lines": lines,
    }


def _automation(session: ReviewSession) -> dict[str, Any]:
    """What the decisions still lack before a model of them may decide alone."""
    if not (moderated := [task for task in session.tasks if task.harmless]):
        return {"automation": "", "needs": []}
    lines = [
        f"Your random sample has {count(session.order.fair.total(), 'meme')}. It grows with each "
        "spot check, and takes in a folder once that is reviewed whole."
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
    verdict = (
        "A new model may be able to decide some memes alone."
        if ready
        else "Not ready to decide alone."
    )
    if session.retrainer.classifier.decides_alone:
        verdict = "Away from this page, it decides some memes with no review."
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


def _model(session: ReviewSession, from_training: list[str]) -> dict[str, Any]:
    classifier = session.retrainer.classifier
    # With a benign label, `needs` says in plain words why the model does not decide alone.
    found = caveats(classifier, moderating=not any(task.harmless for task in session.tasks))
    model, details = classifier.model, [line for line in found if line != NO_MODEL]
    if not model.is_trained:
        line = (
            "The order learns from every decision by itself. Train saves a model, which suggests "
            "labels here and can judge memes elsewhere."
        )
        return {"lines": [line], "details": details}
    ours, scores = model.meta.review == session.store.id, model.scores.tasks
    saved = f", saved to {session.retrainer.output}" if ours else ""
    lines = [f"Trained on {count(model.meta.memes, 'meme')}{saved}."]
    for task, score in scores.items():
        lines.append(f"{f'{task}: ' if len(scores) > 1 else ''}{_quality(score.ensemble)}")
    if ours:
        lines.append("A score on memes picked by this queue is not a score on typical traffic.")
    return {"lines": lines, "details": details + from_training}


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

"""What the page says of the review as a whole: progress, harm left, the model and warnings."""

from __future__ import annotations

from typing import Any

from memehub.toolkit import NO_MODEL, Scores, caveats, count, examples
from memehub_moderation.review import views
from memehub_moderation.review.session import ReviewSession
from memehub_moderation.review.study import Findings

_POINTS = 150  # of the plot


def summary(session: ReviewSession, warnings: list[str]) -> dict[str, Any]:
    backlog, retrainer = session.backlog, session.retrainer
    standing, served = backlog.standing(), session.store.is_served()
    stops = [stop.message for stop in session.oversight.stops()] if served else []
    problems = retrainer.failure, session.worker.problem, session.study.problem
    return {
        "store": session.store.id,
        "revision": backlog.revision,
        "served": served,
        "tasks": [
            {"name": t.name, "labels": t.labels, "about": t.descriptions} for t in session.tasks
        ],
        "unread": backlog.to_read,
        "busy": session.worker.busy,
        "learning": session.study.behind,
        "undecided": len(standing.undecided),
        "decided": len(standing.decided),
        "reposts": standing.reposts,
        "unjudged": len(views.unjudged(session)),
        "skipped": len(views.skipped(session)),
        "harm": _harm(session.study.findings, bool(standing.undecided or backlog.to_read), served),
        "training": retrainer.training,
        "training_error": retrainer.failure,
        "model": _model(session),
        "needs": session.study.needs,
        "alerts": list(dict.fromkeys(filter(None, [*stops, *problems]))),
        "warnings": [
            line
            for line in dict.fromkeys(_warnings(session) + warnings)
            if line != retrainer.failure
        ],
    }


def _harm(findings: Findings | None, any_left: bool, served: bool) -> dict[str, Any] | None:
    if not findings or not findings.remaining:
        return None
    (low, estimate, high), found = findings.remaining, [0, *findings.found]
    reviewed, among = len(findings.found), " among those that wait here" if served else ""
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
        "remaining": findings.remaining._asdict(),
        "reviewed": reviewed,
        "found": found[-1],
        "curve": [(memes, found[memes]) for memes in sorted(shown)],
        "brief": brief,
        "lines": lines,
    }


def _model(session: ReviewSession) -> dict[str, Any]:
    classifier = session.retrainer.classifier
    model = classifier.model
    if not model.is_trained:
        line = (
            "None yet. The order learns from every decision by itself. Train saves a model, which "
            "suggests labels here and can judge memes elsewhere."
        )
        return {"id": model.id, "summary": line, "lines": [line], "details": []}
    ours, scores = model.meta.review == session.store.id, model.scores.tasks
    saved = f", saved to {session.retrainer.output}" if ours else ""
    lines = [f"Trained on {count(model.meta.memes, 'meme')}{saved}."]
    for task, score in scores.items():
        lines.append(f"{f'{task}: ' if len(scores) > 1 else ''}{_quality(score.ensemble)}")
    brief = " ".join(lines)
    if ours:
        lines.append("A score on memes picked by this queue is not a score on typical traffic.")
    if any(ensemble.decides_alone() for ensemble in classifier.decider.ensembles):
        lines.append("Away from this page, it decides some memes with no review.")
    else:
        lines.append("It decides nothing alone.")
    return {"id": model.id, "summary": brief, "lines": lines, "details": caveats(classifier)}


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
    backlog, failed, classifier = (
        session.backlog,
        session.worker.failed,
        session.retrainer.classifier,
    )
    found = [] if classifier.model.is_trained else [x for x in caveats(classifier) if x != NO_MODEL]
    if failed:
        failures = (f"{meme.id} ({why})" for meme, why in failed.items())
        found.append(f"{count(len(failed), 'file')} could not be seen: {examples(failures, 50)}")
    if backlog.missing:
        names = examples(backlog.missing.values(), 20)
        found.append(f"{count(len(backlog.missing), 'file')} went missing, undecided: {names}")
    if erased := [meme.source for meme in backlog.erased_files]:
        found.append(f"Erased here, but still in the folder: {examples(erased, 20)}")
    if merged := [item.files for item in session.items.values() if len(item.files) > 1]:
        names = examples(" = ".join(meme.id for meme in files) for files in merged)
        found.append(f"Identical files are shown once, in {count(len(merged), 'set')}: {names}")
    records = backlog.records.values()
    lacking = [x.digest[:12] for x in records if x.labels and not x.kept and not x.repost_of]
    if lacking and not backlog.unread:
        found.append(
            f"Training and export lack {count(len(lacking), 'decided meme')} of which no copy was "
            f"kept. Review their folder once to add them. History lists them as: "
            f"{examples(sorted(lacking))}"
        )
    return found

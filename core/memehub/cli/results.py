"""Show rows to a person or a pipe, and say how the run went."""

from __future__ import annotations

import heapq
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from operator import attrgetter
from typing import TextIO

from rich import box
from rich.table import Table
from rich.text import Text

from memehub.cli.terminal import console, plain, say
from memehub.contracts.answer import AbstentionKind
from memehub.contracts.decision import Decision, ReviewReason
from memehub.contracts.task import Task
from memehub.datasets.formats import writers
from memehub.errors import FailedRowsError, count, examples
from memehub.inference.caveats import with_remedy
from memehub.inference.classifier import Classifier
from memehub.inference.outputs import brief, explanation_lines
from memehub.inference.rows import Row

_ROWS_SHOWN = 200
_SHOWN_ELSEWHERE = (ReviewReason.NO_TRAINED_MODEL, ReviewReason.NOT_JUDGED, ReviewReason.NO_EXPERT)


class Tally:
    def __init__(self, classifier: Classifier | None = None) -> None:
        self._classifier = classifier
        self._rows = self._review = self._failed = self._matched = self._expert_failed = 0
        self._failures: list[str] = []
        self._unread: Counter[str] = Counter()
        experts = classifier.experts if classifier else {}
        self._asked = {name: 0 for name, expert in experts.items() if expert.costly}
        self._not_judged = 0
        self._unjudged_labels: dict[tuple[str, str], None] = {}

    def watch(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            decisions = row.tasks.values()
            self._rows += 1
            self._review += row.needs_review
            self._failed += row.error is not None
            self._matched += row.match is not None
            self._expert_failed += any(
                ReviewReason.EXPERT_FAILED in d.review_reasons for d in decisions
            )
            for name in self._asked:
                reasons = [decision.abstained.get(name) for decision in decisions]
                self._asked[name] += any(why != AbstentionKind.NOT_ASKED for why in reasons)
            self._not_judged += row.is_unjudged
            for task, decision in row.tasks.items():
                self._unjudged_labels |= {(task, label): None for label in decision.unjudged}
            if row.error and len(self._failures) < 5:
                self._failures.append(f"\n  {examples([row.id])}: {row.error}")
            if row.unread:
                self._unread[row.unread] += 1
            yield row

    def finish(self, verb: str, output: str | None, submitted: bool = False) -> None:
        parts = [f"{verb} {count(self._rows - self._failed, 'meme')}"]
        parts += [f"{name} was asked about {asked:,}" for name, asked in self._asked.items()]
        if self._matched:
            parts.append(f"{self._matched:,} matched a known meme")
        if self._not_judged:
            parts.append(f"{self._not_judged:,} not judged")
        if self._review and not submitted:
            parts.append(f"{self._review:,} to review")
        say("; ".join(parts) + (f". Wrote {output}." if output else "."))
        classifier = self._classifier
        # Where a label can never be judged, the remedy was given at the start.
        if classifier and self._unjudged_labels and not classifier.decider.never_judged():
            labels = with_remedy(classifier, self._unjudged_labels)
            say(f"For some memes, no expert could judge {labels}", "yellow")
        for cause, memes in self._unread.most_common(3):
            say(f"Text was not fully read in {count(memes, 'meme')}: {cause}", "yellow")
        if self._expert_failed:
            memes_failed = count(self._expert_failed, "meme")
            say(f"An expert failed on {memes_failed}. In JSONL, `abstained` says why.", "yellow")
        if self._failed:
            raise FailedRowsError(
                f"{self._failed:,} of {count(self._rows, 'meme')} failed:{''.join(self._failures)}"
            )


def show(rows: Iterable[Row], classifier: Classifier | None, stdout: TextIO | None) -> None:
    """With no `stdout`, the rows are bound for a file and only need to be run through."""
    if stdout is None:
        deque(rows, maxlen=0)
    elif not stdout.isatty():
        for row in rows:
            stdout.write(writers.json_line(row.to_dict()))
            stdout.flush()
    elif classifier and classifier.explains:
        for row in sorted(rows, key=attrgetter("urgency"), reverse=True):
            console(stdout).print(_explained(row))
    else:
        console(stdout).print(_table(rows, classifier))


def _explained(row: Row) -> Text:
    said = plain(f"error: {row.error}", "red") if row.error else plain(brief(row.text))
    lines = [plain(f"{row.id}  ", "bold") + said]
    if row.author:
        lines.append(plain(f"  posted by {row.author}"))
    if row.match:
        lines.append(plain(f"  matches {row.match.id}"))
    for task, decision in row.tasks.items():
        verdict = plain(f"  {task}: {_verdict(decision)}  ", "bold")
        lines.append(verdict + plain(", ".join(decision.review_reasons), "yellow"))
        lines += [plain(f"    {line}") for line in explanation_lines(task, decision)]
    return Text("\n").join([*lines, Text()])


def _verdict(decision: Decision) -> str:
    if decision.label is None:
        return "not judged"
    return f"{decision.label} {decision.probabilities[decision.label]:.0%}"


def _table(rows: Iterable[Row], classifier: Classifier | None) -> Table:
    never_judged = classifier.decider.never_judged() if classifier else []
    tasks = classifier.tasks if classifier else []
    # A task that nobody can judge would fill a column with the same two words.
    tasks = [
        task
        for task in tasks
        if any((task.name, label) not in never_judged for label in task.harmful or task.labels)
    ] or tasks
    shown = (
        heapq.nlargest(_ROWS_SHOWN + 1, rows, key=attrgetter("urgency")) if tasks else list(rows)
    )
    ranked = any(task.harmless for task in tasks)
    table = Table(box=box.SIMPLE_HEAD, title="Most likely harmful first" if ranked else None)
    if tasks and len(shown) > _ROWS_SHOWN:
        shown.pop()
        table.caption = f"The first {_ROWS_SHOWN}. For all of them, give -o FILE."
    notes = [_notes(row, never_judged) for row in shown]
    authored = any(row.author for row in shown)
    headers = ["meme", "author"] if authored else ["meme"]
    headers += [task.name for task in tasks]
    if ranked:
        headers.append("harm")
    if any(notes):
        headers.append("review")
    for header in (*headers, "text"):
        table.add_column(plain(header), overflow="fold")
    for place, (row, note) in enumerate(zip(shown, notes, strict=True)):
        if (
            place
            and 1 in (groups := {shown[place - 1].urgency[0], row.urgency[0]})
            and len(groups) > 1
        ):
            table.add_row()
        cells = [plain(row.id), plain(row.author or "")] if authored else [plain(row.id)]
        if row.error:
            gaps = [""] * (len(headers) - len(cells))
            table.add_row(*cells, *gaps, plain(f"error: {row.error}", "red"))
            continue
        cells += [_label(task, row.tasks[task.name]) for task in tasks]
        if ranked:
            cells.append(plain("" if row.harm is None else f"{row.harm:.0%}"))
        if any(notes):
            cells.append(plain(note, "yellow"))
        text = plain(brief(row.text) if tasks else " ".join(row.text.split()))
        table.add_row(*cells, text + plain(" [unread text]", "yellow") if row.unread else text)
    return table


def _label(task: Task, decision: Decision) -> Text:
    if decision.label is None:
        return plain("not judged", "yellow")
    if not task.harmless:
        return plain(_verdict(decision))
    return plain(decision.label, "" if decision.label in task.harmless else "bold")


def _notes(row: Row, never_judged: Collection[tuple[str, str]]) -> str:
    """What holds for every meme is said once, above the table."""
    decisions = row.tasks.values()
    notes = [why for d in decisions for why in d.review_reasons if why not in _SHOWN_ELSEWHERE]
    for task, decision in row.tasks.items():
        if unjudged := [x for x in decision.unjudged if (task, x) not in never_judged]:
            notes += [f"not judged: {', '.join(unjudged)}"] if decision.label else []
            notes += [f"{name}: {reason}" for name, reason in decision.abstained.items()]
    if row.match:
        notes.append(f"matches {row.match.id}")
    return ", ".join(dict.fromkeys(notes))

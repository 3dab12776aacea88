"""Show rows to a person or a pipe, and say how the run went."""

from __future__ import annotations

import heapq
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from rich import box
from rich.table import Table
from rich.text import Text

from memehub.cli.terminal import console, plain, say
from memehub.contracts.decision import Decision, ReviewReason
from memehub.contracts.task import Task
from memehub.datasets.formats import writers
from memehub.errors import FailedRowsError, count, examples
from memehub.inference.outputs import brief, explanation_lines
from memehub.inference.rows import Row
from memehub.model.cascade import NOT_ASKED

_ROWS_SHOWN = 200


class Tally:
    def __init__(self, costly: Sequence[str] = ()) -> None:
        self._rows = self._review = self._failed = self._matched = self._expert_failed = 0
        self._failures: list[str] = []
        self._unread: Counter[str] = Counter()
        self._asked = dict.fromkeys(costly, 0)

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
                self._asked[name] += any(d.abstained.get(name) != NOT_ASKED for d in decisions)
            if row.error and len(self._failures) < 5:
                self._failures.append(f"\n  {examples([row.id])}: {row.error}")
            if row.unread:
                self._unread[row.unread] += 1
            yield row

    def finish(self, verb: str, output: str | None) -> None:
        parts = [f"{verb} {count(self._rows - self._failed, 'meme')}"]
        parts += [f"{name} was asked about {asked:,}" for name, asked in self._asked.items()]
        if self._matched:
            parts.append(f"{self._matched:,} matched a known meme")
        if self._review:
            parts.append(f"{self._review:,} to review")
        say("; ".join(parts) + (f". Wrote {output}." if output else "."))
        for remedy, memes in self._unread.most_common(3):
            say(f"Text was not fully read in {count(memes, 'meme')}: {remedy}", "yellow")
        if self._expert_failed:
            memes_failed = count(self._expert_failed, "meme")
            say(f"An expert failed on {memes_failed}. In JSONL, `abstained` says why.", "yellow")
        if self._failed:
            raise FailedRowsError(
                f"{self._failed:,} of {count(self._rows, 'meme')} failed:{''.join(self._failures)}"
            )


def show(
    rows: Iterable[Row], tasks: Sequence[Task], stdout: TextIO | None, explained: bool = False
) -> None:
    """With no `stdout`, the rows are bound for a file and only need to be run through."""
    if stdout is None:
        deque(rows, maxlen=0)
    elif not stdout.isatty():
        for row in rows:
            stdout.write(writers.json_line(row.to_dict()))
            stdout.flush()
    elif explained:
        for row in sorted(rows, key=_urgency, reverse=True):
            console(stdout).print(_explained(row))
    else:
        console(stdout).print(_table(rows, tasks))


def _explained(row: Row) -> Text:
    said = plain(f"error: {row.error}", "red") if row.error else plain(brief(row.text))
    lines = [plain(f"{row.id}  ", "bold") + said]
    if row.match:
        lines.append(plain(f"  matches {row.match.id}"))
    for task, decision in row.tasks.items():
        verdict = plain(f"  {task}: {_verdict(decision)}  ", "bold")
        lines.append(verdict + plain(", ".join(decision.review_reasons), "yellow"))
        lines += [plain(f"    {line}") for line in explanation_lines(task, decision)]
    return Text("\n").join([*lines, Text()])


def _verdict(decision: Decision) -> str:
    return f"{decision.label} {decision.probabilities[decision.label]:.0%}"


def _urgency(row: Row) -> float:
    return 2 if row.error else row.harm or 0


def _table(rows: Iterable[Row], tasks: Sequence[Task]) -> Table:
    shown = heapq.nlargest(_ROWS_SHOWN + 1, rows, key=_urgency) if tasks else list(rows)
    ranked = any(task.harmless for task in tasks)
    table = Table(box=box.SIMPLE_HEAD, title="Most likely harmful first" if ranked else None)
    if tasks and len(shown) > _ROWS_SHOWN:
        shown.pop()
        table.caption = f"The first {_ROWS_SHOWN}. For all of them, give -o FILE."
    notes = list(map(_notes, shown))
    headers = ["meme", *(task.name for task in tasks)]
    if ranked:
        headers.append("harm")
    if any(notes):
        headers.append("review")
    for header in (*headers, "text"):
        table.add_column(plain(header), overflow="fold")
    for row, note in zip(shown, notes, strict=True):
        if row.error:
            gaps = [""] * (len(headers) - 1)
            table.add_row(plain(row.id), *gaps, plain(f"error: {row.error}", "red"))
            continue
        cells = [plain(row.id), *(_label(task, row.tasks[task.name]) for task in tasks)]
        if ranked:
            cells.append(plain(f"{row.harm:.0%}"))
        if any(notes):
            cells.append(plain(note, "yellow"))
        text = plain(brief(row.text) if tasks else " ".join(row.text.split()))
        table.add_row(*cells, text + plain(" [unread text]", "yellow") if row.unread else text)
    return table


def _label(task: Task, decision: Decision) -> Text:
    if not task.harmless:
        return plain(_verdict(decision))
    return plain(decision.label, "" if decision.label in task.harmless else "bold")


def _notes(row: Row) -> str:
    """That there is no trained model is said once, above the table."""
    decisions = row.tasks.values()
    notes = [r for d in decisions for r in d.review_reasons if r != ReviewReason.NO_TRAINED_MODEL]
    untrained = [d for d in decisions if ReviewReason.NO_TRAINED_MODEL in d.review_reasons]
    for name, reason in untrained[0].abstained.items() if untrained else ():
        if all(name in decision.abstained for decision in untrained):
            notes.append(f"{name}: {reason}")
    if row.match:
        notes.append(f"matches {row.match.id}")
    return ", ".join(dict.fromkeys(notes))

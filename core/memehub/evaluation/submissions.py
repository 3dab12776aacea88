"""Read a submission file, and score it against gold labels: `evaluate --submission`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from statistics import fmean

import numpy as np
import pydantic

from memehub.datasets import names
from memehub.datasets.dataset import Dataset
from memehub.datasets.formats.sheets import Line
from memehub.datasets.formats.tables import is_header, only_sheet, split_header
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.labels import Renaming, check_unambiguous
from memehub.datasets.matching import bare_name
from memehub.datasets.options import DataOptions
from memehub.errors import UnreadableError, UsageError, count, examples
from memehub.evaluation.gold import lone_table, read_gold
from memehub.media.remote import locate, reaching
from memehub.progress import notice
from memehub.registry.options import Metric
from memehub.scoring import scoring
from memehub.scoring.folds import link
from memehub.scoring.scores import Scores

_Spellings = dict[str, str]  # a task's labels, by their keys


class SubmittedTask(pydantic.BaseModel):
    ensemble: Scores  # under the same key as a model's, so that one script reads both
    score: float  # by the metric


class SubmissionScores(pydantic.BaseModel):
    submission: str
    metric: Metric
    score: float  # the mean over tasks
    mean_macro_f1: float
    tasks: dict[str, SubmittedTask]


@dataclass(frozen=True)
class Submitted:
    lines: list[int]
    ids: list[str]
    labels: dict[str, list[str]]  # by task, for those that it answers


def score_submission(
    submission: str | PathLike[str],
    gold_labels: str | PathLike[str],
    data: DataOptions,
    metric: Metric,
) -> SubmissionScores:
    """Every gold id must be there once, with a known label. No other id may be."""
    gold, rename = read_gold(gold_labels, data), Renaming(data.mapping)
    known = {x: _spellings(gold, x, data) for x in labels.select(list(gold.labels), data.tasks)}
    with reaching(submission):
        file = lone_table(locate(submission), data.encoding)
    try:
        submitted = _read_submitted(only_sheet(file, data.encoding), gold, known, rename)
    except UnreadableError as error:
        raise UsageError(f"cannot use {file.source}: {error}.") from error
    places, problems = _match_ids([meme.id for meme in gold.memes], submitted)
    for task, cells in submitted.labels.items():
        problems += _label_problems(task, known[task], submitted.ids, cells, rename)
    if unanswered := [task for task in known if task not in submitted.labels]:
        if data.tasks:
            problems.append(f"no column for {examples(unanswered)}")
        else:
            notice(f"The submission has no column for {examples(unanswered)}, which is not scored.")
    if problems:
        raise UsageError("\n  ".join([f"{file.source} cannot be scored. It has:", *problems]))
    groups = link([names.key(x) or row] for row, x in enumerate(gold.groups or [""] * len(places)))
    tasks = {}
    for task, cells in submitted.labels.items():
        said = [cells[place] for place in places]
        if scores := _score(task, known[task], gold.labels[task], said, groups, rename):
            score = getattr(scores, metric.replace("-", "_"))
            tasks[task] = SubmittedTask(ensemble=scores, score=score)
    if not tasks:
        raise UsageError(f"{gold_labels} has no label for {examples(submitted.labels)}")
    return SubmissionScores(
        submission=file.source,
        metric=metric,
        score=fmean(task.score for task in tasks.values()),
        mean_macro_f1=fmean(task.ensemble.macro_f1 for task in tasks.values()),
        tasks=tasks,
    )


def _spellings(gold: Dataset, task: str, data: DataOptions) -> _Spellings:
    """A small test split may lack a label, so those of other splits and of --map count too."""
    rename = Renaming(data.mapping)
    uses = Counter(filter(None, map(rename, gold.labels[task])))
    check_unambiguous(task, uses, rename)
    if lone := [f"'{label}'" for label, times in uses.items() if times == 1]:
        notice(f"Only one gold label is {examples(lone)}. If that is a slip, it lowers macro-F1.")
    elsewhere = gold.spellings.get(labels.column_for(task, gold.spellings) or "", ())
    others = sorted(map(rename, {*elsewhere, *data.mapping}))
    spelled: _Spellings = {}
    for label in filter(None, [*(label for label, _ in uses.most_common()), *others]):
        spelled.setdefault(names.key(label), label)
    return {key: spelled[key] for key in sorted(spelled, key=names.natural)}


def _exact(id_: str) -> str:
    return names.whole_number(names.tidy(id_))


def _match_ids(gold_ids: list[str], submitted: Submitted) -> tuple[list[int], list[str]]:
    """For each gold row, the submission's. Where the gold labels repeat an id, they go in order."""
    key: Callable[[str], str] = _exact
    exact = set(map(_exact, gold_ids))
    if len(bare := set(map(bare_name, gold_ids))) == len(exact):
        key = bare_name
        if respelt := [x for x in submitted.ids if _exact(x) not in exact and key(x) in bare]:
            notice(
                f"The submission spells {count(len(respelt), 'id')} otherwise than the gold "
                f"labels do, which the organisers' script may refuse: {examples(respelt, 3)}"
            )
    waiting = defaultdict(list)
    for place, id_ in enumerate(submitted.ids):
        waiting[key(id_)].append(place)
    places, missing, wanted = [], [], set(map(key, gold_ids))
    for id_ in gold_ids:
        if waiting[key(id_)]:
            places.append(waiting[key(id_)].pop(0))
        else:
            missing.append(id_)
    extra: list[str] = []
    repeated: list[str] = []
    for place in sorted(place for left in waiting.values() for place in left):
        id_ = submitted.ids[place]
        where = f"{id_ or 'an empty cell'} (line {submitted.lines[place]})"
        (repeated if key(id_) in wanted else extra).append(where)
    kinds = {"missing id": missing, "extra id": extra, "duplicate id": repeated}
    return places, [f"{count(len(ids), x)}: {examples(ids)}" for x, ids in kinds.items() if ids]


def _label_problems(
    task: str, known: _Spellings, ids: Sequence[str], cells: Sequence[str], rename: Renaming
) -> list[str]:
    problems = []
    if empty := [id_ for id_, cell in zip(ids, cells, strict=True) if not rename(cell)]:
        problems.append(f"{count(len(empty), 'id')} with no label for '{task}': {examples(empty)}")
    unknown = Counter(x for x in cells if rename(x) and names.key(rename(x)) not in known)
    if unknown and known:
        listed = examples(f"'{label}' ({count(n, 'row')})" for label, n in unknown.most_common())
        label = unknown.most_common(1)[0][0]
        problems.append(
            f"{count(len(unknown), 'unknown label')} for '{task}': {listed}. The gold labels are "
            f'{examples(known.values(), 20)}. Say what each means, as in --map "{label}='
            f'LABEL", or keep one with --map "{label}={label}".'
        )
    return problems


def _score(
    task: str,
    known: _Spellings,
    gold: Sequence[str],
    said: Sequence[str],
    groups: np.ndarray,
    rename: Renaming,
) -> Scores | None:
    rows = [row for row, cell in enumerate(gold) if rename(cell)]
    if len(rows) < len(gold):
        notice(f"Left out {count(len(gold) - len(rows), 'id')} with no gold label for '{task}'.")
    if not rows:
        return None
    keys = [[names.key(rename(cells[row])) for row in rows] for cells in (gold, said)]
    used = set(keys[0]) | set(keys[1])
    number = {key: n for n, key in enumerate(key for key in known if key in used)}
    truth, chosen = (np.array([number[key] for key in column]) for column in keys)
    return scoring.score_labels([known[key] for key in number], truth, chosen, groups[rows])


def _read_submitted(
    lines: Sequence[Line], gold: Dataset, known: Mapping[str, _Spellings], rename: Renaming
) -> Submitted:
    """Raises UnreadableError with the cause."""
    ids = [meme.id for meme in gold.memes]
    gold_ids = set(map(bare_name, ids))
    header, body = split_header(lines, gold.id_header, lambda cell: bare_name(cell) in gold_ids)
    width = max([len(header), *(len(row) for _, row in body)])
    header = [*map(names.tidy, header), *[""] * (width - len(header))]
    cells = [[row[n].strip() if n < len(row) else "" for _, row in body] for n in range(width)]
    matched = [len(gold_ids.intersection(map(bare_name, set(column)))) for column in cells]
    if width < 2 or not any(matched):
        raise UnreadableError(
            "it needs a column of the gold labels' ids, and one of labels. Its rows start with "
            f"{examples((row[0] for _, row in body), 3)}; the ids are {examples(ids, 3)}"
        )
    id_column = max(
        (n for n in range(width) if matched[n]),
        key=lambda n: (is_header([header[n]], gold.id_header), matched[n]),
    )
    free = {n: cells[n] for n in range(width) if n != id_column}
    found = _label_columns(header, free, known, rename)
    return Submitted(
        [number for number, _ in body], cells[id_column], {x: cells[n] for x, n in found.items()}
    )


def _label_columns(
    header: Sequence[str],
    free: Mapping[int, list[str]],
    known: Mapping[str, _Spellings],
    rename: Renaming,
) -> dict[str, int]:
    """By their headers, or failing that by their order, or by what they hold."""
    named = {header[n]: n for n in free if header[n]}
    if found := {task: named[name] for task in known if (name := labels.column_for(task, named))}:
        return found
    if len(free) == len(known) and (len(known) == 1 or not named):
        return dict(zip(known, free, strict=True))

    def holds(cells: list[str], keys: Collection[str]) -> bool:
        return 2 * sum(names.key(rename(cell)) in keys for cell in cells) > len(cells)

    fits = {
        (task, n) for task, keys in known.items() for n, cells in free.items() if holds(cells, keys)
    }
    found = {task: n for task in known for n in free if (task, n) in fits}
    if not fits or len(set(found.values())) < len(fits):
        raise UnreadableError(
            f"it has {count(len(free), 'column')} beside the ids, and it is not clear which is "
            f"for {examples(known)}. Name them so in a header, or in their order with --tasks"
        )
    return found

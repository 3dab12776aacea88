"""A shared task's submission: ids and labels, in the data set's own words and order."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from memehub.contracts.task import Task
from memehub.datasets import names
from memehub.datasets.dataset import Dataset
from memehub.datasets.formats import sheets, writers
from memehub.datasets.formats.tables import by_column, is_header, only_sheet, split_header
from memehub.datasets.inventory import SAMPLE
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.labels import Renaming
from memehub.datasets.matching import bare_name
from memehub.errors import FailedRowsError, UnreadableError, UsageError, count, examples
from memehub.inference.classifier import Classifier
from memehub.inference.rows import Row
from memehub.media.files import File, disk_file
from memehub.progress import inform, notice
from memehub.runtime.files import atomic_write

FORMATS = (*writers.FORMATS, ".zip")  # answers.zip holds answers.csv, and answers.tsv.zip a TSV


class Submission:
    def __init__(
        self, datasets: Sequence[Dataset], classifier: Classifier, mapping: Mapping[str, str]
    ) -> None:
        if len(datasets) > 1:
            raise UsageError(
                f"a submission is for one table, and there are {len(datasets)}. "
                "Give one input, and choose its table with --table."
            )
        (dataset,) = datasets
        # By header, the task whose label goes there. None is for the id.
        self._columns: dict[str, Task | None] = {dataset.id_header: None}
        self._spellings = {}
        for task in classifier.tasks:
            column = labels.column_for(task.name, dataset.spellings)
            header = labels.column_for(task.name, dataset.labels) or column or task.name
            self._columns[header] = task
            used = [label for label, _ in dataset.spellings[column].most_common()] if column else []
            self._spellings[task] = _spell(task, used, classifier.model.meta.mapping, mapping)
        # The memes' ids by their places, in the order to write them.
        self._ids = {place: meme.id for place, meme in enumerate(dataset.memes)}
        if sample := _sample_for(dataset):
            try:
                self._follow(sample, dataset)
            except UnreadableError as error:
                notice(f"The submission does not follow {sample.source}: {error}.")

    def _follow(self, sample: File, dataset: Dataset) -> None:
        """Take its columns and, if it lists these memes, its order and its spelling of the ids."""
        places = {bare_name(meme.source): place for place, meme in enumerate(dataset.memes)}
        places |= {bare_name(meme.id): place for place, meme in enumerate(dataset.memes)}
        lines = only_sheet(sample, "utf-8")
        header, body = split_header(lines, dataset.id_header, lambda x: bare_name(x) in places)
        if not header[1:]:
            raise UnreadableError("it has no header for ids and labels")
        cells = by_column(header, body, margins=True)
        tasks = list(self._spellings)
        columns = {labels.column_for(task.name, cells): task for task in tasks}
        id_header = max(cells, key=lambda x: (x not in columns, is_header([x], dataset.id_header)))
        others = [x for x in cells if x != id_header]
        if len(others) == len(tasks) == 1:
            columns = {others[0]: tasks[0]}
        if unknown := [x for x in others if x not in columns]:
            raise UnreadableError(f"the model has no task for its column {examples(unknown)}")
        self._columns = {x: columns.get(x) for x in cells}
        inform(f"The submission has the columns of {sample.source}: {', '.join(cells)}")
        listed = {places.get(bare_name(cell), -1): cell for cell in cells[id_header]}
        if listed.keys() == self._ids.keys():
            self._ids = listed
        for name in others:
            ours = self._spellings[columns[name]].values()
            if theirs := set(cells[name]) - {"", *ours}:
                notice(
                    f"The sample's '{name}' has {examples(sorted(theirs))}, and the submission's "
                    f"has {examples(ours)}. To spell a label otherwise, give --map OLD=NEW."
                )

    def write(self, path: Path, rows: Sequence[Row]) -> None:
        if failed := [f"{row.id} ({row.error})" for row in rows if row.error]:
            raise FailedRowsError(
                f"no submission was written, because {count(len(failed), 'row')} could not be "
                f"classified: {examples(failed)}"
            )
        header = list(self._columns)
        table = [
            [self._label(rows[place], task) if task else id_ for task in self._columns.values()]
            for place, id_ in self._ids.items()
        ]
        for task in filter(None, self._columns.values()):
            if unjudged := sum(row.tasks[task.name].label is None for row in rows):
                notice(
                    f"The submission gives '{task.default_label}' to {count(unjudged, 'meme')} "
                    f"that no expert could judge for '{task.name}'."
                )
        # Scoring scripts trip over a byte-order mark, so it is there only when Excel needs it.
        mark = not all(cell.isascii() for row in (header, *table) for cell in row)
        if path.suffix.lower() != ".zip":
            writers.write_table(path, header, table, mark=mark)
            return
        named = Path(path.stem).suffix.lower() in writers.FORMATS
        with atomic_write(path) as partial:
            inner = partial.with_name(path.stem if named else f"{path.stem}.csv")
            writers.write_table(inner, header, table, mark=mark)
            with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.write(inner, inner.name)

    def _label(self, row: Row, task: Task) -> str:
        return self._spellings[task][row.tasks[task.name].label or task.default_label]


def _sample_for(dataset: Dataset) -> File | None:
    """The one nearest to its table or, if it holds none, one that lies beside it."""
    above = Path(os.path.normpath(os.path.join(dataset.path, os.pardir)))
    beside = (x for x in above.glob("*.*") if SAMPLE.match(x.stem))
    found = dataset.samples or list(map(disk_file, sorted(beside)))
    folders = set(PurePosixPath(dataset.table).parents)
    return max(
        (file for file in found if file.name.suffix.lower() in sheets.SUFFIXES),
        key=lambda file: len(folders.intersection(file.name.parents)),
        default=None,
    )


def _spell(
    task: Task, used: Sequence[str], trained: Mapping[str, str], asked: Mapping[str, str]
) -> dict[str, str]:
    """Undo training's --map for this data set, unless the user asks for another spelling."""
    rename, outward = Renaming(trained), Renaming(asked)
    spelled = {}
    for label in task.labels:
        same = [x for x in used if names.key(rename(x)) == names.key(label)]
        same.sort(key=lambda x: names.key(x) != names.key(label))
        if outward.mentions(label) or not same:
            spelled[label] = outward(label)
        else:
            spelled[label] = names.whole_number(names.tidy(same[0]))
    return spelled

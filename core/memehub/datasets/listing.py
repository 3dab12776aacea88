"""A table joined to the images that its rows name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from memehub.datasets import columns, names
from memehub.datasets.dataset import Dataset
from memehub.datasets.formats.tables import Table
from memehub.datasets.labelling.labels import Renaming, one_task_per_label
from memehub.datasets.matching import ImageIndex, has_image_suffix, split_of_image
from memehub.datasets.options import DataOptions
from memehub.errors import UsageError, examples
from memehub.media.files import File
from memehub.media.meme import Meme, iso_time, within_limits

NO_TEXT = "[no text]"  # an empty text cell is read from the picture, and this one is not
_SAMPLE_ROWS = 200


@dataclass(eq=False)
class Listing:
    table: Table
    image_column: str
    matches: list[list[File]]  # per row
    splits: list[str | None]  # per row
    options: DataOptions

    @cached_property
    def columns(self) -> columns.Columns:
        # Lazy, so that an oddity in another split's table stops nothing.
        return columns.assign(self.table, self.image_column, self.options)

    @cached_property
    def label_columns(self) -> list[str]:
        asked = {
            self.table.header(task) for task in (*self.options.tasks, *self.options.multi_label)
        }
        caption = self.table.header(self.options.caption_column or "")
        return [
            header
            for header, cells in self.table.columns.items()
            if header not in (self.image_column, caption)
            and (any(cells) if header in asked else columns.holds_labels(self.table, header))
        ]

    def rows(self, split: str | None) -> list[int]:
        return [row for row, found in enumerate(self.splits) if found == split]

    def is_labelled(self, rows: Sequence[int]) -> bool:
        return any(self.table.columns[h][row] for h in self.label_columns for row in rows)

    def files(self, rows: Sequence[int]) -> set[File]:
        return {file for row in rows for file in self.matches[row]}

    def spellings(self) -> dict[str, Counter[str]]:
        return {h: Counter(filter(None, self.table.columns[h])) for h in self.label_columns}

    def dataset(
        self, path: str, rows: Sequence[int], spellings: dict[str, Counter[str]]
    ) -> Dataset:
        roles = self.columns

        def cells(header: str) -> list[str]:
            return [self.table.columns[header][row] for row in rows]

        fair = roles.representative
        return Dataset(
            path,
            self._memes(rows),
            self._labels(rows),
            groups=cells(roles.group) if roles.group else [],
            id_header=roles.id,
            spellings=spellings,
            slices={name: cells(header) for name, header in roles.by.items()},
            table=self.table.name,
            splits=[self.splits[row] for row in rows],
            representative=columns.yes_or_no(cells(fair), self.table.name) if fair else None,
        )

    def _labels(self, rows: Sequence[int]) -> dict[str, list[str]]:
        """By header, or for a column in --multi-label, by each label that it lists."""
        lists = {
            columns.named(self.table, name)
            for name in self.options.multi_label
            if self.columns.labels
        }
        found: dict[str, list[str]] = {}
        for header in self.columns.labels:
            every_cell = self.table.columns[header]
            cells = [every_cell[row] for row in rows]
            if header in lists:
                found |= one_task_per_label(
                    header, cells, every_cell, Renaming(self.options.mapping)
                )
            else:
                found[header] = cells
        return found

    def _memes(self, rows: Sequence[int]) -> list[Meme]:
        doubtful = [self.matches[row] for row in rows if len(self.matches[row]) > 1]
        if folders := {f.name.parent for files in doubtful for f in files}:
            if len(folders) > 1:
                raise UsageError(
                    f"{self.table.name} could mean the images in {examples(sorted(folders))}. "
                    "Choose a folder with --images."
                )
        return [self._meme(row) for row in rows]

    def _meme(self, row: int) -> Meme:
        cells, found = self.table.columns, self.matches[row]
        cell = cells[self.image_column][row]
        id_ = names.whole_number(cells[self.columns.id][row] or cell) or f"row {row + 1}"
        text = cells[self.columns.text][row] if self.columns.text else ""
        caption = "\n".join(filter(None, (cells[header][row] for header in self.columns.captions)))
        error = None
        if not found:
            error = f"no image matches '{examples([cell])}'" if cell else "the row names no image"
        elif len(found) > 1:
            error = f"'{cell}' could be any of {examples(file.name for file in found)}"
        post = {field: cells[header][row] for field, header in self.columns.post.items()}
        meme = Meme(
            id_,
            found[0] if len(found) == 1 else None,
            None if error else _supplied(text),
            error,
            context=_line_feeds(caption),
            post_id=names.whole_number(post.get("post_id", "")) or None,
            url=post.get("url") or None,
            author=post.get("author") or None,
            time=iso_time(post.get("time", "")),
        )
        return within_limits(meme)


def _supplied(cell: str) -> str | None:
    return "" if cell == NO_TEXT else _line_feeds(cell) or None


def _line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def row_splits(table: Table) -> list[str | None]:
    """By a split column, or else by the table's name."""
    if header := columns.split_column(table):
        named = {cell: names.split_of(cell) for cell in set(table.columns[header])}
        return [named[cell] for cell in table.columns[header]]
    return [table.split] * len(next(iter(table.columns.values()), []))


def join(table: Table, indexes: Sequence[ImageIndex], options: DataOptions) -> Listing | None:
    """None if the table is about something else. `indexes` go from near the table to far."""
    splits = row_splits(table)
    for index in indexes:
        if header := _image_column(table, index, splits, options):
            table = _one_file_per_row(table, header, index, splits)
            splits = row_splits(table)
            matches = _match(table, header, index, splits, range(len(splits)))
            splits = [
                split or (split_of_image(found[0]) if len(found) == 1 else None)
                for split, found in zip(splits, matches, strict=True)
            ]
            return Listing(table, header, matches, splits, options)
    return None


def _one_file_per_row(
    table: Table, header: str, index: ImageIndex, splits: list[str | None]
) -> Table:
    beside = table.file.name.parent
    cells = zip(table.columns[header], splits, strict=True)
    listed = [index.files_listed(cell, beside, split) for cell, split in cells]
    rows = [row for row, files in enumerate(listed) for _ in files]
    repeated = {name: [column[row] for row in rows] for name, column in table.columns.items()}
    return replace(table, columns=repeated | {header: list(chain.from_iterable(listed))})


def _match(
    table: Table, header: str, index: ImageIndex, splits: list[str | None], rows: Sequence[int]
) -> list[list[File]]:
    """For a cell that lists several files, the last."""
    beside, cells = table.file.name.parent, table.columns[header]
    last = ((index.files_listed(cells[row], beside, splits[row])[-1], splits[row]) for row in rows)
    return [index.find(cell, beside, split) for cell, split in last]


def _image_column(
    table: Table, index: ImageIndex, splits: list[str | None], options: DataOptions
) -> str | None:
    if options.image_column:
        header = table.header(options.image_column)
        found = header and any(_match(table, header, index, splits, range(len(splits))))
        return header if found else None
    sample = range(0, len(splits), len(splits) // _SAMPLE_ROWS + 1)
    ranked = {}
    for header, cells in table.columns.items():
        key = names.key(header)
        rank = (
            any(has_image_suffix(cells[row]) for row in sample),
            header == table.header(options.id_column or ""),
            key in names.IMAGE_HEADERS,
            key in names.ID_HEADERS,
        )
        matches = _match(table, header, index, splits, range(len(cells)) if any(rank) else sample)
        reached = len({found[0] for found in matches if found})
        # Labels 0 and 1 would match 0.jpg and 1.jpg, so an unnamed column must match widely.
        if reached > (0 if any(rank) else len(sample) / 2) and not names.is_generic(header):
            ranked[header] = rank, matches
    if not ranked:
        return None
    top = max(rank for rank, _ in ranked.values())
    best = [header for header, (rank, _) in ranked.items() if rank == top]
    if any(ranked[header][1] != ranked[best[0]][1] for header in best):
        raise UsageError(
            f"{table.name} has {len(best)} columns that could name the image: "
            f"{', '.join(best)}. Choose one with --image-column."
        )
    if has_image_suffix(best[0]) or index.find(best[0], table.file.name.parent, splits[0]):
        raise UsageError(f"{table.name} has no header. Add a first row such as: image,label")
    return best[0]

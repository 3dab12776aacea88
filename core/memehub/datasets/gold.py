"""Gold labels by id, to score a submission against. They need no images."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PureWindowsPath

from memehub.datasets import columns, names
from memehub.datasets.discovery import discover
from memehub.datasets.formats import sheets
from memehub.datasets.formats.sheets import Line
from memehub.datasets.formats.tables import KEY_HEADERS, TITLE_ROWS, Table, read_tables
from memehub.datasets.inventory import Inventory, take_inventory
from memehub.datasets.labelling.labels import column_for
from memehub.datasets.listing import Listing, row_splits
from memehub.datasets.matching import has_image_suffix, split_of_image
from memehub.datasets.options import ALL, DataOptions
from memehub.errors import UnreadableError, UsageError, count, examples
from memehub.media.files import File, list_zip
from memehub.media.remote import file_at, locate, reaching
from memehub.progress import inform

_SUFFIXES = sheets.SUFFIXES | {".txt"}


@dataclass(frozen=True)
class Gold:
    ids: list[str]
    id_header: str
    labels: dict[str, list[str]]  # by header; "" is no label
    groups: list[str]  # empty, or one per id
    other_labels: dict[str, set[str]]  # by header, those that any split of the data set uses


def read_gold(place: str | PathLike[str], options: DataOptions) -> Gold:
    """From a data set's labelled test split, or from a table by itself, which may be zipped."""
    with reaching(place):
        path = locate(place)
        if not path.is_file() or _holds_images(path, options):
            return _from_dataset(take_inventory(path, options), options)
        file = lone_table(path, options.encoding)
        try:
            return _from_table(_table(file, options), options)
        except UnreadableError as error:
            raise UsageError(f"cannot use {file.source}: {error}.") from error


def lone_table(path: Path, encoding: str) -> File:
    """The file itself, or the one table in a ZIP."""
    if not path.is_file():
        raise UsageError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    if path.suffix.lower() != ".zip":
        return file_at(path)
    files = _zipped(path, encoding)
    tables = [file for file in files if file.name.suffix.lower() in sheets.SUFFIXES]
    tables = tables or [file for file in files if file.name.suffix.lower() in _SUFFIXES]
    if len(tables) != 1:
        raise UsageError(
            f"{path} must hold one table, and holds {len(tables)}. "
            f"Its files: {examples(file.name for file in tables or files) or 'none'}"
        )
    return tables[0]


def only_sheet(file: File, encoding: str) -> list[Line]:
    found = {name: lines for name, lines in sheets.read_sheets(file, encoding).items() if lines}
    if len(found) > 1:
        raise UnreadableError(f"it has several sheets ({examples(found)}). Save one by itself")
    if not found:
        raise UnreadableError("it is empty")
    return next(iter(found.values()))


def is_header(row: Sequence[str], id_header: str | None) -> bool:
    keys = {names.key(cell) for cell in row if cell.strip()}
    return bool(keys & {*KEY_HEADERS, names.key(id_header or "")})


def _zipped(path: Path, encoding: str) -> list[File]:
    return list_zip(file_at(path), encoding)


def _holds_images(path: Path, options: DataOptions) -> bool:
    files = _zipped(path, options.encoding) if path.suffix.lower() == ".zip" else []
    return any(has_image_suffix(file.name.name) for file in files)


def _from_dataset(inventory: Inventory, options: DataOptions) -> Gold:
    dataset, *others = discover(inventory, "evaluate", options)
    if others:
        raise UsageError(
            f"a submission is for one table, and there are {len(others) + 1}. "
            "Choose one with --table or --split."
        )
    # Ids often collide between splits, so the validation labels could give a score that looks real.
    present = {*map(split_of_image, inventory.images)}.union(
        *(x.splits for x in inventory.listings)
    )
    if names.TEST in present - set(dataset.splits) and not (options.split or options.table):
        raise UsageError(
            f"the test split of {inventory.path} has no labels. Give the file of gold labels as "
            "DATASET, or name the split that the submission is for with --split."
        )
    ids = [meme.id for meme in dataset.memes]
    used = _labels_used(list(dataset.labels), inventory.listings)
    return Gold(ids, dataset.id_header, dataset.labels, dataset.groups, used)


def _labels_used(headers: Sequence[str], listings: Sequence[Listing]) -> dict[str, set[str]]:
    return {
        header: {
            cell
            for listing in listings
            if (column := column_for(header, listing.label_columns))
            for cell in listing.table.columns[column]
        }
        for header in headers
    }


def _table(file: File, options: DataOptions) -> Table:
    rows = [row for _, row in only_sheet(file, options.encoding)]
    named = any(is_header(row, options.id_column) for row in rows[:TITLE_ROWS])
    below = {names.key(row[-1]) for row in rows[1:]}
    if named or names.key(rows[0][-1]) not in below:  # a label would occur again
        return read_tables(file, options.encoding)[0]
    width = max(map(len, rows))
    header = ["id", "label"] if width == 2 else ["id", *(f"label {n}" for n in range(1, width))]
    cells = [[row[n].strip() if n < len(row) else "" for row in rows] for n in range(width)]
    return Table(file, "", dict(zip(header, cells, strict=True)))


def _from_table(table: Table, options: DataOptions) -> Gold:
    header = _id_header(table, options)
    splits = [
        split or names.split_of(*PureWindowsPath(cell).parent.parts)
        for split, cell in zip(row_splits(table), table.columns[header], strict=True)
    ]
    listing = Listing(table, header, [[]] * len(splits), splits, options)
    roles, rows = listing.columns, _rows(listing, options)
    if not roles.labels or not listing.is_labelled(rows):
        raise UsageError(
            f"no column of {table.name} looks like labels. Name one with --tasks.\n"
            f"Columns: {', '.join(table.columns)}"
        )
    inform(
        f"{table.file.source}: {count(len(rows), 'row')}; id: {roles.id}; "
        f"labels: {', '.join(roles.labels)}"
    )
    labels = listing.labels(rows)
    return Gold(
        [table.columns[roles.id][row] for row in rows],
        roles.id,
        labels,
        [table.columns[roles.group][row] for row in rows] if roles.group else [],
        _labels_used(list(labels), [listing]),
    )


def _id_header(table: Table, options: DataOptions) -> str:
    if chosen := options.id_column or options.image_column:
        return columns.named(table, chosen)
    named = [header for header in table.columns if names.key(header) in KEY_HEADERS]
    return (named or list(table.columns))[0]


def _rows(listing: Listing, options: DataOptions) -> list[int]:
    """Those of --split, or of the test split if there is one, or else all."""
    wanted = options.splits() or (names.TEST if names.TEST in listing.splits else ALL,)
    for split in wanted if listing.label_columns else ():
        if split != ALL and not listing.is_labelled(listing.rows(split)):
            raise UsageError(
                f"{listing.table.name} has no labelled {split} split. Choose another with --split."
            )
    return [row for row, split in enumerate(listing.splits) if ALL in wanted or split in wanted]

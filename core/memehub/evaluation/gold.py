"""Gold labels by id, to score a submission against. They need no images."""

from __future__ import annotations

from os import PathLike
from pathlib import Path, PureWindowsPath

from memehub.datasets import columns, names
from memehub.datasets.dataset import Dataset
from memehub.datasets.discovery import discover
from memehub.datasets.formats import sheets
from memehub.datasets.formats.tables import KEY_HEADERS, Table, by_column, only_sheet, split_header
from memehub.datasets.inventory import Inventory, take_inventory
from memehub.datasets.listing import Listing, row_splits
from memehub.datasets.matching import has_image_suffix, split_of_image
from memehub.datasets.options import ALL, DataOptions
from memehub.errors import UnreadableError, UsageError, count, examples
from memehub.media.files import File
from memehub.media.remote import files_in, hide_password, locate, reaching
from memehub.progress import inform
from memehub.registry.sources import read_source


def read_gold(place: str | PathLike[str], options: DataOptions) -> Dataset:
    """From a source, a data set's labelled test split, or a table, which may be zipped."""
    if posts := read_source(place, "evaluate", options):
        return posts
    with reaching(place):
        path = locate(place)
        files = files_in(path, options.encoding) if path.is_file() else []
        if not files or any(has_image_suffix(file.name.name) for file in files):
            return _from_dataset(take_inventory(path, options), options)
        file = lone_table(path, options.encoding)
        try:
            return _from_table(_table(file, options), options)
        except UnreadableError as error:
            raise UsageError(f"cannot use {file.source}: {error}.") from error


def lone_table(path: Path, encoding: str) -> File:
    """The file itself, or the one table in a ZIP."""
    shown = hide_password(str(path))
    if not path.is_file():
        raise UsageError(f"{shown} is not a file" if path.exists() else f"{shown} does not exist")
    files = files_in(path, encoding)
    tables = [file for file in files if file.name.suffix.lower() in sheets.SUFFIXES]
    tables = tables or [file for file in files if file.name.suffix.lower() == ".txt"] or files
    if len(tables) != 1:
        raise UsageError(
            f"{shown} must hold one table. It holds: {examples(x.name for x in tables)}"
        )
    return tables[0]


def _from_dataset(inventory: Inventory, options: DataOptions) -> Dataset:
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
    return dataset


def _table(file: File, options: DataOptions) -> Table:
    header, body = split_header(
        only_sheet(file, options.encoding), options.id_column, has_image_suffix
    )
    if not body:
        raise UnreadableError("it has no rows below a header")
    if not header:
        width = max(len(row) for _, row in body)
        header = ["id", "label"] if width == 2 else ["id", *(f"label {n}" for n in range(1, width))]
    return Table(file, "", by_column(header, body, file.name.suffix.lower() in sheets.WORKBOOKS))


def _from_table(table: Table, options: DataOptions) -> Dataset:
    header = _id_header(table, options)
    splits = [
        split or names.split_of(*PureWindowsPath(cell).parent.parts)
        for split, cell in zip(row_splits(table), table.columns[header], strict=True)
    ]
    listing = Listing(table, header, [[]] * len(splits), splits, options)
    roles, rows = listing.columns, _rows(listing, options)
    if not roles.labels or not listing.is_labelled(rows):
        raise columns.no_labels(table)
    inform(
        f"{table.file.source}: {count(len(rows), 'row')}; id: {roles.id}; "
        f"labels: {', '.join(roles.labels)}"
    )
    return listing.dataset(table.file.source, rows, listing.spellings())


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

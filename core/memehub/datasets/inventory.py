"""Everything that an input holds: images, tables that list them, and other files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import compress
from pathlib import Path, PurePosixPath
from typing import Any

from memehub.datasets import columns, names
from memehub.datasets.formats import sheets
from memehub.datasets.formats.sheets import NotATableError
from memehub.datasets.formats.tables import Table, read_tables
from memehub.datasets.listing import Listing, join, row_splits
from memehub.datasets.matching import ImageIndex, has_image_suffix
from memehub.datasets.options import NONE, DataOptions
from memehub.errors import UnreadableError, UsageError, examples
from memehub.media.files import DiskFile, File, MemoryFile, disk_file
from memehub.media.images import is_meme
from memehub.media.meme import Meme
from memehub.media.remote import file_at, files_in, hide_password
from memehub.progress import tracked

OTHER_TABLES = {".numbers"}
SAMPLE = re.compile("(?=.*submi)(?=.*(sample|example|template|format))", re.IGNORECASE)
_RESULTS = re.compile("submission|prediction", re.IGNORECASE)


@dataclass
class Inventory:
    path: str  # as it may be shown
    images: list[File] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    rejected: dict[File, str] = field(default_factory=dict)  # tables, each with its cause
    others: list[File] = field(default_factory=list)
    not_tables: dict[File, str] = field(default_factory=dict)  # among those, each with its cause
    samples: list[File] = field(default_factory=list)  # sample submissions
    table_named: bool = False
    # For a table that `audit` wrote, the folders and ZIPs that it says its images are in.
    places: list[str] = field(default_factory=list)


def take_inventory(path: Path, options: DataOptions) -> Inventory:
    inventory = Inventory(hide_password(str(path)))
    if not path.exists():
        raise UsageError(f"{inventory.path} does not exist")
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix in OTHER_TABLES:
        raise UsageError(f"{suffix} tables cannot be read. Save it as CSV, XLSX or JSONL.")
    read = cache(partial(read_tables, encoding=options.encoding))
    if suffix in sheets.SUFFIXES:
        tables: list[File] = [file_at(path)]
        inventory.table_named = True
        with suppress(UnreadableError):  # it is reported below, like any other table's
            if not options.images and _add_audited(inventory, read(tables[0])[0], options):
                return inventory
        files = _beside(path, options)
    elif path.is_dir() or suffix == ".zip":
        files = files_in(path, options.encoding)
        tables = _tables(files, options, inventory)
    else:
        inventory.images = [file_at(path)]
        return inventory
    inventory.samples = [file for file in files if SAMPLE.match(file.name.stem)]
    elsewhere = False
    if options.images:
        copies = {columns.pictures_of(table.name) for table in tables}
        chosen, elsewhere = _chosen_images(files, options, inventory.path)
        files = list({*chosen, *(file for file in files if file.name.parent in copies)})
    for file in sorted(files, key=lambda f: (names.natural(str(f.name)), f.name)):
        if is_meme(file):
            inventory.images.append(file)
        elif file not in tables and not inventory.table_named:
            inventory.others.append(file)
    indexes: dict[PurePosixPath, ImageIndex] = {}
    for file in sorted(tables, key=_is_rare):
        # A folder often holds its labels twice, and JSON files that are no tables at all.
        if _is_rare(file) and not inventory.table_named and _has_twin(inventory, file):
            inventory.others.append(file)
            continue
        folders = [PurePosixPath()] if elsewhere else list(file.name.parents)
        for folder in set(folders) - set(indexes):
            indexes[folder] = ImageIndex(
                i for i in inventory.images if i.name.is_relative_to(folder)
            )
        _add_table(inventory, file, [indexes[folder] for folder in folders], options, read)
    return inventory


def _beside(table: Path, options: DataOptions) -> list[File]:
    if not options.images:
        return files_in(table.parent)
    copies = columns.pictures_of(PurePosixPath(table.name))
    folder = table.parent / str(copies)
    return [replace(x, name=copies / x.name) for x in files_in(folder)] if folder.is_dir() else []


def inventory_of_frame(frame: Any, options: DataOptions) -> Inventory:
    """A pandas table. Its cells name files below `options.images`, or else are their paths."""
    name = "the pandas table"
    data = frame.to_csv(index=frame.index.name is not None).encode(errors="replace")
    inventory = Inventory(name, table_named=True)
    if options.images:
        files = _chosen_images([], options, inventory.path)[0]
    else:
        cells = {os.fspath(x) for x in frame.to_numpy().flat if isinstance(x, str | os.PathLike)}
        paths = [Path(cell) for cell in sorted(cells) if has_image_suffix(cell)]
        files = [replace(disk_file(p), name=_relative(p)) for p in paths if os.path.isfile(p)]
    inventory.images = list(filter(is_meme, files))
    table = MemoryFile(PurePosixPath("table.csv"), name, data)
    _add_table(inventory, table, [ImageIndex(inventory.images)], options, read_tables)
    return inventory


def _add_audited(inventory: Inventory, table: Table, options: DataOptions) -> bool:
    """Only for a table that the user named: one inside a data set cannot point out of it."""
    header, image = table.header(columns.IMAGES_IN), table.header("image")
    digest = table.header(columns.DIGEST)
    if not (header and image and digest):
        return False
    places, cells = table.columns[header], table.columns[image]
    matches = _audited_images(places, cells, table.columns[digest], options.encoding)
    if not any(matches):
        return False
    inventory.listings = [Listing(table, image, matches, row_splits(table), options)]
    inventory.images = list(dict.fromkeys(file for found in matches for file in found))
    inventory.places = list(dict.fromkeys(compress(places, matches)))
    return True


def _audited_images(
    places: Sequence[str], cells: Sequence[str], digests: Sequence[str], encoding: str
) -> list[list[File]]:
    """For each row of a table that `audit -o` wrote, its image or nothing.

    A row must give the file's SHA-256, so a stranger's table reaches only pictures that its
    author already has.
    """

    @cache
    def zipped(place: str) -> dict[str, File]:
        return {str(file.name): file for file in files_in(Path(place), encoding)}

    @cache
    def find(place: str, name: str) -> File | None:
        path = Path(place, name)
        # To Windows, two slashes name another machine, and a cell must cause no request.
        if not os.path.isabs(place) or any(re.match(r"[\\/][\\/?]", x) for x in (place, name)):
            return None
        if place.lower().endswith(".zip") and os.path.isfile(place):
            return zipped(place).get(name)
        return DiskFile(PurePosixPath(name), str(path), path) if os.path.isfile(path) else None

    rows = tracked(zip(places, cells, digests, strict=True), "Checking images", len(cells))
    found = ((find(place, name), digest) for place, name, digest in rows)
    return [[x] if x and Meme("", x).digest_if_readable() == digest else [] for x, digest in found]


def _is_rare(table: File) -> bool:
    return table.name.suffix.lower() in sheets.RARE_SUFFIXES


def _has_twin(inventory: Inventory, table: File) -> bool:
    """Whether a table in a common format covers the same split."""
    split = names.split_of(*table.name.parts)
    common = [listing for listing in inventory.listings if not _is_rare(listing.table.file)]
    return any(split is None or split in listing.splits for listing in common)


def _relative(path: Path) -> PurePosixPath:
    """As cells are looked up."""
    return PurePosixPath(*(part for part in path.as_posix().split("/") if part != ".."))


def _tables(files: list[File], options: DataOptions, inventory: Inventory) -> list[File]:
    tables = sorted(
        (file for file in files if file.name.suffix.lower() in sheets.SUFFIXES),
        key=lambda file: file.name,
    )
    if options.table == NONE:
        return []
    if not options.table:
        return [file for file in tables if not _RESULTS.search(file.name.stem)]
    inventory.table_named = True
    pattern = _pattern(options.table)[0]
    if chosen := [file for file in tables if _fits(file, pattern)]:
        return chosen
    if Path(pattern).is_file():
        return [disk_file(Path(pattern))]
    raise UsageError(
        f"no table in {inventory.path} matches '{options.table}'.\n"
        f"Tables: {examples((file.name for file in tables), 20) or 'none'}"
    )


def _pattern(table: str) -> tuple[str, str]:
    """The file and sheet parts of `book.xlsx:Sheet1`."""
    found = re.fullmatch(r"(.*\.(?:xls[xm]?|ods)):(.*)", table, re.IGNORECASE)
    return (found[1], found[2]) if found else (table, "")


def _fits(file: File, pattern: str) -> bool:
    pattern = pattern.replace("\\", "/").casefold()
    spellings = [str(file.name).casefold(), file.source.casefold(), file.name.name.casefold()]
    return any(text == pattern or fnmatchcase(text, pattern) for text in spellings)


def _chosen_images(files: list[File], options: DataOptions, path: str) -> tuple[list[File], bool]:
    """The files below --images, and whether they lie outside the input."""
    folder = Path(options.images or "")
    wanted = f"/{folder.as_posix().casefold()}/"
    if inside := [file for file in files if f"/{file.name}".casefold().startswith(wanted)]:
        return inside, False
    if folder.exists():
        # The folder's own name stays in front, since cells and splits may refer to it.
        top, below = folder.resolve().name, files_in(folder, options.encoding)
        return [replace(file, name=top / file.name) for file in below], True
    if inside := [file for file in files if wanted in f"/{file.name}".casefold()]:
        return inside, False
    raise UsageError(f"--images {folder} is neither a folder in {path} nor one on disk")


def _add_table(
    inventory: Inventory,
    file: File,
    indexes: list[ImageIndex],
    options: DataOptions,
    read: Callable[[File], list[Table]],
) -> None:
    try:
        tables = read(file)
        if sheet := _pattern(options.table or "")[1]:
            tables = [t for t in tables if names.key(t.sheet) in (names.key(sheet), "")]
        if not inventory.table_named and any(map(_is_our_output, tables)):
            inventory.others.append(file)
            return
        found = [listing for table in tables if (listing := join(table, indexes, options))]
        if not found:
            if tables and options.image_column:
                columns.named(tables[0], options.image_column)
            raise NotATableError(
                "none of its columns names an image that is here. "
                "If the images are elsewhere, give --images FOLDER"
            )
        inventory.listings += found
    except (UnreadableError, UsageError) as error:
        if isinstance(error, NotATableError) and _is_rare(file) and not inventory.table_named:
            inventory.others.append(file)
            inventory.not_tables[file] = str(error).rstrip(".")
        else:
            inventory.rejected[file] = str(error).rstrip(".")


def _is_our_output(table: Table) -> bool:
    return list(table.columns)[:3] == ["id", "source", "status"]

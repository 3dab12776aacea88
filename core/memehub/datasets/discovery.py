"""From what the user points at to the memes that they mean, or to the question that is open."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, islice
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from memehub.datasets import names
from memehub.datasets.columns import (
    IMAGES_IN,
    is_export,
    no_labels,
    pictures_of,
    prose_column,
)
from memehub.datasets.dataset import Dataset
from memehub.datasets.inventory import OTHER_TABLES, Inventory
from memehub.datasets.listing import Listing
from memehub.datasets.matching import split_of_image, without_image_suffix
from memehub.datasets.names import TEST, TRAIN, VALIDATION
from memehub.datasets.options import ALL, DataOptions
from memehub.errors import UsageError, count, examples
from memehub.media.files import File
from memehub.media.meme import Meme
from memehub.progress import inform, notice

Purpose = Literal["train", "evaluate", "audit", "known", "classify", "review", "submit"]
NEED_LABELS = ("train", "evaluate", "known")

# The splits that each purpose accepts, best first. None is data that names no split.
_SPLITS: dict[Purpose, tuple[str | None, ...]] = {
    "train": (TRAIN, None),
    "evaluate": (TEST, VALIDATION, None),
    "audit": (TRAIN, None, TEST, VALIDATION),
    "known": (ALL,),
    "classify": (TEST,),
    "submit": (TEST, None),
}

_Choice = tuple[str | None, ...]  # splits that are taken together
_EVERY: _Choice = (ALL,)


class _Part(NamedTuple):
    listing: Listing
    rows: list[int]


def discover(inventory: Inventory, purpose: Purpose, options: DataOptions) -> list[Dataset]:
    if inventory.table_named and inventory.rejected:
        raise _rejection(inventory, list(inventory.rejected))
    if purpose == "review":
        _pass_over_exports(inventory)
    if purpose == "review" or (purpose == "audit" and not _has_labels(inventory)):
        found = _unlabelled(inventory, "classify", options)
    elif purpose in (*NEED_LABELS, "audit"):
        found = _labelled(inventory, purpose, options)
    else:
        found = _unlabelled(inventory, purpose, options)
    for file, cause in inventory.rejected.items():
        notice(f"Did not use {file.source}: {cause}.")
    for dataset in found:
        dataset.tables = [listing.table.file.source for listing in inventory.listings]
        dataset.tables += [file.source for file in inventory.rejected]
        dataset.samples = inventory.samples
        # The pictures of one message share its id.
        ids = Counter(meme.id for meme in dataset.memes if meme.id != meme.post_id)
        if repeated := [id_ for id_, times in ids.items() if times > 1]:
            notice(f"Duplicate ids ({len(repeated):,}), with every row kept: {examples(repeated)}")
    return found


def _pass_over_exports(inventory: Inventory) -> None:
    """In a folder, tables of decisions would make new memes of decided ones, by corrected texts."""
    if inventory.table_named or not os.path.isdir(inventory.path):
        return
    for listing in [x for x in inventory.listings if is_export(x.table)]:
        name = listing.table.file.name
        inventory.listings.remove(listing)
        inventory.images = [x for x in inventory.images if x.name.parent != pictures_of(name)]
        inform(f"Passed over the export {name}. To review its rows, give it as INPUT.")


def _has_labels(inventory: Inventory) -> bool:
    return _has_labelled_table(inventory) or bool(
        inventory.rejected or _label_folders(inventory, _EVERY)
    )


def _has_labelled_table(inventory: Inventory) -> bool:
    return any(listing.is_labelled(range(len(listing.splits))) for listing in inventory.listings)


def _labelled(inventory: Inventory, purpose: Purpose, options: DataOptions) -> list[Dataset]:
    choices = _choices(inventory, purpose, options)
    for choice in choices:
        by_split = {x: _labelled_parts(inventory, x, options) for x in choice}
        if any(by_split.values()):
            if options.split and (lacking := [x for x in choice if not by_split[x]]):
                raise _no_such_split(inventory, lacking[0])
            _report_unlisted(inventory, choice)
            parts = _joined([part for parts in by_split.values() for part in parts])
            return [_from_table(inventory, part, choice) for part in parts]
    splits = _labelled_splits(inventory)
    if _has_labelled_table(inventory):
        if inventory.table_named and len(splits) == 1 and not options.split:
            choice = (splits.pop(),)
            return [_from_table(inventory, part, choice) for part in _parts(inventory, choice)]
        raise _no_such_split(inventory, choices[0][0])
    for file, cause in islice(inventory.not_tables.items(), 3):
        notice(f"Did not use {file.source}: {cause}.")
    for choice in choices:
        if dataset := _from_folders(inventory, choice):
            if lacking := [x for x in choice if x != ALL and x not in dataset.splits]:
                raise _no_such_split(inventory, lacking[0])
            return [dataset]
    raise _no_such_split(inventory, choices[0][0]) if splits else _no_labels(inventory)


def _labelled_parts(inventory: Inventory, split: str | None, options: DataOptions) -> list[_Part]:
    parts = [part for part in _parts(inventory, (split,)) if part.listing.is_labelled(part.rows)]
    _refuse_rejected(inventory, split, have_other=bool(parts))
    if len(parts) > 1 and not options.table and split != ALL:
        raise _two_tables(inventory, parts)
    return parts


def _labelled_splits(inventory: Inventory) -> set[str | None]:
    if not _has_labelled_table(inventory):
        return {x for x in (TRAIN, VALIDATION, TEST) if _label_folders(inventory, (x,))}
    listings = inventory.listings
    return {split for x in listings for split in set(x.splits) if x.is_labelled(x.rows(split))}


def _unlabelled(inventory: Inventory, purpose: Purpose, options: DataOptions) -> list[Dataset]:
    present = {split for listing in inventory.listings for split in listing.splits}
    if purpose == "submit":
        _refuse_rejected(inventory, TEST, have_other=TEST in present)
        _refuse_rejected(inventory, None, have_other=bool(present))
    if purpose == "submit" or options.split:
        present |= set(map(split_of_image, inventory.images))
    if lacking := [split for split in options.splits() if split != ALL and split not in present]:
        raise UsageError(f"{inventory.path} has no {lacking[0]} split")
    choice = next((x for x in _choices(inventory, purpose, options) if present >= set(x)), _EVERY)
    if choice == _EVERY and purpose == "submit" and len(present) > 1 and not options.split:
        raise UsageError(f"{inventory.path} has no test split. Choose another with --split.")
    parts = _distinct(inventory, _parts(inventory, choice))
    found = [_from_table(inventory, part, choice) for part in parts]
    if parts and (inventory.table_named or purpose == "submit"):
        return found
    loose = _unlisted(inventory, choice, others_too=purpose == "classify" and not options.split)
    if loose:
        inform(f"{inventory.path}: {count(len(loose), 'image')}{' in no table' if parts else ''}")
        found.append(Dataset(inventory.path, _loose_memes(loose, bare=purpose == "submit")))
        found[-1].spellings = _spellings(inventory)
    if choice != _EVERY and (rest := len(inventory.images) - len(_files(found))) > 0:
        notice(f"Left out {count(rest, 'image')} of other splits. For those too: --split all")
    if inventory.others:
        skipped = examples(file.name for file in inventory.others)
        notice(f"Skipped {count(len(inventory.others), 'file')} (not images): {skipped}")
    if not found:
        raise UsageError(f"{inventory.path} holds no images")
    return found


def _choices(inventory: Inventory, purpose: Purpose, options: DataOptions) -> list[_Choice]:
    if options.split:
        return [options.splits()]
    usual: list[_Choice] = [(split,) for split in _SPLITS[purpose]]
    audited = inventory.table_named and any(x.table.header(IMAGES_IN) for x in inventory.listings)
    if audited and purpose in ("train", "audit"):  # its splits were chosen for the audit
        return [(TRAIN, VALIDATION, None), *usual]
    return usual


def _takes(choice: _Choice, split: str | None) -> bool:
    return ALL in choice or split in choice


def _parts(inventory: Inventory, choice: _Choice) -> list[_Part]:
    parts = []
    for listing in inventory.listings:
        rows = [row for row, split in enumerate(listing.splits) if _takes(choice, split)]
        if any(listing.matches[row] for row in rows):
            parts.append(_Part(listing, rows))
    return parts


def _joined(parts: Sequence[_Part]) -> list[_Part]:
    """One part for each table, in that table's order."""
    by_listing: dict[Listing, list[int]] = {}
    for listing, rows in parts:
        by_listing.setdefault(listing, []).extend(rows)
    return [_Part(listing, sorted(rows)) for listing, rows in by_listing.items()]


def _distinct(inventory: Inventory, parts: list[_Part]) -> list[_Part]:
    """Organisers ship the test rows twice, without labels and later with them."""
    files = {part.listing: part.listing.files(part.rows) for part in parts}
    blank = [files[p.listing] for p in parts if not p.listing.is_labelled(p.rows)]
    parts = [
        part
        for part in parts
        if not (
            part.listing.is_labelled(part.rows) and any(files[part.listing] <= b for b in blank)
        )
    ]
    for first, second in combinations(parts, 2):
        if files[first.listing] & files[second.listing]:
            raise _two_tables(inventory, [first, second], ", or ignore them with --table none")
    return parts


def _from_table(inventory: Inventory, part: _Part, choice: _Choice) -> Dataset:
    listing, rows = part
    cells, roles = listing.table.columns, listing.columns
    dataset = listing.dataset(inventory.path, rows, _spellings(inventory, listing))
    folders = sorted({f"{meme.file.name.parent}/" for meme in dataset.memes if meme.file})
    inform(
        f"{inventory.path}: {count(len(rows), 'row')}{dataset.describe_splits()} in "
        f"{listing.table.name}, images in {examples(inventory.places or folders, 3)}\n"
        f"  {roles.describe()}"
    )
    said = listing.options.text_column or listing.options.caption_column
    if not (roles.text or said) and (prose := prose_column(listing.table, roles.ignored)):
        notice(
            f"The column '{prose}' is not used. If it holds the words in the picture, give "
            f'--text-column "{prose}"; if those posted beside it, --caption-column "{prose}".'
        )
    if not _takes(choice, None) and (unplaced := listing.rows(None)):
        ids = examples(cells[roles.id][row] for row in unplaced)
        notice(f"Left out {count(len(unplaced), 'row')} with no split or no image: {ids}")
    return dataset


def _spellings(inventory: Inventory, near: Listing | None = None) -> dict[str, Counter[str]]:
    """From the labelled table closest to this one; among equals, the training table."""

    def closeness(listing: Listing) -> tuple[int, bool]:
        folders = set(near.table.file.name.parents) if near else set()
        folders = {folder for folder in folders if not names.split_of(folder.name)}
        return len(folders & set(listing.table.file.name.parents)), TRAIN in listing.splits

    labelled = [listing for listing in inventory.listings if listing.label_columns]
    return max(labelled, key=closeness).spellings() if labelled else {}


def _label_folders(inventory: Inventory, choice: _Choice) -> dict[File, str]:
    """Each image's label, where the images are sorted into one folder per label."""
    paths = {
        file: [part for part in file.name.parts[:-1] if not names.split_named(part)]
        for file in inventory.images
        if _takes(choice, split_of_image(file))
    }
    for depth in range(max(map(len, paths.values()), default=0)):
        found = {file: path[depth] if depth < len(path) else "" for file, path in paths.items()}
        if len(set(found.values()) - {""}) > 1:
            return found
    return {}


def _from_folders(inventory: Inventory, choice: _Choice) -> Dataset | None:
    if not (found := _label_folders(inventory, choice)):
        return None
    folders = sorted(set(found.values()) - {""})
    dataset = Dataset(inventory.path, _loose_memes(list(found)), {"label": list(found.values())})
    dataset.splits = list(map(split_of_image, found))
    inform(
        f"{inventory.path}: {count(len(found), 'image')}{dataset.describe_splits()}, "
        f"labelled by folder: {examples(folders, 10)}"
    )
    return dataset


def _loose_memes(files: Sequence[File], bare: bool = False) -> list[Meme]:
    """An id is the path without its suffix, unless two files would then share it."""

    def short(name: PurePosixPath) -> str:
        return without_image_suffix(name.name if bare else str(name))

    uses = Counter(short(file.name) for file in files)
    return [Meme(short(f.name) if uses[short(f.name)] == 1 else str(f.name), f) for f in files]


def _files(datasets: Sequence[Dataset]) -> set[File]:
    return {meme.file for dataset in datasets for meme in dataset.memes if meme.file}


def _unlisted(inventory: Inventory, choice: _Choice, others_too: bool = False) -> list[File]:
    listed = {f for listing in inventory.listings for found in listing.matches for f in found[:1]}
    listed -= {f for x in inventory.listings for found in x.matches if found[1:] for f in found}
    choice = (*choice, None) if others_too else choice
    return [f for f in inventory.images if f not in listed and _takes(choice, split_of_image(f))]


def _report_unlisted(inventory: Inventory, choice: _Choice) -> None:
    if not inventory.table_named and (loose := _unlisted(inventory, choice)):
        shown = examples(file.name for file in loose)
        notice(f"Left out {count(len(loose), 'image')} that no row names: {shown}")


def _refuse_rejected(inventory: Inventory, split: str | None, have_other: bool) -> None:
    """A table that cannot be read must not hand its place to some other source of labels."""
    suspects = [f for f in inventory.rejected if split in (ALL, names.split_of(*f.name.parts))]
    if suspects and not have_other:
        raise _rejection(inventory, suspects)


def _rejection(inventory: Inventory, files: Sequence[File]) -> UsageError:
    causes = [f"cannot use {file.source}: {inventory.rejected[file]}." for file in files[:5]]
    way_out = [] if inventory.table_named else ["To go on without tables, give --table none."]
    return UsageError("\n".join(causes + way_out))


def _two_tables(inventory: Inventory, parts: Sequence[_Part], more: str = "") -> UsageError:
    return UsageError(
        f"{inventory.path} has {len(parts)} tables that could be meant: "
        f"{examples((part.listing.table.name for part in parts), 10)}. "
        f"Choose with --table NAME{more or ', or take several with a pattern such as *.csv'}."
    )


def _no_such_split(inventory: Inventory, wanted: str | None) -> UsageError:
    has = ", ".join(sorted(split or "unnamed" for split in _labelled_splits(inventory)))
    return UsageError(
        f"{inventory.path} has no labelled {wanted} split; its labelled splits: {has}. "
        "To use one anyway, name it with --split, or give --split all."
    )


def _no_labels(inventory: Inventory) -> UsageError:
    if inventory.listings:
        return no_labels(inventory.listings[0].table)
    hint = "Add a table with an image column and a label column, or one subfolder per label."
    if closed := [f.name for f in inventory.others if f.name.suffix.lower() == ".zip"]:
        hint = f"Name the ZIP files in it directly: {examples(closed)}"
    elif closed := [f.name for f in inventory.others if f.name.suffix.lower() in OTHER_TABLES]:
        hint += f" If {examples(closed)} holds the labels, save it as CSV, XLSX or JSONL."
    return UsageError(f"found no labels in {inventory.path}. {hint}")

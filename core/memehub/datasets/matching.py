"""Match a table's cells to image files. A cell is only ever looked up, never opened."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from pathlib import PurePosixPath

from memehub.datasets import names
from memehub.datasets.formats import label_studio
from memehub.media.files import File
from memehub.media.images import SUFFIXES

_LONGEST_PATH = 1024
_LONGEST_LIST = 16 * _LONGEST_PATH
_SEPARATOR = "[,;|，；、]"
# After a file's suffix, since its name may hold commas and spaces too.
_AFTER_FILE = re.compile(
    rf"""(\.[a-z][a-z0-9]{{1,3}})["']?(?: ?{_SEPARATOR}|\s)\s*["']?""", re.IGNORECASE
)


def split_of_image(file: File) -> str | None:
    # Folders only: a meme may well be called test.jpg.
    return _split_of_folder(file.name.parent)


@lru_cache(maxsize=4096)
def _split_of_folder(folder: PurePosixPath) -> str | None:
    return names.split_of(*folder.parts)


def has_image_suffix(cell: str) -> bool:
    return f".{cell.rpartition('.')[2].lower()}" in SUFFIXES and "." in cell


def without_image_suffix(name: str) -> str:
    return (name.rpartition(".")[0] or name) if has_image_suffix(name) else name


def bare_name(cell: str) -> str:
    """Equal for "images/017.JPG" and "17"."""
    return _stem(names.tidy(cell).replace("\\", "/").rpartition("/")[2])


class ImageIndex:
    def __init__(self, images: Iterable[File]) -> None:
        self._by_stem: dict[str, list[File]] = defaultdict(list)
        self._by_path: dict[tuple[str, ...], list[File]] = defaultdict(list)
        self._splits = set()
        # A column is looked up to choose it, and again to use it.
        self.find = cache(self._find_any)
        for image in images:
            self._by_stem[_stem(image.name.name)].append(image)
            self._by_path[_folded(image.name.parts)].append(image)
            self._splits.add(split_of_image(image))

    def _find_any(self, cell: str, beside: PurePosixPath, split: str | None) -> list[File]:
        """The files that a cell could mean, in a table that lies in the folder `beside`."""
        if found := self._find(cell, beside, split):
            return found
        if len(cell) > _LONGEST_PATH or not (original := label_studio.original_name(cell)):
            return []
        return self._find(original, beside, split) or self._as_uploaded.get(original.casefold(), [])

    def files_listed(self, cell: str, beside: PurePosixPath, split: str | None) -> list[str]:
        """The names in "a.png, b.png", '["a.png", "b.png"]' or "1;2", or else the cell itself."""
        if len(cell) > _LONGEST_LIST or not re.search(rf"{_SEPARATOR}|\s|^\[", cell):
            return [cell]
        found = self.find(cell, beside, split)
        if found and _AFTER_FILE.search(str(found[0].name)):  # it is one file's odd name
            return [cell]
        bare = cell[1:-1].strip(" \"'") if cell.startswith("[") and cell.endswith("]") else cell
        listed = list(filter(None, _AFTER_FILE.sub("\\1\0", bare).split("\0")))
        if listed[1:] and any(map(has_image_suffix, listed)):
            return listed
        listed = [name.strip(" \"'") for name in re.split(_SEPARATOR, bare.rstrip(",;"))]
        is_list = not found and all(self.find(name, beside, split) for name in listed)
        return listed if is_list else [cell]

    @cached_property
    def _as_uploaded(self) -> dict[str, list[File]]:
        found: dict[str, list[File]] = {}
        for path, files in self._by_path.items():
            found.setdefault(label_studio.as_uploaded(path[-1]), []).extend(files)
        return found

    def _find(self, cell: str, beside: PurePosixPath, split: str | None) -> list[File]:
        parts = tuple(p for p in cell.replace("\\", "/").split("/") if p not in ("", ".", ".."))
        if not parts or len(cell) > _LONGEST_PATH:
            return []
        folded = _folded(parts)
        found = self._by_path.get(_folded(beside.parts) + folded)
        if not found:
            split = names.split_of(*parts[:-1]) or split
            same_stem = self._by_stem.get(_stem(parts[-1]), [])
            found = [file for file in same_stem if self._within(file, split)]
        for closeness in (
            lambda file: _shared_tail(_folded(file.name.parts[:-1]), folded[:-1]),
            lambda file: _folded([file.name.name]) == folded[-1:],
            lambda file: parts[-1] in (file.name.name, file.name.stem),
        ):
            if len(found) > 1:
                best = max(map(closeness, found))
                found = [file for file in found if closeness(file) == best]
        if len(found) == 1 and self._contradicts(found[0], folded):
            return []
        return found

    def _within(self, file: File, split: str | None) -> bool:
        """Training and test ids collide, so a row never borrows another split's image."""
        found = split_of_image(file)
        if split is None or found == split:
            return True
        if split in self._splits:
            return False
        return found is None or (split, found) == (names.VALIDATION, names.TRAIN)

    def _contradicts(self, file: File, cell: tuple[str, ...]) -> bool:
        """Whether the cell names a folder that is here, while the file lies in its sibling."""
        if len(cell) < 2 or len(file.name.parts) < 2:
            return False
        folder = _folded(file.name.parts[:-1])
        return folder[-1] != cell[-2] and (*folder[:-1], cell[-2]) in self._folders

    @cached_property
    def _folders(self) -> set[tuple[str, ...]]:
        return {path[:-1] for path in self._by_path}


def _folded(parts: Iterable[str]) -> tuple[str, ...]:
    # macOS stores accents and Indic marks decomposed.
    return tuple(unicodedata.normalize("NFC", part).casefold().strip() for part in parts)


def _stem(name: str) -> str:
    while has_image_suffix(name):  # Windows hides suffixes, which breeds 1.jpg.jpg
        name = name.rpartition(".")[0]
    stem = names.whole_number(_folded([name])[0])
    # Spreadsheets drop leading zeros.
    return stem.lstrip("0") or "0" if stem.isdecimal() else stem


def _shared_tail(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    pairs = list(zip(reversed(first), reversed(second), strict=False))
    return next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs))

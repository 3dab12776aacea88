"""How headers, labels and file names are compared."""

from __future__ import annotations

import re
import unicodedata

TRAIN, VALIDATION, TEST = "train", "validation", "test"
_SPLITS = {
    **dict.fromkeys(["train", "training", "trainset", "traindata"], TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "dev", "development", "devset"], VALIDATION),
    **dict.fromkeys(["test", "testing", "testset", "testdata"], TEST),
}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_SEPARATOR = r"[\s_\-\u2010-\u2015]+"
_GENERIC_TASKS = {"label", "labels", "class", "classes", "category", "classlabel", "goldlabel"}

ID_HEADERS = {"id", "ids", "uid", "memeid", "postid", "sampleid", "itemid", "identifier"}
IMAGE_HEADERS = {
    f"{thing}{detail}"
    for thing in ("image", "images", "img", "file", "meme", "picture", "photo")
    for detail in ("", "id", "ids", "name", "path", "file", "filename")
} - ID_HEADERS | {"path"}


def tidy(text: str) -> str:
    """Without stray spaces and invisible marks."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def whole_number(text: str) -> str:
    """Spreadsheets turn 17 into 17.0."""
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text)


def words(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", tidy(text)).casefold()
    # A leading minus is a sign, and one between digits is a range.
    return re.split(rf"(?<=[^\d\s_-]){_SEPARATOR}(?=\S)|(?<=\d)[\s_]+(?=\D)", whole_number(folded))


def key(text: str) -> str:
    """Equal for spellings that differ only in case or spacing."""
    return "".join(words(text))


name_key = key  # for the toolkit, where it stands without this module's name


def is_generic(header: str) -> bool:
    """Whether a header says that its column holds labels, but not of what."""
    return key(header) in _GENERIC_TASKS


def split_named(word: str) -> str | None:
    return _SPLITS.get(key(word))


def split_of(*names: str) -> str | None:
    """The split that the innermost of these folder, file and sheet names speaks of."""
    for name in reversed(names):
        tokens = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
        found = {split for token in tokens if (split := split_named(token))}
        if found == {TRAIN, VALIDATION}:
            return TRAIN
        if len(found) == 1:
            return found.pop()
    return None


def natural(text: str) -> list[tuple[int, str]]:
    """A sort key that puts 2 before 10."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else (0, p) for i, p in enumerate(parts)]

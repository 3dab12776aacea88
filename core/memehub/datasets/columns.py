"""Which of a table's columns hold the image, id, text, group, split and labels."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import pydantic

from memehub import limits
from memehub.datasets import names
from memehub.datasets.formats.tables import Table
from memehub.datasets.options import NONE, DataOptions
from memehub.errors import UsageError, did_you_mean

_TEXT = {
    *"text texts transcription transcript sentence memetext imagetext".split(),
    *"ocr ocrtext textocr extractedtext textcorrected correctedtext texttranscription".split(),
}
# What a post says beside its picture, which is added to the lettering.
_CAPTION = {"caption", "captions", "title", "posttitle", "postcaption", "posttext"}
_GROUP = {"group", "groupid", "template", "templateid"}
REPRESENTATIVE = "representative"  # yes or no: whether the meme is a fair draw from the traffic
_SPLIT = {"split", "set", "subset", "partition", "datasplit"}
# The last word of a header that describes the row rather than judges the meme.
_ABOUT_THE_ROW = {
    *"id ids index no number row url link path file filename name source status error".split(),
    *"date time timestamp year at by annotator reviewer author user username platform".split(),
    *"note notes comment comments remark remarks reason explanation description title".split(),
    *"language lang width height size format fold batch licence license confidence".split(),
    *_TEXT,
    *_CAPTION,
    *_GROUP,
    *_SPLIT,
    "repostof",
}
# The columns that `audit -o` adds: two about each image, and two after each task's name.
IMAGES_IN, DIGEST = "images_in", "image_sha256"
SUGGESTED, DOUBT = ".suggested", ".doubt"
_LABEL_CHARACTERS = 60
_LABEL_WORDS = 5


@dataclass(frozen=True)
class Columns:
    image: str
    id: str
    text: str | None
    group: str | None
    labels: tuple[str, ...]
    ignored: tuple[str, ...]
    captions: tuple[str, ...]
    by: dict[str, str]  # headers, by the name given to --by
    representative: str | None

    def describe(self) -> str:
        roles = {"id": self.id, "image": self.image, "text": self.text, "group": self.group}
        roles |= {"added to the text": ", ".join(self.captions), "fair draws": self.representative}
        roles |= {"labels": ", ".join(self.labels), "ignored": ", ".join(self.ignored)}
        return "; ".join(f"{role}: {header}" for role, header in roles.items() if header)


def assign(table: Table, image: str, options: DataOptions) -> Columns:
    asked = (*options.tasks, *options.multi_label)
    tasks = [header for task in asked if (header := table.header(task))]
    free = [header for header in table.columns if header != image and header not in tasks]
    id_ = _role(table, "id", options.id_column, free, names.ID_HEADERS)
    text = _role(table, "text", options.text_column, free, _TEXT)
    group = _role(table, "group", options.group_column, free, _GROUP)
    taken = {image: "image", id_: "id", text: "text", group: "group", split_column(table): "split"}
    for header in tasks:
        if header in taken:
            raise UsageError(f"'{header}' cannot be both a task and the {taken[header]} column")
    if text and names.is_generic(text):
        raise UsageError(f"'{text}' holds labels, so it cannot be the text column")
    by = {name: named(table, name) for name in options.by}
    captions = tuple(h for h in free if names.key(h) in _CAPTION and h not in taken)
    if options.text_column == NONE:
        captions = ()
    representative = next((h for h in free if names.key(h) == REPRESENTATIVE), None)
    used = {
        *taken,
        *captions,
        representative,
        *(header for header in by.values() if header not in tasks),
    }
    rest = [header for header in table.columns if header not in used]
    labels = tuple(header for header in rest if header in tasks or holds_labels(table, header))
    ignored = tuple(header for header in rest if header not in labels)
    return Columns(image, id_ or image, text, group, labels, ignored, captions, by, representative)


def yes_or_no(cells: Sequence[str], table: str) -> list[bool]:
    """An empty cell is no."""
    try:
        return pydantic.TypeAdapter(list[bool]).validate_python([x or "no" for x in cells])
    except pydantic.ValidationError as error:
        raise UsageError(
            f"the column '{REPRESENTATIVE}' of {table} takes yes or no, "
            f"not '{error.errors()[0]['input']}'"
        ) from None


def is_export(table: Table) -> bool:
    """Whether `review` wrote it."""
    headers = set(map(names.key, table.columns))
    return {"repostof", REPRESENTATIVE} <= headers or {"rule", "message", "postid"} <= headers


def pictures_of(export: PurePosixPath) -> PurePosixPath:
    """The folder into which `review --export` copies pictures."""
    return export.with_name(f"{export.stem}-pictures")


def named(table: Table, wanted: str) -> str:
    if header := table.header(wanted):
        return header
    raise UsageError(
        f"{table.name} has no column '{wanted}'.{did_you_mean(wanted, table.columns)}\n"
        f"Columns: {', '.join(table.columns)}"
    )


def split_column(table: Table) -> str | None:
    for header, cells in table.columns.items():
        if names.key(header) in _SPLIT and any(map(names.split_of, set(cells))):
            return header
    return None


def holds_labels(table: Table, header: str) -> bool:
    cells = [cell for cell in table.columns[header] if cell]
    spellings = set(cells)
    if names.is_generic(header) and 0 < len(spellings) <= limits.TASK_LABELS:
        return True
    if not cells or len(spellings) > 10 * limits.TASK_LABELS or _about_the_row(header):
        return False
    if any(len(s) > _LABEL_CHARACTERS or len(s.split()) > _LABEL_WORDS for s in spellings):
        return False
    distinct = {names.key(spelling) for spelling in spellings}
    distinct = {
        value for value in distinct if not value.startswith(('{"choices"', '["'))
    } or distinct
    if any(re.match(r"-?\d*\.\d|\d+[-/]\d+[-/]\d|https?:|[\[{]", value) for value in distinct):
        return False  # measurements, dates, links and lists
    return len(distinct) <= min(limits.TASK_LABELS, max(2, len(cells) // 2))


def _about_the_row(header: str) -> bool:
    key = names.key(header)
    if key in map(names.key, (IMAGES_IN, DIGEST)) or key.endswith((SUGGESTED, DOUBT)):
        return True
    return header.startswith("Unnamed:") or bool({key, names.words(header)[-1]} & _ABOUT_THE_ROW)


def _role(
    table: Table, role: str, chosen: str | None, free: list[str], usual: set[str]
) -> str | None:
    if chosen:
        return None if chosen == NONE and not table.header(NONE) else named(table, chosen)
    found = [header for header in free if names.key(header) in usual]
    if role == "id" and (plain := [h for h in found if names.key(h) in ("id", "ids")]):
        found = plain
    if any(table.columns[header] != table.columns[found[0]] for header in found[1:]):
        raise UsageError(
            f"{table.name} has {len(found)} columns that could be the {role}: "
            f"{', '.join(found)}. Choose one with --{role}-column."
        )
    return found[0] if found else None

"""Which of a table's columns hold the image, id, text, group, split and labels."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import pydantic

from memehub import limits
from memehub.datasets import names
from memehub.datasets.formats.tables import Table
from memehub.datasets.options import NONE, DataOptions
from memehub.errors import UsageError, did_you_mean
from memehub.media.meme import iso_time

# Such as "OCR", "transcriptions" and "extracted_text", as keys.
_TEXT = re.compile(
    r"(meme|image|img|extracted|corrected|ocr|text)*"
    r"(texts?|transcripts?|transcriptions?|sentences?|ocr)(corrected|extracted)?|文本|文字"
)
# What a post says beside its picture, which is added to the lettering.
_CAPTION = {"caption", "captions", "title", "posttitle", "postcaption", "posttext"}
# A post's fields, each with its headers, best first.
_POST = {
    "post_id": "postid messageid".split(),
    "url": "url posturl permalink link postlink messagelink".split(),
    "author": "author authorname username user sender poster authorid userid".split(),
    "time": "posted postedat timestamp datetime date time createdat".split(),
}
_GROUP = {"group", "groupid", "template", "templateid"}
REPRESENTATIVE = "representative"  # yes or no: whether the meme is a fair draw from the traffic
_SPLIT = {"split", "set", "subset", "partition", "datasplit"}
# The last word of a header that describes the row rather than judges the meme.
_ABOUT_THE_ROW = {
    *"id ids index no number row url link path file filename name source status error".split(),
    *"date time timestamp year at by annotator reviewer author user username platform".split(),
    *"note notes comment comments remark remarks reason explanation description title".split(),
    *"language lang width height size format fold batch licence license confidence".split(),
    *"text texts ocr transcript transcripts transcription transcriptions sentence".split(),
    *_CAPTION,
    *_GROUP,
    *_SPLIT,
    "repostof",
}
# These say so only as a whole header.
_ABOUT_THE_CHAT = re.compile(
    "(author|user|sender|poster|nick|post|message|channel|thread|chat|guild|server)(id|name)?"
    f"|reactions|attachments|{_TEXT.pattern}"
)
# The columns that `audit -o` adds: two about each image, and two after each task's name.
IMAGES_IN, DIGEST = "images_in", "image_sha256"
SUGGESTED, DOUBT = ".suggested", ".doubt"
_LABEL_CHARACTERS = 60
_LABEL_WORDS = 5
_SAMPLE_ROWS = 200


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
    post: dict[str, str]  # headers, by the post's field

    def describe(self) -> str:
        roles = {"id": self.id, "image": self.image, "text": self.text, "group": self.group}
        roles |= {"added to the text": ", ".join(self.captions), "fair draws": self.representative}
        roles |= self.post
        roles |= {"labels": ", ".join(self.labels), "ignored": ", ".join(self.ignored)}
        return "; ".join(f"{role}: {header}" for role, header in roles.items() if header)


def assign(table: Table, image: str, options: DataOptions) -> Columns:
    asked = (*options.tasks, *options.multi_label)
    tasks = [header for task in asked if (header := table.header(task))]
    free = [header for header in table.columns if header != image and header not in tasks]
    caption = _role(table, "caption", options.caption_column, [], ())
    free = [header for header in free if header != caption]
    keys = {names.key(header): header for header in free}
    id_ = _role(table, "id", options.id_column, free, names.ID_HEADERS)
    text = _role(table, "text", options.text_column, free, set(filter(_TEXT.fullmatch, keys)))
    group = _role(table, "group", options.group_column, free, _GROUP)
    taken = {image: "image", id_: "id", text: "text", group: "group", split_column(table): "split"}
    if caption and taken.setdefault(caption, "caption") != "caption":
        raise UsageError(f"'{caption}' cannot be both the caption and the {taken[caption]} column")
    for header in tasks:
        if header in taken:
            raise UsageError(f"'{header}' cannot be both a task and the {taken[header]} column")
    if text and names.is_generic(text):
        raise UsageError(f"'{text}' holds labels, so it cannot be the text column")
    by = {name: named(table, name) for name in options.by}
    post = _post_columns(keys)
    captions: tuple[str, ...] = (caption,) if caption else ()
    if not options.caption_column and options.text_column != NONE:
        # "content" may be anything, but in a table of who posted or when, it is the message.
        usual = _CAPTION | ({"content"} if post.keys() & {"author", "time"} else set())
        captions = tuple(h for key, h in keys.items() if key in usual and h not in taken)
    if "time" in post and not any(map(iso_time, table.columns[post["time"]][:_SAMPLE_ROWS])):
        del post["time"]  # so that it is reported as ignored
    fair = keys.get(REPRESENTATIVE)
    used = {*taken, *captions, fair, *post.values(), *set(by.values()).difference(tasks)}
    rest = [header for header in table.columns if header not in used]
    labels = tuple(header for header in rest if header in tasks or holds_labels(table, header))
    ignored = tuple(header for header in rest if header not in labels)
    return Columns(image, id_ or image, text, group, labels, ignored, captions, by, fair, post)


def _post_columns(headers: dict[str, str]) -> dict[str, str]:
    """`headers` are by key."""
    found = {}
    for field, usual in _POST.items():
        if field == "time" and headers.keys() & {"reviewer", "annotator"}:
            usual = ["posted", "postedat"]  # any other time is that of the decision
        if present := [headers[key] for key in usual if key in headers]:
            found[field] = present[0]
    return found


def prose_column(table: Table, headers: Sequence[str]) -> str | None:
    """The first in which most rows have a sentence of their own."""
    for header in headers:
        cells = table.columns[header][:_SAMPLE_ROWS]
        sentences = {x for x in cells if x.count(" ") > 2 or (len(x) > 5 and not x.isascii())}
        if len(sentences) > max(2, len(cells) / 2) and not describes_the_row(header):
            return header
    return None


def no_labels(table: Table) -> UsageError:
    return UsageError(
        f"no column of {table.name} looks like labels. Name one with --tasks.\n"
        f"Columns: {', '.join(table.columns)}"
    )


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
    if not cells or len(spellings) > 10 * limits.TASK_LABELS or describes_the_row(header):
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


def describes_the_row(header: str) -> bool:
    """Whether the header is that of an id, a date or a note, and so not of labels."""
    key = names.key(header)
    if key in map(names.key, (IMAGES_IN, DIGEST)) or key.endswith((SUGGESTED, DOUBT)):
        return True
    if header.startswith("Unnamed:") or re.search("[a-z](ID|Id|URL|Url|Name)s?$", header):
        return True
    return bool(_ABOUT_THE_CHAT.fullmatch(key) or {key, names.words(header)[-1]} & _ABOUT_THE_ROW)


def _role(
    table: Table, role: str, chosen: str | None, free: list[str], usual: Collection[str]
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

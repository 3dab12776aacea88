"""Uploads, parsed in memory. Starlette's parser may spool to disk, and accepts a body cut short."""

from __future__ import annotations

import logging
from typing import Any, TypeVar, get_origin

import pydantic
from fastapi import HTTPException
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from memehub import Meme, UsageError
from memehub.toolkit import limits, without_image_suffix
from memehub_moderation.service.schemas import Upload

Form = TypeVar("Form", bound=Upload)

_MOST_PARTS = 8 * limits.REQUEST_IMAGES
_OF_POSTS = ("post_id", "url", "author", "time")
_FORM = "multipart/form-data"
_MALFORMED = f"the body is not well-formed {_FORM}"

logging.getLogger("python_multipart.multipart").disabled = True  # it would quote a bad upload


def boundary_of(content_type: str) -> bytes:
    try:
        kind, options = parse_options_header(content_type)
    except (ValueError, TypeError):
        raise UsageError("the Content-Type header is malformed") from None
    if kind.lower() != _FORM.encode():
        raise HTTPException(415, f"send images as {_FORM}, as in: curl -F files=@a.jpg")
    if not options.get(b"boundary"):
        raise UsageError(f"{_MALFORMED}: its Content-Type names no boundary")
    return options[b"boundary"]


def parse_form(body: bytes, boundary: bytes, shape: type[Form]) -> tuple[Form, list[Meme]]:
    files: list[tuple[str, bytes]] = []
    fields: dict[str, list[str]] = {}
    for name, filename, data in _parts(body, boundary):
        if name in ("files", "file"):
            files.append((filename or "meme", data))
        elif name in shape.model_fields:
            fields.setdefault(name, []).append(_text(name, data))
        else:
            known = ", ".join(shape.model_fields)
            raise UsageError(f"there is no field '{name[:40]}'. The fields are: {known}")
    if not files:
        raise UsageError("the request holds no file")
    form = _validated(shape, fields | {"files": [name for name, _ in files]})
    if len(form.text) not in (0, len(files)):
        raise UsageError("give one text field per file, or none")
    for name in ("caption", *_OF_POSTS):
        if len(getattr(form, name)) not in (0, 1, len(files)):
            raise UsageError(f"give one {name} for all files, or one per file")
    memes = []
    for place, (name, data) in enumerate(files):
        meme = Meme.from_bytes(data, name, form.text[place] or None if form.text else None)
        meme.id = without_image_suffix(name)
        meme.context = _of_file(form.caption, place)
        for field in _OF_POSTS:
            setattr(meme, field, _of_file(getattr(form, field), place) or None)
        memes.append(meme)
    return form, memes


def _of_file(values: list[str], place: int) -> str:
    return values[place % len(values)] if values else ""


def _validated(shape: type[Form], fields: dict[str, list[str]]) -> Form:
    values: dict[str, Any] = dict(fields)
    for name, given in fields.items():
        if get_origin(shape.model_fields[name].annotation) is not list:
            if len(given) > 1:
                raise UsageError(f"give the field '{name}' only once")
            values[name] = given[0]
    try:
        return shape.model_validate(values)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{first['loc'][0]}: {first['msg']}") from None


def _text(name: str, data: bytes) -> str:
    try:
        text = data.decode().replace("\r\n", "\n").strip()
    except UnicodeDecodeError:
        raise UsageError(f"the field '{name}' is not UTF-8 text") from None
    if len(text) > limits.TEXT_CHARACTERS:
        raise HTTPException(
            413, f"'{name}' is over the limit of {limits.TEXT_CHARACTERS:,} characters"
        )
    return text


def _parts(body: bytes, boundary: bytes) -> list[tuple[str, str, bytes]]:
    """Each part's name, file name and content."""
    parts: list[tuple[str, str, bytes]] = []
    ended = []

    def add(part: Field | File) -> None:
        if len(parts) == _MOST_PARTS:
            raise HTTPException(413, f"a request may hold {limits.REQUEST_IMAGES} images")
        name = (part.field_name or b"").decode(errors="replace")
        if isinstance(part, Field):
            parts.append((name, "", part.value or b""))
        else:
            part.file_object.seek(0)
            filename = (part.file_name or b"").decode(errors="replace")
            parts.append((name, filename, part.file_object.read()))

    config = {"MAX_MEMORY_FILE_SIZE": None}
    try:
        FormParser(_FORM, add, add, lambda: ended.append(True), boundary, config=config).write(body)
    except (ValueError, TypeError):
        raise UsageError(_MALFORMED) from None
    if not ended:
        raise UsageError(f"{_MALFORMED}: it ends before its closing boundary")
    return parts

"""What the formats have in common. An export can be larger than memory, so it is streamed."""

from __future__ import annotations

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, ClassVar

import ijson
import pydantic

from memehub.toolkit import File

_CHUNK = 2**16


class Message(pydantic.BaseModel):
    post_id: str
    media: list[str]  # paths from the export's folder, or what it says in place of one
    caption: str
    author_id: str
    author: str  # a bridge from another chat posts for many people, under one id
    time: str | None
    edited: str | None = None  # when
    url: str | None = None
    labels: dict[str, str] = {}


class Export(ABC):
    """One file of messages."""

    how_to_include_media: ClassVar[str]

    def __init__(self, file: File, encoding: str) -> None:
        self.file, self.encoding = file, encoding
        self.authors: set[tuple[str, str]] = set()  # the id and name on any message that was read
        # Paths from the export's folder to pictures that are no posts, or to folders of them.
        self.decorations: set[str] = set()

    @classmethod
    @abstractmethod
    def starts(cls, head: str) -> bool:
        """Whether a file that starts with this text is of this format."""

    @abstractmethod
    def messages(self) -> Iterator[Message | None]:
        """None for a message with no picture."""

    @abstractmethod
    def is_left_out(self, media: str) -> bool:
        """Whether it stands for a file that was not downloaded."""

    def words(self, caption: str) -> str:
        """Asked once every message has been read. It closes the gaps of emoji and mentions."""
        return "\n".join(filter(None, (" ".join(line.split()) for line in caption.splitlines())))

    def value(self, path: str) -> Any:
        """Of a JSON file, or None. It is before the messages, unless a tool has reordered them."""
        with self.json() as stream, suppress(ijson.JSONError):
            return next(ijson.items(stream, path), None)

    @contextmanager
    def json(self) -> Iterator[Any]:
        """The file, for ijson, which reads only UTF-8 with no byte-order mark."""
        with open_text(self.file) as text:
            yield ijson.from_iter(_valid_json(text))


def _valid_json(text: IO[str]) -> Iterator[bytes]:
    r"""Telegram writes a control character as \x1B, and any member can post one."""
    while part := text.read(_CHUNK):
        while part.endswith("\\") and (more := text.read(1)):
            part += more
        yield part.replace(r"\\", r"\u005c").replace(r"\x", r"\u00").encode()


@contextmanager
def open_text(file: File, encoding: str = "utf-8", errors: str = "strict") -> Iterator[IO[str]]:
    with file.open() as stream:
        marked = json.detect_encoding(stream.read(4))
        stream.seek(0)
        yield io.TextIOWrapper(stream, encoding if marked == "utf-8" else marked, errors, "")


def head_of(file: File) -> str:
    with open_text(file, errors="replace") as text:
        return text.read(_CHUNK)


def outline(head: str) -> set[str]:
    """The paths, such as "messages.item.id", in the start of a JSON file."""
    paths = set()
    with suppress(ijson.JSONError, UnicodeError):  # the latter is for half an emoji
        for path, _, _ in ijson.parse(b"".join(_valid_json(io.StringIO(head)))):
            paths.add(path)
    return paths

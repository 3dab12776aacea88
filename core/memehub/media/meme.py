"""One input: where its image is, and the text that came with it."""

from __future__ import annotations

import hashlib
import io
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

from PIL import Image

from memehub import limits
from memehub.errors import UnreadableError
from memehub.media import images
from memehub.media.files import File, MemoryFile, disk_file


@dataclass(eq=False)
class Meme:
    id: str
    file: File | None
    text: str | None = None  # supplied text, which replaces OCR
    error: str | None = None  # known before the file is opened, such as "no image"
    frame: int | None = None  # set to look at one frame of an animation
    context: str = ""  # the post's caption
    post_id: str | None = None  # of the message; two pictures in one message share it
    url: str | None = None  # where a person can see the post
    author: str | None = None
    time: str | None = None  # when it was posted, in ISO 8601
    _digest: str | None = field(default=None, repr=False)

    @classmethod
    def from_bytes(
        cls, data: bytes, id: str = "meme", text: str | None = None, **post: Any
    ) -> Meme:
        """`post` are other fields, such as `author`."""
        return cls(id, MemoryFile(PurePosixPath(str(id)), str(id), data), text, **post)

    @classmethod
    def from_file(cls, path: str | PathLike[str], **post: Any) -> Meme:
        """It is not read until it is needed."""
        return cls(post.pop("id", Path(path).stem), disk_file(Path(path)), **post)

    @classmethod
    def grey(cls) -> Meme:
        """A meme that shows nothing."""
        Image.new("RGB", (224, 224), "grey").save(stream := io.BytesIO(), "PNG")
        return cls.from_bytes(stream.getvalue())

    def with_caption(self, lettering: str) -> str:
        """All of its words: those in the picture, then those that were posted beside it."""
        return f"{lettering}\n{self.context}".strip() if self.context else lettering

    @property
    def known_digest(self) -> str | None:
        """None unless the file has been read."""
        return self._digest

    @property
    def source(self) -> str:
        return self.file.source if self.file else ""

    def read(self) -> bytes:
        if self.error or self.file is None:
            raise UnreadableError(self.error or "there is no image")
        data = self.file.read(limits.IMAGE_BYTES)
        digest = hashlib.sha256(data).hexdigest()
        if self._digest not in (None, digest):
            # Otherwise the new picture would be cached under the old one's key.
            raise UnreadableError(f"{self.source} changed during the run")
        self._digest = digest
        return data

    def image(self) -> Image.Image:
        """Upright RGB. Of an animation, the frame with the most detail."""
        return images.decode_picture(self.read()).key_frame()

    def digest(self) -> str:
        """SHA-256 of the file's content."""
        if self._digest is None:
            self.read()
        assert self._digest is not None
        return self._digest

    def digest_if_readable(self) -> str | None:
        try:
            return self.digest()
        except UnreadableError:
            return None


def within_limits(meme: Meme) -> Meme:
    length = len(meme.text or "") + len(meme.context)
    if length <= limits.TEXT_CHARACTERS:
        return meme
    error = f"the text has {length:,} characters; the limit is {limits.TEXT_CHARACTERS:,}"
    return replace(meme, text=None, context="", error=error)


def iso_time(time: str) -> str | None:
    """In UTC, if it has a zone. None unless it is ISO 8601: 01/02/2026 has two readings."""
    try:
        parsed = datetime.fromisoformat(time.strip())
        return (parsed.astimezone(UTC) if parsed.tzinfo else parsed).isoformat()
    except (ValueError, OverflowError):
        return None

"""What memehub says about one meme."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import pydantic

from memehub.contracts.decision import Decision
from memehub.contracts.rule import Match
from memehub.features.extractor import Inspection
from memehub.media.meme import Meme


@dataclass(frozen=True)
class Row:
    id: str
    source: str
    text: str = ""  # the lettering, followed by the post's caption
    tasks: dict[str, Decision] = field(default_factory=dict)
    error: str | None = None
    text_confidence: float | None = None
    unread: str | None = None  # why some text could not be read, with the remedy
    covered: bool = True  # false for an animation with frames that were not checked
    model: str | None = None  # the id of the model that decided
    match: Match | None = None  # the known meme that this one is a repost of
    digest: str | None = field(default=None, compare=False)  # of the file, if it could be read
    lettering: str = ""  # the words in the picture
    awaits_costly: bool = False  # a costly expert is wanted, and was not asked
    post_id: str | None = None
    url: str | None = None
    author: str | None = None

    @classmethod
    def of(cls, meme: Meme, inspection: Inspection, model: str | None = None) -> Row:
        """With no decisions yet."""
        return cls(
            id=meme.id,
            source=meme.source,
            text=meme.with_caption(inspection.reading.text),
            lettering=inspection.reading.text,
            error=inspection.error,
            text_confidence=inspection.reading.confidence,
            unread=inspection.reading.unread,
            covered=inspection.covered,
            model=model,
            digest=meme.known_digest,
            post_id=meme.post_id,
            url=meme.url,
            author=meme.author,
        )

    @classmethod
    def from_dict(cls, row: dict[str, Any]) -> Row:
        return _ROW.validate_python({"lettering": row.get("text", "")} | row)

    @property
    def status(self) -> Literal["ok", "error"]:
        return "error" if self.error else "ok"

    @property
    def needs_review(self) -> bool:
        return any(decision.needs_review for decision in self.tasks.values())

    @property
    def harm(self) -> float | None:
        """The highest of its tasks'."""
        return max((d.harm for d in self.tasks.values() if d.harm is not None), default=None)

    @property
    def is_unjudged(self) -> bool:
        """Whether no task got a label, because no expert could judge it."""
        return bool(self.tasks) and all(decision.label is None for decision in self.tasks.values())

    @property
    def urgency(self) -> tuple[int, float]:
        """Sorts likely harm above memes that nobody judged, and those above the rest."""
        if self.error:
            return 3, 0
        if (self.harm or 0) > 0.5:
            return 2, self.harm or 0
        unjudged = self.harm is None and any(decision.unjudged for decision in self.tasks.values())
        return int(unjudged), self.harm or 0

    def to_dict(self) -> dict[str, Any]:
        row: dict[str, Any] = {"id": self.id, "source": self.source, "status": self.status}
        post = {"post_id": self.post_id, "url": self.url, "author": self.author}
        row |= {name: value for name, value in post.items() if value}
        if self.model:
            row["model"] = self.model
        if self.error:
            return row | {"error": self.error}
        row["text"] = self.text
        if self.lettering != self.text:
            row["lettering"] = self.lettering
        if self.text_confidence is not None:
            row["text_confidence"] = round(self.text_confidence, 4)
        if self.unread:
            row["unread"] = self.unread
        if not self.covered:
            row["covered"] = False
        if self.match:
            row["match"] = self.match.to_dict()
        if self.tasks:
            row["tasks"] = {name: decision.to_dict() for name, decision in self.tasks.items()}
        return row


_ROW = pydantic.TypeAdapter(Row)

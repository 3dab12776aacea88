"""What memehub says about one meme."""

from __future__ import annotations

from dataclasses import field
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field
from pydantic.dataclasses import dataclass

from memehub.contracts.decision import Decision, optional
from memehub.contracts.rule import Match
from memehub.features.extractor import Inspection
from memehub.media.meme import Meme

Confidence = Annotated[float, pydantic.PlainSerializer(lambda value: round(value, 4), float)]


@dataclass(frozen=True)
class Row:
    """A file that could not be seen has an `error`, and never gets a label."""

    id: str
    source: str
    post_id: str | None = optional(None, "The id of the message that held it.")
    url: str | None = optional(None, "Where a person can see the post.")
    author: str | None = optional(None, "Who posted it.")
    model: str | None = optional(None, "The id of the model that decided.")
    error: str | None = optional(None, "Why the file could not be seen.")
    text: str = Field(default="", description="The lettering, followed by the caption.")
    lettering: str = Field(
        default="", description="The lettering alone. Left out if it is all the text."
    )
    text_confidence: Confidence | None = optional(None, "The reader's, from 0 to 1.")
    unread: str | None = optional(None, "Why some text could not be read, with the remedy.")
    covered: bool = optional(True, "False if some frames were not checked.")
    match: Match | None = optional(None, "The known meme that this is a repost of.")
    tasks: dict[str, Decision] = optional({}, "By the task's name.")
    # Of the file, if it could be read.
    digest: Annotated[str | None, Field(exclude=True)] = field(default=None, compare=False)
    awaits_costly: bool = Field(
        default=False, exclude=True
    )  # a costly expert is wanted, and was not asked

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

    @pydantic.computed_field  # type: ignore[prop-decorator]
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
        return _ROW.dump_python(self, mode="json")

    # With a return type, pydantic would put that in place of the fields in the JSON schema.
    @pydantic.model_serializer(mode="wrap")
    def _without_repeats(self, serialize: Any):  # type: ignore[no-untyped-def]  # noqa: ANN202
        row = serialize(self)
        if self.error:
            del row["text"]
        if self.error or self.lettering == self.text:
            del row["lettering"]
        return {"id": self.id, "source": self.source, "status": self.status} | row


_ROW = pydantic.TypeAdapter(Row)

"""What memehub says about one meme."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import pydantic

from memehub.contracts.expert import Precedent
from memehub.data.meme import Meme
from memehub.features import Sight


@dataclass(frozen=True)
class Explanation:
    words: dict[str, float]  # how much each adds to the chosen label's probability
    image_share: float | None  # None if neither the picture nor the text made a difference
    text_share: float | None
    precedents: list[Precedent]


@dataclass(frozen=True)
class Decision:
    label: str
    probabilities: dict[str, float]
    agreement: float
    review_reasons: tuple[str, ...]
    experts: dict[str, dict[str, float]]
    harm: float | None  # 1 minus the benign label's probability, if the task has one
    explanation: Explanation | None = None

    @property
    def needs_review(self) -> bool:
        return bool(self.review_reasons)

    def to_dict(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "probabilities": _rounded(self.probabilities),
            "harm": None if self.harm is None else round(self.harm, 6),
            "agreement": round(self.agreement, 6),
            "needs_review": self.needs_review,
            "review_reasons": list(self.review_reasons),
            "experts": {name: _rounded(own) for name, own in self.experts.items()},
        } | ({"explanation": asdict(self.explanation)} if self.explanation else {})


@dataclass(frozen=True)
class Row:
    id: str
    source: str
    text: str = ""
    tasks: dict[str, Decision] = field(default_factory=dict)
    error: str | None = None
    text_confidence: float | None = None
    unread: str | None = None  # why some text could not be read, with the remedy
    covered: bool = True  # false for an animation with frames that were not checked
    digest: str | None = field(default=None, compare=False)  # of the file, if it could be read

    @classmethod
    def of(cls, meme: Meme, sight: Sight, tasks: dict[str, Decision] | None = None) -> Row:
        read = sight.reading
        return cls(
            meme.id,
            meme.source,
            read.text,
            tasks or {},
            sight.error,
            read.confidence,
            read.unread,
            sight.covered,
            meme.known_digest,
        )

    @classmethod
    def from_dict(cls, row: dict[str, Any]) -> Row:
        return _ROW.validate_python(row)

    @property
    def status(self) -> Literal["ok", "error"]:
        return "error" if self.error else "ok"

    def to_dict(self) -> dict[str, Any]:
        row: dict[str, Any] = {"id": self.id, "source": self.source, "status": self.status}
        if self.error:
            return row | {"error": self.error}
        row["text"] = self.text
        if self.text_confidence is not None:
            row["text_confidence"] = round(self.text_confidence, 4)
        if self.unread:
            row["unread"] = self.unread
        if not self.covered:
            row["covered"] = False
        if self.tasks:
            row["tasks"] = {name: decision.to_dict() for name, decision in self.tasks.items()}
        return row


_ROW = pydantic.TypeAdapter(Row)


def _rounded(probabilities: dict[str, float]) -> dict[str, float]:
    return {label: round(value, 8) for label, value in probabilities.items()}

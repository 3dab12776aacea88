"""What memehub decides about one meme for one task."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, Any

from pydantic import Field, PlainSerializer, computed_field
from pydantic.dataclasses import dataclass

Probability = Annotated[float, PlainSerializer(lambda value: round(value, 8), float)]
Share = Annotated[float, PlainSerializer(lambda value: round(value, 6), float)]


def optional(default: Any, description: str) -> Any:
    """A field that a row's JSON leaves out while it has its default."""
    return Field(default, description=description, exclude_if=lambda value: value == default)


class ReviewReason(StrEnum):
    """Why a person must look. Rules may add reasons of their own."""

    UNSURE = "unsure"
    EXPERTS_DISAGREE = "experts disagree"
    TOO_LITTLE_EVIDENCE = "too little evidence to decide alone"
    OUT_OF_DISTRIBUTION = "unlike anything in training"
    TEXT_UNREAD = "text unread"
    ANIMATION_NOT_COVERED = "animation not fully checked"
    FRAMES_DISAGREE = "one frame looks harmful"
    SOUND_NOT_JUDGED = "sound not judged"
    NO_TRAINED_MODEL = "no trained model"
    EXPERT_FAILED = "an expert failed"
    NOT_JUDGED = "not judged"
    NO_EXPERT = "no expert could judge it"
    RULE_FAILED = "a rule failed"
    RULES_DISAGREE = "rules disagree"


@dataclass(frozen=True)
class Precedent:
    id: str
    text: str
    labels: dict[str, str]  # by task
    similarity: float  # 0 to 1


@dataclass(frozen=True)
class Evidence:
    """An expert's own account of a label."""

    quote: str = ""  # the meme's words that count
    reason: str = ""  # a short sentence


@dataclass(frozen=True)
class Explanation:
    words: dict[str, float] = Field(description="What each adds to the label's probability.")
    image_share: float | None = Field(description="Null if neither picture nor text mattered.")
    text_share: float | None = Field()
    precedents: list[Precedent] = Field(
        description="Empty over HTTP, since they are other users' posts."
    )
    message: str = Field(
        default="", description="For a harmful label, a sentence that names the rule."
    )
    reasons: dict[str, str] = Field(default={}, description="In the experts' own words.")
    note: str | None = optional(None, "After a person's decision, their note.")


@dataclass(frozen=True)
class Decision:
    label: str | None = Field(description="Null if no harmful label could be judged.")
    probabilities: dict[str, Probability] = Field(description="By label.")
    agreement: Share = Field(
        description="The largest share of the experts' weight behind one label."
    )
    review_reasons: tuple[str, ...] = Field(description="Why a person must look.")
    experts: dict[str, dict[str, Probability]] = Field(description="Those that answered.")
    harm: Share | None = Field(
        description="1 minus the benign labels' probability. Null if there are none, or no label."
    )
    explanation: Explanation | None = optional(None, "What led to the label, if that was asked.")
    abstained: dict[str, str] = optional({}, "The other experts' reasons.")
    unjudged: tuple[str, ...] = optional(
        (), "Harmful labels that no expert could judge. They add nothing to `harm`."
    )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def needs_review(self) -> bool:
        return bool(self.review_reasons)

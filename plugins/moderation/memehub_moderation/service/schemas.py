"""The service's requests and answers, as /openapi.json describes them."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field

from memehub.toolkit import limits

Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
File = Annotated[str, pydantic.WithJsonSchema({"type": "string", "format": "binary"})]


class Strict(pydantic.BaseModel, extra="forbid"):
    pass


def _example(**fields: Any) -> pydantic.ConfigDict:
    return pydantic.ConfigDict(json_schema_extra={"examples": [fields]})


class Upload(Strict):
    files: list[File] = Field(min_length=1, description="Images or short videos.")
    text: list[Text] = Field([], description="One per file, or none. It replaces OCR.")
    caption: list[Text] = Field(
        [],
        description="The post's own words, added to the lettering. One for all, or one per file.",
    )
    post_id: list[Annotated[str, Field(max_length=256)]] = Field(
        [], description="Your id for the post, for the feed. One for all, or one per file."
    )
    url: list[Annotated[str, Field(max_length=2048)]] = Field(
        [], description="The post's address, likewise. It is shown to moderators, never fetched."
    )
    author: list[Annotated[str, Field(max_length=256)]] = Field(
        [], description="Who posted it, likewise. It never changes a score."
    )
    time: list[Annotated[str, Field(max_length=64)]] = Field(
        [], description="When it was posted, in ISO 8601, likewise."
    )


class ClassifyForm(Upload):
    explain: bool = Field(False, description="Say what led to each decision. This is slower.")


class DecisionForm(Upload):
    label: list[str] = Field(min_length=1, description="LABEL, or TASK=LABEL; one for each task.")
    reviewer: str = Field("", max_length=64, description="Who decided, for the history.")
    note: str = Field("", max_length=2000, description="Why. `explain` gives it for reposts too.")
    whole_case: bool = Field(
        False, description="Change every post of this meme. Otherwise a change is for this post."
    )


class ClassifyQuery(Strict):
    explain: bool = Field(False, description="The same as the form's field.")


class FeedQuery(Strict):
    after: str = Field("", pattern="^[0-9]{0,18}$", description="An earlier page's `next`.")
    limit: int = Field(100, ge=1, le=1000, description="The most events in one page.")


class Address(Strict):
    url: str = Field(description="A base64 data URL. No other address is fetched.")


class ImagePart(Strict):
    type: Literal["image_url"]
    image_url: Address


class TextPart(Strict):
    type: Literal["text"]
    text: str


Part = Annotated[ImagePart | TextPart, Field(discriminator="type")]


class ModerationRequest(Strict):
    model_config = _example(
        input=[
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo…"}},
            {"type": "text", "text": "the post's caption"},
        ]
    )

    input: str | Part | list[str | Part] = Field(description="At least one image.")
    model: str | None = Field(None, description="Accepted for OpenAI's clients, and not used.")


class ModerationResult(Strict):
    flagged: bool = Field(description="Some task that has a benign label chose another.")
    categories: dict[str, bool]
    category_scores: dict[str, float]
    category_applied_input_types: dict[str, list[str]] = Field(
        description="Empty for a category that was not judged, whose score is then 0."
    )
    needs_review: bool
    review_reasons: list[str]


class Moderation(Strict):
    model_config = _example(
        id="modr-5f0c",
        model="70812355d172",
        results=[
            {
                "flagged": True,
                "categories": {"hostile": True},
                "category_scores": {"hostile": 0.81},
                "category_applied_input_types": {"hostile": ["image"]},
                "needs_review": True,
                "review_reasons": ["unsure"],
            }
        ],
    )

    id: str
    model: str = Field(description="The id of the model that decided.")
    results: list[ModerationResult]


class Recorded(Strict):
    model_config = _example(ids=["a"], memes=["9f2c41…"], labels={"tone": "hostile"})

    ids: list[str]
    memes: list[str] = Field(description="What the feed calls them.")
    labels: dict[str, str]


class Post(Strict):
    name: str = Field(description="The file's.")
    post_id: str
    url: str
    author: str = Field("", description="Left out where it is not known.")
    repost: bool = Field(description="False for a post of the decided meme that was known by then.")


class Event(Strict):
    cursor: str
    kind: Literal["decision", "change", "undo", "erasure", "repost"] = Field(
        description="`repost` is for a post that came, or was settled, after the decision."
    )
    meme: str = Field(description="The same for the same file and words.")
    repost_of: str | None = Field(description="The first meme of its case, for a repost.")
    task: str | None = Field(description="Each that changes has an event. A repost has one in all.")
    label: str | None
    previous: str | None = Field(description="The task's label before.")
    labels: dict[str, str] = Field(description="By task, all that now hold for these posts.")
    harmful: list[str] = Field(description="Those of them that are harmful.")
    reviewer: str
    time: str
    note: str
    posts: list[Post]


class Feed(Strict):
    decisions: list[Event] = Field(description="Oldest first. Empty when there is nothing new.")
    next: str = Field(description="Give it as `after`, now or later, to go on from here.")


class Health(Strict):
    model_config = _example(status="ok", model="70812355d172", refused=None)

    status: Literal["ok"]
    model: str
    refused: str | None = Field(None, description="The kind of error, if the last update failed.")


class Problem(Strict):
    message: str
    type: Literal["invalid_request_error", "server_error"]
    param: None
    code: None


class Failure(Strict):
    """In OpenAI's shape, so that its clients show the message."""

    model_config = _example(
        error={
            "message": "the request holds no file",
            "type": "invalid_request_error",
            "param": None,
            "code": None,
        }
    )

    error: Problem


STATUSES = {
    400: "A field is malformed, missing or unknown.",
    401: "The token is missing or wrong.",
    403: "The request comes from another site's page or, with no token, names another host.",
    408: "The body came too slowly.",
    413: "The request is over a limit.",
    415: "The body has another content type.",
    429: "Too much is waiting. Try again after Retry-After seconds.",
    500: "Classifying or storing failed.",
    503: "It is loading or full, or the store is away. Try again after Retry-After seconds.",
}


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Failure, "description": STATUSES[status]} for status in statuses}

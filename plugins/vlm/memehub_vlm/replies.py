"""Read a chat completion as probabilities over a question's options, or not at all."""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pydantic

from memehub_vlm.prompts import Question

BARE_CONFIDENCE = 0.8  # for an answer that comes with no log-probabilities
_SMOOTHING = 0.002  # no model is certain
_RULED_OUT = -9000  # vLLM writes -9999 for minus infinity, and llama.cpp the lowest float
_DECORATION = " \t\r\n*_`\"'()[].,:!▁Ġ"  # the last two are tokenizers' marks for a space
_DECLINES = re.compile(r"\bI(?: can(?:not|['’]t)| won['’]t|(?: am|['’]m) (?:unable|not able))")


class NoAnswerError(Exception):
    """Why a meme got no answer. Its message goes into rows, so it holds no address or key."""


class ServerError(NoAnswerError):
    """The request failed. `status` is None if no HTTP reply came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def blames_request(self) -> bool:
        return self.status in (400, 413, 415, 422)


class DroppedPictureError(ServerError):
    def __init__(self) -> None:
        # With the status that the server should have given: the request is too large.
        super().__init__(
            "the server left out the picture or the instructions: give the model a longer context",
            413,
        )


class LongWaitError(ServerError):
    def __init__(self, seconds: float, status: int) -> None:
        super().__init__(f"the server asked for a wait of {seconds:.0f} s", status)
        self.seconds = seconds


def one_line(text: str, length: int) -> str:
    """A server's or model's words, made fit for a terminal."""
    # The joiners are not printable, but Indic scripts and emoji need them.
    kept = (c if c.isprintable() or c in "\u200c\u200d" else " " for c in text)
    line = " ".join("".join(kept).split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


class Candidate(pydantic.BaseModel):
    token: str = ""
    logprob: float | None = None


class Token(Candidate):
    top_logprobs: list[Candidate] | None = None


class Reply(pydantic.BaseModel):
    content: str | None = None
    refusal: str | None = None
    # The first is Ollama's and vLLM's name; the second is llama.cpp's and older vLLM's.
    reasoning: str | None = None
    reasoning_content: str | None = None
    finish_reason: str | None = None
    tokens: list[Token] | None = None
    prompt_tokens: int | None = None
    reasoning_tokens: int | None = None  # OpenAI counts them, and does not show them

    @classmethod
    def parse(cls, body: Any) -> Reply:
        try:
            choice, usage = body["choices"][0], body.get("usage") or {}
            details = usage.get("completion_tokens_details") or {}
            return cls.model_validate(
                choice["message"]
                | {
                    "finish_reason": choice.get("finish_reason"),
                    "tokens": (choice.get("logprobs") or {}).get("content"),
                    "prompt_tokens": usage.get("prompt_tokens"),
                    "reasoning_tokens": details.get("reasoning_tokens"),
                }
            )
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ServerError("the server's reply is not a chat completion", 200) from None

    @property
    def thinks(self) -> bool:
        content = self.content or ""
        if self.finish_reason == "length" and not content.strip():
            return True
        inline = re.search(r"<think>\s*[^\s<]|[^\s>]\s*</think>", content)
        apart = (self.reasoning or self.reasoning_content or "").strip()
        return bool(inline or apart or self.reasoning_tokens)

    @property
    def has_logprobs(self) -> bool:
        return any(len(_candidates(token)) > 1 for token in self.tokens or ())

    def text(self) -> str:
        """What it said, without its thinking."""
        if self.refusal or self.finish_reason == "content_filter":
            raise NoAnswerError("the model refused")
        text = (self.content or "").rpartition("</think>")[2].partition("<think>")[0].strip()
        if not text and self.thinks:
            raise NoAnswerError("the model was still thinking when its tokens ran out")
        if not text:
            raise NoAnswerError("the model said nothing")
        return text

    def probabilities(self, question: Question) -> list[float]:
        chosen, size = _chosen(self.text(), question), len(question.options)
        # After thinking, the answer's token only repeats a conclusion, and always looks certain.
        for token in () if self.thinks else self.tokens or ():
            if _option(token.token, question) == chosen:
                if (found := _from_logprobs(token, question)) is not None:
                    return ((1 - _SMOOTHING) * found + _SMOOTHING / size).tolist()
                break
        rest = (1 - BARE_CONFIDENCE) / (size - 1)
        return [BARE_CONFIDENCE if index == chosen else rest for index in range(size)]


def _chosen(text: str, question: Question) -> int:
    """Strict, since "A meme like this…" and "I cannot…" begin with a letter too."""
    with suppress(ValueError, LookupError, TypeError):
        text = str(json.loads(text.removeprefix("```json").strip("`"))["answer"])
    text = re.sub(r"^\W*(the )?answer( is)?\b\W*", "", text, flags=re.IGNORECASE)
    first_line = text.partition("\n")[0]
    if (index := _option(first_line, question)) is not None:
        return index
    # "B. hateful" or "Yes, it does", but not "A. hateful" if that label is B.
    if found := re.match(r"\W*(\w+)\**[.,:)](.*)", first_line):
        index, named = _option(found[1], question), _option(found[2], question)
        if index is not None and named in (None, index) and not _DECLINES.search(found[2]):
            return index
    raise NoAnswerError("the model refused, or its answer is not one of the choices")


def _option(text: str, question: Question) -> int | None:
    for spellings in (question.options, question.names):
        found = [index for index, word in enumerate(spellings) if _bare(word) == _bare(text) != ""]
        if len(found) == 1:
            return found[0]
    return None


def _bare(text: str) -> str:
    return text.strip(_DECORATION).casefold()


def _candidates(token: Token) -> list[tuple[str, float]]:
    listed = token.top_logprobs or []
    if all(candidate.token != token.token for candidate in listed):
        listed = [token, *listed]
    return [
        (candidate.token, math.exp(min(candidate.logprob, 0)))
        for candidate in listed
        if candidate.logprob is not None and candidate.logprob > _RULED_OUT
    ]


def _from_logprobs(token: Token, question: Question) -> np.ndarray | None:
    candidates = _candidates(token)
    if len(candidates) < 2:  # such as after greedy sampling, which leaves one
        return None
    found = np.zeros(len(question.options))
    for text, probability in candidates:
        if (index := _option(text, question)) is not None:
            found[index] += probability  # "A", " A" and "a" are different tokens
    if not found.any():
        return None
    if missing := np.count_nonzero(found == 0):
        # An option that is not listed gets the most that it could have had.
        listed = [probability for _, probability in candidates]
        found[found == 0] = min(*listed, max(1 - sum(listed), 0) / missing)
    return found / found.sum()

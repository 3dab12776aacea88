"""Find out what a server accepts, and what is wrong with it, before any meme is sent."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image

import memehub
from memehub_vlm import prompts
from memehub_vlm.client import Client
from memehub_vlm.prompts import Question
from memehub_vlm.replies import DroppedPictureError, NoAnswerError, Reply, ServerError, one_line
from memehub_vlm.settings import EXAMPLE, VlmSettings

# Fields that some servers refuse, least valued first, with what their errors call them.
_OPTIONAL = {
    "reasoning_effort": "reasoning|think",
    "chat_template_kwargs": "chat_template_kwargs",
    "logprobs": "logprobs",
    "response_format": "response_format|schema",
    "temperature": "temperature",
    "max_tokens": "max_completion_tokens",  # which OpenAI's newer models ask for in its place
}
_NO_THINKING = ("reasoning_effort", "chat_template_kwargs")
_NO_IMAGES = re.compile(r"image|vision|multi-?modal|mmproj", re.IGNORECASE)
_ANSWER_TOKENS, _REASON_TOKENS = 24, 80
_TOP_LOGPROBS = (20, 10, 5, 2)  # Ollama, OpenAI and vLLM allow 20, and some servers fewer

_PROBE = Question(
    "Question: which colour fills the picture?\nA. red\nB. blue\nC. green\nD. white",
    ("A", "B", "C", "D"),
    ("red", "blue", "green", "white"),
)
_PROBE_COLOUR = "green"
_PADDING = " ".join(["word"] * 24)  # fewer tokens than any model spends on a picture
_LEAST_CONTEXT = 2048  # tokens that Ollama gives a vision model
_ALWAYS_FITS = _LEAST_CONTEXT - 768  # which is what it counts for a picture
_TEMPLATE_TOKENS = 32


@dataclass(frozen=True)
class Dialect:
    """How to put a question to one server."""

    settings: VlmSettings
    fields: frozenset[str] = frozenset(_OPTIONAL)
    thinks: bool = False
    top_logprobs: int = _TOP_LOGPROBS[0]
    probe_tokens: int = 0  # in the probe's prompt; 0 if the server's counts do not show a picture

    @property
    def logprobs(self) -> bool:
        return "logprobs" in self.fields

    @property
    def constrained(self) -> bool:
        """Only as a last resort, since a schema leaves the model no way to refuse."""
        return "response_format" in self.fields and not self.logprobs

    def without(self, *fields: str) -> Dialect:
        return replace(self, fields=self.fields - set(fields))

    def after_refusal(self, fields: list[str]) -> Dialect:
        fewer = [count for count in _TOP_LOGPROBS if count < self.top_logprobs]
        if fields == ["logprobs"] and fewer:
            return replace(self, top_logprobs=fewer[0])
        return self.without(*fields)

    def question_body(self, picture: str | None, text: str, question: Question) -> dict[str, Any]:
        body = self._body(picture, text, question.prompt(self.constrained), _ANSWER_TOKENS)
        if self.logprobs:
            body |= {"logprobs": True, "top_logprobs": self.top_logprobs}
        if self.constrained:
            body["response_format"] = question.response_format()
        return body

    def reason_body(self, picture: str, text: str, prompt: str) -> dict[str, Any]:
        return self._body(picture, prompts.abridged(text), prompt, _REASON_TOKENS)

    def _body(self, picture: str | None, text: str, prompt: str, tokens: int) -> dict[str, Any]:
        body = {
            "model": self.settings.model,
            "messages": prompts.messages(picture, text, prompt),
            "stream": False,
        }
        if "max_tokens" in self.fields:
            body["max_tokens"] = tokens + (self.settings.thinking_tokens if self.thinks else 0)
        else:  # such a model may think about a meme, though it did not about the probe
            body["max_completion_tokens"] = tokens + self.settings.thinking_tokens
        if "temperature" in self.fields:
            body["temperature"] = 0
        if "reasoning_effort" in self.fields:  # how Ollama turns thinking off
            body["reasoning_effort"] = "none"
        if "chat_template_kwargs" in self.fields:  # how llama.cpp and vLLM do
            body["chat_template_kwargs"] = {"enable_thinking": False}
        return body


def negotiate(client: Client, settings: VlmSettings) -> Dialect:
    """Ask about a plain picture. Raises UsageError, with the remedy, if memes would fail too."""
    served: list[str] = []
    try:
        served = _served(client)
        # llama.cpp answers to any name, with the one model that it has.
        if not settings.model or (len(served) == 1 and not _is_served(settings.model, served)):
            raise memehub.UsageError(_wrong_model(client, settings.model, served))
        return _probe(client, Dialect(settings))
    except ServerError as error:
        raise memehub.UsageError(_diagnosis(client, settings.model, served, error)) from None


def _served(client: Client) -> list[str]:
    """Empty if the server does not say."""
    try:
        return [str(model["id"]) for model in client.request("models")["data"]]
    except (LookupError, TypeError):
        return []
    except ServerError as error:
        if error.status is None:
            raise
        return []


def _is_served(model: str, served: list[str]) -> bool:
    names = {name.casefold() for name in served}
    return bool(names & {model.casefold(), f"{model.casefold()}:latest"})


def _probe(client: Client, dialect: Dialect) -> Dialect:
    picture = prompts.data_url(Image.new("RGB", (448, 448), _PROBE_COLOUR), 448)
    while True:  # each turn asks for less, or allows thinking
        body = dialect.question_body(picture, "", _PROBE)
        try:
            reply = Reply.parse(client.request("chat/completions", body))
        except ServerError as error:
            if not (refused := _refused_fields(error, body)):
                raise
            dialect = dialect.after_refusal(refused)
            continue
        if reply.thinks and not dialect.thinks:
            # Told not to think, Ollama applies the schema at once, and files the answer as thought.
            dialect = replace(dialect.without("logprobs", *_NO_THINKING), thinks=True)
        elif dialect.logprobs and not reply.has_logprobs:
            dialect = dialect.without("logprobs")
        else:
            return _with_sight(client, dialect, reply)


def _refused_fields(error: ServerError, body: dict[str, Any]) -> list[str]:
    sent = [field for field in _OPTIONAL if field in body]
    if error.status == 403:  # as OpenAI refuses them for some models
        return ["logprobs"] if "logprobs" in sent else []
    if not (error.blames_request or error.status in (500, 501)):
        return []
    if named := [field for field in sent if re.search(_OPTIONAL[field], str(error))]:
        return named
    return sent[:1] if error.blames_request and not _NO_IMAGES.search(str(error)) else []


def _with_sight(client: Client, dialect: Dialect, reply: Reply) -> Dialect:
    """Some servers drop the picture in silence. Then it costs fewer tokens than a few words."""
    named_the_colour = _names_the_colour(reply, dialect.settings.model)
    seen = reply.prompt_tokens or 0
    padded = dialect.question_body(None, _PADDING, _PROBE)
    try:
        blind = _count_blind(client, padded) if seen else 0
    except ServerError:
        return dialect  # some models need a picture
    if blind > seen and not named_the_colour:  # a weak model may still see
        raise memehub.UsageError(_no_images(dialect.settings.model, "the server ignores them"))
    return replace(dialect, probe_tokens=seen) if seen > blind > 0 else dialect


def _names_the_colour(reply: Reply, model: str) -> bool:
    """Raises UsageError if the reply is no answer at all, since memes would get none either."""
    try:
        if _PROBE_COLOUR in reply.text().casefold():
            return True
        answer = reply.probabilities(_PROBE)
    except NoAnswerError as error:
        remedy = "Choose another model"
        if reply.thinks:
            remedy = "Raise vlm.thinking_tokens, or choose a model that does not think"
        raise memehub.UsageError(
            f"the model '{model}' gave no answer to a test question: {error}.\n{remedy}."
        ) from None
    return _PROBE.names[answer.index(max(answer))] == _PROBE_COLOUR


def _diagnosis(client: Client, model: str, served: list[str], error: ServerError) -> str:
    origin = client.address.origin
    if error.status in (401, 403):
        return f"{origin} refused vlm's key (HTTP {error.status}). Set MEMEHUB_VLM_KEY to its key."
    if served and not _is_served(model, served):
        return _wrong_model(client, model, served)
    # The name could hold "vision" itself.
    if error.status != 404 and _NO_IMAGES.search(str(error).replace(model, "")):
        return _no_images(model, str(error))
    return (
        f"vlm cannot use {origin}: {str(error).rstrip('.')}.\n"
        f"Check that the server is running with the model '{model}', and that the address is "
        f"whole, as in {EXAMPLE}"
    )


def _wrong_model(client: Client, model: str, served: list[str]) -> str:
    problem = f"{client.address.origin} has no model '{model}'" if model else "vlm needs a model"
    choices = f"\nOn the server: {one_line(', '.join(served), 600)}" if served else ""
    return f"{problem}. Give --set vlm.model=NAME; a trained model keeps its own.{choices}"


def _no_images(model: str, evidence: str) -> str:
    return (
        f"the model '{model}' takes no images ({evidence}).\n"
        "Choose a vision-language model. llama.cpp also needs its --mmproj file."
    )


def _count_blind(client: Client, body: dict[str, Any]) -> int:
    """The tokens of this request's prompt without its picture, or 0 if the server does not say."""
    system, user = body["messages"]
    parts = [part for part in user["content"] if part["type"] == "text"]
    blind = body | {"messages": [system, user | {"content": parts}]}
    if "max_tokens" in blind:
        blind["max_tokens"] = 1
    return Reply.parse(client.request("chat/completions", blind)).prompt_tokens or 0


def check_picture(client: Client, body: dict[str, Any], reply: Reply, probe_tokens: int) -> None:
    """Tell from a reply's count of tokens whether the server gave the model the picture.

    Ollama makes each part of a request a message, and silently drops the earliest that do not fit.
    In doubt, one more request tells whether the prompt is as long with no picture.
    """
    if not (probe_tokens and (used := reply.prompt_tokens)):
        return
    # Where Ollama underrates the picture, it later cuts the prompt's start to fill the context.
    if used >= _LEAST_CONTEXT and used % 1024 == 0:
        raise DroppedPictureError
    system, user = body["messages"]
    _, text, question = (part.get("text", "") for part in user["content"])
    # A token is at least a byte of a meme's text, and about three of prose in any script.
    text_tokens = prompts.size(text)
    prose_tokens = prompts.size(system["content"] + question) // 3
    if used > text_tokens + prose_tokens + _TEMPLATE_TOKENS:
        return
    doubted = used < probe_tokens or used + text_tokens > _ALWAYS_FITS
    if doubted and used <= _count_blind(client, body):
        raise DroppedPictureError

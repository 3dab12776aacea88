"""Ask a checked server about many memes at once, through the cache."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from time import monotonic
from typing import Any, TypeVar

import numpy as np

import memehub
from memehub import toolkit
from memehub_vlm import prompts
from memehub_vlm.client import Client
from memehub_vlm.dialect import check_picture, negotiate
from memehub_vlm.prompts import Question
from memehub_vlm.replies import LongWaitError, NoAnswerError, Reply, ServerError, one_line
from memehub_vlm.settings import Address, VlmSettings

T = TypeVar("T")

_FORMAT = 2  # raise it when the same reply would be read differently
_REASON_LENGTH = 300
_FAILURES, _REJECTIONS = 5, 3  # in a row
_FIRST_PAUSE, _LONGEST_PAUSE = 60, 600  # seconds


class Server:
    """Threads may share it, and then share its limit on requests at once."""

    def __init__(self, settings: VlmSettings) -> None:
        address = Address.parse(settings.url)
        self._settings = settings
        self._client = Client(address, settings)
        self._breaker = CircuitBreaker()
        self._slots = threading.BoundedSemaphore(settings.concurrency)
        self.dialect = negotiate(self._client, settings)
        if not address.is_loopback:
            _announce(address.origin)

    def answers(
        self, memes: memehub.Memes, questions: Sequence[Question]
    ) -> list[list[float] | NoAnswerError]:
        """Per meme, the probability of each option of each question, end to end."""

        def ask(picture: str, text: str) -> list[float]:
            found: list[float] = []
            for question in questions:
                found += self._worst_passage(picture, text, question)
            return found

        asked = [prompts.messages(None, "", q.prompt(self.dialect.constrained)) for q in questions]
        logprobs = self.dialect.logprobs and self.dialect.top_logprobs
        return self._cached(memes, [asked, logprobs], ask)

    def reasons(self, memes: memehub.Memes, prompt: str) -> list[str | NoAnswerError]:
        def ask(picture: str, text: str) -> str:
            reply = self._complete(self.dialect.reason_body(picture, text, prompt))
            return one_line(reply.text(), _REASON_LENGTH)

        return self._cached(memes, prompts.messages(None, "", prompt), ask)

    def _worst_passage(self, picture: str, text: str, question: Question) -> list[float]:
        found = []
        for passage in prompts.passages(text):
            body = self.dialect.question_body(picture, passage, question)
            found.append(self._complete(body).probabilities(question))
        if not question.benign:
            return np.mean(found, axis=0).tolist()
        return min(found, key=lambda answer: sum(answer[option] for option in question.benign))

    def _complete(self, body: dict[str, Any]) -> Reply:
        with self._slots:
            self._breaker.check()
            try:
                reply = Reply.parse(self._client.request("chat/completions", body))
                check_picture(self._client, body, reply, self.dialect.probe_tokens)
            except ServerError as error:
                if error.blames_request:
                    self._breaker.record_rejection()
                else:
                    self._breaker.record_failure(error)
                raise
            self._breaker.record_success()
            return reply

    def _cached(
        self, memes: memehub.Memes, asked: Any, ask: Callable[[str, str], T]
    ) -> list[T | NoAnswerError]:
        settings = self._settings
        failures: dict[tuple[str, str], NoAnswerError] = {}

        def attempt(digest: str, text: str, picture: str) -> T | None:
            try:
                return ask(picture, text)
            except NoAnswerError as error:
                failures[digest, text] = error.with_traceback(None)
                return None  # which is not cached

        def compute(missing: memehub.Memes) -> list[T | None]:
            pictures = [prompts.data_url(image, settings.max_side) for image in missing.images()]
            jobs = zip(missing.digests(), missing.texts(), pictures, strict=True)
            # Unlike an executor's threads, these do not hold up the exit after Ctrl-C.
            with ThreadPool(min(settings.concurrency, len(missing))) as pool:
                return pool.starmap(attempt, jobs, chunksize=1)

        key = memehub.fingerprint(
            _FORMAT, settings.model, settings.max_side, self.dialect.thinks, asked
        )
        values = memes.cached(f"vlm/{key}", compute)
        return [
            failures[digest, text] if value is None else value
            for value, digest, text in zip(values, memes.digests(), memes.texts(), strict=True)
        ]


@functools.cache
def _announce(origin: str) -> None:
    unencrypted = ", unencrypted" if origin.startswith("http:") else ""
    toolkit.notice(f"vlm sends memes and their text to {origin}{unencrypted}.")


class CircuitBreaker:
    """Stops asking a server that keeps failing, and tries it again later."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures = self._rejections = 0
        self._has_warned = False
        self._pause = 0.0  # 0 while the server is working
        self._closed_at = 0.0

    def check(self) -> None:
        if self._pause and monotonic() < self._closed_at:
            raise NoAnswerError("not asked, since the server keeps failing")

    def record_success(self) -> None:
        with self._lock:
            self._rejections = 0
            if self._pause and monotonic() < self._closed_at:
                return  # it was sent before the pause began
            if self._pause:
                toolkit.notice("The server of vlm answers again.")
            self._failures, self._pause = 0, 0

    def record_rejection(self) -> None:
        """It goes on asking, or anyone could stop it by posting memes that the server rejects."""
        with self._lock:
            self._rejections += 1
            if self._rejections >= _REJECTIONS and not self._has_warned:
                self._has_warned = True
                # Without the server's words, which may quote a meme: a service logs this.
                toolkit.notice(
                    f"The server of vlm has rejected {_REJECTIONS} requests in a row. Such memes "
                    "need review, and `abstained` in their results says why."
                )

    def record_failure(self, error: ServerError) -> None:
        wait = error.seconds if isinstance(error, LongWaitError) else 0
        with self._lock:
            self._failures += 1
            if self._pause and monotonic() < self._closed_at:
                self._closed_at = max(self._closed_at, monotonic() + wait)
            elif self._pause or self._failures >= _FAILURES or wait:
                if not self._pause:
                    toolkit.notice(
                        f"vlm has stopped asking for now: {error}. Until the server answers "
                        "again, the memes that it would judge need review."
                    )
                self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE)
                self._closed_at = monotonic() + max(self._pause, wait)

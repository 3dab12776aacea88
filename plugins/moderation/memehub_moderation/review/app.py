"""`memehub review`: the page and what it asks for."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.staticfiles import StaticFiles

from memehub import UsageError
from memehub.toolkit import StoreUnavailableError, UnreadableError, count, examples, limits
from memehub_moderation.review import downloads, history, retraining, views
from memehub_moderation.review.notices import Notices
from memehub_moderation.review.session import Erased, ReviewSession
from memehub_moderation.review.summary import summary
from memehub_moderation.store.errors import ConflictError
from memehub_moderation.store.records import Author, Undone
from memehub_moderation.web.guard import failure, guarded_app

_TITLE = "memehub review"
_STATIC = Path(__file__).with_name("static")
_SECONDS_FOR_REASONS = 120
_MOST_AT_ONCE = 200

Digest = Annotated[str, pydantic.Field(pattern="^[0-9a-f]{64}$")]


class Visit(pydantic.BaseModel):
    """Sent with every request."""

    tab: str = pydantic.Field(min_length=1, max_length=64)
    reviewer: str = pydantic.Field("", max_length=64)
    digest: Digest | None = None  # the meme that the tab shows
    grid: list[Digest] = pydantic.Field([], max_length=_MOST_AT_ONCE)  # and those in its grid
    reloaded: bool = False
    visible: bool = False

    @property
    def author(self) -> Author:
        return Author(self.reviewer.strip(), self.tab)


class Labelling(Visit):
    task: str
    label: str
    seen: dict[Digest, str | None] = pydantic.Field(min_length=1, max_length=_MOST_AT_ONCE)
    note: str = pydantic.Field("", max_length=1000)
    scope: Literal["one", "all"] = "one"


class Correction(Visit):
    of: Digest
    text: str = pydantic.Field(max_length=limits.TEXT_CHARACTERS)
    seen: str | None


class Choice(Visit):
    of: Digest
    task: str | None = None
    scope: Literal["one", "all"] = "one"


class Retraining(Visit):
    forget: bool = False


def create_app(session: ReviewSession, token: str | None, notices: Notices) -> FastAPI:
    app = guarded_app(_TITLE, token)
    store, backlog = session.store, session.backlog

    @app.exception_handler(ConflictError)
    @app.exception_handler(retraining.WouldForgetError)
    def needs_a_choice(_request: Request, error: UsageError) -> Response:
        return failure(409, str(error))

    @app.exception_handler(StoreUnavailableError)
    def store_is_away(_request: Request, error: StoreUnavailableError) -> Response:
        return failure(503, f"Nothing can be saved for now: {error}")

    def state(
        visit: Visit, digest: str | None, leave_decided: bool = False, **more: Any
    ) -> Response:
        """Everything on the page, for this meme or else the next one."""
        with session.lock:
            backlog.follow()
            session.offers.greet(visit.tab, visit.visible)
            if not digest or backlog.record(digest).erased:
                digest = session.next(visit.tab, visit.grid)
            elif digest in session.items and (backlog.is_open(digest) or not leave_decided):
                session.offers.hold(visit.tab, digest, visit.grid)
            elif digest not in session.items and digest == visit.digest and not visit.reloaded:
                # A tab keeps its meme until it acts on it, or typing would land on another.
                digest, more["gone"] = None, True
            else:
                digest = session.next(visit.tab, visit.grid)
            shown = digest and views.meme(session, digest)
            return _json(summary(session, notices.warnings()) | {"meme": shown} | more)

    def named(digests: list[str]) -> str:
        return count(len(digests), "meme") if digests[1:] else f"“{session.name(digests[0])}”"

    @app.post("/api/state")
    def look(visit: Visit) -> Response:
        return state(visit, visit.digest, leave_decided=visit.reloaded)

    @app.post("/api/leave", status_code=204, response_model=None)
    def leave(visit: Visit) -> None:
        session.offers.leave(visit.tab)

    @app.post("/api/decide")
    def decide(given: Labelling) -> Response:
        session.decide(given.seen, given.task, given.label, given.author, given.note.strip())
        said = f"Saved: {given.label}, for {named(list(given.seen))}."
        return state(given, given.digest, given.digest in given.seen, said=said)

    @app.post("/api/relabel")
    def relabel(given: Labelling) -> Response:
        backlog.follow()
        digest, seen = next(iter(given.seen.items()))
        whole = given.scope == "all"
        changed = session.relabel(digest, seen, given.task, given.label, given.author, whole)
        others = f" and {count(changed - 1, 'other')}" if changed > 1 else ""
        said = f"Changed {named([digest])}{others} to {given.label}."
        return state(given, given.digest, given.digest == digest, said=said)

    @app.post("/api/skip")
    def skip(visit: Visit) -> Response:
        if visit.digest and visit.digest in session.items and not backlog.is_decided(visit.digest):
            session.skip(visit.digest, visit.author)
            return state(visit, None, said=f"Skipped {named([visit.digest])}.")
        return state(visit, None, said="Moved on.")

    @app.post("/api/undo")
    def undo(visit: Visit) -> Response:
        undone = store.undo(visit.author)
        backlog.follow()
        first = undone.digests[0]
        returns = backlog.is_open(first) or (undone.kind == "text" and first in session.items)
        said = f"Undone: {_undone(undone, named(undone.digests))}."
        return state(visit, first if returns else visit.digest, said=said)

    @app.post("/api/text")
    def correct(given: Correction) -> Response:
        record = backlog.record(given.of)
        if record.erased:
            raise HTTPException(410, "That meme was erased, so its text was not saved.")
        if given.of not in session.items and not record.labels:
            raise HTTPException(404, "That meme is not here, so its text was not saved.")
        store.correct(given.of, given.text.strip(), given.seen, given.author)
        return state(given, given.digest)

    @app.post("/api/copies")
    def copies(given: Choice) -> int:
        """How many others a change of that task's label, or else an erasure, could take in."""
        backlog.follow()
        if given.task is None:
            return len(session.copies(given.of))
        case = session.case(given.of, given.task)
        return len({*case.decided, *case.reposts} - {given.of})

    @app.post("/api/erase")
    def erase(given: Choice) -> Response:
        name = named([given.of])
        erased = session.erase(given.of, given.author, given.scope == "all")
        heed = bool(erased.files or erased.models)
        return state(given, given.digest, said=_erased(name, erased), heed=heed)

    @app.post("/api/retrain")
    def retrain(given: Retraining) -> Response:
        notices.forget(retraining.THREAD)
        session.retrain(given.forget)
        return state(given, given.digest, said="Training. You can go on deciding.")

    @app.post("/api/look-alikes")
    def look_alikes(visit: Visit) -> Response:
        with session.lock:
            if not visit.digest or visit.digest not in session.items:
                raise HTTPException(404, "That meme is no longer here.")
            return _json(views.look_alikes(session, visit.digest, visit.tab))

    @app.post("/api/not-judged")
    def not_judged(visit: Visit) -> Response:
        with session.lock:
            return _json(views.not_judged(session, visit.digest, visit.tab))

    @app.post("/api/skipped")
    def skipped(visit: Visit) -> Response:
        with session.lock:
            return _json(views.skipped_grid(session, visit.digest, visit.tab))

    @app.post("/api/reasons")
    def reasons(visit: Visit) -> Response:
        """Apart from the state, since an expert on another server may take seconds."""

        def ask() -> list[str]:
            item, classifier = session.items.get(visit.digest or ""), session.retrainer.classifier
            if not item or visit.digest not in store.leases_of(visit.tab):
                return []
            if item.voted.model != classifier.model_id:  # its turn to be judged anew has not come
                return []
            return classifier.explainer.sentences(item.judged, item.voted)

        try:
            return _json(session.worker.submit(ask).result(_SECONDS_FOR_REASONS))
        except (TimeoutError, UnreadableError):
            return _json([])

    @app.get("/api/history")
    def search(wanted: Annotated[history.Search, Query()]) -> Response:
        return _json(history.history(session, wanted))

    @app.get("/api/overview")
    def overview() -> Response:
        return _json([asdict(week) for week in session.oversight.weeks()])

    app.include_router(downloads.routes(session))
    app.mount("/", StaticFiles(directory=_STATIC, html=True))
    return app


def create_waiting_app(message: str, token: str | None) -> FastAPI:
    """The page, which shows this message and keeps asking."""
    app = guarded_app(_TITLE, token)
    app.api_route("/api/{_:path}", methods=["GET", "POST"])(lambda: failure(503, message))
    app.mount("/", StaticFiles(directory=_STATIC, html=True))
    return app


def _json(data: object) -> Response:
    text = json.dumps(data, ensure_ascii=False, allow_nan=False)
    # A file's name need not be Unicode.
    return Response(text.encode(errors="replace"), media_type="application/json")


def _undone(undone: Undone, memes: str) -> str:
    if undone.kind == "label":
        return f"the label {undone.label}, for {memes}"
    return (
        f"skipping {memes}" if undone.kind == "skip" else f"the correction of the text of {memes}"
    )


def _erased(name: str, erased: Erased) -> str:
    others = f" and {count(erased.memes - 1, 'other')}" if erased.memes > 1 else ""
    lines = [f"Erased {name}{others}."]
    if erased.files:
        lines.append(f"Still in the folder, for you to delete: {examples(erased.files)}.")
    if erased.models:
        models = " and ".join(erased.models)
        lines.append(
            f"The model in {models} still holds what it learned, until it is trained anew."
        )
    return " ".join(lines)

"""`memehub review`: the page and what it asks for."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.staticfiles import StaticFiles
from starlette.background import BackgroundTask

from memehub import UsageError, toolkit
from memehub.toolkit import StoreUnavailableError, UnreadableError, count, limits
from memehub_moderation.review import views
from memehub_moderation.review.notices import Notices
from memehub_moderation.review.retraining import WouldForgetError
from memehub_moderation.review.session import ReviewSession
from memehub_moderation.review.summary import summary
from memehub_moderation.store import actions, export, queries, spot_checks
from memehub_moderation.store.actions import Actor, ConflictError, GoneError, RepeatedError, acting
from memehub_moderation.store.schema import Labels
from memehub_moderation.web.guard import failure, guarded_app

_TITLE = "memehub review"
_STATIC = Path(__file__).with_name("static")
_SECONDS_FOR_REASONS = 120
_MOST_AT_ONCE = 200
_SIZES = {"small": (320, 640), "large": (1400, 14_000)}

Route = Callable[[Any], Response]
CaseId = Annotated[str, pydantic.Field(pattern="^[0-9a-f]{64}$")]
Number = Annotated[int, pydantic.Field(ge=0, lt=2**62)]
Note = Annotated[str, pydantic.Field(max_length=1000), pydantic.AfterValidator(str.strip)]


class Visit(pydantic.BaseModel):
    """Sent with every request."""

    tab: str = pydantic.Field(min_length=1, max_length=64)
    reviewer: str = pydantic.Field("", max_length=64)
    action: str = pydantic.Field("", max_length=64)  # the same again, if the answer was lost
    case: CaseId | None = None  # the one that the tab shows
    grid: list[CaseId] = pydantic.Field([], max_length=_MOST_AT_ONCE)  # and those in its grid
    reloaded: bool = False
    visible: bool = False

    @property
    def actor(self) -> Actor:
        return Actor(self.reviewer.strip(), self.tab, self.action)


class Choice(Visit):
    of: CaseId


class Verdict(Visit):
    labels: Labels = {}
    no_rule: bool = False
    note: Note = ""


class Labelling(Verdict):
    seen: dict[CaseId, Labels] = pydantic.Field(min_length=1, max_length=_MOST_AT_ONCE)


class Relabelling(Verdict, Choice):
    post: Number | None = None
    seen: Labels


class Erasing(Verdict, Choice):
    post: Number | None = None
    also: list[CaseId] = pydantic.Field([], max_length=10_000)
    block: bool = False


class Skipping(Visit):
    note: Note | None = None


class Draft(Choice):
    note: Note


class Correction(Choice):
    text: str = pydantic.Field(max_length=limits.TEXT_CHARACTERS)
    seen: str | None


class Ticking(Visit):
    posts: list[Number] = pydantic.Field(max_length=10_000)
    done: bool


class Retraining(Visit):
    forget: bool = False


def create_app(session: ReviewSession, token: str | None, notices: Notices) -> FastAPI:
    app = guarded_app(_TITLE, token)

    @app.exception_handler(ConflictError)
    @app.exception_handler(WouldForgetError)
    def needs_a_choice(_request: Request, error: UsageError) -> Response:
        return failure(409, str(error))

    @app.exception_handler(StoreUnavailableError)
    def store_is_away(_request: Request, error: StoreUnavailableError) -> Response:
        return failure(503, f"Nothing can be saved for now: {error}")

    @app.exception_handler(UnreadableError)
    def file_is_gone(_request: Request, error: UnreadableError) -> Response:
        return failure(404, str(error))

    for router in (_acting(session, notices), _looking(session), _downloads(session, notices)):
        app.include_router(router, prefix="/api")
    app.mount("/", StaticFiles(directory=_STATIC, html=True))
    return app


def create_waiting_app(message: str, token: str | None) -> FastAPI:
    """The page, which shows this message and keeps asking."""
    app = guarded_app(_TITLE, token)
    app.api_route("/api/{_:path}", methods=["GET", "POST"])(lambda: failure(503, message))
    app.mount("/", StaticFiles(directory=_STATIC, html=True))
    return app


def _acting(session: ReviewSession, notices: Notices) -> APIRouter:
    """The routes that answer with the page's state."""
    router, store, backlog = APIRouter(), session.store, session.backlog

    def state(visit: Visit, case_id: str | None, move_on: bool = False, **more: Any) -> Response:
        """For this case, or else the next one. `move_on` leaves one that is decided."""
        with session.lock:
            session.follow()
            session.offers.greet(visit.tab, visit.visible)
            if case_id in session.items and (backlog.is_undecided(case_id) or not move_on):
                session.offers.hold(visit.tab, case_id, visit.grid)
            elif case_id and case_id not in session.items and not move_on:
                # A tab keeps its meme until it acts on it, or typing would land on another.
                case_id, more["gone"] = None, True
            else:
                case_id = session.next(visit.tab, visit.grid)
            shown = views.meme(session, case_id) if case_id else None
            return _json(summary(session, notices) | {"meme": shown} | more)

    def action(path: str) -> Callable[[Route], Route]:
        """Add a route that acts only once, however often it is sent."""

        def add(route: Route) -> Route:
            @wraps(route)
            def once(given: Any) -> Response:
                try:
                    return route(given)
                except RepeatedError as error:
                    stays = isinstance(given, Choice)  # it was not about the meme in hand
                    return state(given, given.case if stays else None, said=str(error))

            return router.post(path)(once)

        return add

    def named(case_ids: Sequence[str]) -> str:
        with store.read() as db:
            first = queries.load(db, case_ids[:1]).get(case_ids[0])
        return f"“{first.name}”" if first and not case_ids[1:] else count(len(case_ids), "meme")

    @router.post("/state")
    def look(visit: Visit) -> Response:
        return state(visit, visit.case, visit.reloaded)

    @action("/decide")
    def decide(given: Labelling) -> Response:
        session.decide(given.actor, given.seen, labels := _labels(session, given), given.note)
        said = f"Saved: {views.worded(session.tasks, labels)}, for {named(list(given.seen))}."
        return state(given, given.case, given.case in given.seen, said=said)

    @action("/relabel")
    def relabel(given: Relabelling) -> Response:
        labels, seen = _labels(session, given), given.seen
        session.decide(given.actor, {given.of: seen}, labels, given.note, given.post)
        which = f"{'one post of ' if given.post else ''}{named([given.of])}"
        said = f"Changed: {views.worded(session.tasks, seen | labels)}, for {which}."
        return state(given, given.case, given.case == given.of, said=said)

    @action("/skip")
    def skip(given: Skipping) -> Response:
        session.follow()
        if not given.case or not backlog.is_undecided(given.case):
            return state(given, None, said="Moved on.")
        with acting(store, given.actor) as act:
            actions.skip(act, given.case)
            if given.note is not None:
                actions.save_note(store, given.case, given.note)
        return state(given, None, said=f"Skipped {named([given.case])}.")

    @action("/undo")
    def undo(given: Visit) -> Response:
        with acting(store, given.actor) as act:
            undone = actions.undo(act)
        if undone.overridden:
            raise ConflictError("Yours is undone, but a later decision by someone else stands.")
        session.follow()
        first, which = undone.case_ids[0], named(undone.case_ids)
        worded = views.worded(session.tasks, undone.labels)
        said = f"{worded}, for {which}" if undone.labels else "that"
        what = {"text": f"the correction of the text of {which}", "skip": f"skipping {which}"}
        returns = backlog.is_undecided(first) or (undone.kind == "text" and first in session.items)
        shown = first if returns else given.case
        return state(given, shown, said=f"Undone: {what.get(undone.kind, said)}.")

    @action("/text")
    def correct(given: Correction) -> Response:
        try:
            with acting(store, given.actor) as act:
                actions.correct(act, given.of, given.text.strip(), given.seen)
        except GoneError:
            raise HTTPException(410, "That meme is gone, so its text was not saved.") from None
        return state(given, given.case)

    @action("/erase")
    def erase(given: Erasing) -> Response:
        case_ids, labels = [given.of, *given.also], _labels(session, given) if given.labels else {}
        block = labels if given.block else None
        lines, links = session.erase(given.actor, case_ids, given.post, block)
        told = {"said": " ".join(lines), "links": links, "heed": bool(lines[1:] or links)}
        return state(given, given.case, given.case in case_ids, **told)

    @router.post("/done")
    def tick(given: Ticking) -> Response:
        actions.tick(store, given.posts, given.done)
        return state(given, given.case)

    @router.post("/retrain")
    def retrain(given: Retraining) -> Response:
        session.retrain(given.forget)
        notices.forget("training")
        return state(given, given.case, said="Training. You can go on deciding.")

    return router


def _looking(session: ReviewSession) -> APIRouter:
    router = APIRouter()

    @router.post("/leave", status_code=204, response_model=None)
    def leave(visit: Visit) -> None:
        session.offers.leave(visit.tab)

    @router.post("/note", status_code=204, response_model=None)
    def note(given: Draft) -> None:
        actions.save_note(session.store, given.of, given.note)

    @router.post("/copies")
    def copies(given: Choice) -> Response:
        session.follow()
        sure = session.showing_picture(given.of)
        return _json([card | {"sure": sure[card["case"]]} for card in views.cards(session, sure)])

    @router.post("/grid/{kind}")
    def grid(kind: Literal["look-alikes", "not-judged", "skipped"], visit: Visit) -> Response:
        with session.lock:
            return _json(views.grid(session, kind, visit.case, visit.tab))

    @router.post("/reasons")
    def reasons(visit: Visit) -> Response:
        """Apart from the state, since an expert on another server may take seconds."""

        def ask() -> list[str]:
            item, classifier = session.items.get(visit.case or ""), session.retrainer.classifier
            held = [(lease.tab, lease.case_id) for lease in session.store.leases()]
            if not item or (visit.tab, visit.case) not in held:
                return []
            if item.voted.model != classifier.model_id:  # its turn to be judged anew has not come
                return []
            return classifier.explainer.sentences(item.judged, item.voted)

        try:
            return _json(session.reader.call(ask).result(_SECONDS_FOR_REASONS))
        except (TimeoutError, UnreadableError):
            return _json([])

    @router.get("/history")
    def history(search: Annotated[queries.Search, Query()]) -> Response:
        return _json(views.history(session, search))

    @router.get("/take-down")
    def take_down(offset: Annotated[int, Query(ge=0)] = 0, hide_done: bool = False) -> Response:
        return _json(views.take_down(session, offset, hide_done))

    @router.get("/overview")
    def overview() -> Response:
        with session.store.read() as db:
            weeks = [asdict(week) for week in spot_checks.weeks(db)]
            return _json({"weeks": weeks, "limits": spot_checks.limits_in_service(db)})

    return router


def _downloads(session: ReviewSession, notices: Notices) -> APIRouter:
    router, store, inbox = APIRouter(), session.store, session.inbox

    # Both are encoded anew, so that the browser never parses a stranger's file.
    @router.get("/picture/{case_id}")
    def picture(case_id: str, size: Literal["small", "large"] = "large") -> Response:
        decoded = toolkit.decode_picture(session.read(case_id))
        return Response(toolkit.as_webp(decoded, _SIZES[size]), media_type="image/webp")

    @router.get("/sound/{case_id}")
    def listen(case_id: str) -> Response:
        return Response(toolkit.sound_as_wav(session.read(case_id)), media_type="audio/wav")

    @router.get("/export")
    def decisions(kind: Literal["csv", "zip"] = "csv") -> Response:
        with notices.about("export"):
            decided = export.decided_posts(store, inbox.memes)
            if kind == "csv":
                return _csv("decisions", export.download(store, decided, harmful=False))
            file = tempfile.TemporaryFile()  # it has no name, so not even a kill leaves it behind
            export.write_zip(store, decided, file)
        file.seek(0)
        chunks, closing = iter(lambda: file.read(limits.MIB), b""), BackgroundTask(file.close)
        return StreamingResponse(
            chunks, 200, _saved_as("decisions.zip"), "application/zip", closing
        )

    @router.get("/take-down.csv")
    def take_down() -> Response:
        decided = export.decided_posts(store, take_down=inbox.places)
        return _csv("take-down", export.download(store, decided, harmful=True))

    @router.get("/overview.csv")
    def overview() -> Response:
        with store.read() as db:
            return _csv("overview", toolkit.csv_bytes(*spot_checks.table(spot_checks.weeks(db))))

    return router


def _json(data: object) -> Response:
    text = json.dumps(data, ensure_ascii=False, allow_nan=False)
    # A file's name need not be Unicode.
    return Response(text.encode(errors="replace"), media_type="application/json")


def _csv(name: str, data: bytes) -> Response:
    return Response(data, headers=_saved_as(f"{name}.csv"), media_type="text/csv")


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _labels(session: ReviewSession, given: Verdict) -> Labels:
    benign = {task.name: task.benign for task in session.tasks if task.benign and given.no_rule}
    labels = benign | given.labels
    offered = {(task.name, label) for task in session.tasks for label in task.labels}
    if not labels or not offered.issuperset(labels.items()):
        raise UsageError("That label is not in the policy. Reload the page.")
    return labels

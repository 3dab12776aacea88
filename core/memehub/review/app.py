"""`memehub review`: the page and what it asks for."""

from __future__ import annotations

import io
import tempfile
from pathlib import Path
from typing import Any

import pydantic
from fastapi import FastAPI, HTTPException, Response
from fastapi.staticfiles import StaticFiles

from memehub import limits
from memehub.datasets import writers
from memehub.errors import UnreadableError, UsageError
from memehub.media import images
from memehub.review import export
from memehub.review.session import Item, ReviewSession
from memehub.web.guard import guarded_app

_SHOWN = (1400, 14_000)


class Decision(pydantic.BaseModel):
    digest: str
    task: str
    label: str


class Skip(pydantic.BaseModel):
    digest: str


class Correction(pydantic.BaseModel):
    digest: str
    text: str = pydantic.Field(max_length=limits.TEXT_CHARACTERS)


def create_app(session: ReviewSession, token: str | None) -> FastAPI:
    app = guarded_app("memehub review", token)
    store = session.store

    def item(digest: str) -> Item:
        if digest not in session.items:
            raise HTTPException(404, "no such meme, or it has not been read yet")
        return session.items[digest]

    @app.get("/api/state")
    def state(digest: str | None = None) -> dict[str, Any]:
        """Everything on the page, for this meme or else the next one."""
        looked = session.looked  # first, so that "all read" is never older than the meme
        shown = digest if digest in session.items else session.next()
        labels = session.labels()
        return {
            "tasks": [
                {"name": t.name, "labels": t.labels, "about": t.descriptions} for t in session.tasks
            ],
            "files": len(session.memes),
            "looked": looked,
            "memes": len(session.items),
            "decided": len(labels),
            "failed": [f"{row.id}: {row.error}" for row in session.failed],
            "problem": session.problem,
            "model": _model(session),
            "meme": shown and _meme(session, shown, labels),
        }

    @app.post("/api/decide")
    def decide(decision: Decision) -> dict[str, Any]:
        item(decision.digest)
        if not any(t.name == decision.task and decision.label in t.labels for t in session.tasks):
            raise UsageError("that label is not in the policy. Reload the page.")
        store.decide(decision.digest, decision.task, decision.label)
        finished = len(store.labels()[decision.digest]) == len(session.tasks)
        return state(None if finished else decision.digest)

    @app.post("/api/skip")
    def skip(skipped: Skip) -> dict[str, Any]:
        item(skipped.digest)
        store.decide(skipped.digest, None, None)
        return state()

    @app.post("/api/undo")
    def undo() -> dict[str, Any]:
        if session.looked < len(session.memes) and store.last() not in (None, *session.items):
            raise UsageError("The last decision's meme has not been read yet. Try again shortly.")
        if not (digest := store.undo(session.items)):
            raise UsageError("There is nothing to undo.")
        return state(digest)

    @app.post("/api/text")
    def correct(correction: Correction) -> dict[str, Any]:
        item(correction.digest)
        session.correct(correction.digest, correction.text.strip())
        return state(correction.digest)

    @app.post("/api/retrain")
    def retrain() -> dict[str, Any]:
        session.retrain()
        return state()

    @app.get("/api/export")
    def table() -> Response:
        header, *rows = export.table(store, session.memes, Path())
        with tempfile.TemporaryDirectory() as scratch:
            writers.write_table(path := Path(scratch, "decisions.csv"), header, rows)
            saving = {"Content-Disposition": f"attachment; filename={path.name}"}
            return Response(path.read_bytes(), headers=saving, media_type="text/csv")

    @app.get("/api/picture/{digest}")
    def picture(digest: str) -> Response:
        """Encoded anew, so the browser shows what the experts saw and never parses the file."""
        try:
            first, *rest = frames = images.decode(item(digest).meme.read()).frames
        except UnreadableError as error:
            raise HTTPException(404, str(error)) from error
        for frame in frames:
            frame.thumbnail(_SHOWN)
        stream = io.BytesIO()
        first.save(stream, "WEBP", save_all=True, append_images=rest, duration=1200, method=0)
        return Response(stream.getvalue(), media_type="image/webp")

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _meme(session: ReviewSession, digest: str, labels: dict[str, dict[str, str]]) -> dict[str, Any]:
    row = session.items[digest].row
    similar = [
        {"digest": other, "text": session.items[other].row.text, "labels": labels.get(other, {})}
        for other in session.similar(digest)
    ]
    name = row.id.encode(errors="replace").decode()  # a file's name need not be Unicode
    own = {"digest": digest, "id": name, "source": None, "labels": labels.get(digest, {})}
    return row.to_dict() | own | {"similar": similar}


def _model(session: ReviewSession) -> dict[str, Any] | None:
    meta = session.classifier.model.meta
    if not meta.memes:
        return None
    scores = {
        name: task.ensemble.model_dump(include={"macro_f1", "auroc", "intervals"})
        for name, task in meta.scores.tasks.items()
    }
    folder = str(session.output) if meta.review == session.store.id else None
    return {"memes": meta.memes, "folder": folder, "scores": scores}

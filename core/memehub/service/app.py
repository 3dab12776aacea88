"""`memehub serve`."""

from __future__ import annotations

import html
import inspect
import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from memehub import limits
from memehub.datasets.matching import without_image_suffix
from memehub.errors import UsageError
from memehub.inference.classifier import Classifier
from memehub.inference.rows import Row
from memehub.media.meme import Meme
from memehub.service import moderations
from memehub.service.batcher import Batcher
from memehub.web.guard import guarded_app

_FILE = {"type": "string", "format": "binary"}
_UPLOAD = {
    "files": {"type": "array", "items": _FILE},
    "text": {"type": "array", "items": {"type": "string"}},
}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"description": "Malformed"},
    413: {"description": "Too large"},
    429: {"description": "Overloaded; see Retry-After"},
}

logging.getLogger("python_multipart").disabled = True  # it would quote bytes of a bad upload
logging.getLogger("python_multipart.multipart").disabled = True


class _InMemory(MultiPartParser):
    spool_max_size = limits.REQUEST_BYTES  # beyond this, an upload would go to disk


def _body(kind: str, fields: dict[str, Any]) -> dict[str, Any]:
    schema = {"type": "object", "properties": fields}
    return {"requestBody": {"required": True, "content": {kind: {"schema": schema}}}}


def create_app(classifier: Classifier, token: str | None, capacity: int) -> FastAPI:
    app = guarded_app("memehub", token)
    metrics = CollectorRegistry()
    ProcessCollector(registry=metrics)
    answers = Counter("memehub_requests", "Requests", ["path", "status"], registry=metrics)
    outcomes = Counter("memehub_memes", "Memes", ["status"], registry=metrics)
    seconds = Histogram("memehub_request_seconds", "Time to answer", ["path"], registry=metrics)
    batcher = Batcher(classifier, capacity, metrics)
    most = min(limits.REQUEST_IMAGES, capacity)

    @contextmanager
    def handling(request: Request) -> Iterator[None]:
        path, status = request.scope["route"].path, 500
        size = int(request.headers.get("content-length", limits.REQUEST_BYTES))
        try:
            with seconds.labels(path).time(), batcher.admitted(size):
                yield
            status = 200
        except HTTPException as error:
            status = error.status_code
            raise
        except (UsageError, ClientDisconnect) as error:
            status = 400
            raise HTTPException(status, str(error)) from None
        finally:
            answers.labels(path, status).inc()

    async def rows_for(memes: list[Meme]) -> list[Row]:
        if len(memes) > most:
            raise HTTPException(413, f"a request may hold {most} images, not {len(memes)}")
        rows = await batcher.classify(memes)
        for row in rows:
            outcomes.labels(row.status).inc()
        return rows

    upload = _body("multipart/form-data", _UPLOAD)

    @app.post("/v1/classify", openapi_extra=upload, responses=_REFUSALS)
    async def classify(request: Request) -> list[dict[str, Any]]:
        """Upload images as multipart/form-data, and get the command line's row for each.

        To replace OCR, add one `text` field per image.
        """
        with handling(request):
            return [row.to_dict() for row in await rows_for(await _uploads(request))]

    parts = _body("application/json", {"input": {"type": "array", "items": {"type": "object"}}})

    @app.post("/v1/moderations", openapi_extra=parts, responses=_REFUSALS)
    async def moderate(request: Request) -> dict[str, Any]:
        """Send images as data URLs, as to OpenAI's endpoint, and get one result for each.

        The categories are the model's labels. Text parts are added to each image's own text.
        """
        with handling(request):
            memes = moderations.memes_in(await request.body())
            with_text = bool(memes[0].context)
            results = [
                moderations.result(r, classifier.tasks, with_text) for r in await rows_for(memes)
            ]
            return {"id": f"modr-{uuid.uuid4().hex}", "model": "memehub", "results": results}

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the networks are loaded. It needs no token."""
        return {"status": "ok"}

    @app.get("/metrics")
    async def show_metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(metrics), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        sections = [
            f"<h2>{method.upper()} {path}</h2>"
            f"<pre>{html.escape(inspect.cleandoc(own['description']))}</pre>"
            for path, methods in app.openapi()["paths"].items()
            for method, own in methods.items()
        ]
        return HTMLResponse(
            '<!doctype html><meta name="color-scheme" content="light dark"><title>memehub</title>'
            f'<h1>memehub</h1><a href="openapi.json">OpenAPI schema</a>{"".join(sections)}'
        )

    return app


async def _uploads(request: Request) -> list[Meme]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(415, "send images as multipart/form-data, as in: curl -F files=@a.jpg")
    try:
        form = await _InMemory(request.headers, request.stream()).parse()
    except (MultiPartException, ValueError):
        raise UsageError("the body is not well-formed multipart/form-data") from None
    files = [value for _, value in form.multi_items() if not isinstance(value, str)]
    texts = [value for value in form.getlist("text") if isinstance(value, str)]
    if not files:
        raise UsageError("the request holds no file")
    if texts and len(texts) != len(files):
        raise UsageError("give one text field per image, or none")
    if any(len(text) > limits.TEXT_CHARACTERS for text in texts):
        raise HTTPException(
            413, f"a text is over the limit of {limits.TEXT_CHARACTERS:,} characters"
        )
    memes = []
    for file, text in zip(files, texts or [""] * len(files), strict=True):
        supplied = text.replace("\r\n", "\n").strip() or None
        memes.append(Meme.from_bytes(await file.read(), file.filename or "meme", supplied))
        memes[-1].id = without_image_suffix(memes[-1].id)
    await form.close()
    return memes

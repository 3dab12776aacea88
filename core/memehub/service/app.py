"""`memehub serve`: its endpoints."""

from __future__ import annotations

import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect

from memehub.errors import UsageError
from memehub.inference.classifier import require_benign
from memehub.media.meme import Meme
from memehub.service import documentation, forms, moderations, schemas
from memehub.service.batcher import Batcher, Result
from memehub.service.deployment import Deployment
from memehub.service.metrics import CountRequests
from memehub.service.people import ReviewLoop, labels_in
from memehub.service.schemas import refusals
from memehub.web.guard import guarded_app

_POSTING = refusals(400, 401, 403, 408, 413, 415, 429, 500)


def create_app(
    deployment: Deployment, token: str | None, capacity: int, review_bytes: int = 10**9
) -> FastAPI:
    app, metrics = guarded_app("memehub", token), deployment.metrics
    app.version = version("memehub")
    batcher = Batcher(lambda: deployment.classifier, deployment.engine, capacity, metrics)
    loop = ReviewLoop(deployment.store, review_bytes, metrics) if deployment.store else None

    @asynccontextmanager
    async def parsed(request: Request, parse: Any, *arguments: Any) -> AsyncIterator[Any]:
        """The body counts against the limit on memory until the request is answered."""
        try:
            async with batcher.receiving(request) as chunks:
                body = b"".join(chunks)
                chunks.clear()
                result = await run_in_threadpool(parse, body, *arguments)
                del body
                yield result
        except ClientDisconnect:
            raise UsageError("the client left before its request was whole") from None

    def form(request: Request, shape: type[schemas.Upload]) -> Any:
        boundary = forms.boundary_of(request.headers.get("content-type", ""))
        return parsed(request, forms.parse_form, boundary, shape)

    async def judge(memes: list[Meme], explain: bool = False) -> Result:
        result = await batcher.classify(memes, explain)
        metrics.count(result.rows)
        if loop:
            await run_in_threadpool(loop.keep, memes, result.rows)
        return result

    @app.post(
        "/v1/classify",
        response_model=list[schemas.Classified | schemas.Unseen],
        responses=_POSTING,
        openapi_extra=documentation.body("multipart/form-data", schemas.ClassifyForm),
    )
    async def classify(request: Request, query: Annotated[schemas.ClassifyQuery, Query()]) -> Any:
        """Upload images, and get the command line's row for each, in order."""
        async with form(request, schemas.ClassifyForm) as (fields, memes):
            result = await judge(memes, fields.explain or query.explain)
        return JSONResponse([row.to_dict() for row in result.rows])

    @app.post(
        "/v1/moderations",
        responses=_POSTING,
        openapi_extra=documentation.body("application/json", schemas.ModerationRequest),
    )
    async def moderate(request: Request) -> schemas.Moderation:
        """Send images as data URLs, as to OpenAI's endpoint, and get one result for each.

        The categories are the model's labels, except benign ones. Text parts are added to each
        image's own text. It needs a model with a benign label.
        """
        require_benign(deployment.classifier.tasks, "/v1/moderations")
        async with parsed(request, moderations.memes_in) as memes:
            rows, classifier = await judge(memes)
        results = [
            moderations.result(row, classifier.tasks, bool(memes[0].context)) for row in rows
        ]
        return schemas.Moderation(
            id=f"modr-{uuid.uuid4().hex}", model=classifier.model_id, results=results
        )

    async def decide(request: Request) -> schemas.Recorded:
        """Record your own decision on these memes. Their reposts get it from now on."""
        assert loop is not None
        async with form(request, schemas.DecisionForm) as (fields, memes):
            labels = labels_in(fields.label, deployment.classifier.tasks)
            rows, _ = await batcher.classify(memes)
            await run_in_threadpool(loop.record, memes, rows, labels, fields.reviewer)
        return schemas.Recorded(ids=[row.id for row in rows], labels=labels)

    if loop:
        body = documentation.body("multipart/form-data", schemas.DecisionForm)
        app.post("/v1/decisions", responses=_POSTING, openapi_extra=body)(decide)

    @app.get("/health", responses=refusals(400, 403, 413))
    async def health() -> schemas.Health:
        """Liveness: it answers whenever the process does. It needs no token."""
        model = deployment.classifier.model_id
        return schemas.Health(status="ok", model=model, refused=deployment.refused)

    @app.get("/ready", responses=refusals(400, 403, 413, 503))
    async def ready() -> schemas.Health:
        """Readiness: 503 while the networks load or the queue is full. It needs no token."""
        if not deployment.ready or batcher.full:
            cause = "the queue is full" if deployment.ready else "the networks are loading"
            raise HTTPException(503, cause, {"Retry-After": "2"})
        return await health()

    plain: dict[int | str, dict[str, Any]] = {
        200: {"content": {"text/plain": {"schema": {"type": "string"}}}}
    }

    @app.get(
        "/metrics", response_class=Response, responses={**plain, **refusals(400, 401, 403, 413)}
    )
    async def show_metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    documentation.add_pages(app, deployment, bool(token), capacity)
    paths = {getattr(route, "path", "") for route in app.routes}
    app.add_middleware(CountRequests, metrics=metrics, paths=paths)
    return app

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

from memehub import Meme, UsageError
from memehub.toolkit import StoreUnavailableError, require_benign
from memehub_moderation.service import answers, documentation, forms, moderations, schemas
from memehub_moderation.service.batcher import Batcher, Result
from memehub_moderation.service.deployment import Deployment
from memehub_moderation.service.metrics import CountRequests
from memehub_moderation.service.overseer import Overseer
from memehub_moderation.service.people import ReviewLoop, labels_in
from memehub_moderation.service.schemas import refusals
from memehub_moderation.store.records import Post
from memehub_moderation.web.guard import failure, guarded_app

SPOT_CHECK = 0.02
_POSTING = refusals(400, 401, 403, 408, 413, 415, 429, 500, 503)
_RETRY = {"Retry-After": "2"}


def create_app(
    deployment: Deployment,
    token: str | None,
    capacity: int,
    review_bytes: int = 10**9,
    spot_check: float = SPOT_CHECK,
) -> FastAPI:
    app, metrics = guarded_app("memehub", token), deployment.metrics
    app.version = version("memehub")
    batcher = Batcher(lambda: deployment.classifier, deployment.engine, capacity, metrics)
    overseer = loop = None
    if store := deployment.store:
        overseer = Overseer(store, deployment)
        loop = ReviewLoop(store, overseer.oversight, review_bytes, spot_check, metrics)
        metrics.registry.register(overseer)
        app.router.lifespan_context = overseer.running

    @app.exception_handler(StoreUnavailableError)
    def away(_request: Request, error: StoreUnavailableError) -> Response:
        return failure(503, f"Send this again shortly, since {error}", _RETRY)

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

    async def require_store() -> None:
        if (
            overseer and not overseer.pulse.is_regular()
        ):  # spares work whose result could not be kept
            await run_in_threadpool(overseer.pulse.require)

    async def judge(memes: list[Meme], posts: list[Post], explain: bool = False) -> Result:
        await require_store()
        rows, classifier = await batcher.classify(memes, explain)
        if overseer and loop:
            rows = [overseer.restrained(row, classifier) for row in rows]
            await run_in_threadpool(loop.keep, memes, posts, rows, classifier)
            overseer.count(rows, classifier)
        metrics.count(rows)
        return Result(rows, classifier)

    @app.post(
        "/v1/classify",
        response_model=list[schemas.Classified | schemas.Unseen],
        responses=_POSTING,
        openapi_extra=documentation.body("multipart/form-data", schemas.ClassifyForm),
    )
    async def classify(request: Request, query: Annotated[schemas.ClassifyQuery, Query()]) -> Any:
        """Upload images, and get the command line's row for each, in order."""
        async with form(request, schemas.ClassifyForm) as (fields, memes, posts):
            explain = fields.explain or query.explain
            rows, classifier = await judge(memes, posts, explain)
        shown = []
        for row in rows:
            notes = await run_in_threadpool(loop.notes, row) if explain and loop else {}
            shown.append(answers.shown(row, classifier.tasks, explain, notes))
        return JSONResponse(shown)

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
            rows, classifier = await judge(memes, [Post(meme.id) for meme in memes])
        results = [
            moderations.result(row, classifier.tasks, bool(memes[0].context)) for row in rows
        ]
        return schemas.Moderation(
            id=f"modr-{uuid.uuid4().hex}", model=classifier.model_id, results=results
        )

    async def decide(request: Request) -> schemas.Recorded:
        """Record your own decision on these memes, or an appeal's. Reposts get it from now on."""
        assert loop and overseer
        async with form(request, schemas.DecisionForm) as (fields, memes, posts):
            labels = labels_in(fields.label, deployment.classifier.tasks)
            await require_store()
            rows, classifier = await batcher.classify(memes, costly=False)
            digests = await run_in_threadpool(loop.record, memes, posts, rows, labels, fields)
        overseer.count_appeals([overseer.restrained(row, classifier) for row in rows], labels)
        return schemas.Recorded(ids=[row.id for row in rows], memes=digests, labels=labels)

    async def feed(query: Annotated[schemas.FeedQuery, Query()]) -> schemas.Feed:
        """People's decisions in order, with their posts. Follow `next`, and you miss none."""
        assert loop
        await require_store()
        after, tasks = int(query.after or 0), deployment.classifier.tasks
        return await run_in_threadpool(loop.feed, after, query.limit, tasks)

    if loop:
        body = documentation.body("multipart/form-data", schemas.DecisionForm)
        app.post("/v1/decisions", responses=_POSTING, openapi_extra=body)(decide)
        app.get("/v1/decisions", responses=refusals(400, 401, 403, 413, 500, 503))(feed)

    @app.get("/health", responses=refusals(400, 403, 413))
    async def health() -> schemas.Health:
        """Liveness: it answers whenever the process does. It needs no token."""
        model = deployment.classifier.model_id
        return schemas.Health(status="ok", model=model, refused=deployment.refused)

    @app.get("/ready", responses=refusals(400, 403, 413, 503))
    async def ready() -> schemas.Health:
        """Readiness: 503 while the networks load, the queue is full or the store is away."""
        if not deployment.ready or batcher.full:
            cause = "the queue is full" if deployment.ready else "the networks are loading"
            raise HTTPException(503, cause, _RETRY)
        if (
            overseer and not overseer.pulse.is_regular()
        ):  # with no details, since this needs no token
            raise HTTPException(503, "the store of decisions is away", _RETRY)
        return await health()

    plain: dict[int | str, dict[str, Any]] = {
        200: {"content": {"text/plain": {"schema": {"type": "string"}}}}
    }

    @app.get(
        "/metrics", response_class=Response, responses={**plain, **refusals(400, 401, 403, 413)}
    )
    def show_metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    documentation.add_pages(app, deployment, bool(token), capacity)
    paths = {getattr(route, "path", "") for route in app.routes}
    app.add_middleware(CountRequests, metrics=metrics, paths=paths)
    return app

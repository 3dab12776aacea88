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

from memehub import Meme, Row, UsageError
from memehub.toolkit import StoreUnavailableError, require_benign
from memehub_moderation.runner import Job, Runner
from memehub_moderation.service import documentation, forms, moderations, schemas
from memehub_moderation.service.batcher import Batcher, Result
from memehub_moderation.service.deployment import Deployment
from memehub_moderation.service.metrics import CountRequests
from memehub_moderation.service.people import People, explained, labels_in
from memehub_moderation.service.schemas import refusals
from memehub_moderation.service.supervision import Supervision
from memehub_moderation.web.guard import failure, guarded_app

SPOT_CHECK = 0.02
_SECONDS_BETWEEN_UPDATES = 2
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
    jobs = [Job("Updating the model", deployment.step, _SECONDS_BETWEEN_UPDATES)]
    people = supervision = None
    if store := deployment.store:
        supervision = Supervision(store, deployment)
        people = People(store, deployment, supervision, review_bytes, spot_check)
        metrics.registry.register(supervision)
        jobs += [*supervision.jobs, people.job]

    @asynccontextmanager
    async def running(_app: FastAPI) -> AsyncIterator[None]:
        with Runner(*jobs):
            yield
        if supervision:
            supervision.finish()

    app.router.lifespan_context = running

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
        """It spares work whose result could not be kept."""
        if supervision and not supervision.store_is_up:
            await run_in_threadpool(supervision.require_store)

    async def judge(memes: list[Meme], explain: bool = False) -> Result:
        await require_store()
        rows, classifier = await batcher.classify(memes, explain)
        if explain:
            rows = [explained(row, classifier.tasks) for row in rows]
        if people:
            rows = await run_in_threadpool(people.answer, memes, rows, classifier, explain)
        metrics.count(rows)
        return Result(rows, classifier)

    @app.post(
        "/v1/classify",
        response_model=list[Row],
        responses=_POSTING,
        openapi_extra=documentation.body("multipart/form-data", schemas.ClassifyForm),
    )
    async def classify(request: Request, query: Annotated[schemas.ClassifyQuery, Query()]) -> Any:
        """Upload images, and get the command line's row for each, in order."""
        async with form(request, schemas.ClassifyForm) as (fields, memes):
            rows, _ = await judge(memes, fields.explain or query.explain)
        return JSONResponse([row.to_dict() for row in rows])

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
        """Record your own decision, or an appeal's.

        The first decision on a meme holds for its reposts too. A later, different one holds for
        that post alone, and new reposts then wait until a person has looked again.
        """
        assert people
        async with form(request, schemas.DecisionForm) as (fields, memes):
            labels = labels_in(fields.label, deployment.classifier.tasks)
            await require_store()
            rows, classifier = await batcher.classify(memes, costly=False)
            digests = await run_in_threadpool(
                people.record, memes, rows, classifier, labels, fields
            )
        return schemas.Recorded(ids=[row.id for row in rows], memes=digests, labels=labels)

    async def feed(query: Annotated[schemas.FeedQuery, Query()]) -> schemas.Feed:
        """People's decisions in order, with their posts. Follow `next`, and you miss none."""
        assert people and supervision
        supervision.refuse_if_hanging()
        return await run_in_threadpool(people.feed, int(query.after or 0), query.limit)

    if people:
        body = documentation.body("multipart/form-data", schemas.DecisionForm)
        app.post("/v1/decisions", responses=_POSTING, openapi_extra=body)(decide)
        failures = refusals(400, 401, 403, 413, 500, 503)
        app.get("/v1/decisions", responses=failures, response_model_exclude_unset=True)(feed)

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
        if supervision and not supervision.store_is_up:  # with no details, as this needs no token
            raise HTTPException(503, "the store of decisions is away, or takes no writes", _RETRY)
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

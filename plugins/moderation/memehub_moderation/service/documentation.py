"""/openapi.json, and /docs, which shows it and loads nothing from other hosts."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import jinja2
import pydantic
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic.json_schema import models_json_schema

from memehub.toolkit import limits
from memehub_moderation.service import schemas
from memehub_moderation.service.deployment import Deployment
from memehub_moderation.web.addresses import client_scheme
from memehub_moderation.web.guard import OPEN_PATHS

_HERE = Path(__file__).parent
_REFERENCE = "#/components/schemas/{model}"
_BODIES = (schemas.ClassifyForm, schemas.DecisionForm, schemas.ModerationRequest)


def body(content_type: str, shape: type[pydantic.BaseModel]) -> dict[str, Any]:
    """For a body that we read ourselves, to bound its memory."""
    schema = {"$ref": _REFERENCE.format(model=shape.__name__)}
    return {"requestBody": {"required": True, "content": {content_type: {"schema": schema}}}}


def add_pages(app: FastAPI, deployment: Deployment, has_token: bool, capacity: int) -> None:
    schema = app.openapi()
    _complete(schema, has_token)
    app.openapi = lambda: schema  # type: ignore[method-assign]
    source = (_HERE / "docs.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True)

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    def docs(request: Request) -> HTMLResponse:
        page = template.render(
            schema=schema,
            classifier=deployment.classifier,
            has_token=has_token,
            keeps=deployment.store is not None,
            capacity=capacity,
            limits=limits,
            base=request.base_url.replace(scheme=client_scheme(request)),
        )
        return HTMLResponse(page)

    app.mount("/static", StaticFiles(directory=_HERE / "static"))


def _complete(schema: dict[str, Any], has_token: bool) -> None:
    _, bodies = models_json_schema([(x, "validation") for x in _BODIES], ref_template=_REFERENCE)
    components = schema["components"]["schemas"]
    components |= bodies["$defs"]
    # Requests that are not valid get 400, in the same shape as every other error.
    for unused in ("HTTPValidationError", "ValidationError"):
        components.pop(unused, None)
    for path, methods in schema["paths"].items():
        for operation in methods.values():
            operation["responses"].pop("422", None)
            if has_token and path not in OPEN_PATHS:
                operation["security"] = [{"token": []}]
    if has_token:
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}

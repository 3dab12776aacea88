"""What both servers ask of every request, before any of it is read."""

from __future__ import annotations

import asyncio
import mimetypes
from collections.abc import Callable
from urllib.parse import urlsplit

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException as AnyHTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memehub import MemehubError, UsageError
from memehub.toolkit import limits
from memehub_moderation.web.addresses import is_loopback
from memehub_moderation.web.tokens import Token, sign_in_form

OPEN_PATHS = ("/health", "/ready")
_PAGES = ("/", "/docs", "/openapi.json")  # they change nothing, so a link may lead to them
_TOO_LARGE = f"the request is over the limit of {limits.REQUEST_BYTES // limits.MIB} MiB"
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; frame-ancestors 'none'; base-uri 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def failure(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    """In OpenAI's shape, so that its client shows the message."""
    kind = "invalid_request_error" if status < 500 else "server_error"
    error = {"message": message.encode(errors="replace").decode(), "type": kind}
    return JSONResponse({"error": error | {"param": None, "code": None}}, status, headers)


def guarded_app(title: str, token: str | None) -> FastAPI:
    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(title=title, docs_url=None, redoc_url=None)
    # Windows's registry may call these plain text, and a browser then refuses them.
    for suffix, kind in _STATIC_TYPES.items():
        mimetypes.add_type(kind, suffix)
    secret = Token(token) if token else None
    app.add_middleware(Guard, token=secret)
    if secret:
        for path in _PAGES:
            app.add_route(path, secret.sign_in, ["POST"], include_in_schema=False)

    @app.exception_handler(AnyHTTPException)
    def refused(_request: Request, error: AnyHTTPException) -> Response:
        return failure(error.status_code, error.detail, dict(error.headers or {}))

    @app.exception_handler(RequestValidationError)
    def malformed(_request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return failure(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")

    @app.exception_handler(MemehubError)
    def failed(_request: Request, error: MemehubError) -> Response:
        return failure(400 if isinstance(error, UsageError) else 500, str(error))

    @app.exception_handler(Exception)
    def crashed(_request: Request, error: Exception) -> Response:
        return failure(500, f"the server failed with {type(error).__name__}")

    return app


class Guard:
    def __init__(self, app: ASGIApp, token: Token | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", []), *_HEADERS]
            await send(message)

        answer: Callable = self._answer(Request(scope)) or self._app
        return await answer(scope, _bounded(receive), send_marked)

    def _answer(self, request: Request) -> Response | None:
        """None lets the request through."""
        headers = request.headers
        host = headers.get("host", "")
        try:
            name, origin = (
                urlsplit(f"//{host}").hostname,
                urlsplit(headers.get("origin", "")).netloc,
            )
        except ValueError:
            return failure(400, "the Host or Origin header is malformed")
        # Another site can point a name of its own at 127.0.0.1.
        if not self._token and not is_loopback(name or ""):
            return failure(403, "without a token, this server answers only to localhost")
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        page = request.method == "GET" and request.url.path in _PAGES
        followed = page and headers.get("sec-fetch-mode", "navigate") == "navigate"
        if (foreign and not followed) or ("origin" in headers and origin != host):
            return failure(403, "requests from another site's page are refused")
        signing_in = request.method == "POST" and request.url.path in _PAGES
        if self._token and request.url.path not in OPEN_PATHS and not signing_in:
            linked = request.query_params.get("token") if request.method == "GET" else None
            if linked and self._token.matches(linked):
                return self._token.admit(request)
            if not self._token.is_in(request):
                if page and "text/html" in headers.get("accept", ""):
                    return sign_in_form(wrong=bool(linked))
                advice = "a token is needed, as: Authorization: Bearer TOKEN"
                return failure(401, advice, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > limits.REQUEST_BYTES:
            return failure(413, _TOO_LARGE)
        return None


def _bounded(receive: Receive) -> Receive:
    """A body may come with no stated length, or never end."""
    clock = asyncio.get_running_loop().time
    size, deadline = 0, clock() + limits.BODY_SECONDS
    ended = False

    async def bounded() -> Message:
        nonlocal size, ended
        until = None if ended else min(deadline, clock() + limits.PAUSE_SECONDS)
        try:
            async with asyncio.timeout_at(until):
                message = await receive()
        except TimeoutError:
            cause = (
                f"the body paused for {limits.PAUSE_SECONDS} seconds, "
                f"or took over {limits.BODY_SECONDS}"
            )
            raise HTTPException(408, cause, {"Connection": "close"}) from None
        size, ended = size + len(message.get("body", b"")), not message.get("more_body")
        if size > limits.REQUEST_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return bounded

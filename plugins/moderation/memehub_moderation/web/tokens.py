"""The token: programs send it with each request, and a browser signs in with it once."""

from __future__ import annotations

import hashlib
import hmac
from urllib.parse import parse_qs

from fastapi import HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from memehub_moderation.web.addresses import client_scheme

_FORM_BYTES = 16_384
_FORM = """<!doctype html><html lang="en"><meta charset="utf-8"><title>memehub</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<h1>memehub</h1><p>This server needs its token, which is the MEMEHUB_TOKEN that it was started with.
Programs send it as <code>Authorization: Bearer TOKEN</code>.</p>
<form method="post"><label>Token <input type="password" name="token" required autofocus></label>
<button>Open</button></form>
"""
_WRONG = '<p role="alert"><strong>That token is wrong.</strong> Try again.</p>\n'


def sign_in_form(wrong: bool = False) -> Response:
    return HTMLResponse(_FORM + (_WRONG if wrong else ""), 401, {"WWW-Authenticate": "Bearer"})


class Token:
    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()

    def matches(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), self._secret)

    def is_in(self, request: Request) -> bool:
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        name, value = self._cookie(request)
        return (
            self.matches(bearer)
            # Headers are decoded as Latin-1, and curl sends UTF-8.
            or hmac.compare_digest(bearer.encode("latin-1"), self._secret)
            or hmac.compare_digest(request.cookies.get(name, "").encode(), value.encode())
        )

    async def sign_in(self, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _FORM_BYTES:
                raise HTTPException(413, "this is too long to be the sign-in form")
        typed = parse_qs(body.decode(errors="replace")).get("token", [""])[0]
        return self.admit(request) if self.matches(typed.strip()) else sign_in_form(wrong=True)

    def admit(self, request: Request) -> Response:
        """Set the cookie, and lead on to the same page without any query."""
        response = RedirectResponse("/" + request.url.path.lstrip("/\\"), 303)
        secure = client_scheme(request) == "https"
        response.set_cookie(*self._cookie(request), httponly=True, samesite="strict", secure=secure)
        return response

    def _cookie(self, request: Request) -> tuple[str, str]:
        """Browsers send a cookie to every port of its host. So each address has a cookie of its
        own, and the value is not the token."""
        address = request.headers.get("host", "").encode()
        name = f"memehub_{hashlib.sha256(address).hexdigest()[:8]}"
        return name, hmac.new(self._secret, address, "sha256").hexdigest()

"""How a client reached the server."""

from __future__ import annotations

import ipaddress

from fastapi import Request


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def client_scheme(request: Request) -> str:
    """The server itself speaks plain HTTP. Unless a proxy or the browser says otherwise, another
    machine is taken to come through TLS, since the opposite mistake would expose the token."""
    proxy = request.headers.get("x-forwarded-proto", "").partition(",")[0].strip().lower()
    browser = request.headers.get("origin", "").partition(":")[0]
    if "https" in (proxy, browser):
        return "https"
    if "http" in (proxy, browser) or is_loopback(request.url.hostname or ""):
        return "http"
    return "https"

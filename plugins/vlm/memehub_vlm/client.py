"""JSON over HTTP to one address, with a deadline and bounded retries. Threads may share it."""

from __future__ import annotations

import base64
import functools
import http.client
import io
import socket
from time import monotonic
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter

import memehub
from memehub_vlm.replies import LongWaitError, ServerError, one_line
from memehub_vlm.settings import Address, VlmSettings

_LONGEST_WAIT = 60  # seconds; a longer Retry-After pauses the expert instead of blocking the run
_CONNECT_TIMEOUT = 10


class _Retry(urllib3.Retry):
    def increment(self, *arguments: Any, **options: Any) -> _Retry:
        # To try again would double the wait, and the load on a server that is already slow.
        if isinstance(error := options.get("error"), urllib3.exceptions.ReadTimeoutError):
            raise error
        return super().increment(*arguments, **options)

    def get_retry_after(self, response: urllib3.BaseHTTPResponse) -> float | None:
        try:
            seconds = super().get_retry_after(response)
        except urllib3.exceptions.InvalidHeader:
            return None
        if seconds and seconds > _LONGEST_WAIT:
            raise LongWaitError(seconds, response.status)
        return seconds


class Client:
    def __init__(self, address: Address, settings: VlmSettings) -> None:
        self.address, self._timeout = address, settings.timeout
        key = settings.key.get_secret_value()
        if not (key.isascii() and key.isprintable()):
            raise memehub.UsageError("MEMEHUB_VLM_KEY holds characters that no key can have")
        self._authorization = f"Bearer {key}" if key else ""
        basic = ""
        if address.user or address.password:
            if key:
                raise memehub.UsageError("give MEMEHUB_VLM_KEY or a user in vlm.url, but not both")
            basic = base64.b64encode(f"{address.user}:{address.password}".encode()).decode()
            self._authorization = f"Basic {basic}"
        self._secrets = [x for x in (key, basic, address.password, address.user) if x]

        self._retry = _Retry(
            total=settings.retries,
            other=0,  # such as a bad certificate
            allowed_methods=None,  # asking twice changes nothing on the server
            status_forcelist=(408, 429, 500, 502, 503, 504),
            backoff_factor=0.5,
            backoff_max=8,
            raise_on_status=False,
        )
        self._session = requests.Session()
        self._session.trust_env = not address.is_loopback  # proxies and certificates
        self._session.auth = self._authorize  # even with no key, or ~/.netrc would be read
        adapter = _DeadlineAdapter(pool_maxsize=settings.concurrency, max_retries=self._retry)
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, adapter)

    def request(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """POST if there is a body, or else GET."""
        try:
            response = self._session.request(
                "GET" if body is None else "POST",
                f"{self.address.origin}{self.address.path}/{path}",
                json=body,
                timeout=(min(_CONNECT_TIMEOUT, self._timeout), self._timeout),
                allow_redirects=False,
            )
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            raise ServerError(self._describe(error)) from None  # its text holds the address
        status = response.status_code
        if status != 200:
            self._retry.get_retry_after(response.raw)  # the last try may have asked for a wait
            raise ServerError(f"the server answered HTTP {status}{self._detail(response)}", status)
        try:
            return response.json()
        except ValueError:
            raise ServerError("the server's reply is not JSON", status) from None

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._authorization:
            request.headers["Authorization"] = self._authorization
        return request

    def _describe(self, error: Exception) -> str:
        # In the body, requests calls a read timeout a ConnectionError.
        cause = error.args[0] if error.args else None
        if isinstance(cause, urllib3.exceptions.ReadTimeoutError):
            return f"the server gave no answer in {self._timeout:g} s"
        if isinstance(error, requests.exceptions.SSLError):
            return "the server's TLS or certificate was not accepted"
        if isinstance(error, requests.exceptions.ProxyError):
            return "the connection to the proxy failed"
        return "the connection to the server failed"

    def _detail(self, response: requests.Response) -> str:
        if response.status_code in (401, 403):
            return ""  # these often quote part of the key
        if response.status_code < 400:
            return ", and redirects are not followed"
        try:
            found = response.json()
        except ValueError:
            return ""
        for name in ("error", "detail", "message"):  # each server nests these in its own way
            if isinstance(found, dict) and name in found:
                found = found[name]
        if not found:
            return ""
        text = str(found)
        for secret in (*self._secrets, self.address.origin):
            text = text.replace(secret, "…")
        return f": {one_line(text, 240)}"


class _DeadlineAdapter(HTTPAdapter):
    """Its read timeout covers the whole reply. With requests alone, each byte restarts it."""

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        pool.ConnectionCls = _with_deadline(type(pool).ConnectionCls)
        return pool


@functools.cache
def _with_deadline(connection: type) -> type:
    return type(connection.__name__, (connection,), {"response_class": _Response})


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self.fp = io.BufferedReader(_Stream(self.fp.detach(), sock))


class _Stream(io.RawIOBase):
    def __init__(self, raw: Any, sock: socket.socket) -> None:
        self._raw, self._socket = raw, sock
        self._deadline = monotonic() + (sock.gettimeout() or 0)  # urllib3 has just set it

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if (left := self._deadline - monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left)
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()

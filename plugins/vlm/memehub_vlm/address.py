"""Where memes go, split into what may be shown and what may not."""

from __future__ import annotations

import ipaddress
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import memehub

EXAMPLE = "--set vlm.url=http://127.0.0.1:11434/v1"


@dataclass(frozen=True)
class Address:
    origin: str  # scheme, host and port: the only part that messages show
    host: str
    path: str = field(repr=False)
    user: str = field(repr=False)
    password: str = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Address:
        if not url.strip():
            raise memehub.UsageError(
                f"vlm needs its server's address. Give {EXAMPLE}, or set MEMEHUB_VLM_URL. "
                "A model never stores one."
            )
        with suppress(ValueError):
            parts = urlsplit(url.strip())
            # HTTP libraries disagree about where the host ends if there is a backslash.
            plain = not (parts.query or parts.fragment or "\\" in url or "@" in parts.path)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and plain:
                return cls(
                    origin=f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
                    host=parts.hostname,
                    path=parts.path.rstrip("/").removesuffix("/chat/completions"),
                    user=unquote(parts.username or ""),
                    password=unquote(parts.password or ""),
                )
        raise memehub.UsageError(
            f"vlm.url must be an http or https address with no query, as in {EXAMPLE}"
        )

    @property
    def is_loopback(self) -> bool:
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            return self.host.rstrip(".") == "localhost"
        address = getattr(address, "ipv4_mapped", None) or address
        # Servers print 0.0.0.0 as their address, and a connection to it stays on this machine.
        return address.is_loopback or address.is_unspecified

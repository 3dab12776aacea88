"""What a user may set, and the address that memes go to."""

from __future__ import annotations

import ipaddress
import os
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import pydantic

import memehub

EXAMPLE = "--set vlm.url=http://127.0.0.1:11434/v1"


def _key() -> pydantic.SecretStr:
    return pydantic.SecretStr(os.environ.get("MEMEHUB_VLM_KEY", "").strip())


class VlmSettings(memehub.Settings):
    model_config = pydantic.ConfigDict(coerce_numbers_to_str=True)  # for a model named 7

    url: memehub.Local[str] = pydantic.Field(
        default_factory=lambda: os.environ.get("MEMEHUB_VLM_URL", "")
    )
    key: memehub.Secret = pydantic.Field(default_factory=_key)
    model: str = ""
    questions: bool = True
    max_side: int = pydantic.Field(768, ge=64, le=4096)  # pixels
    concurrency: int = pydantic.Field(4, ge=1, le=64)
    timeout: float = pydantic.Field(300, gt=0, le=3600)  # seconds, for a whole reply
    retries: int = pydantic.Field(2, ge=0, le=10)
    thinking_tokens: int = pydantic.Field(2048, ge=1)  # for a model that cannot stop thinking

    @pydantic.field_validator("key")
    @classmethod
    def _from_environment(cls, key: pydantic.SecretStr) -> pydantic.SecretStr:
        """A command line is seen by other users, and kept in the shell's history."""
        if key != _key():
            raise ValueError("the key comes from the variable MEMEHUB_VLM_KEY")
        return key


@dataclass(frozen=True)
class Address:
    """Split into what may be shown and what may not."""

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

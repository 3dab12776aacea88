"""Notice that a file or folder has changed, without reading it."""

from __future__ import annotations

import os
from contextlib import suppress
from os import PathLike

from memehub.media.images import SUFFIXES
from memehub.media.remote import is_url

# A review database may lie among the memes, and changes with every decision.
_IGNORED = SUFFIXES | {".sqlite", ".sqlite-journal"}


def stamp(path: str | PathLike[str]) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def stamps(place: str | PathLike[str]) -> list[object]:
    """Images are not looked at one by one: adding or removing one changes its folder."""
    if is_url(place):
        return []
    found: list[object] = [stamp(place)]
    for folder, _, names in os.walk(place):
        others = (name for name in names if name[name.rfind(".") :].lower() not in _IGNORED)
        found += [stamp(folder), *(stamp(os.path.join(folder, name)) for name in others)]
    return found

"""Notice that a file or folder has changed, without reading it."""

from __future__ import annotations

import os
from contextlib import suppress
from os import PathLike

from memehub.media.files import DATABASES
from memehub.media.images import SUFFIXES
from memehub.media.remote import is_url


def stamp(path: str | PathLike[str]) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def stamps(place: str | PathLike[str]) -> list[object]:
    """Images count only by their entries in a folder, which are quick to list.

    A store of decisions may lie among them. It changes its folder's time with every decision.
    """
    if is_url(place) or not os.path.isdir(place):
        return [stamp(place)]
    found: list[object] = []
    with suppress(OSError), os.scandir(place) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                found.append((entry.name, stamps(entry.path)))
            elif entry.name[entry.name.rfind(".") :].lower() in SUFFIXES:
                found.append((entry.name, entry.inode()))
            elif os.path.realpath(entry.path.removesuffix("-journal")) not in DATABASES:
                found.append((entry.name, stamp(entry.path)))
    return found

"""The images of a table that `audit -o` wrote, which may be anywhere on this machine."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from memehub.errors import UnreadableError
from memehub.media.files import DiskFile, File, disk_file, list_zip
from memehub.media.meme import Meme
from memehub.progress import progress_bar


def audited_images(
    places: Sequence[str], names: Sequence[str], digests: Sequence[str], encoding: str
) -> list[list[File]]:
    """For each row, its image or nothing.

    A row must give the file's SHA-256, so a stranger's table reaches only pictures that its
    author already has.
    """

    @cache
    def zipped(place: str) -> dict[str, File]:
        files = list_zip(disk_file(Path(place)), encoding)
        return {str(file.name): file for file in files}

    @cache
    def find(place: str, name: str) -> File | None:
        path = Path(place, name)
        # To Windows, two slashes name another machine, and a cell must cause no request.
        if not os.path.isabs(place) or any(re.match(r"[\\/][\\/?]", x) for x in (place, name)):
            return None
        if place.lower().endswith(".zip") and os.path.isfile(place):
            return zipped(place).get(name)
        return DiskFile(PurePosixPath(name), str(path), path) if os.path.isfile(path) else None

    matches = []
    with progress_bar("Checking images", len(names)) as advance:
        for place, name, digest in zip(places, names, digests, strict=True):
            file = find(place, name)
            matches.append([file] if file and _has_digest(file, digest) else [])
            advance(1)
    return matches


def _has_digest(file: File, digest: str) -> bool:
    try:
        return Meme("", file).digest() == digest
    except UnreadableError:
        return False

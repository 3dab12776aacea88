"""The hashes by which memes and posts are known."""

from __future__ import annotations

import hashlib
import json
import os

from memehub import Meme


def meme_digest(meme: Meme) -> str:
    """The file's digest, unless words came with it: other words make another meme."""
    if meme.text is None and not meme.context:
        return meme.digest()
    return _hash(meme.digest(), meme.text, meme.context)


def by_id(post_id: str, file_digest: str, digest: str) -> list[str]:
    """The second is for a post whose file is known only together with its words."""
    return [_hash("post", post_id, file_digest), _hash("post", post_id, digest)]


def by_path(path: str, digest: str, url: str | None = None, author: str | None = None) -> list[str]:
    """As it was typed and in full, so that either the folder or the user may have moved."""
    return [
        _hash("path", x, digest, url or "", author or "") for x in (path, os.path.abspath(path))
    ]


def post_hashes(meme: Meme, is_request: bool) -> list[str]:
    """Empty strings for a request with no post_id."""
    if meme.post_id:
        return by_id(meme.post_id, meme.digest(), meme_digest(meme))
    return (
        ["", ""] if is_request else by_path(meme.source, meme_digest(meme), meme.url, meme.author)
    )


def _hash(*parts: str | None) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

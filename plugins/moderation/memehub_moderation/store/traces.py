"""Clear the cache of what it holds of an erased meme: its text, embeddings and experts' results."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress

from memehub import Meme, fingerprint
from memehub.toolkit import Cache, UnreadableError
from memehub_moderation.store.records import Record


def clear_cache(
    records: Sequence[Record], files: Sequence[Meme] = (), corrections: Sequence[str] = ()
) -> None:
    if not records:
        return
    cache = Cache()
    for record in records:
        texts = [*corrections, record.text]
        if kept := record.kept:
            _clear(cache, {kept.file_digest, kept.meme.digest()}, kept.meme, [*texts, kept.text])
        else:
            _clear(cache, {record.digest}, Meme("", None), texts)
    for meme in files:
        with suppress(UnreadableError):
            _clear(cache, {meme.digest()}, meme, corrections)


def _clear(cache: Cache, pictures: set[str], meme: Meme, texts: Iterable[str | None]) -> None:
    """The keys are those of `Features` and `Memes.cached`."""
    erased = cache.erase(pictures)
    read = [json.loads(erased[entry])["text"] for entry in erased if entry[0].startswith("text/")]
    frames = {int(key.partition("/")[2]) for _, key in erased if "/" in key}
    letterings = {text for text in (*read, *texts, meme.text, "") if text is not None}
    letterings |= {text.strip() for text in letterings}
    keys = set()
    for text in letterings | set(map(meme.with_caption, letterings)):
        keys |= {fingerprint(text, (p, frame)) for p in pictures for frame in (None, *frames)}
        if text:  # what is known of no words is nobody's
            keys |= {
                fingerprint(text, 0),
                hashlib.sha256(text.encode(errors="replace")).hexdigest(),
            }
    cache.erase(keys)

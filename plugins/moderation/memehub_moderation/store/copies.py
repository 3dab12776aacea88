"""The one picture that is kept of a case, so that its decision counts after its files are gone."""

from __future__ import annotations

import hashlib
import io
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, NamedTuple

import sqlalchemy as sa

from memehub import Meme
from memehub.toolkit import File, as_webp, decode_picture, limits
from memehub_moderation.store import sql
from memehub_moderation.store.schema import cases, memes, pictures
from memehub_moderation.store.store import Store, touch

_UNCHANGED_BYTES = 2 * limits.MIB  # a larger file is encoded anew, unless it would lose sound
_LARGEST = (1600, 16_000)


class Copy(NamedTuple):
    meme: Meme
    lettering: str
    picture: bytes

    @classmethod
    def of(cls, meme: Meme, lettering: str) -> Copy:
        """Make it outside a transaction, since encoding takes a while."""
        data = meme.read()
        if len(data) > _UNCHANGED_BYTES and not (picture := decode_picture(data)).sound:
            data = min(data, as_webp(picture, _LARGEST), key=len)
        return cls(meme, lettering, data)


def keep(db: sa.Connection, case: sql.Row, copy: Copy) -> int:
    """Gives the bytes that were added: none if it has a picture, or must have none."""
    if case.picture_digest or case.blocked is not None:
        return 0
    digest, size = hashlib.sha256(copy.picture).hexdigest(), len(copy.picture)
    sql.update(db, cases, {"id": case.id}, picture_digest=digest, size=size)
    sql.insert(db, pictures, [{"case_id": case.id, "data": copy.picture}])
    keep_words(db, case.id, copy.meme, copy.lettering)
    if case.labels:
        touch(db, case.id)
    return size + len(copy.meme.with_caption(copy.lettering).encode(errors="replace"))


def keep_words(db: sa.Connection, digest: str, meme: Meme, lettering: str) -> None:
    words = {"text": lettering.strip(), "supplied": meme.text is not None, "caption": meme.context}
    sql.update(db, memes, {"digest": digest}, words=sql.folded(lettering, meme.context), **words)


def kept_meme(store: Store, case: sql.Row) -> Meme:
    """From a row of `queries.CASES`. The picture, if it has one, is read only when asked for."""
    if not case.picture_digest:
        return Meme(case.name, None, context=case.caption)
    file = _KeptFile(PurePosixPath(case.id), f"{store.name}/{case.name}", store, case.id, case.size)
    text = case.text if case.supplied else None
    return Meme(case.name, file, text, context=case.caption, _digest=case.picture_digest)


@dataclass(frozen=True, eq=False)
class _KeptFile(File):
    store: Store
    case_id: str
    length: int

    def size(self) -> int:
        return self.length

    def open(self) -> IO[bytes]:
        # If the database is away, its own error goes through: the picture is not unreadable.
        with self.store.read() as db:
            row = sql.first(db, pictures, case_id=self.case_id)
        if row is None:
            raise OSError("it was erased")
        return io.BytesIO(row.data)

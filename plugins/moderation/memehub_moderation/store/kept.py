"""What the store keeps of a meme beside its decisions: a copy, and the posts that it came in."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import PurePosixPath
from typing import IO, Any

import sqlalchemy as sa

from memehub import Meme
from memehub.toolkit import File
from memehub_moderation.store import sql
from memehub_moderation.store.database import Database
from memehub_moderation.store.records import Copy, KeptMeme, Post
from memehub_moderation.store.schema import copies, pictures, posts


@dataclass(frozen=True, eq=False)
class _KeptFile(File):
    database: Database
    digest: str
    length: int

    def size(self) -> int:
        return self.length

    def open(self) -> IO[bytes]:
        # If the database is away, its own error goes through: the picture is not unreadable.
        with self.database.read() as db:
            data = db.scalar(sa.select(pictures.c.data).where(pictures.c.digest == self.digest))
        if data is None:
            raise OSError("it was erased")
        return io.BytesIO(data)


def kept_meme(database: Database, row: sa.Row[Any]) -> KeptMeme:
    """From a row of `copies`. The picture is read only when it is asked for."""
    source = f"{database.name}/{row.name}"
    file = _KeptFile(PurePosixPath(row.digest), source, database, row.digest, row.size)
    text = row.text if row.supplied else None
    meme = Meme(row.name, file, text, context=row.caption, _digest=row.picture_digest)
    return KeptMeme(row.name, row.text, row.file_digest, meme)


def add_copy(db: sa.Connection, digest: str, copy: Copy, number: int) -> None:
    row = asdict(copy)
    picture = row.pop("picture")
    row |= {"picture_digest": hashlib.sha256(picture).hexdigest(), "size": len(picture)}
    db.execute(copies.insert(), row | {"digest": digest, "number": number})
    db.execute(pictures.insert(), {"digest": digest, "data": picture})


def new_posts(db: sa.Connection, digest: str, given: Iterable[Post]) -> list[Post]:
    query = sa.select(posts.c.number).where(posts.c.digest == digest)
    return [
        post
        for post in dict.fromkeys(given)
        if db.scalar(query.where(posts.c.identity == post.identity)) is None
    ]


def add_posts(db: sa.Connection, digest: str, new: Iterable[Post], number: int) -> None:
    shared = {"digest": digest, "number": number}
    sql.insert(db, posts, [asdict(post) | shared | {"identity": post.identity} for post in new])


def posts_of(db: sa.Connection, digest: str, most: int | None = None) -> list[Post]:
    """Oldest first."""
    query = sa.select(posts.c.name, posts.c.post_id, posts.c.url, posts.c.path)
    query = query.where(posts.c.digest == digest).order_by(posts.c.number).limit(most)
    return [Post(*row) for row in db.execute(query)]


def find_posts(db: sa.Connection, text: str) -> set[str]:
    # Compared here, since SQLite folds the case of ASCII only.
    rows = db.execute(sa.select(posts.c.digest, posts.c.name, posts.c.post_id, posts.c.url))
    wanted = text.casefold()
    return {digest for digest, *fields in rows if wanted in "\n".join(fields).casefold()}

"""The store's tables. Their names have a prefix, since a platform's database has its own posts."""

from __future__ import annotations

import re
from typing import Any

import sqlalchemy as sa

FORMAT = 3
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Text(sa.TypeDecorator[str]):
    """PostgreSQL refuses NUL, and both databases refuse a file name that is not Unicode."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and storable(value)


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


_Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _key(name: str, kind: Any = Text) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _text(name: str, index: bool = False) -> sa.Column[str]:
    return sa.Column(name, Text, nullable=False, server_default="", index=index)


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


metadata = sa.MetaData()

about = sa.Table("memehub_about", metadata, _key("key"), _text("value"))

# What people did. A later row overrides an earlier one, and one key press is one action.
decisions = sa.Table(
    "memehub_decisions",
    metadata,
    _key("number", _Number),
    _text("digest", index=True),
    _text("kind"),  # label, skip or text; "gone" once its meme is
    sa.Column("task", Text),
    sa.Column("label", Text),
    sa.Column("text", Text),
    _text("note"),
    _text("time"),
    _text("reviewer"),
    _text("tab"),
    sa.Column("action", _Number, nullable=False, index=True),
    _flag("undone"),
    sa.Index("memehub_decisions_by_tab", "tab", "undone", "action"),
)

memes = sa.Table(
    "memehub_memes",
    metadata,
    _key("digest"),
    _flag("waiting"),  # a service sent it for review
    sa.Column("harm", sa.Double),
    sa.Column("repost_of", Text, index=True),
    sa.Column("conflict", sa.JSON(none_as_null=True)),
    sa.Column("spot_check", sa.JSON(none_as_null=True)),
    sa.Column("stream_day", Text),  # set if the service then sent all of its traffic
    _flag("whole"),  # its folder was reviewed whole
    _flag("any_words"),  # it was decided by its file alone, whatever words came with it
    _flag("erased"),
)

copies = sa.Table(
    "memehub_copies",
    metadata,
    _key("digest"),
    _text("name"),
    _text("text"),  # as read or supplied
    _flag("supplied"),
    _text("caption"),
    _text("file_digest", index=True),
    _text("picture_digest"),
    sa.Column("size", _Number, nullable=False),
    sa.Column("number", _Number, nullable=False),  # the order in which they came
)

pictures = sa.Table(
    "memehub_pictures", metadata, _key("digest"), sa.Column("data", sa.LargeBinary, nullable=False)
)

posts = sa.Table(
    "memehub_posts",
    metadata,
    _key("digest"),
    _key("identity"),  # a hash of the four that follow, which are too long for an index
    _text("name"),
    _text("post_id"),
    _text("url"),
    _text("path"),
    sa.Column("number", _Number, nullable=False),
    sa.Index("memehub_posts_in_order", "digest", "number"),
)

# The memes that --keep may drop: those that wait and were never labelled.
waiting = sa.Table(
    "memehub_waiting",
    metadata,
    _key("digest"),
    sa.Column("priority", sa.Double, nullable=False),
    sa.Column("number", _Number, nullable=False),
    sa.Column("size", _Number, nullable=False),
    sa.Index("memehub_waiting_in_order", "priority", "number"),
)

# The feed. Only an erasure alters a row.
events = sa.Table(
    "memehub_events",
    metadata,
    _key("number", _Number),
    _text("kind"),
    _text("digest", index=True),
    _text("name"),
    sa.Column("task", Text),
    sa.Column("label", Text),
    sa.Column("previous", Text),
    sa.Column("labels", sa.JSON, nullable=False),
    _text("reviewer"),
    _text("time"),
    _text("note"),
    sa.Column("action", _Number, nullable=False),
    sa.Column("repost_of", Text, index=True),
)

event_posts = sa.Table(
    "memehub_event_posts",
    metadata,
    _key("event", _Number),
    _key("position", _Number),
    _text("digest", index=True),
    _text("name"),
    _text("post_id"),
    _text("url"),
)

# Which memes were written to lately, so that other processes read only those again.
changes = sa.Table("memehub_changes", metadata, _key("number", _Number), _text("digest"))

leases = sa.Table(
    "memehub_leases",
    metadata,
    _key("digest"),
    _text("tab"),
    sa.Column("until", sa.Double, nullable=False),
)

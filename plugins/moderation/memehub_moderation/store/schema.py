"""The store's tables. Their names have a prefix, since a platform's database has its own posts."""

from __future__ import annotations

import json
import re
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

FORMAT = 4
Labels = dict[str, str]  # by task

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_parse = lru_cache(maxsize=1024)(json.loads)


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and both databases refuse a file name that is not Unicode."""
    return _UNSTORABLE.sub("\ufffd", text)


class Text(sa.TypeDecorator[str]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and storable(value)


class _Labels(sa.TypeDecorator[Labels]):
    """Equal labels are equal text, so that both databases can compare them. Rows share a dict."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Labels | None, dialect: sa.Dialect) -> str:
        return json.dumps(value or {}, sort_keys=True)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Labels:
        return _parse(value or "{}")


_Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _key(name: str, kind: Any = Text) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _text(name: str, index: bool = False) -> sa.Column[str]:
    return sa.Column(name, Text, nullable=False, server_default="", index=index)


def _private(name: str, nullable: bool = False) -> sa.Column[str]:
    """Text that erasing removes, of which the database must therefore keep no samples."""
    default = None if nullable else ""
    return sa.Column(name, Text, nullable=nullable, server_default=default, info={"private": True})


def _flag(name: str, index: bool = False) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false(), index=index)


def _labels(name: str) -> sa.Column[Labels]:
    return sa.Column(name, _Labels, nullable=False, server_default="{}")


metadata = sa.MetaData()

about = sa.Table("memehub_about", metadata, _key("key"), _text("value"))

# What people did, in order. One key press is one action, which may have many rows.
#   label     for the case; `post` is the one that was named, if any
#   appeal    for one post, against its case
#   confirm   for one post, in agreement with its case
#   skip, text, block
#   undo, erase, touch   they decide nothing, and tell followers that the case has changed
#   gone, void           what was erased, and what a case left behind when it joined another
decisions = sa.Table(
    "memehub_decisions",
    metadata,
    _key("number", _Number),
    _text("case_id", index=True),
    sa.Column("post", _Number, index=True),
    _text("kind"),
    sa.Column("task", Text),
    sa.Column("label", Text),
    _private("text", nullable=True),
    _private("note"),
    _text("time"),
    _text("reviewer", index=True),
    _text("tab"),
    _text("token", index=True),  # the page's id for the action, by which a repeat is known
    sa.Column("action", _Number, nullable=False, index=True),
    _flag("undone"),
    sa.Index("memehub_decisions_by_tab", "tab", "undone", "action"),
)

cases = sa.Table(
    "memehub_cases",
    metadata,
    _key("id"),  # the digest of its first meme
    sa.Column("post", _Number),  # its first
    _private("name"),
    _text("picture_digest"),  # of its kept copy, if it has one
    sa.Column("size", _Number, nullable=False, server_default="0"),
    _private("note"),  # a draft
    _flag("served"),  # a service sent it
    sa.Column("conflict", sa.JSON(none_as_null=True)),  # cases that disagree; "" is a data set
    sa.Column("stream_day", Text),  # set if the service then sent all of its traffic for review
    _flag("whole"),  # it is in a random sample of its folder
    _flag("any_words"),  # its files belong to it, whatever words come with them
    sa.Column("blocked", Text),  # set once it is erased but still blocks: its picture's hash
    # While --keep may drop it: the bytes that it takes, and its place in the order of dropping.
    sa.Column("room", _Number),
    sa.Column("priority", sa.Double),
    # The rest follows from its decisions. Only `labels.settle` writes it.
    _labels("labels"),
    _flag("open"),  # it needs a person
    sa.Column("disputed", _Number),  # the appeal that nobody has answered
    sa.Column("skipped", _Number),
    _private("correction", nullable=True),
    sa.Column("first", _Number, index=True),  # its first decision, even if that was undone
    sa.Column("last", _Number),  # its latest in force
    _private("words"),  # its correction and notes, folded for searching
    sa.Index("memehub_cases_by_priority", "priority", "post", "room"),
)
IS_MARKED = cases.c.skipped.is_not(None) | cases.c.correction.is_not(None)
sa.Index("memehub_cases_marked", cases.c.id, sqlite_where=IS_MARKED, postgresql_where=IS_MARKED)
sa.Index("memehub_cases_by_state", cases.c.open, cases.c.id)

# A file with its words. Those of a folder's undecided files are not kept.
memes = sa.Table(
    "memehub_memes",
    metadata,
    _key("digest"),
    _text("case_id", index=True),
    _text("file_digest", index=True),
    _private("text"),  # as read or supplied
    _flag("supplied"),
    _private("caption"),
    _private("words"),
)

pictures = sa.Table(
    "memehub_pictures",
    metadata,
    _key("case_id"),
    sa.Column("data", sa.LargeBinary, nullable=False, info={"private": True}),
)

posts = sa.Table(
    "memehub_posts",
    metadata,
    _key("number", _Number),
    _text("identity", index=True),  # two hashes, by either of which it is known
    _text("alias", index=True),
    _text("meme"),
    _text("case_id", index=True),
    sa.Column("joined", _Number, nullable=False),  # the store's last decision at that time
    *map(_private, ("name", "post_id", "url", "author", "path", "time", "words")),
    _labels("imported"),  # from its table, so that they count once
    _flag("done"),  # ticked on the take-down list
    # Only `labels.settle` writes these.
    _labels("labels"),
    _flag("harmful", index=True),
    _flag("own"),  # it has a label of its own
    sa.Index("memehub_posts_by_meme", "meme", "identity"),
)

# The inputs that each post was seen in.
places = sa.Table(
    "memehub_places", metadata, _key("place"), _key("post", _Number), sa.Index(None, "post")
)

# The feed. Only an erasure alters a row.
events = sa.Table(
    "memehub_events",
    metadata,
    _key("number", _Number),
    _text("kind"),
    _text("digest", index=True),
    sa.Column("task", Text),
    sa.Column("label", Text),
    sa.Column("previous", Text),
    sa.Column("labels", sa.JSON, nullable=False),
    _text("reviewer"),
    _text("time"),
    _private("note"),
    sa.Column("repost_of", Text, index=True),
)

event_posts = sa.Table(
    "memehub_event_posts",
    metadata,
    _key("event", _Number),
    _key("position", _Number),
    _text("digest", index=True),
    sa.Column("post", _Number, index=True),
    _text("post_id"),
    *map(_private, ("name", "url", "author")),
)

# Hashes of erased posts and memes, so that what is left in a folder is not offered again.
erased = sa.Table("memehub_erased", metadata, _key("hash"))

# For each erasure, the hashes of what caches and models must still lose.
erasures = sa.Table(
    "memehub_erasures",
    metadata,
    _key("number", _Number),
    _text("token", index=True),  # random, since a restored or copied store repeats numbers
    sa.Column("cache_keys", sa.JSON, nullable=False),
    sa.Column("pictures", sa.JSON, nullable=False),
)

leases = sa.Table(
    "memehub_leases",
    metadata,
    _key("case_id"),
    _text("tab"),
    sa.Column("until", sa.Double, nullable=False),
)

checks = sa.Table(
    "memehub_checks",
    metadata,
    _key("model"),
    _key("task"),
    _key("number", _Number),
    _text("case_id", index=True),  # empty once it is erased or dropped
    sa.Column("chance", sa.Double, nullable=False),  # of being drawn
    _text("time"),
    _text("week"),
    _text("outcome"),
    sa.Column("label", Text),  # the model's
    _text("harmless"),  # the model's benign labels, as JSON
    # A person's verdict is written here too, or erasing a missed meme would erase the miss.
    sa.Column("harmful", sa.Boolean),
    sa.Column("overturned", sa.Boolean),
)

traffic = sa.Table(
    "memehub_traffic",
    metadata,
    _key("week"),  # its Monday
    _key("task"),
    _key("outcome"),
    sa.Column("memes", sa.BigInteger, nullable=False),
)

stops = sa.Table(
    "memehub_traffic_stops",
    metadata,
    _key("model"),
    _key("task"),
    _key("side"),
    _text("time"),
    _text("message"),
)

# For each task, the model that a service took up last.
served = sa.Table("memehub_traffic_models", metadata, _key("task"), _text("model"))

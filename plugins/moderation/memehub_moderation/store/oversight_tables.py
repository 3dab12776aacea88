"""The tables in which services record their traffic, spot checks and stops."""

from __future__ import annotations

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Table

from memehub_moderation.store.schema import Text, metadata

traffic = Table(
    "memehub_traffic",
    metadata,
    Column("week", Text, primary_key=True),  # its Monday
    Column("task", Text, primary_key=True),
    Column("outcome", Text, primary_key=True),
    Column("memes", BigInteger, nullable=False),
)

checks = Table(
    "memehub_traffic_checks",
    metadata,
    Column("model", Text, primary_key=True),
    Column("task", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", Text, nullable=False),
    Column("chance", Double, nullable=False),
    Column("time", Text, nullable=False),
    Column("week", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("label", Text),  # the model's
    Column("harmless", Text, nullable=False),  # the model's benign labels, as JSON
    # A person's verdict is copied here, or erasing a missed meme would erase the miss.
    Column("harmful", Boolean),
    Column("overturned", Boolean),
    Index("memehub_traffic_checks_by_meme", "digest"),
)

stops = Table(
    "memehub_traffic_stops",
    metadata,
    Column("model", Text, primary_key=True),
    Column("task", Text, primary_key=True),
    Column("side", Text, primary_key=True),
    Column("time", Text, nullable=False),
    Column("message", Text, nullable=False),
)

# For each task, the model that a service took up last.
served = Table(
    "memehub_traffic_models",
    metadata,
    Column("task", Text, primary_key=True),
    Column("model", Text, nullable=False),
)

# One row: the last event of the feed whose verdict has been copied.
followed = Table(
    "memehub_traffic_cursor",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
)

TABLES = (traffic, checks, stops, served, followed)

"""Where a store is: a file's path, or a PostgreSQL address that is kept apart from its password."""

from __future__ import annotations

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

from memehub import UsageError

Place = str | os.PathLike[str]

# One slash is enough, since `Path` turns two into one.
_SCHEME = re.compile(r"\s*postgres(?:ql)?(?:\+\w+)?:/{1,2}", re.IGNORECASE)
_HOST = re.compile(r"(\[.*\]|[^:]*)(:\d*)?")
# It does not repeat the address, in which the password could not be told from the rest.
_MALFORMED = (
    "that is not an address like postgresql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE. "
    "If the password has any of / ? # [ ], write them as %2F %3F %23 %5B %5D, or use PGPASSWORD."
)
_secrets: dict[str, dict[str, str]] = {}


def is_server(place: Place) -> bool:
    return _SCHEME.match(os.fspath(place)) is not None


def parse(place: Place) -> str:
    """What may be shown and stored. An address loses its password, which this process remembers."""
    text = os.fspath(place)
    if not (scheme := _SCHEME.match(text)):
        return text
    try:
        parts = urlsplit("//" + text[scheme.end() :].strip(), allow_fragments=False)
        query = dict(pair.split("=", 1) for pair in parts.query.split("&") if pair)
    except ValueError:
        raise UsageError(_MALFORMED) from None
    hosts = parts.netloc.rpartition("@")[2]
    if "@" in parts.path or not all(map(_HOST.fullmatch, hosts.split(","))):
        raise UsageError(_MALFORMED)
    secrets = {"password": unquote(parts.password)} if parts.password else {}
    secrets |= {x: unquote(query.pop(x)) for x in ("password", "sslpassword") if x in query}
    rest = "&".join(f"{name}={value}" for name, value in query.items())
    # libpq takes the first @ before any slash for the end of the user's name.
    user, rest = (x.replace("@", "%40") for x in (parts.username or "", rest))
    address = f"postgresql://{user and user + '@'}{hosts}{parts.path}{rest and '?' + rest}"
    if secrets:
        _secrets[address] = secrets
    return address


def secrets_of(address: str) -> dict[str, str]:
    return _secrets.get(address, {})


def is_store(place: Place) -> bool:
    """Whether it is a PostgreSQL address or a SQLite file.

    Only SQLite may open the file: closing any other handle drops this process's locks on it.
    """
    if is_server(place):
        return True
    if not os.path.isfile(place) or os.path.getsize(place) < 2:  # SQLite takes those as empty
        return False
    try:
        with closing(sqlite3.connect(file_uri(Path(place)), timeout=0, uri=True)) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
    return True


def file_uri(path: Path) -> str:
    """For writing even if only to read, or SQLite could not roll back what a kill left."""
    uri = path.resolve().as_uri()
    if not uri.startswith("file:///"):  # SQLite wants a Windows share's server in the path
        uri = uri.replace("file://", "file:////", 1)
    return f"{uri}?mode=rw"

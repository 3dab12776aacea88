"""Where a store is: a file's path, or a PostgreSQL address that is kept apart from its password."""

from __future__ import annotations

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

Place = str | os.PathLike[str]

# One slash is enough, since `Path` turns two into one.
_SCHEME = re.compile(r"\s*postgres(?:ql)?(?:\+\w+)?:/{1,2}", re.IGNORECASE)
_IN_QUERY = re.compile(r"(?<=[?&])(password|sslpassword)=([^&]*)&?")
# Up to the last @, since people do not escape the characters of a password.
_AFTER_USER = re.compile(r"([^:/]*):(.*)@", re.DOTALL)
_secrets: dict[str, dict[str, str]] = {}


def is_server(place: Place) -> bool:
    return _SCHEME.match(os.fspath(place)) is not None


def parse(place: Place) -> str:
    """What may be shown and stored. An address loses its password, which this process remembers."""
    text = os.fspath(place)
    if not (scheme := _SCHEME.match(text)):
        return text
    rest = text[scheme.end() :].strip()
    secrets = {name: unquote(value) for name, value in _IN_QUERY.findall(rest)}
    rest = _IN_QUERY.sub("", rest).rstrip("?&")
    if login := _AFTER_USER.match(rest):
        secrets.setdefault("password", unquote(login[2]))
        rest = f"{login[1].replace('@', '%40')}@{rest[login.end() :]}"
    address = f"postgresql://{rest}"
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
    return f"{path.resolve().as_uri()}?mode=rw"

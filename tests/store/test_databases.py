"""Databases as they are found: pooled, strict, read-only, full, or in another encoding."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

import psycopg
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st
from psycopg.conninfo import conninfo_to_dict

import memehub
from helpers import wait_for
from memehub.toolkit import StoreUnavailableError
from memehub_moderation.store import address, schema
from memehub_moderation.store.database import Database
from postgres_server import PASSWORD

FILL_THE_DISK = """
import resource, signal
from memehub.toolkit import StoreUnavailableError
from memehub_moderation.store.database import Database
database = Database("x.sqlite")
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
for room in (10**9, 0, 10**6, 10**9):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        database.check_writable()
        print("ready")
    except StoreUnavailableError:
        print("full")
"""


def at(port, database="postgres", user="memehub"):
    return f"postgresql://{user}:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/{database}"


def administer(postgres, *statements, database="postgres"):
    with psycopg.connect(at(postgres.port, database), autocommit=True) as db:
        for statement in statements:
            db.execute(statement)


@contextmanager
def pgbouncer(postgres):
    program = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "this test needs PgBouncer: apt install pgbouncer"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        Path(folder, "users").write_text(f'"memehub" "{PASSWORD}"\n')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 2\n"
        )
        user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        with subprocess.Popen([program, "-q", "ini"], cwd=folder, user=user) as process:

            def listens():
                with socket.socket() as client:
                    return client.connect_ex(("127.0.0.1", port)) == 0

            try:
                wait_for(listens)
                yield port
            finally:
                process.terminate()


def count_together(place, writers=4, each=15):
    """Each writer opens the database, and adds rows that it numbers by counting."""
    about = schema.about
    count = sa.select(sa.func.count()).where(about.c.value == "counted")

    def write():
        database = Database(place)
        for _ in range(each):
            with database.write() as db:
                db.execute(about.insert(), {"key": str(db.scalar(count)), "value": "counted"})
        database.close()

    threads = [threading.Thread(target=write) for _ in range(writers)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    with Database(place).read() as db:
        return db.scalar(count)


@pytest.mark.system
def test_writers_share_a_pooler_in_transaction_mode(postgres):
    administer(postgres, "CREATE DATABASE pooled")
    with pgbouncer(postgres) as port:
        assert count_together(at(port, "pooled")) == 60


@pytest.mark.system
@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_writers_take_turns_whatever_the_default_isolation(postgres, level):
    name = level.replace(" ", "_")
    strict = f"ALTER DATABASE {name} SET default_transaction_isolation = '{level}'"
    administer(postgres, f"CREATE DATABASE {name}", strict)
    assert count_together(at(postgres.port, name)) == 60


@pytest.mark.system
def test_a_database_that_cannot_hold_chinese_is_refused_with_a_remedy_that_works(postgres):
    administer(postgres, "CREATE DATABASE western ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(memehub.UsageError, match="LATIN1") as raised:
        Database(at(postgres.port, "western"))
    administer(postgres, str(raised.value).partition("with: ")[2].partition(";")[0])
    Database(at(postgres.port, "memehub")).check_writable()


@pytest.mark.system
@pytest.mark.parametrize("name", ["public", "private"])
def test_a_missing_grant_comes_with_a_remedy_that_works(postgres, name):
    user = f"user_of_{name}"
    administer(postgres, f"CREATE USER {user} PASSWORD '{PASSWORD}'", f"CREATE DATABASE {user}")
    own = f"CREATE SCHEMA IF NOT EXISTS {name}", f"REVOKE CREATE ON SCHEMA {name} FROM PUBLIC"
    administer(postgres, *own, f"ALTER USER {user} SET search_path = {name}", database=user)
    with pytest.raises(memehub.MemehubError, match="GRANT") as raised:
        Database(at(postgres.port, user, user))
    administer(postgres, str(raised.value).partition("run: ")[2].partition(";")[0], database=user)
    Database(at(postgres.port, user, user)).check_writable()


@pytest.mark.system
def test_a_read_only_database_is_known_before_a_write_fails(postgres):
    administer(postgres, "CREATE DATABASE frozen")
    database = Database(at(postgres.port, "frozen"))
    database.check_writable()
    administer(postgres, "ALTER DATABASE frozen SET default_transaction_read_only = on")
    database.close()
    with pytest.raises(StoreUnavailableError, match="read-only"):
        database.check_writable()
    administer(postgres, "ALTER DATABASE frozen RESET ALL")
    database.check_writable()


def test_a_full_disk_is_known_until_a_picture_fits():
    done = subprocess.run([sys.executable, "-c", FILL_THE_DISK], capture_output=True, text=True)
    assert done.stdout.split() == ["ready", "full", "full", "ready"], done.stderr


def test_checking_leaves_the_file_as_it_was():
    database, before = Database("x.sqlite"), os.stat("x.sqlite")
    database.check_writable()
    assert os.stat("x.sqlite").st_mtime_ns == before.st_mtime_ns


def test_a_windows_share_is_not_the_host_of_a_uri():
    class Share(PureWindowsPath):
        def resolve(self):
            return self

    assert address.file_uri(Share(r"\\nas\mods\a b.db")) == "file:////nas/mods/a%20b.db?mode=rw"
    assert address.file_uri(Share(r"C:\mods\a.db")) == "file:///C:/mods/a.db?mode=rw"


@pytest.mark.parametrize("start", ["me@db:5/x", "me:secret@db:5/x", "db:5/x", "db:5"])
def test_an_at_sign_in_the_query_leaves_the_host_alone(start):
    found = conninfo_to_dict(address.parse(f"postgresql://{start}?application_name=a@b"))
    assert (found["host"], found["port"], found["application_name"]) == ("db", "5", "a@b")


@given(
    st.text(st.characters(min_codepoint=33, codec="utf-8"), min_size=1),
    st.sampled_from(["postgresql://", "postgres://", "postgresql+psycopg://", "postgresql:/"]),
)
def test_an_address_loses_its_password_however_it_is_written(password, scheme):
    escaped, safe = quote(password, safe=""), "postgresql://me@db:5/x?sslmode=require"
    for spelling in (
        f"me:{escaped}@db:5/x?sslmode=require",
        f"me:{quote(password, safe='@:&=+!$')}@db:5/x?sslmode=require",
        f"me@db:5/x?password={escaped}&sslmode=require",
        f"me@db:5/x?sslmode=require&password={escaped}",
    ):
        assert address.parse(scheme + spelling) == safe == address.parse(safe)
        assert address.secrets_of(safe) == {"password": password}


@pytest.mark.parametrize("start", ["a/", "12/", "a?", "12?", "a?b=", "a#", "[", "a@b/"])
def test_a_password_that_needs_escaping_is_refused_unshown(start):
    place = f"postgresql://me:{start}hunter2@db/x"
    with pytest.raises(memehub.UsageError, match="%2F") as raised:
        address.parse(place)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))

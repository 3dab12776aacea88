import pytest

from memehub_moderation.store.store import Store
from postgres_server import Postgres
from store_helpers import TONE


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def place(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "decisions.sqlite")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(place):
    opened = Store(place)
    opened.set_tasks([TONE])
    yield opened
    opened.close()

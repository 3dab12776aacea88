import pytest

from postgres_server import Postgres
from store_helpers import STORE, prepare, reviewing, serving


@pytest.fixture(autouse=True)
def _prepared(_in_scratch_folder, request, monkeypatch):
    prepare(request, monkeypatch)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def place(request):
    if request.param == "sqlite":
        return STORE
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def decisions(request):
    """Where `service` and `page` keep them: on both databases, if the test also takes `place`."""
    return request.getfixturevalue("place") if "place" in request.fixturenames else STORE


@pytest.fixture
def service(decisions):
    with serving("tone.toml", decisions=decisions) as client:
        yield client


@pytest.fixture
def page(decisions):
    with reviewing(decisions=decisions, policy="tone.toml") as client:
        yield client

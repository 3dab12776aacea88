import pytest

from store_helpers import prepare


@pytest.fixture(autouse=True)
def _prepared(_in_scratch_folder, request, monkeypatch):
    prepare(request, monkeypatch)

from contextlib import ExitStack

import pytest

from store_helpers import prepare, serving


@pytest.fixture(autouse=True)
def _prepared(_in_scratch_folder, request, monkeypatch):
    prepare(request, monkeypatch)


@pytest.fixture
def serve():
    """As `serving`, until the test ends."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(serving(*arguments, **options))

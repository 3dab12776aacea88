import threading
from contextlib import ExitStack

import httpx
import pytest

import memehub
from helpers import listening, wait_for
from memehub_moderation.service import overseer
from memehub_moderation.service.app import create_app
from memehub_moderation.service.deployment import Deployment


@pytest.fixture(autouse=True)
def _oversee_often(monkeypatch):
    monkeypatch.setattr(overseer, "_SECONDS_BETWEEN_LOOKS", 0.05)


@pytest.fixture
def serve():
    """serve(model) starts the service, and gives a client that has its `deployment`."""
    with ExitStack() as stack:

        def start(model, token=None, capacity=64, store=None, keep=10**9, spot_check=0, **options):
            options = {"reader": "silent"} | options
            load = memehub.zero_shot if str(model).endswith(".toml") else memehub.load
            deployment = Deployment(lambda: load(model), [model], store, **options)
            (watcher := threading.Thread(target=deployment.run, daemon=True)).start()
            stack.callback(watcher.join, 30)
            stack.callback(deployment.stop)
            url = stack.enter_context(
                listening(create_app(deployment, token, capacity, keep, spot_check))
            )
            client = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))
            client.deployment = deployment
            wait_for(lambda: client.get("ready").is_success)
            return client

        yield start

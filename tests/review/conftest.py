from pathlib import Path

import pytest

from memehub.learning.learner import Queue
from memehub.registry import components
from memehub_moderation.review import session, worker

TONE = '[tone]\nbenign = "kind"\n[tone.labels]\nkind = "a kind meme"\nrude = "a rude meme"\n'
COLOUR = '[colour.labels]\nred = "red"\ngreen = "green"\nblue = "blue"\n'


@pytest.fixture(autouse=True)
def _policies(_in_scratch_folder, monkeypatch):
    Path("tone.toml").write_text(TONE)
    Path("both.toml").write_text(TONE + COLOUR)
    monkeypatch.setattr(worker, "_SECONDS_BETWEEN_SCANS", 0.1)
    monkeypatch.setattr(session, "Queue", lambda _store_id: Queue(0))  # the id is random


@pytest.fixture(autouse=True)
def _no_real_network_unless_slow(request, monkeypatch):
    """Neither policy is about hostility, and these tests train often."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(components.find("expert", "hate_text").cls, "opt_in", True)

from pathlib import Path

import pytest

from memehub.review import worker

TONE = '[tone]\nbenign = "kind"\n[tone.labels]\nkind = "a kind meme"\nrude = "a rude meme"\n'
COLOUR = '[colour.labels]\nred = "red"\ngreen = "green"\nblue = "blue"\n'


@pytest.fixture(autouse=True)
def _policies(_in_scratch_folder, monkeypatch):
    Path("tone.toml").write_text(TONE)
    Path("both.toml").write_text(TONE + COLOUR)
    monkeypatch.setattr(worker, "_SECONDS_BETWEEN_SCANS", 0.1)

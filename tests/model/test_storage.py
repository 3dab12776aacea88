import json
import shutil
from pathlib import Path

import pytest

from helpers import QUICK, Uniform, rows, run, write_files
from memehub.testing import ToyEncoder


def test_a_model_holds_plain_data_and_a_format_number(model):
    assert {path.suffix for path in model.rglob("*.*")} == {".json", ".npz"}
    assert json.loads((model / "meta.json").read_text())["format"] == 4


def test_a_folder_that_is_not_a_model_is_never_replaced(dataset):
    write_files("mine", {"meta.json": b"{}"})
    assert "not a memehub model" in run("train", dataset, *QUICK, "-o", "mine", code=5).stderr
    assert Path("mine/meta.json").read_bytes() == b"{}"


def test_a_failed_save_keeps_the_old_model(dataset, model, install):
    class Pickler(Uniform):
        def save(self, folder):
            (folder / "state.pkl").touch()

    install(experts=[Pickler])
    shutil.copytree(model, "memehub-model")
    run("train", dataset, "--encoder", "toy", "--experts", "uniform", code=5)
    assert "clip_tfidf" in rows(run("classify", dataset))[0]["tasks"]["tone"]["experts"]


def test_another_encoder_is_an_error(dataset, model, monkeypatch):
    monkeypatch.setattr(ToyEncoder, "fingerprint", lambda self: "retrained")
    assert "differs" in run("classify", dataset, "--model", model, code=5).stderr


@pytest.mark.parametrize("victim", ["meta.json", "held_out.npz", "clip_tfidf/learned.npz"])
def test_a_damaged_model_is_refused(dataset, model, victim):
    shutil.copytree(model, "memehub-model")
    Path("memehub-model", victim).write_bytes(b"PK")
    assert "Error" in run("classify", dataset, code=5).stderr

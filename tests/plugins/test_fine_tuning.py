import os
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import memehub
import tiny
from helpers import labelled_folder, rows, run
from memehub import registry, testing

LoraQwen = registry.find("expert", "lora_qwen").cls
DualEncoder = registry.find("expert", "dual_encoder").cls


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    makers = (tiny.qwen, tiny.clip, tiny.xlm_roberta)
    return {make.__name__: make(tmp_path_factory.mktemp(make.__name__)) for make in makers}


def options(small, name, **settings):
    usual = {
        "lora_qwen": {"model": small["qwen"], "learning_rate": 5e-3, "epochs": 5, "batch_size": 4},
        "dual_encoder": {"text_model": small["xlm_roberta"], "head_rate": 3e-3, "batch_size": 8},
    }
    settings = {name: usual[name] | settings}
    return {"experts": [name], "encoder": small["clip"], "folds": 3, "settings": settings}


def probabilities(found):
    return [[p for d in row.tasks.values() for p in d.probabilities.values()] for row in found]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lora_qwen", {"four_bit": True}),
        ("dual_encoder", {"epochs": 6, "text_rate": 1e-3}),
        ("dual_encoder", {"frozen": True}),
    ],
    ids=["lora-4-bit", "dual-tuned", "dual-frozen"],
)
def test_it_learns_and_answers_the_same_after_loading(small, dataset, name, settings):
    if settings.get("frozen"):  # random features need more memes, and these cost little
        dataset = labelled_folder("more", 240, start=200)
    model = memehub.train(dataset, **options(small, name, **settings))
    unseen = labelled_folder("unseen", 12, start=100)
    for task in memehub.evaluate(unseen, model).tasks.values():
        assert task.experts[name].accuracy > 0.9
    model.save("saved")
    assert {path.suffix for path in Path("saved", name).iterdir()} >= {".safetensors"}
    before, after = (probabilities(memehub.classify(unseen, which)) for which in (model, "saved"))
    assert np.allclose(before, after, atol=1e-4)


def test_both_keep_the_contract(small):
    testing.check_expert(LoraQwen, model=small["qwen"], four_bit=False, max_tokens=200)
    testing.check_expert(DualEncoder, text_model=small["xlm_roberta"], frozen=True, epochs=2)


@pytest.mark.parametrize("name", ["lora_qwen", "dual_encoder"])
def test_an_interrupted_run_resumes_to_the_same_model(small, name, monkeypatch, cold_cache):
    dataset = labelled_folder("data", 18)
    plan = options(small, name, epochs=2, checkpoint_seconds=0)
    save, saves, dying_at = memehub.Checkpoint.save, [], None

    def counted(self, state):
        save(self, state)
        saves.append(1)
        if len(saves) == dying_at:
            raise KeyboardInterrupt

    monkeypatch.setattr(memehub.Checkpoint, "save", counted)
    whole = memehub.train(dataset, **plan).held_out[name]["tone"]
    needed, dying_at = len(saves), len(saves) + 7
    with pytest.raises(KeyboardInterrupt):
        memehub.train(dataset, **plan)
    resumed = memehub.train(dataset, **plan).held_out[name]["tone"]
    assert np.allclose(whole, resumed, atol=1e-3, equal_nan=True)
    assert len(saves) == 2 * needed
    assert not list(Path(os.environ["MEMEHUB_CACHE"]).rglob("*.pt"))


def test_likelihoods_are_whole_answers_and_the_picture_is_encoded_once(small, monkeypatch):
    from memehub_lora_qwen.network import Network

    monkeypatch.setenv("MEMEHUB_PRECISION", "fp32")
    tasks = [memehub.Task("a", ("red", "red green", "red blue")), *testing.TASKS]
    settings = LoraQwen.Settings(four_bit=False, max_tokens=500)
    network = Network(Path(small["qwen"]), settings, tasks, training=False)
    passes = []
    network.model.model.model.visual.register_forward_hook(lambda *_: passes.append(1))
    meme = testing.draw_meme("", size=(3000, 2000)), "<|image_pad|><|im_end|> " * 900
    found = network.likelihoods(*meme)
    assert len(passes) == 1 and len(set(found[0])) == 3
    for task, answers in enumerate(network._prompts.answers):
        direct = [-network.loss(*meme, task, n).item() * len(a) for n, a in enumerate(answers)]
        assert found[task] == pytest.approx(direct, abs=0.01)


def test_four_bit_weights_still_train_after_predicting(small):
    from memehub_lora_qwen.network import Network

    network = Network(Path(small["qwen"]), LoraQwen.Settings(), testing.TASKS, training=True)
    meme = testing.draw_meme("", size=(56, 56)), "hello"
    before = network.loss(*meme, 0, 0).item()
    network.likelihoods(*meme)
    network.model.train()
    (after := network.loss(*meme, 0, 0)).backward()
    assert after.item() == pytest.approx(before, abs=1e-3)
    moved = [name for name, weight in network.tuned().items() if weight.grad.any()]
    assert any("visual" in name for name in moved) and any("language" in name for name in moved)


def test_unsloth_is_asked_for_the_layers_that_peft_adapts(small, monkeypatch):
    import peft
    import transformers

    from memehub_lora_qwen import backends

    class FastVisionModel:
        def from_pretrained(name, **_):
            return transformers.AutoModelForImageTextToText.from_pretrained(name), None

        def get_peft_model(model, random_state, **lora):
            return peft.get_peft_model(model, peft.LoraConfig(**lora))

    monkeypatch.setitem(sys.modules, "unsloth", types.SimpleNamespace(**locals()))
    monkeypatch.setattr(backends, "find_spec", lambda name: True)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    folder, settings = Path(small["qwen"]), LoraQwen.Settings()
    both = [backends.open_model(folder, settings, device, True) for device in ("cuda", "cpu")]
    assert set(peft.get_peft_model_state_dict(both[0])) == set(
        peft.get_peft_model_state_dict(both[1])
    )
    assert os.environ["UNSLOTH_DISABLE_STATISTICS"]


def test_another_base_model_is_an_error(small, dataset, tmp_path):
    memehub.train(dataset, **options(small, "lora_qwen", epochs=0)).save("memehub-model")
    other = tiny.qwen(tmp_path / "other")
    (tmp_path / "other/vocab.txt").write_text("changed")
    assert (
        "not the model" in run("classify", dataset, f"--set=lora_qwen.model={other}", code=5).stderr
    )


def test_without_a_gpu_they_train_only_when_named(dataset, monkeypatch):
    monkeypatch.setenv("MEMEHUB_DEVICE", "cpu")
    said = run("train", dataset, "--encoder", "toy").stderr
    assert "Left out lora_qwen" in said and "Left out dual_encoder" in said
    assert "lora_qwen" not in rows(run("classify", dataset))[0]["tasks"]["tone"]["experts"]


def test_the_hasoc_recipe_keeps_a_tenth_back_and_five_fold_models(small, dataset):
    text = f"--set=dual_encoder.text_model={small['xlm_roberta']}"
    options = ["--recipe=hasoc", "--encoder", small["clip"], text, "--set=dual_encoder.epochs=1"]
    shown = run("train", dataset, *options).stdout
    assert "kept from all training" in shown and "Mean macro-F1" in shown
    assert memehub.load("memehub-model").meta.memes in (42, 43, 44)
    assert len(list(Path("memehub-model/dual_encoder").glob("*.safetensors"))) == 5

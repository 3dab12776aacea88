import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import memehub
import tiny
from helpers import labelled_folder, labelled_table, rows, run, write_files
from memehub import testing, toolkit
from memehub.registry import components

pytestmark = pytest.mark.slow

LoraQwen = components.find("expert", "lora_qwen").cls
DualEncoder = components.find("expert", "dual_encoder").cls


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


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    monkeypatch.setenv("USE_HUB_KERNELS", "YES")  # lora_qwen changes it for the whole process


def python(script, *arguments, **environment):
    """In a new process, for what depends on the order of imports. It prints JSON."""
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments],
        env=os.environ | {"HF_HUB_OFFLINE": "1"} | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def checkpoints():
    return list(toolkit.cache_folder().rglob("*.pt"))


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
    whole = (
        memehub.train(dataset, output="whole", **plan).validations[0].probabilities[name]["tone"]
    )
    needed, dying_at = len(saves), len(saves) + 7
    with pytest.raises(KeyboardInterrupt):
        memehub.train(dataset, **plan)
    resumed = (
        memehub.train(dataset, output="resumed", **plan).validations[0].probabilities[name]["tone"]
    )
    assert np.allclose(whole, resumed, atol=1e-3, equal_nan=True)
    assert len(saves) == 2 * needed
    assert not checkpoints()


@pytest.mark.parametrize("name", ["lora_qwen", "dual_encoder"])
def test_a_failed_save_loses_no_tuning(small, name, monkeypatch, cold_cache):
    import safetensors.torch
    import torch

    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    dataset, plan = labelled_folder("data", 18), options(small, name, epochs=1)
    first = memehub.train(dataset, **plan)
    with monkeypatch.context() as patch, pytest.raises(memehub.MemehubError, match="No space"):
        patch.setattr(safetensors.torch, "save_file", full_disk)
        first.save("model")
    assert checkpoints() and not Path("model").exists()

    monkeypatch.setattr(torch.Tensor, "backward", lambda _: pytest.fail("it was tuned again"))
    second = memehub.train(dataset, output="model", **plan)
    assert np.allclose(
        first.validations[0].probabilities[name]["tone"],
        second.validations[0].probabilities[name]["tone"],
        equal_nan=True,
    )
    assert memehub.load("model").experts == [name] and not checkpoints()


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


def test_a_model_with_linear_attention_is_tuned_and_answers(tmp_path):
    memes, targets = testing.sample(6)
    model = tiny.qwen_with_linear_attention(tmp_path)
    losses = []
    for epochs in (0, 2):
        expert = LoraQwen(
            testing.TASKS, model=model, epochs=epochs, learning_rate=5e-3, max_pixels=64 * 64
        )
        expert.fit(memes, targets)
        losses.append(-np.log(expert.predict_proba(memes)["colour"][range(6), targets["colour"]]))
    assert losses[1].mean() < losses[0].mean()


def test_a_model_that_cannot_predict_fails_before_it_is_tuned(small, monkeypatch):
    import torch

    def crop(*_):
        raise NotImplementedError

    monkeypatch.setattr("transformers.DynamicCache.crop", crop)
    monkeypatch.setattr(torch.Tensor, "backward", lambda _: pytest.fail("it was tuned"))
    with pytest.raises(NotImplementedError):
        LoraQwen(testing.TASKS, model=small["qwen"]).fit(*testing.sample(6))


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


def test_another_base_model_is_an_error(small, dataset, tmp_path):
    memehub.train(dataset, **options(small, "lora_qwen", epochs=0)).save("memehub-model")
    other = tiny.qwen(tmp_path / "other")
    (tmp_path / "other/vocab.txt").write_text("changed")
    assert (
        "not the model" in run("classify", dataset, f"--set=lora_qwen.model={other}", code=5).stderr
    )


def test_a_gpu_does_not_enrol_them(dataset, monkeypatch):
    import torch

    monkeypatch.delenv("MEMEHUB_DEVICE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert toolkit.best_device() == "cuda"
    model = memehub.train(dataset, encoder="toy")
    assert model.experts and not {"lora_qwen", "dual_encoder"} & set(model.experts)
    assert model.meta.validation == "5 folds"


def test_the_heading_says_that_an_ensemble_with_lora_qwen_is_scored_on_one_fold(small, dataset):
    settings = [f"--set=lora_qwen.model={small['qwen']}", "--set=lora_qwen.epochs=0"]
    shown = run("train", dataset, "--encoder=toy", "--experts=clip_tfidf,lora_qwen", *settings)
    asked = memehub.load("memehub-model").validations[0].validated["lora_qwen"].sum()
    assert 0 < asked < 48 / 3
    heading = f"tone: {asked} memes held out, 1 of 5 folds (all that lora_qwen was validated on)"
    assert heading in " ".join(shown.stdout.split())


def test_the_hasoc_recipe_keeps_a_tenth_back_and_five_fold_models_with_no_target_head(small):
    from safetensors.numpy import load_file

    header, *lines = labelled_table()
    table = [[*header, "Target"], *([*x, ("gender", "caste")[n % 2]] for n, x in enumerate(lines))]
    dataset = labelled_folder("data", table=table)
    text = f"--set=dual_encoder.text_model={small['xlm_roberta']}"
    options = ["--recipe=hasoc", "--encoder", small["clip"], text, "--set=dual_encoder.epochs=1"]
    result = run("train", dataset, *options)
    assert "kept from all training" in result.stdout and "leaves out Target" in result.stderr
    assert memehub.load("memehub-model").meta.memes in (42, 43, 44)
    files = list(Path("memehub-model/dual_encoder").glob("*.safetensors"))
    assert len(files) == 5
    assert {key.split(".")[1] for key in load_file(files[0]) if "heads." in key} == {"0", "1"}
    assert list(rows(run("classify", dataset / "images/0.png", "--reader=silent"))[0]["tasks"]) == [
        "colour",
        "tone",
    ]


def opened(cls, folder, **settings):
    expert = cls(testing.TASKS, **settings)
    expert.load(folder)
    return expert


def four_bit_layers(expert):
    """By name, whether each is quantised twice."""
    from bitsandbytes.nn import Linear4bit

    return {
        name: module.weight.quant_state.nested
        for name, module in expert._network.model.named_modules()
        if isinstance(module, Linear4bit)
    }


def test_only_the_language_layers_are_in_four_bits_and_quantised_twice_as_in_unsloth(small):
    expert = LoraQwen(testing.TASKS, model=small["qwen"], epochs=0)
    expert.fit(*testing.sample(6))
    layers = four_bit_layers(expert)
    assert len(layers) == 7 * tiny.LAYERS["num_hidden_layers"]
    assert all("language_model.layers" in name and twice for name, twice in layers.items())


@pytest.mark.parametrize("case", ["format 1", "another choice of layers"])
def test_an_adapter_is_served_on_the_network_that_it_was_tuned_on(
    small, case, tmp_path, monkeypatch
):
    memes, targets = testing.sample(6)
    choices = {
        "format 1": {"double": False, "skipped": None},
        "another choice of layers": {"double": True, "skipped": ["lm_head", "qkv", "q_proj"]},
    }
    tuned = LoraQwen(testing.TASKS, model=small["qwen"], learning_rate=5e-3)
    with monkeypatch.context() as patch:
        patch.setattr("memehub_lora_qwen.network.LIKE_UNSLOTH", choices[case])
        tuned.fit(memes, targets)
    if case == "format 1":
        del tuned.learned["quantisation"]
    tuned.save(tmp_path)
    served = opened(LoraQwen, tmp_path, model=small["qwen"])
    assert np.allclose(served.predict_proba(memes)["tone"], tuned.predict_proba(memes)["tone"])
    assert four_bit_layers(served) == four_bit_layers(tuned)
    assert any("visual" in name for name in four_bit_layers(served))


def test_an_adapter_that_does_not_fit_never_leaves_the_base_model_to_answer(small, tmp_path):
    memes, targets = testing.sample(6)
    tuned = LoraQwen(testing.TASKS, model=small["qwen"], epochs=0, tune_vision=False)
    tuned.fit(memes, targets)
    tuned.save(tmp_path)
    served = opened(LoraQwen, tmp_path, model=small["qwen"], tune_vision=True)
    for _ in range(2):
        with pytest.raises(memehub.ModelError, match="does not fit"):
            served.predict_proba(memes)


ASKING_FOR_KERNELS = """
import ctypes, json, platform, sys
from unittest import mock
import kernels, torch

asked = []
def get_kernel(name, **_):
    asked.append(name)
    raise ImportError(name)
kernels.get_kernel = get_kernel

def load_library(path, real=ctypes.cdll.LoadLibrary):
    library = real(path)
    library.has_avx512bf16_cpu = lambda: True
    return library

with (
    mock.patch.object(ctypes.cdll, "LoadLibrary", load_library),
    mock.patch.object(platform, "mac_ver", lambda: ("26.0",)),
    mock.patch.object(torch.backends.mps, "is_available", lambda: True),
):
    if sys.argv[1] == "guarded":
        from memehub_lora_qwen.libraries import forbid_hub_kernels
        forbid_hub_kernels()
    import bitsandbytes
bitsandbytes.backends.mps.ops._get_kernel()
assert sys.modules["kernels"] is kernels
print(json.dumps(asked))
"""


def test_bitsandbytes_asks_for_no_kernel_with_avx512_or_on_new_macos():
    assert len(python(ASKING_FOR_KERNELS, "unguarded")) == 2  # so the pretence reaches both
    assert python(ASKING_FOR_KERNELS, "guarded") == []


@pytest.mark.parametrize(
    ("cls", "setting", "base"),
    [(LoraQwen, "model", "qwen"), (DualEncoder, "text_model", "xlm_roberta")],
)
def test_transformers_asks_for_no_kernel_even_if_the_model_names_one(
    small, cls, setting, base, monkeypatch
):
    from transformers import PreTrainedModel
    from transformers.integrations import hub_kernels

    config = Path(shutil.copytree(small[base], "base"), "config.json")
    named = {"attn_implementation": "kernels-community/flash-attn2"}
    config.write_text(json.dumps(json.loads(config.read_text()) | named))
    swapped = []
    monkeypatch.setattr(hub_kernels, "get_kernel", lambda name, **_: pytest.fail(name))
    monkeypatch.setattr(PreTrainedModel, "set_use_kernels", lambda _, on, *__: swapped.append(on))
    frozen = {"frozen": True} if cls is DualEncoder else {}
    cls(testing.TASKS, **{setting: "base"}, epochs=1, **frozen).fit(*testing.sample(6))
    assert swapped == [False]


# It stands in for the import and the first call: what Unsloth then does needs a GPU.
UNSLOTH = b"""
import json, os, sys
seen = {k: v for k, v in os.environ.items() if k.startswith(("UNSLOTH", "USE_HUB"))}
seen["late"] = "transformers" in sys.modules

class FastVisionModel:
    def from_pretrained(*_, **__):
        print(json.dumps(seen), flush=True)
        os._exit(0)
"""
TRAINING_ON_A_GPU = """
import sys, memehub
from memehub import toolkit
from memehub_clip import torch_clip
from memehub_lora_qwen import backends

if sys.argv[1] == "late":
    import transformers
toolkit.best_device = lambda: "cpu" if sys._getframe(1).f_globals is vars(torch_clip) else "cuda"
backends.precision = lambda _: None
memehub.train(
    sys.argv[2],
    experts=["clip_tfidf", "lora_qwen"],
    encoder=sys.argv[3],
    settings={"lora_qwen": {"model": sys.argv[4]}},
)
"""


@pytest.mark.parametrize("when", ["early", "late"])
def test_unsloth_trains_with_a_cold_cache_and_another_expert_first(small, when, cold_cache):
    site = write_files("site", {"unsloth.py": UNSLOTH})
    path = os.pathsep.join([str(site), *sys.path])
    arguments = when, labelled_folder("data", 18), small["clip"], small["qwen"]
    found = python(TRAINING_ON_A_GPU, *map(str, arguments), PYTHONPATH=path)
    assert found["late"] == (when == "late")
    assert Path(found["UNSLOTH_COMPILE_LOCATION"]).parent == toolkit.cache_folder()
    assert found["USE_HUB_KERNELS"] == "NO" and found["UNSLOTH_DISABLE_STATISTICS"]


@pytest.fixture(scope="module")
def dual(small, dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dual") / "model"
    memehub.train(dataset, output=folder, **options(small, "dual_encoder", epochs=1))
    return folder


def vision_input(model, size):
    """The pixels that the tuned tower gets for a disc in the middle of a picture."""
    from torch.nn.modules.module import register_module_forward_pre_hook

    picture, seen = Image.new("RGB", size), []
    ImageDraw.Draw(picture).circle((size[0] / 2, size[1] / 2), min(size) / 3, "white")
    picture.save("disc.png")

    def note(module, inputs):
        if type(module).__name__ == "Conv2d":
            seen.append(inputs[0][0, 0].float().numpy())

    with register_module_forward_pre_hook(note):
        list(memehub.classify("disc.png", model, reader="silent"))
    return seen[-1]


def width_and_height(pixels):
    return (pixels > 0).any(axis=0).sum(), (pixels > 0).any(axis=1).sum()


@pytest.mark.parametrize("size", [(1800, 600), (300, 1500)])
def test_the_picture_keeps_its_proportions_before_clips_crop(dual, size):
    assert width_and_height(vision_input(dual, size)) == pytest.approx((32 * 2 / 3,) * 2, abs=1)


def test_a_format_1_dual_encoder_still_gets_the_squeezed_picture_it_was_tuned_on(dual):
    from memehub.runtime import arrays

    stem = Path(shutil.copytree(dual, "old"), "dual_encoder/learned")
    arrays.save({k: v for k, v in arrays.load(stem).items() if k != "squeezes"}, stem)
    width, height = width_and_height(vision_input("old", (1800, 600)))
    assert height > 2 * width


def test_dual_encoder_switches_fold_models_without_copying_their_weights(dual, monkeypatch):
    from torch.nn import Module

    unseen = labelled_folder("unseen", 6, start=100)
    load, shared = Module.load_state_dict, []

    def watched(network, weights, **options):
        load(network, weights, **options)
        now = network.state_dict()
        shared.append(all(now[key].data_ptr() == own.data_ptr() for key, own in weights.items()))

    monkeypatch.setattr(Module, "load_state_dict", watched)
    assigned = probabilities(memehub.classify(unseen, dual))
    assert len(shared) >= 3 and all(shared)
    monkeypatch.setattr(Module, "load_state_dict", lambda own, weights, **_: load(own, weights))
    assert np.allclose(assigned, probabilities(memehub.classify(unseen, dual)), atol=1e-6)

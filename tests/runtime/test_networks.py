import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import memehub
from helpers import encoded, write_files
from memehub import testing, toolkit
from memehub_clip.encoder import ClipEncoder
from memehub_hate_text.bert import BertEncoder

WIDTH = 64
TEXTS = [
    "When the Build  is GREEN\nat last",
    "",
    "今天天气很好 😀",
    "आज मौसम बहुत अच्छा है",
    "<eos> <pad> <b>tags</b> are text",
    "more words than fit " * 40,
]


def random_weights(name):
    """A BERT's, with the few huge channels that trained ones have."""
    dice = np.random.default_rng(list(name.encode()))
    outputs = 2 * WIDTH if "intermediate" in name else WIDTH
    if name.endswith("LayerNorm.weight"):
        return np.where(np.arange(WIDTH) == 3, 8, 1).astype(np.float32)
    if name.endswith("bias"):
        return dice.normal(0, 0.1, outputs).astype(np.float32)
    inputs = 2 * WIDTH if name.split(".", 3)[-1] == "output.dense.weight" else WIDTH
    return dice.normal(0, 0.05, (outputs, inputs)).astype(np.float32)


def bert(identity="one", weights=random_weights):
    return BertEncoder("tiny", identity, weights, layers=2, heads=2)


def words(*lengths):
    return [np.random.default_rng(n).normal(size=(n, WIDTH)).astype(np.float32) for n in lengths]


def cosines(a, b):
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def python(script, *arguments):
    tests = Path(__file__).parents[1]
    script = f"import sys; sys.path += {[str(tests), str(tests / 'runtime')]}\n{script}"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def printed(process):
    output, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return output.strip()


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.999999), ("auto", 0.9995)])
def test_bert_matches_transformers(monkeypatch, cold_cache, precision, least):
    import torch
    from transformers import BertConfig, BertModel

    monkeypatch.setenv("MEMEHUB_PRECISION", precision)
    sizes = dict.fromkeys(["vocab_size", "type_vocab_size", "max_position_embeddings"], WIDTH)
    sizes |= {"hidden_size": WIDTH, "intermediate_size": 2 * WIDTH}
    config = BertConfig(num_hidden_layers=2, num_attention_heads=2, **sizes)
    model = BertModel(config, add_pooling_layer=False).eval()
    model.load_state_dict({name: torch.tensor(random_weights(name)) for name in model.state_dict()})
    texts = words(1, 7, WIDTH)
    for text, states in zip(texts, bert().hidden_states(texts), strict=True):
        expected = model(inputs_embeds=torch.tensor(text)[None]).last_hidden_state[0]
        assert cosines(states, expected.detach().numpy()).min() > least


def test_a_text_does_not_depend_on_its_batch():
    texts = words(5, 30, 2)
    texts[1] *= 1000
    assert np.array_equal(bert().pooled(texts)[2], bert().pooled(texts[2:])[0])


def prepared_weights():
    """Every array of every network in the cache."""
    import onnx

    for path in (toolkit.cache_folder() / "networks").iterdir():
        with zipfile.ZipFile(path) as stored:
            stored.extractall(path.stem)
        for tensor in onnx.load(f"{path.stem}/graph.onnx").graph.initializer:
            yield onnx.numpy_helper.to_array(tensor)


def tiny_count(arrays):
    return sum(((x != 0) & (np.abs(x) < 1e-20)).sum() for x in arrays if x.dtype.kind == "f")


@pytest.mark.slow
def test_prepared_weights_can_neither_stall_nor_saturate_a_processor(cold_cache):
    def awkward(name):
        weights = random_weights(name)
        if weights.ndim == 2:
            weights[0], weights[1] = 1, -1
        weights[2] = 1e-30
        return weights

    bert(weights=awkward).pooled(words(4))
    testing.draw_meme("HELLO").save("hello.png")
    # In a new process, since this one may have prepared the reader's networks already.
    assert b"HELLO" in subprocess.check_output(
        [sys.executable, "-m", "memehub", "ocr", "hello.png"]
    )
    arrays = list(prepared_weights())
    assert sum(x.size for x in arrays) > 7e6 and not tiny_count(arrays)
    # Without VNNI, two neighbouring products are added in 16 bits.
    pairs = [x[::2].astype(int) + x[1::2] for x in arrays if x.dtype == np.int8]
    assert 255 * max(np.abs(x).max() for x in pairs) < 2**15


@pytest.mark.slow
def test_torch_networks_lose_their_tiny_weights_too(tmp_path):
    import tiny

    network = toolkit.open_pretrained("AutoModel", Path(tiny.clip(tmp_path)))
    network.visual_projection.weight.data[0] = 1e-30
    network.save_pretrained(tmp_path / "with tiny")
    opened = toolkit.open_pretrained("AutoModel", tmp_path / "with tiny")
    assert not tiny_count(weight.data.numpy() for weight in opened.parameters())
    assert opened.visual_projection.weight[1:].equal(network.visual_projection.weight[1:])


def test_a_network_is_prepared_once_for_each_identity(cold_cache):
    first = bert().pooled(words(4))
    assert np.array_equal(bert(weights=pytest.fail).pooled(words(4)), first)
    other = bert("two", lambda name: -random_weights(name))
    assert not np.allclose(other.pooled(words(4)), first)


@pytest.mark.parametrize("damage", ["emptied", "cut short", "one byte changed"])
def test_a_damaged_network_is_prepared_again(cold_cache, damage):
    expected = bert().pooled(words(4))
    (path,) = (toolkit.cache_folder() / "networks").iterdir()
    data = bytearray(path.read_bytes())
    data[len(data) * 3 // 4] ^= 0x40
    path.write_bytes(data[: {"emptied": 0, "cut short": 5000, "one byte changed": None}[damage]])
    assert np.array_equal(bert().pooled(words(4)), expected)
    assert np.array_equal(bert(weights=pytest.fail).pooled(words(4)), expected)


def test_a_cache_that_cannot_be_written_changes_nothing(monkeypatch, tmp_path):
    expected = bert().pooled(words(4))
    (tmp_path / "file").touch()  # permissions would not stop root
    monkeypatch.setenv("MEMEHUB_CACHE", str(tmp_path / "file" / "cache"))
    assert np.array_equal(bert().pooled(words(4)), expected)


@pytest.mark.slow
def test_preparing_survives_a_kill_and_two_processes(cold_cache):
    script = "from test_networks import bert, words; print(bert().pooled(words(4)).tolist())"
    killed = python(f"import os; os.fsync = lambda _: os._exit(9)\n{script}")
    killed.communicate(timeout=300)
    assert killed.returncode == 9
    first, second = map(printed, [python(script), python(script)])
    assert first == second == str(bert(weights=pytest.fail).pooled(words(4)).tolist())
    assert [path.name for path in (toolkit.cache_folder() / "networks").iterdir()] == ["tiny.zip"]


@pytest.fixture(scope="module")
def pictures():
    fractal = Image.effect_mandelbrot((500, 300), (-2, -1, 1, 1), 60)
    colours = [fractal, *(Image.linear_gradient("L").rotate(a).resize((500, 300)) for a in (0, 90))]
    return [testing.draw_meme("HELLO THERE"), Image.merge("RGB", colours), Image.new("RGB", (3, 1))]


@pytest.fixture(scope="module")
def from_transformers(pictures):
    import torch

    (download,) = ClipEncoder().downloads()
    folder = memehub.pretrained_folder(download.model, download.revision)
    model = toolkit.open_pretrained("AutoModel", folder, dtype="float32")
    processor = toolkit.open_pretrained("AutoImageProcessor", folder, backend="pil")
    pixels = processor(images=pictures, return_tensors="pt", input_data_format="channels_last")
    tokens = toolkit.open_pretrained("AutoTokenizer", folder)(
        [" ".join(text.lower().split()) for text in TEXTS],
        padding="max_length",
        max_length=64,
        truncation=True,
        split_special_tokens=True,
        return_tensors="pt",
    )
    with torch.inference_mode():
        images = model.get_image_features(**pixels).pooler_output
        return images.numpy(), model.get_text_features(tokens["input_ids"]).pooler_output.numpy()


# Processors differ in the last bit of floating-point sums, which changes how every later layer
# rounds. Nudging the drawn meme's pixels by that much gives cosines from 0.992 to 0.996 in int8.
@pytest.mark.slow
@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.99999), ("auto", 0.985)])
def test_siglip_matches_transformers(monkeypatch, pictures, from_transformers, precision, least):
    monkeypatch.setenv("MEMEHUB_DEVICE", "cpu")
    monkeypatch.setenv("MEMEHUB_PRECISION", precision)
    encoder = ClipEncoder()
    images, texts = encoder.embed_images(pictures), encoder.embed_texts(TEXTS)
    assert cosines(images, from_transformers[0]).min() > least
    assert cosines(texts, from_transformers[1]).min() > max(least, 0.995)
    assert np.array_equal(encoder.embed_images(pictures[1:2])[0], images[1])
    assert np.array_equal(encoder.embed_texts(TEXTS[2:3])[0], texts[2])


@pytest.mark.slow
def test_precision_is_in_the_cache_key_and_not_in_the_fingerprint(monkeypatch):
    precisions = set()
    for asked in ("auto", "fp32"):
        monkeypatch.setenv("MEMEHUB_PRECISION", asked)
        precisions.add(ClipEncoder().precision())
        assert ClipEncoder().fingerprint() == "3476127020005c680280b3a0"  # as in saved models
    assert len(precisions) == 2


@pytest.mark.slow
def test_a_cpu_run_needs_no_torch_and_a_cached_one_no_runtime(monkeypatch):
    monkeypatch.setenv("MEMEHUB_DEVICE", "cpu")
    folder = write_files("in", {"a.png": encoded(testing.draw_meme("NOT SEEN BEFORE"))})
    script = """
import memehub
from memehub import toolkit
(row,) = memehub.classify(sys.argv[1])
assert row.tasks and row.text == "NOT SEEN BEFORE", row
print(*{"torch", "transformers", "onnxruntime"} & set(sys.modules))
"""
    assert printed(python(script, folder)) == "onnxruntime"
    assert printed(python(script, folder)) == ""


def test_what_needs_torch_names_its_extra(monkeypatch, tmp_path):
    (tmp_path / "model.safetensors").touch()
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "clip"}))
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setenv("MEMEHUB_DEVICE", "cpu")
    assert ClipEncoder.unavailable() is None
    ClipEncoder().check()
    with pytest.raises(memehub.MissingComponentError, match=r"encoder .* needs torch.*\[clip\]"):
        ClipEncoder(model=str(tmp_path)).check()
    monkeypatch.setenv("MEMEHUB_DEVICE", "cuda")
    with pytest.raises(memehub.MissingComponentError, match=r"cuda needs torch.*\[clip\]"):
        ClipEncoder().check()


def test_large_is_a_pinned_model_that_needs_no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    encoder = ClipEncoder(model="large")
    encoder.check()
    (download,) = encoder.downloads()
    assert download.name == "google/siglip2-large-patch16-256"
    assert len(download.revision) == 40 and download.size > 3e9
    ClipEncoder(model=f"{download.name}@{download.revision}").check()  # as a model stores it


@pytest.mark.slow
def test_a_batch_is_halved_until_it_fits(tmp_path, monkeypatch):
    import transformers

    import tiny

    encoder, texts = ClipEncoder(model=tiny.clip(tmp_path)), list("abcdefghijk")
    expected, embed = encoder.embed_texts(texts), transformers.CLIPModel.get_text_features

    def small_device(self, input_ids, **others):
        if len(input_ids) > 3:
            raise RuntimeError("CUDA out of memory")
        return embed(self, input_ids, **others)

    monkeypatch.setattr(transformers.CLIPModel, "get_text_features", small_device)
    assert cosines(encoder.embed_texts(texts), expected).min() > 0.999


@pytest.mark.slow
@pytest.mark.parametrize("naflex", [False, True])
def test_other_siglip_models_keep_the_contract(tmp_path, naflex):
    import tiny
    from memehub import testing
    from memehub.registry import components

    cls, model = components.find("encoder", "clip").cls, tiny.siglip(tmp_path, naflex)
    testing.check_encoder(cls, model=model)
    sizes = [(40, 3), (40, 1), (300, 200), (20, 20), (20, 300)]
    assert len(cls(model=model).embed_images([testing.draw_meme("", size=x) for x in sizes])) == 5

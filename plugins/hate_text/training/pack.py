"""Write the weights that ship: python pack.py PUBLIC_DATA CHECKPOINT

Prints the scores on the development texts, on which it also calibrates.
"""

import argparse
import json
import random
from pathlib import Path

import numpy as np
import torch
from corpus import Corpus, Example
from finetune import base_folder, load_packed, open_normaliser, open_tokenizer
from network import Network, batches
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from memehub_hate_text.base import HATE, INSULT, OUTPUTS, PACKED_PREVALENCE

WEIGHTS = Path(__file__).parents[1] / "memehub_hate_text" / "weights.npz"
# Steps on each side of zero. So few compress well, and the differences are small.
_LEVELS = 15
_PUBLIC_TEXTS = 300  # from each source
_STEP_BACK = 0.15


def development_logits(examples: list[Example], weights: Path, tables: Path) -> np.ndarray:
    network, rng = Network(base_folder(), len(OUTPUTS)), random.Random(0)
    load_packed(network, weights)
    normaliser = open_normaliser(tables)
    texts = [normaliser.for_network(normaliser.plain(example.text)) for example in examples]
    tokens = [encoding.ids[:128] for encoding in open_tokenizer().encode_batch(texts)]
    logits = np.zeros((len(examples), len(OUTPUTS)))
    with torch.inference_mode():
        for rows in batches([len(row) for row in tokens], 1024, rng):
            logits[rows] = network([tokens[row] for row in rows]).numpy()
    return logits


def calibration(logits: np.ndarray, hostile: np.ndarray) -> tuple[float, float]:
    """Platt's slope and intercept, at the assumed prevalence."""
    share = PACKED_PREVALENCE
    weights = np.where(hostile, share / hostile.mean(), (1 - share) / (~hostile).mean())
    fitted = LogisticRegression().fit(logits[:, None], hostile, sample_weight=weights)
    return fitted.coef_[0, 0], fitted.intercept_[0]


def blended(trained: dict[str, torch.Tensor], start: Path) -> dict[str, torch.Tensor]:
    """A step back towards the start undoes some overfitting."""
    network = Network(base_folder(), len(OUTPUTS))
    load_packed(network, start)
    before = network.state_dict()
    return {name: tensor.lerp(before[name], _STEP_BACK) for name, tensor in trained.items()}


def differences(trained: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    """What training changed in the encoder, as small integers with a scale for each row."""
    base, arrays = load_file(base_folder() / "model.safetensors"), {}
    for key, tensor in trained.items():
        if key.startswith("encoder."):
            name = key.removeprefix("encoder.")
            change = tensor.numpy() - base[name]
            scale = np.abs(change).max(axis=-1, keepdims=True) / _LEVELS + 1e-12
            arrays[name], arrays[f"{name}.scale"] = np.rint(change / scale).astype(np.int8), scale
    return arrays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--start", type=Path, help="the packed weights that training began with")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    trained = torch.load(arguments.checkpoint)
    if arguments.start:
        trained = blended(trained, arguments.start)
    tables = arguments.checkpoint.with_name("tables.json")
    head, bias = trained["head.weight"].numpy(), trained["head.bias"].numpy()
    arrays = differences(trained) | {"head.weight": head, "head.bias": bias}
    for name, table in json.loads(tables.read_text()).items():
        arrays[name] = np.frombuffer(json.dumps(table).encode(), np.uint8)
    # Calibration is of the network as it ships, with its differences rounded.
    np.savez(arguments.output, allow_pickle=False, **arrays)
    corpus, rng = Corpus(arguments.public, development=True), random.Random(0)
    examples = [corpus.fill(line, rng) for line in corpus.written]
    examples += [x for source in corpus.public.values() for x in source[:_PUBLIC_TEXTS]]
    logits = development_logits(examples, arguments.output, tables)

    hostile = np.array([example.hostile for example in examples])
    written = np.array([example.source == "written" for example in examples])
    insult = hostile & written & [not example.groups for example in examples]
    # Uli's hate is often abuse of one person, which is not what the first output is for.
    of_groups = ~insult & [not example.source.startswith("uli") for example in examples]
    # Real posts that are both abusive and aggressive, or neither.
    clear = np.array([example.rude == example.hostile for example in examples])
    for output, rows in ((HATE, of_groups), (INSULT, insult | written & ~hostile | clear)):
        slope, intercept = calibration(logits[rows, output], hostile[rows])
        print(f"{OUTPUTS[output]}: slope {slope:.2f}, intercept {intercept:.2f}")
        head[output], bias[output] = slope * head[output], slope * bias[output] + intercept
        logits[:, output] = slope * logits[:, output] + intercept

    parts = np.array([f"{example.source} {example.language}" for example in examples])
    for part in sorted(set(parts)):
        rows = (parts == part) & ~insult
        y, scores = hostile[rows], logits[rows, HATE]
        if y.all() or not y.any():
            continue
        print(
            f"{part:25} {len(y):4} texts  AUROC {roc_auc_score(y, scores):.3f}  called hostile: "
            f"{(scores[y] > 0).mean():.0%} of hate, {(scores[~y] > 0).mean():.0%} of the rest"
        )
    np.savez_compressed(arguments.output, allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()

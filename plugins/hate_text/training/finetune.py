"""Fine-tune hate_text's network: python finetune.py PUBLIC_DATA WORK_FOLDER

Each round draws new public texts, slot fillers and noise.
"""

import argparse
import itertools
import json
import random
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from corpus import RECLAIMED, Corpus, Example
from huggingface_hub import snapshot_download
from network import Network, batches
from noise import add_noise
from romanise import romanise
from sentencepiece import SentencePieceProcessor
from spellings import spelling_table, word_counts
from tokenizers import Tokenizer

from memehub.toolkit import GROUPS
from memehub_hate_text.base import BASE, FROZEN_LAYERS, OUTPUTS, REVISION
from memehub_hate_text.normalise import Normaliser

_WRITTEN = 3300  # lines in a round
_RATE = 1.1e-4
_BATCH_TOKENS = 768
_LONGEST = 80
_SMOOTHING = 0.02
_QUOTED = 0.4
_SPEAKERS = "Me Mum Alex Sam Priya Rahul Li Wei Tom Jess Omar Kim anon user42".split()


def base_folder() -> Path:
    files = ["config.json", "tokenizer.json", "model.safetensors", "sentencepiece.bpe.model"]
    return Path(snapshot_download(BASE, revision=REVISION, allow_patterns=files))


def open_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(base_folder() / "tokenizer.json"))
    tokenizer.no_padding()
    return tokenizer


def sample_written(corpus: Corpus, size: int, rng: random.Random) -> list[Example]:
    # A line with a slot is a new text each time, so it is drawn more often.
    lines = corpus.written + [line for line in corpus.written if "{" in line.text][::2]
    # The public texts have hardly any names or slogans that stand alone.
    lines += [line for line in corpus.written if "{" in line.text and len(line.text) < 28]
    lines *= size // len(lines) + 1
    sample = [corpus.fill(line, rng) for line in rng.sample(lines, size)]
    harmless = [e for e in sample if not e.hostile and not e.groups and len(e.text) < 60]
    result = []
    for example in sample:
        if rng.random() < 0.17 and len(example.text) < 70:
            # Among harmless remarks, as in a chat, it keeps its label and its target.
            others = [e.text for e in rng.sample(harmless, 40) if e.language == example.language]
            parts = [example.text, *others[: rng.choice([1, 1, 2, 3])]]
            rng.shuffle(parts)
            if rng.random() < 0.3:
                parts = [f"{rng.choice(_SPEAKERS)}: {part}" for part in parts]
            example = replace(example, text="\n".join(parts))
        if example.language == "hi" and rng.random() < 0.3:
            example = replace(example, text=romanise(example.text, rng))
        result.append(example)
    return result


def quoted(corpus: Corpus, examples: list[Example], rng: random.Random) -> list[Example]:
    """Some short hostile lines again, inside a sentence that condemns them or agrees with them."""
    result = []
    for example in examples:
        longest = 22 if example.language == "zh" else 55
        if not (example.hostile and example.groups and len(example.text) <= longest):
            continue
        frames = corpus.frames.get(example.language.removesuffix("_latn"))
        if frames and example.source in ("written", "dynahate", "gahd") and rng.random() < _QUOTED:
            label, frame = rng.choice(frames)
            if example.language == "hi_latn":
                frame = romanise(frame, rng)
            text = frame.format(example.text.rstrip(".。।"))
            result.append(replace(example, text=text, hostile=label == "1", weight=1.0))
    return result


def reclaimed(corpus: Corpus, rng: random.Random) -> list[Example]:
    """More of the harmless uses of slurs, which the hostile uses far outnumber."""
    public = itertools.chain(*corpus.public.values())
    harmless = [e for e in public if e.groups and not e.hostile and RECLAIMED.search(e.text)]
    written = [example for example in corpus.written if RECLAIMED.search(example.text)]
    return rng.sample(harmless, 60) + [corpus.fill(e, rng) for e in rng.sample(written, 40)]


def targets(example: Example) -> tuple[list[float], list[float]]:
    """The value of each output, and its weight in the loss: 0 where the source does not say."""
    aimed = [float(group in example.groups) for group in GROUPS]
    if example.source == "written":
        hate = example.hostile and bool(example.groups)
        weights = [1.0, 0.0 if hate else 0.7] + [0.3 if example.hostile else 0.05] * len(GROUPS)
        return [float(hate), float(example.hostile), *aimed], weights
    # Public labels do not say which group is attacked, so the groups come from the lexicon.
    weights = [example.weight, 0.0] + [0.1 if example.groups else 0.0] * len(GROUPS)
    if example.rude is None:
        return [float(example.hostile), 0.0, *aimed], weights
    # Uli's hate is gendered abuse, often of one person, and its annotators often disagree.
    weights[:2] = 0.7 * example.weight, 0.4
    return [0.8 * example.hostile, (example.hostile + example.rude) / 2, *aimed], weights


def draw_round(corpus: Corpus, rng: random.Random) -> list[Example]:
    examples = corpus.sample_public(rng) + sample_written(corpus, _WRITTEN, rng)
    return examples + quoted(corpus, examples, rng) + reclaimed(corpus, rng)


def train_round(
    network: Network,
    optimiser: torch.optim.Optimizer,
    texts: list[tuple[list[int], Example]],
    progress: Callable[[], float],
    rng: random.Random,
) -> float:
    """The mean loss. The rate rises at the start of the run, and falls to nothing at its end."""
    losses = []
    for rows in batches([len(tokens) for tokens, _ in texts], _BATCH_TOKENS, rng):
        if (done := progress()) >= 1:
            break
        rate = _RATE * min(done / 0.02, 1, (1 - done) / 0.7)
        optimiser.param_groups[0]["lr"], optimiser.param_groups[1]["lr"] = rate, 10 * rate
        values, weights = torch.tensor([targets(texts[row][1]) for row in rows]).float().unbind(1)
        values[:, :2] = values[:, :2] * (1 - 2 * _SMOOTHING) + _SMOOTHING
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            network([texts[row][0] for row in rows]), values, weights, reduction="sum"
        )
        (loss / 32).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item() / len(rows))
    return sum(losses) / max(len(losses), 1)


def load_packed(network: Network, path: Path) -> None:
    state = network.state_dict()
    with np.load(path) as packed:
        for key, tensor in state.items():
            name = key.removeprefix("encoder.")
            if key.startswith("head."):
                tensor.copy_(torch.from_numpy(packed[key]))
            elif name in packed:
                tensor += torch.from_numpy(packed[name] * packed[f"{name}.scale"])


def open_normaliser(tables: Path) -> Normaliser:
    pieces = SentencePieceProcessor(str(base_folder() / "sentencepiece.bpe.model"))
    return Normaliser(tokenizer=pieces, **json.loads(tables.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public", type=Path, help="the folder of dynahate.csv, cold.csv and others")
    parser.add_argument("work", type=Path, help="where each round's weights go")
    parser.add_argument("--start", type=Path, help="packed weights to go on from")
    parser.add_argument("--minutes", type=float, default=60, help="by the clock")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    tokenizer, network = open_tokenizer(), Network(base_folder(), len(OUTPUTS))
    if arguments.start:
        load_packed(network, arguments.start)
    network.encoder.embeddings.requires_grad_(False)
    network.encoder.encoder.layer[:FROZEN_LAYERS].requires_grad_(False)
    trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
    layers = [p for name, p in trained.items() if name.startswith("encoder")]
    groups = [{"params": layers}, {"params": network.head.parameters()}]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)

    corpus, tables = Corpus(arguments.public), arguments.work / "tables.json"
    if not tables.exists():
        made = {"counts": word_counts(corpus), "spellings": spelling_table(corpus, tokenizer)}
        tables.write_text(json.dumps(made))
    normaliser, started = open_normaliser(tables), time.monotonic()

    def progress() -> float:
        return (time.monotonic() - started) / 60 / arguments.minutes

    for number in itertools.count():
        rng = random.Random(number)
        corpus.read_written()  # lines may be added while it runs
        examples = draw_round(corpus, rng)
        plain = [normaliser.plain(add_noise(example.text, rng)) for example in examples]
        encoded = tokenizer.encode_batch([normaliser.for_network(text) for text in plain])
        texts = [(x.ids, e) for x, e in zip(encoded, examples, strict=True) if len(x) <= _LONGEST]
        loss = train_round(network, optimiser, texts, progress, rng)
        print(f"round {number}: {len(texts)} texts, loss {loss:.3f}, {progress():.0%}", flush=True)
        torch.save(
            {x: p.detach() for x, p in trained.items()}, arguments.work / f"round{number}.pt"
        )
        if progress() >= 1:
            break


if __name__ == "__main__":
    main()

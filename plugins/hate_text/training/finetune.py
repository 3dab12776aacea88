"""Fine-tune hate_text's network: python finetune.py PUBLIC_DATA WORK_FOLDER

Each round draws new public texts, slot fillers and noise. A stopped run resumes at its round.
"""

import argparse
import json
import random
from dataclasses import replace
from pathlib import Path

import torch
from corpus import RECLAIMED, Corpus, Example
from huggingface_hub import snapshot_download
from network import Network, batches
from noise import add_noise
from romanise import romanise
from spellings import spelling_table
from tokenizers import Tokenizer

from memehub import GROUPS
from memehub_hate_text.base import BASE, FROZEN_LAYERS, OUTPUTS, REVISION
from memehub_hate_text.normalise import network_text

# Per round: public texts, written lines, and the learning rate at its start and end.
ROUNDS = [
    (22000, 0, 1e-4, 4e-5),
    (8000, 4500, 9e-5, 9e-5),
    (6500, 6000, 9e-5, 8e-5),
    (4500, 6500, 1e-4, 9e-5),
    (4000, 6500, 9e-5, 7e-5),
    (3000, 5500, 7e-5, 3.5e-5),
    (2500, 5500, 3.5e-5, 0.0),
    (3000, 4500, 5e-5, 0.0),
]
_BATCH_TOKENS = 512
_LONGEST = 72
_SMOOTHING = 0.02
_QUOTED = 0.4
_SPEAKERS = "Me Mum Alex Sam Priya Rahul Li Wei Tom Jess Omar Kim anon user42".split()


def base_folder() -> Path:
    files = ["config.json", "tokenizer.json", "model.safetensors"]
    return Path(snapshot_download(BASE, revision=REVISION, allow_patterns=files))


def open_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(base_folder() / "tokenizer.json"))
    tokenizer.no_padding()
    return tokenizer


def sample_written(corpus: Corpus, size: int, rng: random.Random) -> list[Example]:
    # A line with a slot is a new text each time, so it is drawn more often.
    lines = corpus.written + [line for line in corpus.written if "{" in line.text][::2]
    # So are English lines on LGBT people, whose in-jokes and sneers are hardest to tell apart.
    lines += [e for e in corpus.written if e.language == "en" and e.groups & {"gay", "trans"}]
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
        if example.source in ("written", "dynahate") and rng.random() < _QUOTED:
            label, frame = rng.choice(corpus.frames[example.language.removesuffix("_latn")])
            if example.language == "hi_latn":
                frame = romanise(frame, rng)
            text = frame.format(example.text.rstrip(".。।"))
            result.append(replace(example, text=text, hostile=label == "1", weight=1.0))
    return result


def reclaimed(corpus: Corpus, rng: random.Random) -> list[Example]:
    """More of the harmless uses of slurs, which the hostile uses far outnumber."""
    public = [e for own in corpus.public.values() for e in own if RECLAIMED.search(e.text)]
    harmless = [example for example in public if not example.hostile]
    written = [example for example in corpus.written if RECLAIMED.search(example.text)]
    return rng.sample(harmless, min(len(harmless), 200)) + [
        corpus.fill(e, rng) for e in written * 4
    ]


def targets(example: Example) -> tuple[list[float], list[float]]:
    """The value of each output, and its weight in the loss: 0 where the source does not say."""
    aimed = [float(group in example.groups) for group in GROUPS]
    if example.source != "written":
        # Public labels are about hate of groups only, and the groups come from the lexicon.
        weights = [example.weight, 0.0] + [0.1 if example.groups else 0.0] * len(GROUPS)
        return [float(example.hostile), 0.0, *aimed], weights
    hate = example.hostile and bool(example.groups)
    weights = [1.0, 0.0 if hate else 0.7] + [0.3 if hate else 0.05] * len(GROUPS)
    return [float(hate), float(example.hostile), *aimed], weights


def train_round(
    network: Network,
    optimiser: torch.optim.Optimizer,
    tokens: list[list[int]],
    examples: list[Example],
    rates: tuple[float, float],
    rng: random.Random,
) -> None:
    steps = batches([len(row) for row in tokens], _BATCH_TOKENS, rng)
    total = 0.0
    for step, rows in enumerate(steps, 1):
        rate = (rates[0] + (rates[1] - rates[0]) * step / len(steps)) * min(1, step / 20)
        optimiser.param_groups[0]["lr"], optimiser.param_groups[1]["lr"] = rate, 20 * rate
        values, weights = torch.tensor([targets(examples[row]) for row in rows]).float().unbind(1)
        values[:, :2] = values[:, :2] * (1 - 2 * _SMOOTHING) + _SMOOTHING
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            network([tokens[row] for row in rows]), values, weights, reduction="sum"
        )
        (loss / 32).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        total += loss.item() / len(rows)
        if step % 100 == 0:
            print(f"step {step} of {len(steps)}: loss {total / 100:.3f}", flush=True)
            total = 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public", type=Path, help="the folder of dynahate.csv, cold.csv and others")
    parser.add_argument("work", type=Path, help="where each round's weights go")
    parser.add_argument("--rounds", type=int, default=len(ROUNDS), help="stop after this many")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    tokenizer, network = open_tokenizer(), Network(base_folder(), len(OUTPUTS))
    network.encoder.embeddings.requires_grad_(False)
    network.encoder.encoder.layer[:FROZEN_LAYERS].requires_grad_(False)
    trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
    layers = [p for name, p in trained.items() if name.startswith("encoder")]
    groups = [{"params": layers}, {"params": network.head.parameters()}]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
    for number, (public, written, *rates) in enumerate(ROUNDS[: arguments.rounds]):
        checkpoint = arguments.work / f"round{number}.pt"
        if checkpoint.exists():
            network.load_state_dict(torch.load(checkpoint), strict=False)
            continue
        rng, corpus = random.Random(number), Corpus(arguments.public)
        spellings = spelling_table(corpus, tokenizer)
        examples = corpus.sample_public(public, rng) + sample_written(corpus, written, rng)
        examples += quoted(corpus, examples, rng)
        if number == len(ROUNDS) - 1:
            examples += reclaimed(corpus, rng)
        texts = [network_text(add_noise(example.text, rng), spellings) for example in examples]
        tokens = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
        rows = [row for row, ids in enumerate(tokens) if len(ids) <= _LONGEST]
        print(f"round {number}: {len(rows)} texts, from {len(corpus.written)} lines", flush=True)
        tokens, examples = [tokens[row] for row in rows], [examples[row] for row in rows]
        train_round(network, optimiser, tokens, examples, (rates[0], rates[1]), rng)
        checkpoint.with_suffix(".json").write_text(json.dumps(spellings))
        torch.save({name: p.detach() for name, p in trained.items()}, checkpoint)


if __name__ == "__main__":
    main()

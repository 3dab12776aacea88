"""The training loop."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

import memehub
from memehub_lora_qwen.network import Network


def tune(
    network: Network, memes: memehub.Memes, targets: memehub.Targets, checkpoint: memehub.Checkpoint
) -> None:
    settings = network.settings
    examples = _examples(network, targets)
    size = settings.batch_size
    batches = [examples[start : start + size] for start in range(0, len(examples), size)]
    weights = list(network.tuned().values())
    optimiser = _optimiser(weights, settings, network.device)
    scaler = torch.amp.GradScaler(enabled=network.dtype == torch.float16)
    done = 0
    if state := checkpoint.load():
        network.restore(state["adapter"])
        optimiser.load_state_dict(state["optimiser"])
        scaler.load_state_dict(state["scaler"])
        done = state["done"]
    images, texts = memes.images(), memes.texts()
    network.model.train()
    with memehub.progress_bar("Tuning lora_qwen", sum(map(len, batches[done:]))) as advance:
        for step in range(done, len(batches)):
            torch.manual_seed(settings.seed + step)  # so that a resumed run is the same run
            rising = (step + 1) / (settings.warmup_steps + 1)
            falling = (len(batches) - step) / max(len(batches) - settings.warmup_steps, 1)
            optimiser.param_groups[0]["lr"] = settings.learning_rate * min(rising, falling)
            # One at a time, so that no model's inputs need padding.
            for row, task, label in batches[step]:
                loss = network.loss(images[row], texts[row], task, label)
                scaler.scale(loss / len(batches[step])).backward()
                advance(1)
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()
            if checkpoint.due() or step == len(batches) - 1:
                states = {"optimiser": optimiser.state_dict(), "scaler": scaler.state_dict()}
                checkpoint.save({"adapter": network.adapter(), "done": step + 1, **states})


def _examples(network: Network, targets: memehub.Targets) -> list[tuple[int, int, int]]:
    """The meme, task and label of every example, over all epochs."""
    random = np.random.default_rng(network.settings.seed)
    examples = []
    for _ in range(network.settings.epochs):
        epoch = []
        for index, task in enumerate(network.tasks):
            rows, y = targets.labelled(task)
            for label in np.unique(y):
                own = random.permutation(rows[y == label])
                if network.settings.oversample:
                    own = np.resize(own, np.bincount(y).max())
                epoch += [(int(row), index, int(label)) for row in own]
        examples += [epoch[place] for place in random.permutation(len(epoch))]
    return examples


def _optimiser(weights: list[torch.Tensor], settings: Any, device: str) -> Any:
    from bitsandbytes.optim import AdamW8bit

    kind = torch.optim.AdamW if device == "mps" else AdamW8bit  # which has no kernel for MPS
    return kind(weights, lr=settings.learning_rate, weight_decay=settings.weight_decay)

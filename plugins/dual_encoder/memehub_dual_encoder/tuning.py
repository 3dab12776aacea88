"""Train one fold model."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

import memehub
from memehub import toolkit
from memehub_dual_encoder.network import Fusion, Weights

# Stopping on the fold's held-out memes would flatter their score, so a share is kept for it.
_STOPPING_SHARE = 0.1


def tune(
    network: Fusion,
    memes: memehub.Memes,
    targets: memehub.Targets,
    seed: int,
    checkpoint: memehub.Checkpoint,
) -> Weights:
    settings = network.settings
    state: dict[str, Any] = checkpoint.load() or {"done": 0, "loss": np.inf, "waited": 0}
    if state.get("finished"):
        return state["best"]
    everything = np.arange(len(memes))
    splits = toolkit.make_split(targets, _STOPPING_SHARE, seed)
    train, check = splits[0] if splits else (everything, everything)
    network.towers.prepare(memes)
    optimiser = _optimiser(network)
    if state["done"]:
        network.load_state_dict(state.pop("weights"))
        optimiser.load_state_dict(state.pop("optimiser"))
    costs = _costs(network, targets)
    steps = -(-len(train) // settings.batch_size)
    total = settings.epochs * steps
    with memehub.progress_bar("Tuning a fold model, at most", total - state["done"]) as advance:
        while state["done"] < total and state["waited"] < settings.patience:
            epoch, step = divmod(state["done"], steps)
            order = np.random.default_rng([seed, epoch]).permutation(train)
            rows = order[step * settings.batch_size :][: settings.batch_size]
            # Seeded by the step, so that a resumed run is the same run.
            random = np.random.default_rng([seed, epoch, step + 1])
            _step(network, memes[rows], targets.take(rows), costs[rows], random)
            optimiser.step()
            optimiser.zero_grad()
            state["done"] += 1
            if step == steps - 1:
                logits = torch.tensor(network.logits(memes[check]))
                parts = logits.split([len(task.labels) for task in network.tasks], dim=1)
                loss = float(_loss(network, parts, targets.take(check), costs[check]))
                state["waited"] += 1
                if loss < state["loss"] or "best" not in state:
                    state |= {"loss": loss, "waited": 0, "best": network.weights()}
            if checkpoint.due():
                now = {"weights": network.state_dict(), "optimiser": optimiser.state_dict()}
                checkpoint.save(state | now)
            advance(1)
    checkpoint.save({"finished": True, "best": state["best"]})
    return state["best"]


def _step(
    network: Fusion,
    memes: memehub.Memes,
    targets: memehub.Targets,
    costs: np.ndarray,
    random: np.random.Generator,
) -> None:
    torch.manual_seed(random.integers(2**32))
    network.train()
    for start in range(0, len(memes), network.at_once):
        rows = np.arange(len(memes))[start : start + network.at_once]
        inputs = network.towers.inputs(memes[rows], random if network.settings.augment else None)
        (_loss(network, network(*inputs), targets.take(rows), costs[rows]) / len(memes)).backward()


def _costs(network: Fusion, targets: memehub.Targets) -> np.ndarray:
    """Per meme and task, the inverse frequency of its label; 0 where it has none."""
    costs = np.zeros((len(targets.groups), len(network.tasks)), dtype=np.float32)
    for column, task in enumerate(network.tasks):
        rows, y = targets.labelled(task)
        costs[rows, column] = toolkit.balanced_weights(y)
    return costs


def _loss(network: Fusion, logits: Any, targets: memehub.Targets, costs: np.ndarray) -> Any:
    losses = [
        torch.nn.functional.cross_entropy(
            own,
            torch.tensor(targets[task.name], device=own.device),
            reduction="none",
            ignore_index=memehub.MISSING,
        )
        for task, own in zip(network.tasks, logits, strict=True)
    ]
    return (torch.stack(losses, dim=1) * torch.tensor(costs, device=logits[0].device)).sum()


def _optimiser(network: Fusion) -> Any:
    settings = network.settings
    rates = {"towers.vision.": settings.vision_rate, "towers.text.": settings.text_rate}
    groups: dict[float, list[torch.Tensor]] = {}
    for name, weight in network.named_parameters():
        rate = next((r for start, r in rates.items() if name.startswith(start)), settings.head_rate)
        groups.setdefault(rate, []).append(weight)
    return torch.optim.Adam([{"params": own, "lr": r} for r, own in groups.items()], fused=True)

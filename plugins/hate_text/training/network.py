"""The network as it is trained: the base encoder, mean pooling and one linear layer."""

import random
from pathlib import Path

import torch
from transformers import AutoModel

from memehub.toolkit import has_bf16

PAD = 1


class Network(torch.nn.Module):
    def __init__(self, base: Path, outputs: int) -> None:
        super().__init__()
        # Dropout is slow on a CPU, and few texts are seen twice in the same form.
        self.encoder = AutoModel.from_pretrained(
            base,
            add_pooling_layer=False,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
            attn_implementation="eager",  # half as fast again in bfloat16 on a CPU
        )
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, outputs)

    def pooled(self, tokens: list[list[int]]) -> torch.Tensor:
        width = max(map(len, tokens))
        ids = torch.tensor([row + [PAD] * (width - len(row)) for row in tokens])
        mask = ids != PAD
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16("cpu")):
            states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def forward(self, tokens: list[list[int]]) -> torch.Tensor:
        return self.head(self.pooled(tokens))


def batches(lengths: list[int], size: int, rng: random.Random) -> list[list[int]]:
    """Rows in shuffled batches of about `size` tokens, each of one length to spare padding."""
    order = sorted(range(len(lengths)), key=lambda row: (lengths[row], rng.random()))
    result: list[list[int]] = [[]]
    for row in order:
        if (len(result[-1]) + 1) * lengths[row] > size and result[-1]:
            result.append([])
        result[-1].append(row)
    rng.shuffle(result)
    return result

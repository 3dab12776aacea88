"""Which layers are in 4 bits, and how. An adapter fits only the network that it was tuned on."""

from __future__ import annotations

import re
from typing import Any, TypedDict

import torch


class Quantisation(TypedDict):
    double: bool  # whether the scales are quantised too
    skipped: list[str] | None  # patterns for whole layers; None is transformers' default


# unsloth_zoo's SKIP_QUANTIZATION_MODULES (2026.12), less the heads of other kinds of model.
_UNSLOTH_SKIPS = (
    *("visual", "vision_tower", "vision_embedder", "embed_vision", "audio_tower", "embed_audio"),
    *("merger", "multi_modal_projector", "modality_projection", "mm_projector"),
    *("router", "mlp.gate", "block_sparse_moe.gate", "moe.gate", "shared_expert_gate"),
    *("mamba", "lm_head"),
)

# Unsloth finds these anywhere in a layer's name; transformers would look only at its two ends.
LIKE_UNSLOTH = Quantisation(
    double=True, skipped=[rf"(.*\.)?{re.escape(name)}(\..*)?$" for name in _UNSLOTH_SKIPS]
)


def quantisation_of(model: Any) -> Quantisation | None:
    """Read from the adapted network itself, since Unsloth's choice varies by version and model."""
    from bitsandbytes.nn import Linear4bit

    layers = {
        name.removesuffix(".base_layer"): module
        for name, module in model.get_base_model().named_modules()
        if isinstance(module, torch.nn.Linear) and ".lora_" not in name
    }
    quantised = {name: layer for name, layer in layers.items() if isinstance(layer, Linear4bit)}
    if not quantised:
        return None
    return Quantisation(
        double=any(layer.weight.quant_state.nested for layer in quantised.values()),
        skipped=[f"{re.escape(name)}$" for name in layers if name not in quantised],
    )

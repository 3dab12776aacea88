"""The base model with a fresh adapter, through Unsloth or PEFT. Both build the same network."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, TypedDict

import torch

import memehub
from memehub import toolkit
from memehub_lora_qwen.libraries import forbid_hub_kernels, import_unsloth

_BLOCK = re.compile(r"\.(layers|blocks)\.\d+\.")
_VISION = re.compile("vision|visual")


class Quantisation(TypedDict):
    """Which layers are in 4 bits, and how. An adapter fits only the network it was tuned on."""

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


def precision(device: str) -> torch.dtype:
    if toolkit.has_bf16(device):
        return torch.bfloat16
    half = device.startswith("cuda") and not toolkit.full_precision()
    return torch.float16 if half else torch.float32


def open_model(
    folder: Path, settings: Any, device: str, training: bool, quantisation: Quantisation
) -> Any:
    torch.manual_seed(settings.seed)
    forbid_hub_kernels()
    if training and settings.unsloth and device == "cuda" and (unsloth := import_unsloth()):
        return _with_unsloth(unsloth, folder, settings, device)
    return _with_peft(folder, settings, device, quantisation)


def _with_unsloth(unsloth: Any, folder: Path, settings: Any, device: str) -> Any:
    model, _ = unsloth.from_pretrained(
        str(folder),
        max_seq_length=settings.max_tokens,
        dtype=precision(device),
        load_in_4bit=settings.four_bit,
        use_exact_model_name=True,  # or it would download its own copy
        local_files_only=True,
        return_logits=True,
        random_state=settings.seed,
    )
    return unsloth.get_peft_model(model, random_state=settings.seed, **_lora(model, settings))


def _with_peft(folder: Path, settings: Any, device: str, quantisation: Quantisation) -> Any:
    import peft
    import transformers

    options: dict[str, Any] = {"dtype": precision(device), "device_map": {"": device}}
    if settings.four_bit:
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=options["dtype"],
            bnb_4bit_use_double_quant=quantisation["double"],
            llm_int8_skip_modules=quantisation["skipped"],
        )
    model, report = toolkit.open_pretrained(
        "AutoModelForImageTextToText", folder, output_loading_info=True, **options
    )
    if report["missing_keys"]:
        raise memehub.UsageError(f"{settings.model} is not a whole image-text model")
    for module in model.modules():
        # That path repacks the weights at the first prediction, after which they cannot train.
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
    if device != "cpu":  # a GPU runs out of memory sooner than out of time
        model.gradient_checkpointing_enable({"use_reentrant": False})
    return peft.get_peft_model(model, peft.LoraConfig(**_lora(model, settings)))


def _lora(model: Any, settings: Any) -> dict[str, Any]:
    """Every attention and MLP layer. Unsloth and PEFT both take a pattern as it is."""
    layers = [
        re.escape(name)
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear)
        and _BLOCK.search(name)
        and (settings.tune_vision or not _VISION.search(name))
    ]
    return {
        "r": settings.rank,
        "lora_alpha": settings.alpha,
        "lora_dropout": settings.dropout,
        "bias": "none",
        "target_modules": "|".join(layers),
    }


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

"""The real architectures, a few thousand weights wide, with random weights."""

import json

import tokenizers
import torch
import transformers as tf

LAYERS = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
MARKS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>"]
MARKS += ["<|image_pad|>", "<|video_pad|>"]
CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% for part in m.content %}"
    "{{ part.text if part.type == 'text' else '<|vision_start|><|image_pad|><|vision_end|>' }}"
    "{% endfor %}<|im_end|>\n{% endfor %}"
)


def save_tokenizer(folder, closed=True):
    bpe = tokenizers.ByteLevelBPETokenizer()
    words = 'The meme\'s text: Classify this meme for "tone colour". Answer with one of: red, '
    words += "green, blue. kind, rude. have a lovely day go away you fool user assistant"
    bpe.train_from_iterator([words] * 2, vocab_size=400, special_tokens=MARKS, show_progress=False)
    bpe.post_processor = tokenizers.processors.TemplateProcessing(
        f"$A {MARKS[2]}" if closed else "$A", special_tokens=[(MARKS[2], 2)]
    )
    tokenizer = tf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(bpe.to_str()),
        pad_token=MARKS[0],
        eos_token=MARKS[2],
    )
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)


def qwen(folder):
    save_tokenizer(folder, closed=False)
    rope = {"rope_type": "default", "mrope_section": [4, 6, 6], "rope_theta": 10000.0}
    text = {"vocab_size": 400, "num_key_value_heads": 2, "rope_parameters": rope}
    config = tf.Qwen2VLConfig(
        text_config=LAYERS | text | {"initializer_range": 0.1},
        vision_config={"depth": 1, "embed_dim": 64, "hidden_size": 64, "num_heads": 2},
        image_token_id=5,
        video_token_id=6,
        vision_start_token_id=3,
        vision_end_token_id=4,
    )
    tf.Qwen2VLForConditionalGeneration(config).save_pretrained(folder)
    return save_qwen_processor(folder, processor_class="Qwen2VLProcessor")


def qwen_with_linear_attention(folder):
    save_tokenizer(folder, closed=False)
    rope = {"rope_type": "default", "mrope_section": [2, 1, 1], "rope_theta": 10000.0}
    text = {"vocab_size": 400, "num_key_value_heads": 2, "head_dim": 32, "rope_parameters": rope}
    text |= {"layer_types": ["linear_attention", "full_attention"]}
    text |= {f"linear_num_{part}_heads": 2 for part in ("key", "value")}
    text |= {f"linear_{part}_head_dim": 32 for part in ("key", "value")}
    vision = {"depth": 1, "num_heads": 2, "num_position_embeddings": 64}
    config = tf.Qwen3_5Config(
        text_config=LAYERS | text,
        vision_config=vision | {"hidden_size": 64, "intermediate_size": 64, "out_hidden_size": 64},
        image_token_id=5,
        video_token_id=6,
        vision_start_token_id=3,
        vision_end_token_id=4,
    )
    tf.Qwen3_5ForConditionalGeneration(config).save_pretrained(folder)
    return save_qwen_processor(folder, processor_class="Qwen3VLProcessor", patch_size=16)


def save_qwen_processor(folder, **settings):
    # Laid out as in the published repository.
    settings |= {"image_processor_type": "Qwen2VLImageProcessor"}
    settings |= {"min_pixels": 56 * 56, "max_pixels": 12_845_056}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": CHAT}))
    return str(folder)


def clip(folder):
    save_tokenizer(folder)
    config = tf.CLIPConfig(
        text_config=LAYERS | {"vocab_size": 400},
        vision_config=LAYERS | {"image_size": 32, "patch_size": 16},
        projection_dim=32,
    )
    tf.CLIPModel(config).save_pretrained(folder)
    settings = {"image_processor_type": "CLIPImageProcessor", "size": 32, "crop_size": 32}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return str(folder)


def xlm_roberta(folder):
    save_tokenizer(folder)
    config = tf.XLMRobertaConfig(vocab_size=400, pad_token_id=0, **LAYERS)
    tf.XLMRobertaForMaskedLM(config).save_pretrained(folder)
    return str(folder)


def siglip(folder, naflex):
    save_tokenizer(folder)
    words = json.loads((folder / "tokenizer.json").read_text())
    words["model"]["vocab"]["<unk>"] = len(words["model"]["vocab"])  # NaFlex's tokenizer needs one
    (folder / "tokenizer.json").write_text(json.dumps(words))
    name = "Siglip2" if naflex else "Siglip"
    config = getattr(tf, f"{name}Config")(
        text_config=LAYERS | {"vocab_size": 420},
        vision_config=LAYERS
        | {"patch_size": 16}
        | ({"num_patches": 16} if naflex else {"image_size": 32}),
    )
    getattr(tf, f"{name}Model")(config).save_pretrained(folder)
    size = (
        {"patch_size": 16, "max_num_patches": 16}
        if naflex
        else {"size": {"height": 32, "width": 32}}
    )
    settings = {"image_processor_type": f"{name}ImageProcessor", **size}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return str(folder)

"""Install commands that fit the way this copy of memehub was installed."""

from __future__ import annotations

import json

# The extra that brings each of this project's components.
EXTRAS = {
    "rapidocr": "cpu",
    "tesseract": "cpu",
    "longest": "cpu",
    "easyocr": "easyocr",
    "clip": "cpu",
    "clip_tfidf": "cpu",
    "clip_zeroshot": "cpu",
    "clip_kernel": "cpu",
    "precedents": "cpu",
    "hate_text": "cpu",
    "known": "cpu",
    "vlm": "vlm",
    "dual_encoder": "dual-encoder",
    "lora_qwen": "lora-qwen",
}
GENERAL_JUDGE = "vlm"  # the expert that can judge any label with no examples
COMMAND_EXTRAS = {"review": "cpu,web", "serve": "cpu,web", "copy-decisions": "cpu"}
# By an address's scheme or a file's suffix: the source that reads it, and its extra.
SOURCE_EXTRAS = {
    "postgresql:": ("decisions", "cpu,postgres"),
    "postgres:": ("decisions", "cpu,postgres"),
    ".sqlite": ("decisions", "cpu"),
}


def install_hint(extra: str) -> str:
    """The command that adds an extra. It never uses the bare name, which is not ours on PyPI."""
    from importlib.metadata import PackageNotFoundError, distribution

    try:
        origin = json.loads(distribution("memehub").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        origin = {}
    if not (url := origin.get("url")):
        return f'pip install ".[{extra}]" (in a clone of memehub)'
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    command = f'pip install "memehub[{extra}] @ {url}"'
    if url.endswith(".whl"):
        return f'{command} --find-links "{url.rpartition("/")[0]}"'
    return command

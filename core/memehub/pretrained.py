"""Pretrained networks: where their files are, what identifies them, and where they run."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from memehub.contracts.component import fingerprint
from memehub.data.cache import Cache, cache_folder
from memehub.data.writers import whole_file
from memehub.errors import MissingComponentError
from memehub.progress import notice

# Read when the hub's client is imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_SUPPORT = ["*.json", "*.txt", "*.model", "*.jinja"]
# The second is for older repositories; transformers opens it without running code.
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
_BEHAVIOUR = ["config.json", "*processor_config.json", "tokenizer.json", "vocab.*", "merges.txt"]


def pretrained_folder(model: str) -> Path:
    """The files of a folder or a Hugging Face model. Only a first use touches the network."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        if not _weights(folder):
            raise MissingComponentError(f"{model} holds no weights in the transformers format")
        return folder
    return _downloaded(model) or _download(model)


def downloaded_file(url: str, sha256: str) -> Path:
    """A single file of weights, fetched into the cache on first use and checked."""
    path = cache_folder() / "weights" / url.rpartition("/")[2]
    if path.exists() and _file_digest(path, Cache()) == sha256:
        return path
    notice(f"Downloading {url}. This happens once.")
    try:
        with urlopen(url, timeout=60) as response:
            data = response.read()
    except OSError as error:
        raise MissingComponentError(
            f"cannot download {url}: {error}\nCheck the connection, or save that file as {path}"
        ) from error
    if hashlib.sha256(data).hexdigest() != sha256:
        raise MissingComponentError(f"{url} is not the file that was expected. Try again later.")
    with whole_file(path) as partial:
        partial.write_bytes(data)
    return path


def pretrained_fingerprint(folder: Path) -> str:
    """A digest of the weights and of the files that steer preprocessing."""
    files = _weights(folder) + sorted(p for pattern in _BEHAVIOUR for p in folder.glob(pattern))
    cache = Cache()
    return fingerprint([_file_digest(path, cache) for path in files])


def quiet_transformers() -> None:
    """Its loading bars and configuration remarks would bury our own progress."""
    from transformers.utils import logging

    if "TRANSFORMERS_VERBOSITY" not in os.environ:
        logging.set_verbosity_error()
    logging.disable_progress_bar()


def open_pretrained(loader: str, folder: Path, **options: Any) -> Any:
    """`transformers.LOADER.from_pretrained`, quietly, and never running the model's own code."""
    import transformers

    quiet_transformers()
    try:
        return getattr(transformers, loader).from_pretrained(
            folder, trust_remote_code=False, **options
        )
    except Exception as error:
        raise MissingComponentError(f"the model in {folder} cannot be loaded: {error}") from error


def _weights(folder: Path) -> list[Path]:
    return next((found for pattern in _WEIGHTS if (found := sorted(folder.glob(pattern)))), [])


def _downloaded(model: str) -> Path | None:
    from huggingface_hub import snapshot_download

    for pattern in _WEIGHTS:
        try:
            folder = Path(snapshot_download(model, local_files_only=True, **_wanted(pattern)))
        except (OSError, ValueError):
            continue
        if _weights(folder):
            return folder
    return None


def _download(model: str) -> Path:
    from huggingface_hub import snapshot_download

    notice(f"Downloading {model}. This happens once.")
    try:
        for pattern in _WEIGHTS:
            folder = Path(snapshot_download(model, **_wanted(pattern)))
            if _weights(folder):
                return folder
        cause = "it has no weights in the transformers format"
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        cause = str(error).strip().partition("\n")[0]
    raise MissingComponentError(
        f"'{model}' is not a folder, and it cannot be downloaded: {cause}\n"
        "Check the name and the connection, or give a folder that holds the model."
    )


def _wanted(weights: str) -> dict[str, Any]:
    return {"allow_patterns": [*_SUPPORT, weights], "ignore_patterns": ["*/*"]}


def _file_digest(path: Path, cache: Cache) -> str:
    # Hashing gigabytes takes seconds, so it is remembered until the file is touched.
    status = path.stat()
    key = json.dumps([str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    if known := cache.get("file", [key]):
        return known[key].decode()
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    cache.put("file", {key: digest.encode()})
    return digest

"""Pretrained networks: where their files are, whether all are there, and what identifies them."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from memehub.errors import MemehubError, MissingComponentError
from memehub.progress import Advance, notice, progress_bar
from memehub.runtime.files import atomic_write, cache_folder, file_digest, fingerprint

# Read when the hub's client and transformers are imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("USE_HUB_KERNELS", "NO")

_SUPPORT = ["*.json", "*.txt", "*.model", "*.jinja"]
# The second is for older repositories; transformers opens it without running code.
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
_BEHAVIOUR = ["config.json", "*processor_config.json", "tokenizer.json", "vocab.*", "merges.txt"]
_VOCABULARIES = ["tokenizer.json", "vocab.*", "*.model"]


@dataclass(frozen=True)
class Download:
    """A folder or Hugging Face model that a component needs. `NAME@REVISION` names a revision."""

    model: str
    revision: str | None = None  # used unless `model` names one
    size: int | None = None  # in bytes, for when the hub cannot be asked
    files: tuple[str, ...] = ()  # that are opened by name, besides the usual ones

    @property
    def name(self) -> str:
        return self.model if self._is_local() else self.model.partition("@")[0]

    def find(self) -> Path | None:
        """Its folder, if every file is here. It never touches the network."""
        if self._is_local():
            folder = Path(self.model).expanduser()
            if lacking := _lacking(folder, self.files):
                raise MissingComponentError(f"the model in {self.model} lacks {lacking}")
            return folder
        from huggingface_hub import try_to_load_from_cache

        with suppress(OSError, ValueError):
            config = try_to_load_from_cache(self.name, "config.json", revision=self._revision())
            if isinstance(config, str) and not _lacking(Path(config).parent, self.files):
                return Path(config).parent
        return None

    def folder(self) -> Path:
        """Fetched first, if it is not here."""
        if folder := self.find():
            return folder
        notice(f"Downloading {self.name}. This happens once.")
        return self.fetch()

    def ask_size(self) -> int:
        """The bytes still to fetch. It raises if the hub will not give them."""
        return self._plan()[1]

    def fetch(self) -> Path:
        weights, size = self._plan()
        with progress_bar(f"Downloading {self.name} (MB)", size // 10**6) as advance:
            folder = Path(self._snapshot(weights, tqdm_class=_hub_bar(advance)))
        if lacking := _lacking(folder, self.files):
            raise self._failure(f"it lacks {lacking}")
        return folder

    def pinned(self) -> str:
        """`model`, with the revision that is here, so that a saved model gets the same one."""
        folder = None if self._is_local() else self.find()
        return f"{self.name}@{folder.name}" if folder else self.model

    def _plan(self) -> tuple[str, int]:
        """The pattern of its weights, and the bytes still to fetch."""
        for weights in _WEIGHTS:
            files = self._snapshot(weights, dry_run=True, tqdm_class=_hub_bar(lambda _: None))
            if any(Path(file.filename).match(weights) for file in files):
                return weights, sum(file.file_size for file in files if file.will_download)
        raise self._failure("it has no weights in the transformers format")

    def _snapshot(self, weights: str, **options: Any) -> Any:
        from huggingface_hub import snapshot_download

        try:
            return snapshot_download(
                self.name,
                revision=self._revision(),
                allow_patterns=[*_SUPPORT, weights],
                ignore_patterns=["*/*"],
                **options,
            )
        except Exception as error:  # the hub's client raises its HTTP library's errors too
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise self._failure(re.sub(r" ?\(Request ID.*", "", cause)) from error

    def _is_local(self) -> bool:
        return os.path.isdir(os.path.expanduser(self.model))

    def _revision(self) -> str | None:
        return self.model.partition("@")[2] or self.revision

    def _failure(self, cause: str) -> MissingComponentError:
        size = f" ({describe_size(self.size)})" if self.size else ""
        return MissingComponentError(
            f"'{self.name}'{size} is not a folder, and it cannot be downloaded: {cause}\n"
            "Check the name and the connection, or give a folder that holds the model."
        )


def _hub_bar(advance: Advance) -> type:
    """Stands in for the hub's own bars, which give no time left, and counts megabytes."""
    from huggingface_hub.utils import tqdm

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **settings: Any) -> None:
            # The hub also has bars for files, and for bytes as they were sent.
            named = settings.get("name", "").endswith("snapshot_download")
            self._counts, self._bytes = named and settings.get("unit") == "B", 0
            super().__init__(*arguments, **settings | {"disable": True})

        def update(self, n: Any = 1) -> None:
            if self._counts:
                before, self._bytes = self._bytes, self._bytes + int(n)
                advance(self._bytes // 10**6 - before // 10**6)

    return Bar


def describe_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def pretrained_folder(model: str, revision: str | None = None) -> Path:
    """The files of a folder or a Hugging Face model. Only a first use touches the network."""
    return Download(model, revision).folder()


def pretrained_fingerprint(folder: Path) -> str:
    """A digest of the weights and of the files that steer preprocessing."""
    files = _weights(folder) + sorted(p for pattern in _BEHAVIOUR for p in folder.glob(pattern))
    return fingerprint([_remembered_digest(path) for path in files])


def open_pretrained(loader: str, folder: Path, **options: Any) -> Any:
    """`transformers.LOADER.from_pretrained`, quietly, and never running the model's own code."""
    import transformers

    # Its loading bars and configuration remarks would bury our own progress.
    if "TRANSFORMERS_VERBOSITY" not in os.environ:
        transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if loader.startswith("AutoModel"):
        # Either would fetch and run code from the hub: one on CUDA, one if config.json asks.
        options = {"use_kernels": False, "attn_implementation": None} | options
    module: Any = transformers
    if loader == "AutoImageProcessor":  # in 5.17, the top-level name needs torchvision
        module = import_module("transformers.models.auto.image_processing_auto")
    try:
        opened = getattr(module, loader).from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:
        raise MissingComponentError(f"the model in {folder} cannot be loaded: {error}") from error
    if loader.startswith("AutoModel"):
        from memehub.runtime.tensors import zero_tiny_weights

        zero_tiny_weights(opened[0] if options.get("output_loading_info") else opened)
    return opened


def _weights(folder: Path) -> list[Path]:
    return next((found for pattern in _WEIGHTS if (found := sorted(folder.glob(pattern)))), [])


def _lacking(folder: Path, files: tuple[str, ...]) -> str | None:
    """transformers makes up a tokenizer whose files are missing, and then all texts look alike."""

    def has(*patterns: str) -> bool:
        return any(path.exists() for pattern in patterns for path in folder.glob(pattern))

    if not (weights := [path for path in _weights(folder) if path.exists()]):
        return "weights in the transformers format"
    if (shards := re.search(r"-of-(\d+)\.", weights[0].name)) and len(weights) < int(shards[1]):
        return "some of its weight files"
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError):
        return "a readable config.json"
    if "vocab_size" in config or "text_config" in config:
        if not has(*_VOCABULARIES):
            return "its tokenizer's files"
        if has("tokenizer.json") and not has("tokenizer_config.json"):
            return "tokenizer_config.json"
        if has("vocab.json") and not has("tokenizer.json", "merges.txt", "*.model"):
            return "its tokenizer's merges.txt"
    if "vision_config" in config and not has("*processor_config.json"):
        return "preprocessor_config.json"
    return next((name for name in files if not has(name)), None)


def _remembered_digest(path: Path) -> str:
    # Hashing gigabytes takes seconds, so it is remembered until the file is touched.
    status = path.stat()
    key = fingerprint(str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    memo = cache_folder() / "digests" / key
    with suppress(OSError, ValueError):
        if re.fullmatch("[0-9a-f]{64}", known := memo.read_text()):
            return known
    digest = file_digest(path)
    with suppress(MemehubError, OSError):
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(memo) as partial:
            partial.write_text(digest)
    return digest

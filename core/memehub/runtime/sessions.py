"""Run networks on the CPU with ONNX Runtime, and keep the ones that we build in the cache."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from memehub.errors import MemehubError
from memehub.runtime.devices import full_precision, release_memory, threads
from memehub.runtime.files import atomic_write, cache_folder, fingerprint

T = TypeVar("T")
R = TypeVar("R")

WEIGHTS = "weights"  # the name by which a graph refers to its external data
_GRAPH = "graph.onnx"

# Raise it whenever a graph that core builds would compute something else.
_VERSION = 1
# Raise it when prepared networks must be made again, though the cache's results still hold.
_PREPARATION = 2


def network_precision() -> str:
    """What the networks that memehub builds compute in. For cache keys; it loads nothing."""
    return "fp32" if full_precision() else f"int8-v{_VERSION}"


def _session(graph: bytes, weights: bytes) -> Any:
    """An `onnxruntime.InferenceSession` that reports no usage. Each call to it uses one core."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read at import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a core for each input beats all cores on one
    options.enable_mem_pattern = False  # it would keep a plan for every size of input
    options.log_severity_level = 3
    options.add_external_initializers_from_files_in_memory([WEIGHTS], [weights], [len(weights)])
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def prepared_session(name: str, identity: str, build: Callable[[], tuple[bytes, bytes]]) -> Any:
    """A session of the graph and weights from `build`, which runs only if the cache lacks them."""
    if full_precision():  # there is nothing to compute, so a second copy would only fill the disk
        session = _session(*build())
    else:
        path = cache_folder() / "networks" / f"{name}.zip"
        key = fingerprint(identity, network_precision(), _PREPARATION).encode()
        session = _session(*(_load(path, key) or _store(path, key, *build())))
    release_memory()
    return session


def in_threads(run: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`run` for each item, one to a core."""
    with ThreadPoolExecutor(threads(), "memehub-network") as pool:
        return list(pool.map(run, items))


def _load(path: Path, key: bytes) -> tuple[bytes, bytes] | None:
    # Reading checks each member's CRC. Damage can raise almost any kind of error.
    with suppress(Exception), zipfile.ZipFile(path) as stored:
        if stored.comment == key:
            return stored.read(_GRAPH), stored.read(WEIGHTS)
    return None


def _store(path: Path, key: bytes, graph: bytes, weights: bytes) -> tuple[bytes, bytes]:
    # If the cache cannot be written, the next run builds the network again.
    with suppress(MemehubError, OSError):
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)  # it will hold memes' text
        with atomic_write(path) as partial, zipfile.ZipFile(partial, "w") as out:
            out.comment = key
            out.writestr(_GRAPH, graph)
            out.writestr(WEIGHTS, weights)
    return graph, weights

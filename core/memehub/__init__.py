"""Find harmful memes. These are the public names, for programs and plugins alike."""

from importlib import import_module
from typing import TYPE_CHECKING

# Resolved on first use, so that `memehub --help` loads no numerical library.
_PUBLIC = {
    "api": "audit classify download evaluate load ocr train zero_shot",
    "checkpoint": "Checkpoint",
    "contracts.component": "Settings Unavailable fingerprint needs_modules without_module",
    "contracts.encoder": "Encoder",
    "contracts.expert": "Expert Fold Precedent",
    "contracts.memes": "Memes",
    "contracts.reader": "Reader ReaderSettings Reading",
    "contracts.task": "MISSING Targets Task",
    "contracts.voter": "Vote Voter VoterSettings",
    "data.meme": "Meme",
    "data.options": "DataOptions",
    "ensemble.audit": "Audit",
    "ensemble.classifier": "Classifier",
    "ensemble.folds": "make_folds make_split",
    "ensemble.model": "Model",
    "ensemble.rows": "Decision Explanation Row",
    "errors": "FailedRowsError MemehubError MissingComponentError ModelError UsageError",
    "hardware": "best_device full_precision has_bf16 in_batches threads",
    "hooks": "hookimpl",
    "pretrained": "downloaded_file open_pretrained pretrained_fingerprint pretrained_folder",
    "progress": "notice progress_bar",
    "registry": "create_reader register unregister",
    "remedies": "install_hint",
    "reports.metrics": "Evaluation Scores",
    "statistics": "macro_f1 softmax",
}
_HOME = {name: module for module, names in _PUBLIC.items() for name in names.split()}

if TYPE_CHECKING:
    from memehub.api import audit, classify, download, evaluate, load, ocr, train, zero_shot
    from memehub.checkpoint import Checkpoint
    from memehub.contracts.component import (
        Settings,
        Unavailable,
        fingerprint,
        needs_modules,
        without_module,
    )
    from memehub.contracts.encoder import Encoder
    from memehub.contracts.expert import Expert, Fold, Precedent
    from memehub.contracts.memes import Memes
    from memehub.contracts.reader import Reader, ReaderSettings, Reading
    from memehub.contracts.task import MISSING, Targets, Task
    from memehub.contracts.voter import Vote, Voter, VoterSettings
    from memehub.data.meme import Meme
    from memehub.data.options import DataOptions
    from memehub.ensemble.audit import Audit
    from memehub.ensemble.classifier import Classifier
    from memehub.ensemble.folds import make_folds, make_split
    from memehub.ensemble.model import Model
    from memehub.ensemble.rows import Decision, Explanation, Row
    from memehub.errors import (
        FailedRowsError,
        MemehubError,
        MissingComponentError,
        ModelError,
        UsageError,
    )
    from memehub.hardware import best_device, full_precision, has_bf16, in_batches, threads
    from memehub.hooks import hookimpl
    from memehub.pretrained import (
        downloaded_file,
        open_pretrained,
        pretrained_fingerprint,
        pretrained_folder,
    )
    from memehub.progress import notice, progress_bar
    from memehub.registry import create_reader, register, unregister
    from memehub.remedies import install_hint
    from memehub.reports.metrics import Evaluation, Scores
    from memehub.statistics import macro_f1, softmax
else:

    def __getattr__(name: str) -> object:
        if name not in _HOME:
            raise AttributeError(f"module 'memehub' has no attribute '{name}'")
        return getattr(import_module(f"memehub.{_HOME[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(_HOME)

"""The memes that one input yields, with whatever labels came with them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from memehub.data.meme import Meme
from memehub.data.remote import Place


@dataclass
class Dataset:
    path: Path | Place
    memes: list[Meme]
    labels: dict[str, list[str]] = field(default_factory=dict)  # by header; "" is no label
    groups: list[str] = field(default_factory=list)  # empty, or one per meme
    id_header: str = "id"
    # How the input spells each label column's values, in any split.
    spellings: dict[str, Counter[str]] = field(default_factory=dict)
    tables: list[str] = field(default_factory=list)  # the sources of every table it holds

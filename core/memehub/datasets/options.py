"""What the user can say about a data set when discovery cannot tell."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike

from memehub.datasets import names
from memehub.datasets.formats.encodings import find_encoding
from memehub.errors import UsageError
from memehub.media.remote import require_local

NONE = "none"
ALL = "all"


@dataclass(frozen=True)
class DataOptions:
    """Each field is the command-line option of the same name; `mapping` is --map."""

    table: str | None = None
    images: str | PathLike[str] | None = None
    split: str | None = None
    id_column: str | None = None
    image_column: str | None = None
    text_column: str | None = None
    group_column: str | None = None
    tasks: Sequence[str] = ()
    mapping: Mapping[str, str] = field(default_factory=dict)
    encoding: str = "utf-8"
    multi_label: Sequence[str] = ()
    by: Sequence[str] = ()

    def __post_init__(self) -> None:
        find_encoding(self.encoding)
        require_local(self.images, "--images")
        if self.split not in (None, ALL) and not names.split_named(self.split or ""):
            raise UsageError(f"--split takes train, validation, test or all, not '{self.split}'")

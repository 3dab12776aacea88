"""What the user can say about a data set when discovery cannot tell."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike

import webencodings

from memehub.datasets import names
from memehub.errors import UsageError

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
    by: Sequence[str] = ()

    def __post_init__(self) -> None:
        if webencodings.lookup(self.encoding) is None:
            raise UsageError(
                f"no encoding named '{self.encoding}'. "
                "Examples: utf-8, utf-16le, windows-1252, gb18030"
            )
        if self.split not in (None, ALL) and not names.split_named(self.split or ""):
            raise UsageError(f"--split takes train, validation, test or all, not '{self.split}'")

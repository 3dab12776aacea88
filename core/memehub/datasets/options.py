"""What the user can say about a data set when discovery cannot tell."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike

from memehub.datasets import names
from memehub.errors import UsageError
from memehub.media.files import find_encoding
from memehub.media.remote import require_local

NONE = "none"
ALL = "all"


@dataclass(frozen=True)
class DataOptions:
    """Each field is the command-line option of the same name; `mapping` is --map."""

    table: str | None = None
    images: str | PathLike[str] | None = None
    split: str | Sequence[str] | None = None
    id_column: str | None = None
    image_column: str | None = None
    text_column: str | None = None
    group_column: str | None = None
    tasks: Sequence[str] = ()
    mapping: Mapping[str, str] = field(default_factory=dict)
    encoding: str = "utf-8"
    multi_label: Sequence[str] = ()
    by: Sequence[str] = ()
    caption_column: str | None = None

    def __post_init__(self) -> None:
        find_encoding(self.encoding)
        require_local(self.images, "--images")
        self.splits()

    def splits(self) -> tuple[str, ...]:
        """Those that --split names, in their usual spelling."""
        given = [self.split] if isinstance(self.split, str) else self.split or ()
        found = []
        for word in (word.strip() for item in given for word in item.split(",")):
            if not (split := ALL if names.key(word) == ALL else names.split_named(word)):
                raise UsageError(
                    "--split takes train, validation, test, several of those with commas, or all; "
                    f"not '{word}'"
                )
            found.append(split)
        return (ALL,) if ALL in found else tuple(dict.fromkeys(found))

"""The memes that one input yields, with whatever labels came with them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from memehub.contracts.task import Task
from memehub.datasets.columns import REPRESENTATIVE, yes_or_no
from memehub.datasets.options import ALL, NONE, DataOptions
from memehub.errors import UsageError
from memehub.media.files import File
from memehub.media.meme import Meme, within_limits

_TEXT_FIELDS = ("id", "text", "post_id", "url", "author", "time")


@dataclass
class Dataset:
    path: str  # the input, as it may be shown
    memes: list[Meme]
    labels: dict[str, list[str]] = field(default_factory=dict)  # by header; "" is no label
    groups: list[str] = field(default_factory=list)  # empty, or one per meme
    id_header: str = "id"
    # How the input spells each label column's values, in any split.
    spellings: dict[str, Counter[str]] = field(default_factory=dict)
    tables: list[str] = field(default_factory=list)  # the sources of every table it holds
    slices: dict[str, list[str]] = field(default_factory=dict)  # the columns of --by
    samples: list[File] = field(default_factory=list)  # its sample submissions
    table: str = ""  # the one that its rows are from
    splits: list[str | None] = field(default_factory=list)  # empty, or one per meme
    # Per meme, whether it is a fair draw from the traffic. None says that all are.
    representative: list[bool] | None = None
    tasks: list[Task] = field(default_factory=list)  # its own policy, where a source keeps one

    @property
    def name(self) -> str:
        whole = not self.table or self.path.endswith(self.table)
        return self.path if whole else f"{self.path}/{self.table}"

    def describe_splits(self) -> str:
        """Such as " of the train split", or nothing unless every meme is in one."""
        if not self.splits or None in self.splits:
            return ""
        named = list(dict.fromkeys(map(str, self.splits)))
        return f" of the {' and '.join(named)} split{'s' if named[1:] else ''}"


def memes_of(datasets: Sequence[Dataset]) -> list[Meme]:
    return [meme for dataset in datasets for meme in dataset.memes]


def from_posts(
    path: str, posts: Iterable[Meme | tuple[Meme, Mapping[str, str]]], options: DataOptions
) -> Dataset:
    """What a source gives."""
    if lacking := [split for split in options.splits() if split != ALL]:
        raise UsageError(f"{path} has no {lacking[0]} split")
    if options.by:
        raise UsageError(f"--by names a column, and {path} is no table")
    memes, rows = [], []
    for post in posts:
        meme, labels = post if isinstance(post, tuple) else (post, {})
        if not isinstance(meme, Meme):
            raise TypeError(f"it gave a {type(meme).__name__} where a memehub.Meme should be")
        # A database gives numbers for ids, and its own type for times.
        given = {name: str(x) for name in _TEXT_FIELDS if (x := getattr(meme, name)) is not None}
        meme = replace(meme, **given, context=meme.context or "")  # type: ignore[arg-type]
        if options.text_column == NONE:
            meme = replace(meme, text=None, context="")
        if options.caption_column == NONE:
            meme = replace(meme, context="")
        memes.append(within_limits(meme))
        rows.append({task: str(x).strip() for task, x in labels.items() if x not in (None, "")})
    tasks = dict.fromkeys(task for row in rows for task in row)
    dataset = Dataset(path, memes, {task: [row.get(task, "") for row in rows] for task in tasks})
    if fair := dataset.labels.pop(REPRESENTATIVE, None):
        dataset.representative = yes_or_no(fair, path)
    return dataset

"""The files under review, watched for new, changed and missing ones."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike

from memehub import DataOptions, Meme, MemehubError
from memehub.toolkit import DiskFile, memes_of, notice, stamp, stamps
from memehub_moderation.store.export import open_for_review

_CHECKED_AT_ONCE = 2000  # files


class Inbox:
    def __init__(self, inputs: Sequence[str | PathLike[str]], data: DataOptions) -> None:
        self._inputs, self._data = inputs, data
        self._unchecked: list[tuple[object, ...]] = []
        self._state = self._stamps()
        self._memes = {_identity(meme): meme for meme in memes_of(open_for_review(inputs, data))}

    @property
    def memes(self) -> list[Meme]:
        return list(self._memes.values())

    @property
    def has_inputs(self) -> bool:
        return bool(self._inputs)

    def changes(self) -> tuple[list[Meme], list[Meme]]:
        """The memes that came and went since the last call. A changed file does both."""
        if (state := self._stamps()) == self._state and not self._any_overwritten():
            return [], []
        self._state, self._unchecked, found = state, [], []
        for place in self._inputs:
            try:
                found += memes_of(open_for_review([place], self._data))
            except MemehubError as error:
                notice(str(error))
        before = self._memes
        self._memes = {(key := _identity(meme)): before.get(key, meme) for meme in found}
        gone = [meme for key, meme in before.items() if key not in self._memes]
        return [meme for key, meme in self._memes.items() if key not in before], gone

    def _stamps(self) -> list[object]:
        """Cheap, since listing every file each few seconds would slow the page."""
        return list(map(stamps, self._inputs))

    def _any_overwritten(self) -> bool:
        """Finishing or overwriting a file leaves its folder as it is, so files take turns."""
        keys = self._unchecked or list(self._memes)
        self._unchecked = keys[_CHECKED_AT_ONCE:]
        return any(_identity(self._memes[key]) != key for key in keys[:_CHECKED_AT_ONCE])


def _identity(meme: Meme) -> tuple[object, ...]:
    changed = stamp(meme.file.path) if isinstance(meme.file, DiskFile) else None
    return meme.source, meme.id, meme.text, meme.context, changed

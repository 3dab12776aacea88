"""The files under review, watched for new, changed and missing ones."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike

from memehub.datasets.dataset import memes_of
from memehub.datasets.inputs import open_inputs
from memehub.datasets.options import DataOptions
from memehub.errors import MemehubError
from memehub.media.files import DiskFile
from memehub.media.meme import Meme
from memehub.media.watch import stamp, stamps
from memehub.progress import notice


class Inbox:
    def __init__(self, inputs: Sequence[str | PathLike[str]], data: DataOptions) -> None:
        self._inputs, self._data = inputs, data
        self._watched: list[Meme] = []
        self._state = self._stamps()
        self._memes = {
            _identity(meme): meme for meme in memes_of(open_inputs(inputs, "classify", data))
        }

    @property
    def memes(self) -> list[Meme]:
        return list(self._memes.values())

    def watch(self, meme: Meme) -> None:
        """For a file that cannot be read. Finishing or overwriting it leaves its folder as is."""
        if meme not in self._watched:
            self._watched.append(meme)

    def changes(self) -> tuple[list[Meme], list[Meme]]:
        """The memes that came and went since the last call. A changed file does both."""
        if (state := self._stamps()) == self._state:
            return [], []
        self._state, found = state, []
        for place in self._inputs:
            try:
                found += memes_of(open_inputs([place], "classify", self._data))
            except MemehubError as error:
                notice(str(error))
        before = self._memes
        self._memes = {(key := _identity(meme)): before.get(key, meme) for meme in found}
        gone = [meme for key, meme in before.items() if key not in self._memes]
        self._watched = [meme for meme in self._watched if meme not in gone]
        return [meme for key, meme in self._memes.items() if key not in before], gone

    def _stamps(self) -> list[object]:
        """Cheap, since listing every file each few seconds would slow the page."""
        return [*map(_identity, self._watched), *map(stamps, self._inputs)]


def _identity(meme: Meme) -> tuple[object, ...]:
    changed = stamp(meme.file.path) if isinstance(meme.file, DiskFile) else None
    return meme.source, meme.id, meme.text, meme.context, changed

"""For an export: the reposts among files that no page has settled."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from memehub import Classifier, Meme, MissingComponentError, Model, progress_bar
from memehub.toolkit import UnreadableError, notice
from memehub_moderation.store.records import Record
from memehub_moderation.store.store import Store


def find_reposts(
    store: Store,
    records: Mapping[str, Record],
    files: Iterable[Meme],
    model: Path | None = None,
    **options: Any,
) -> dict[str, Record]:
    """Their records as a page would leave them. Nothing is stored. `options` are `Classifier`'s."""
    undecided: dict[str, tuple[Record, Meme]] = {}
    for meme in files:
        with suppress(UnreadableError):
            record = records.get(digest := store.key(meme)) or Record(digest)
            if not (record.labels or record.repost_of or record.conflict or record.erased):
                text = meme.text if record.text is None else record.text
                undecided[digest] = record, replace(meme, text=text)
    if not undecided or not any(record.labels for record in records.values()):
        return {}
    start = Model.load(model) if model else Model.untrained(store.tasks())
    try:
        classifier = Classifier(start, known=[store.name], **options)
    except MissingComponentError as error:
        notice(f"The export lacks any repost that no page has seen: {error}")
        return {}
    found = {}
    rows = classifier.classify((meme for _, meme in undecided.values()), costly=False)
    with progress_bar("Looking for reposts", len(undecided)) as advance:
        for (record, _), row in zip(undecided.values(), rows, strict=True):
            if row.match and row.match.labels.keys() >= row.tasks.keys() and not row.needs_review:
                found[record.digest] = replace(record, repost_of=row.match.key)
            advance(1)
    return found

"""Runs the network over every passage of each meme's text, through memehub's cache."""

from typing import NamedTuple

import numpy as np

import memehub
from memehub_hate_text import network
from memehub_hate_text.base import HATE, INSULT, OUTPUTS
from memehub_hate_text.flags import pictured_groups
from memehub_hate_text.languages import is_known
from memehub_hate_text.naming import only_names
from memehub_hate_text.normalise import normalise
from memehub_hate_text.passages import Span, passages, with_context

_VERSION = 2  # of the code that turns a text into outputs
# Logits. A cut passage above this is read again with its surroundings.
_SUSPECT = -1.0
# Words added on each side, and the share of any fall in hostility that counts. A few words mend
# a cut sentence. More may hold a rebuttal, but harmless neighbours would also hide an attack.
_CONTEXTS = ((3, 0.75), (10, 0.25))
# Taken off per e-fold of passages, since each is another chance of a false alarm.
_LENGTH_PENALTY = 0.2
_NAMING = -2.5  # the most hostility that a name or a supportive slogan gets


class Passage(NamedTuple):
    text: str  # as the meme wrote it
    logits: np.ndarray
    pooled: np.ndarray
    pictured: frozenset[str]  # the groups that the picture says it is about


def read(memes: memehub.Memes) -> list[list[Passage]]:
    """Per meme, its passages in known languages."""
    key = memehub.fingerprint(_VERSION, network.identity(), memehub.network_precision())
    tables = memes.cached(f"hate_text:{key}", _tables, picture=False)
    readings = []
    for place, (text, table) in enumerate(zip(memes.texts(), tables, strict=True)):
        pictured, found = pictured_groups(memes[[place]]), []
        for row in table:
            logits, pooled = np.split(row[2:].astype(float), [len(OUTPUTS)])
            passage = text[int(row[0]) : int(row[1])]
            if only_names(passage):
                logits[[HATE, INSULT]] = np.minimum(logits[[HATE, INSULT]], _NAMING)
            found.append(Passage(passage, logits, pooled, pictured))
        readings.append(found)
    return readings


def _tables(memes: memehub.Memes) -> list[np.ndarray]:
    """Per text, a row per passage: its start, its end, its logits and its pooled states."""
    texts = memes.texts()
    spans = [
        [(start, end) for start, end in passages(text) if is_known(normalise(text[start:end]))]
        for text in texts
    ]
    cut = [text[start:end] for text, own in zip(texts, spans, strict=True) for start, end in own]
    if not cut:
        return [np.zeros((0, 0), np.float32) for _ in texts]
    logits, pooled = network.shared_network().run(cut)
    tables, first = [], 0
    for text, own in zip(texts, spans, strict=True):
        rows = slice(first, first + len(own))
        first += len(own)
        if len(own) > 1:
            _temper(text, own, logits[rows])
        table = np.hstack([np.reshape(own, (-1, 2)), logits[rows], pooled[rows]])
        tables.append(table.astype(np.float32))
    return tables


def _temper(text: str, spans: list[Span], logits: np.ndarray) -> None:
    """Lower, in place, the hostility that comes only from where or how often the text was cut."""
    hostility = np.array([HATE, INSULT])
    for size, share in _CONTEXTS:
        suspects = np.flatnonzero(logits[:, hostility].max(axis=1) > _SUSPECT)
        if not len(suspects):
            break
        widened = with_context(text, [spans[row] for row in suspects], size)
        again, _ = network.shared_network().run([text[start:end] for start, end in widened])
        cells = np.ix_(suspects, hostility)
        logits[cells] -= share * np.maximum(logits[cells] - again[:, hostility], 0)
    logits[:, hostility] -= _LENGTH_PENALTY * np.log(len(spans))

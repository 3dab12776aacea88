"""Runs the network over every passage of each meme's text, through memehub's cache."""

from typing import Any, NamedTuple

import numpy as np

import memehub
from memehub import toolkit
from memehub_hate_text.base import HATE, INSULT, OUTPUTS
from memehub_hate_text.languages import is_foreign, is_readable, shows_language
from memehub_hate_text.network import Network, shared_network
from memehub_hate_text.passages import Span, passages, with_context
from memehub_hate_text.weights import Weights

_VERSION = 7  # of the code that turns a text into outputs, for the cache
# Logits. A cut passage above this is read again with its surroundings.
_SUSPECT = -1.0
# Words added on each side, and the share of any fall in hostility that counts. A few words mend
# a cut sentence. More may hold a rebuttal, but harmless neighbours would also hide an attack.
_CONTEXTS = ((3, 0.75), (10, 0.25))


class Passage(NamedTuple):
    text: str  # as the meme wrote it
    plain: str  # normalised
    logits: np.ndarray
    pooled: np.ndarray


class Reading(NamedTuple):
    # The passages that have words in a known script: of all the text and, where there is a caption,
    # of the lettering and of the caption, since either could hide the other. No part is empty.
    parts: list[list[Passage]]
    foreign: bool  # whether some of the text seems to be in a language that the network lacks


def read(memes: memehub.Memes, weights: Weights) -> list[Reading]:
    readings = _read_whole(memes, weights)
    letterings, captions = memes.letterings(), memes.captions()
    if rows := [row for row, caption in enumerate(captions) if caption and letterings[row]]:
        alone = (
            _read_whole(memes[rows].with_texts([texts[row] for row in rows]), weights)
            for texts in (letterings, captions)
        )
        for row, lettering, caption in zip(rows, *alone, strict=True):
            whole, foreign = readings[row], lettering.foreign
            if shows_language(captions[row]):
                foreign = foreign or caption.foreign or whole.foreign
            readings[row] = Reading(whole.parts + lettering.parts + caption.parts, foreign)
    return readings


def _read_whole(memes: memehub.Memes, weights: Weights) -> list[Reading]:
    key = memehub.fingerprint(_VERSION, weights.identity, toolkit.network_precision())

    def cut(some: memehub.Memes) -> list[dict[str, Any]]:
        return some.cached(
            f"hate_text passages:{key}",
            lambda new: [_cut(text, weights) for text in new.texts()],
            picture=False,
        )

    def run(new: memehub.Memes) -> list[np.ndarray]:
        return _outputs(new.texts(), cut(new), weights)

    cuts, tables = cut(memes), memes.cached(f"hate_text:{key}", run, picture=False)
    readings = []
    for text, parts, table in zip(memes.texts(), cuts, tables, strict=True):
        found = [
            Passage(text[start:end], plain, *np.split(row.astype(float), [len(OUTPUTS)]))
            for (start, end), plain, row in zip(parts["spans"], parts["plain"], table, strict=True)
        ]
        readings.append(Reading([found] if found else [], parts["foreign"]))
    return readings


def read_excerpts(texts: list[str], weights: Weights) -> list[Passage]:
    """Each text as one passage."""
    network = shared_network(weights)
    plain = [network.normaliser.plain(text) for text in texts]
    return list(map(Passage, texts, plain, *network.run(plain)))


def _cut(text: str, weights: Weights) -> dict[str, Any]:
    parts: dict[str, Any] = {"spans": [], "plain": [], "foreign": False}
    if not any(character.isalpha() for character in text) and text.isascii():
        return parts
    normaliser = shared_network(weights).normaliser
    for start, end in passages(text):
        plain = normaliser.plain(text[start:end])
        parts["foreign"] = parts["foreign"] or is_foreign(plain)
        if is_readable(plain):
            parts["spans"].append([start, end])
            parts["plain"].append(plain)
    return parts


def _outputs(texts: list[str], cuts: list[dict[str, Any]], weights: Weights) -> list[np.ndarray]:
    """Per text, a row per passage: its logits and its pooled states."""
    plain = [passage for parts in cuts for passage in parts["plain"]]
    if not plain:
        return [np.zeros((0, 0), np.float32) for _ in texts]
    network = shared_network(weights)
    ends = np.cumsum([len(parts["plain"]) for parts in cuts])
    tables = np.split(np.hstack(network.run(plain)).astype(np.float32), ends[:-1])
    for text, parts, table in zip(texts, cuts, tables, strict=True):
        if len(table) > 1:
            _rescore_in_context(network, text, parts["spans"], table)
    return tables


def _rescore_in_context(network: Network, text: str, spans: list[Span], logits: np.ndarray) -> None:
    """Lower, in place, the hostility that comes only from where the text was cut."""
    hostility = np.array([HATE, INSULT])
    for size, share in _CONTEXTS:
        suspects = np.flatnonzero(logits[:, hostility].max(axis=1) > _SUSPECT)
        if not len(suspects):
            break
        widened = with_context(text, [spans[row] for row in suspects], size)
        again, _ = network.run(
            [network.normaliser.plain(text[start:end]) for start, end in widened]
        )
        cells = np.ix_(suspects, hostility)
        logits[cells] -= share * np.maximum(logits[cells] - again[:, hostility], 0)

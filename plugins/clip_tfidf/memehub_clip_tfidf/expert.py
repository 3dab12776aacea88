from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import pydantic
import regex

import memehub
from memehub import toolkit

Head = dict[str, Any]

# Vowel signs are marks, not letters. Chinese has no spaces, so each character is a word.
_WORD = regex.compile(r"\p{Han}|[[\p{L}\p{M}\p{N}]--\p{Han}]+|\p{So}", regex.V1)
_SKLEARN_WORD = re.compile(r"\b\w\w+\b")
_JOINERS = dict.fromkeys(map(ord, "\u200c\u200d\ufe0f"))
# Choosing among a few values of C needs no more validated memes than this.
_ENOUGH_VALIDATED = 400


class ClipTfidf(memehub.Expert):
    """Balanced logistic regression on the image embedding joined to the text's TF-IDF."""

    name = "clip_tfidf"

    class Settings(memehub.Settings):
        features: Literal["fused", "image", "text"] = "fused"
        tokens: Literal["words", "sklearn"] = "words"
        ngrams: int = pydantic.Field(2, ge=1, le=5)
        max_features: pydantic.PositiveInt = 3000
        c_grid: tuple[pydantic.PositiveFloat, ...] = pydantic.Field(
            (0.01, 0.1, 0.5, 1, 2, 5, 10), min_length=1
        )
        calibrate: bool = True
        max_iter: pydantic.PositiveInt = 2000

    def fit(self, memes: memehub.Memes, targets: memehub.Targets) -> None:
        terms, counts = self._count(memes, None)
        images, (kept, idf) = self._images(memes), self._commonest(counts)
        words, heads = toolkit.tfidf(counts[:, kept], idf), {}
        chosen = self._choose_c(images, counts, targets)
        for task, (c, scale) in zip(self.tasks, chosen, strict=True):
            rows, y = targets.labelled(task)
            [head] = self._fit_heads(task, images[rows], words[rows], y, [c])
            heads[task.name] = head | {part: scale * head[part] for part in ("weights", "bias")}
        self.learned = {"vocabulary": [terms[i] for i in kept], "idf": idf, "heads": heads}

    def predict_proba(self, memes: memehub.Memes) -> dict[str, np.ndarray]:
        _, counts = self._count(memes, self.learned["vocabulary"])
        images, words = self._images(memes), toolkit.tfidf(counts, self.learned["idf"])
        heads = self.learned["heads"]
        return {name: memehub.softmax(_logits(heads[name], images, words)) for name in heads}

    def telling_terms(self, task: memehub.Task) -> dict[str, list[str]]:
        terms = self.learned["vocabulary"]
        if not terms:
            return {}
        weights = self.learned["heads"][task.name]["weights"][-len(terms) :]
        leads = (weights - weights.mean(axis=1, keepdims=True)).T
        return {
            label: [terms[index] for index in np.argsort(-lead)[:15] if lead[index] > 0]
            for label, lead in zip(task.labels, leads, strict=True)
        }

    def _images(self, memes: memehub.Memes) -> np.ndarray:
        if self.settings.features == "text":
            return np.empty((len(memes), 0), dtype=np.float32)
        return memes.image_embeddings()

    def _count(self, memes: memehub.Memes, terms: list[str] | None) -> tuple[list[str], Any]:
        """The terms, which are all that occur if none are given, and their sparse counts."""
        rows = list(map(self._terms, memes.texts()))
        if terms is None:
            terms = sorted({term for row in rows for term in row})
        columns = {term: column for column, term in enumerate(terms)}
        return terms, toolkit.count_terms(rows, columns, grow=False)

    def _terms(self, text: str) -> list[str]:
        if self.settings.features == "image":
            return []
        split = _words if self.settings.tokens == "words" else _SKLEARN_WORD.findall
        words, sizes = split(text.lower()), range(1, self.settings.ngrams + 1)
        return [" ".join(words[i : i + n]) for n in sizes for i in range(len(words) - n + 1)]

    def _commonest(self, counts: Any) -> tuple[np.ndarray, np.ndarray]:
        """The columns to keep, and their inverse document frequencies."""
        totals = np.ravel(counts.sum(axis=0))
        seen = np.flatnonzero(totals)
        kept = np.sort(seen[np.argsort(-totals[seen])[: self.settings.max_features]])
        return kept, toolkit.inverse_frequencies(counts.getnnz(axis=0)[kept], counts.shape[0])

    def _fit_heads(
        self, task: memehub.Task, images: np.ndarray, words: Any, y: np.ndarray, grid: list[float]
    ) -> Iterator[Head]:
        """One for each value of C, as scikit-learn defines it."""
        present, y = np.unique(y, return_inverse=True)
        # An encoder puts all memes in one narrow cone, which slows the search unless centred.
        centre = images.sum(axis=0) / max(len(images), 1)
        features, head = [images - centre, words], None
        for c in grid:
            weights = np.zeros((len(centre) + words.shape[1], len(task.labels)), dtype=np.float32)
            bias = np.full(len(task.labels), -10.0)  # for labels that this fold lacks
            bias[present] = 0
            if len(present) > 1:
                head = toolkit.fit_logistic(
                    y,
                    len(present),
                    features=features,
                    weights=toolkit.Prior(precision=(2 if len(present) == 2 else 1) / c),
                    bias=toolkit.Prior(precision=0),
                    row_weights=toolkit.balanced_weights(y),
                    start=head,
                    tolerance=1e-4,
                    max_iter=self.settings.max_iter,
                )
                weights[:, present] = head.weights
                bias[present] = head.bias - centre @ head.weights[: len(centre)]
            yield {"weights": weights, "bias": bias, "c": c}

    def _choose_c(
        self, images: np.ndarray, counts: Any, targets: memehub.Targets
    ) -> list[tuple[float, float]]:
        """Per task, C and a scale for its logits, from splits of the training memes alone."""
        grid = sorted(self.settings.c_grid)
        truths: list[list[int]] = [[] for _ in self.tasks]
        guesses: list[list[np.ndarray]] = [[] for _ in self.tasks]
        for train, check in toolkit.make_folds(targets, seed=self.seed) if len(grid) > 1 else ():
            wanting = [i for i, truth in enumerate(truths) if len(truth) < _ENOUGH_VALIDATED]
            if not wanting:
                break
            kept, idf = self._commonest(counts[train])
            words = toolkit.tfidf(counts[:, kept], idf)
            for index in wanting:
                task = self.tasks[index]
                rows, y = targets.take(train).labelled(task)
                checked, truth = targets.take(check).labelled(task)
                tried = self._fit_heads(task, images[train[rows]], words[train[rows]], y, grid)
                unseen = images[check[checked]], words[check[checked]]
                guesses[index].append(np.array([_logits(head, *unseen) for head in tried]))
                truths[index] += truth.tolist()
        chosen = []
        for known, own in zip(map(np.array, truths), guesses, strict=True):
            if not len(known):
                chosen.append((grid[-1], 1.0))
                continue
            logits = np.concatenate(own, axis=1)
            scores = [toolkit.macro_f1(known, rows.argmax(axis=1)) for rows in logits]
            best = max(range(len(grid)), key=lambda index: (scores[index], index))
            scale = _sharpness(logits[best], known) if self.settings.calibrate else 1.0
            chosen.append((grid[best], scale))
        return chosen


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text.translate(_JOINERS)).casefold())


def _logits(head: Head, images: np.ndarray, words: Any) -> np.ndarray:
    of_images, of_words = np.split(head["weights"], [images.shape[1]])
    return images @ of_images + words @ of_words + head["bias"]


def _sharpness(validated: np.ndarray, y: np.ndarray) -> float:
    """The scale of logits with the least log loss.

    Folds choose different values of C. Without this their logits differ a hundredfold, and
    a voter fitted on them misjudges the final model.
    """
    weights = toolkit.balanced_weights(y)

    def loss(scale: float) -> float:
        probabilities = memehub.softmax(scale * validated.astype(np.float64))[np.arange(len(y)), y]
        return np.log(scale) ** 2 / 2 - weights @ np.log(probabilities + 1e-9)

    return float(min(np.geomspace(0.1, 300, 60), key=loss))

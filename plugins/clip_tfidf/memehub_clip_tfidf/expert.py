from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pydantic

import memehub
from memehub import toolkit
from memehub_clip_tfidf.regression import heads, logits, sharpness, top_terms
from memehub_clip_tfidf.terms import Terms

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

    _terms: Terms | None = None

    def fit(self, memes: memehub.Memes, targets: memehub.Targets) -> None:
        self._terms = terms = self._fit_terms(memes)
        matrix = self._matrix(memes, terms)
        fitted = {}
        for task, (c, scale) in zip(self.tasks, self._choose_c(memes, targets), strict=True):
            rows, y = targets.labelled(task)
            head = next(heads(task, matrix[rows], y, [c], self.settings.max_iter))
            fitted[task.name] = head | {part: scale * head[part] for part in ("weights", "bias")}
        self.learned = {"vocabulary": terms.vocabulary, "idf": terms.idf, "heads": fitted}

    def predict_proba(self, memes: memehub.Memes) -> dict[str, np.ndarray]:
        matrix = self._matrix(memes, self._fitted_terms())
        return {
            name: memehub.softmax(logits(head, matrix))
            for name, head in self.learned["heads"].items()
        }

    def telling_terms(self, task: memehub.Task) -> dict[str, list[str]]:
        return top_terms(task, self.learned["heads"][task.name], self.learned["vocabulary"])

    def _fitted_terms(self) -> Terms:
        if self._terms is None or self._terms.idf is not self.learned["idf"]:
            self._terms = Terms(self.settings, self.learned["vocabulary"], self.learned["idf"])
        return self._terms

    def _fit_terms(self, memes: memehub.Memes) -> Terms:
        return Terms.fit(self.settings, [] if self.settings.features == "image" else memes.texts())

    def _matrix(self, memes: memehub.Memes, terms: Terms) -> Any:
        from scipy import sparse

        text = terms.transform(memes.texts())
        if self.settings.features == "text":
            return text
        return sparse.hstack([sparse.csr_matrix(memes.image_embeddings()), text], format="csr")

    def _choose_c(
        self, memes: memehub.Memes, targets: memehub.Targets
    ) -> list[tuple[float, float]]:
        """Per task, C and a scale for its logits, from splits of the training memes alone."""
        grid = sorted(self.settings.c_grid)
        truths: list[list[int]] = [[] for _ in self.tasks]
        guesses: list[list[np.ndarray]] = [[] for _ in self.tasks]
        for fold in toolkit.make_folds(targets, seed=self.seed) if len(grid) > 1 else ():
            wanting = [i for i, truth in enumerate(truths) if len(truth) < _ENOUGH_VALIDATED]
            if not wanting:
                break
            terms = self._fit_terms(memes[fold.train])
            train, check = (self._matrix(memes[rows], terms) for rows in fold)
            for index in wanting:
                task = self.tasks[index]
                rows, y = targets.take(fold.train).labelled(task)
                checked, truth = targets.take(fold.held_out).labelled(task)
                tried = heads(task, train[rows], y, grid, self.settings.max_iter)
                guesses[index].append(np.array([logits(h, check[checked]) for h in tried]))
                truths[index] += truth.tolist()
        chosen = []
        for known, own in zip(map(np.array, truths), guesses, strict=True):
            if not len(known):
                chosen.append((grid[-1], 1.0))
                continue
            tried_logits = np.concatenate(own, axis=1)
            scores = [toolkit.macro_f1(known, rows.argmax(axis=1)) for rows in tried_logits]
            best = max(range(len(grid)), key=lambda index: (scores[index], index))
            scale = sharpness(tried_logits[best], known) if self.settings.calibrate else 1.0
            chosen.append((grid[best], scale))
        return chosen

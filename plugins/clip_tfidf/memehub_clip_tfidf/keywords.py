from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pydantic

import memehub
from memehub_clip_tfidf.regression import heads, logits, top_terms
from memehub_clip_tfidf.terms import words


class Keywords(memehub.Expert):
    """Logistic regression on which common words occur. TF-IDF plays down just these."""

    name = "keywords"

    class Settings(memehub.Settings):
        words: pydantic.PositiveInt = 600
        c: pydantic.PositiveFloat = 0.15

    def fit(self, memes: memehub.Memes, targets: memehub.Targets) -> None:
        uses = Counter(word for text in memes.texts() for word in sorted(set(words(text))))
        common = [word for word, times in uses.most_common(self.settings.words) if times > 2]
        matrix, fitted = _present(common, memes), {}
        for task in self.tasks:
            rows, y = targets.labelled(task)
            fitted[task.name] = next(heads(task, matrix[rows], y, [self.settings.c]))
        self.learned = {"words": common, "heads": fitted}

    def predict_proba(self, memes: memehub.Memes) -> dict[str, np.ndarray]:
        matrix, fitted = _present(self.learned["words"], memes), self.learned["heads"]
        return {name: memehub.softmax(logits(head, matrix)) for name, head in fitted.items()}

    def telling_terms(self, task: memehub.Task) -> dict[str, list[str]]:
        return top_terms(task, self.learned["heads"][task.name], self.learned["words"])


def _present(vocabulary: Sequence[str], memes: memehub.Memes) -> np.ndarray:
    columns = {word: column for column, word in enumerate(vocabulary)}
    matrix = np.zeros((len(memes), len(columns)), dtype=np.float32)
    for row, text in zip(matrix, memes.texts(), strict=True):
        row[[columns[word] for word in words(text) if word in columns]] = 1
    return matrix

"""TF-IDF for any script, stored as plain data."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import regex

# Vowel signs are marks, not letters. Chinese has no spaces, so each character is a word.
_WORD = regex.compile(r"\p{Han}|[[\p{L}\p{M}\p{N}]--\p{Han}]+|\p{So}", regex.V1)
_JOINERS = dict.fromkeys(map(ord, "\u200c\u200d\ufe0f"))


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text.translate(_JOINERS)).casefold())


class Terms:
    def __init__(self, settings: Any, vocabulary: Sequence[str], idf: np.ndarray) -> None:
        self.vocabulary = list(vocabulary)
        self.idf = idf
        if self.vocabulary:
            self._vectoriser = _vectoriser(settings, vocabulary=self.vocabulary)
            self._vectoriser.idf_ = idf

    @classmethod
    def fit(cls, settings: Any, texts: Sequence[str]) -> Terms:
        vectoriser = _vectoriser(settings, max_features=settings.max_features)
        if not any(map(vectoriser.build_analyzer(), texts)):
            return cls(settings, [], np.empty(0))
        vectoriser.fit(texts)
        return cls(settings, vectoriser.get_feature_names_out(), vectoriser.idf_)

    def transform(self, texts: Sequence[str]) -> Any:
        from scipy import sparse

        if not self.vocabulary:
            return sparse.csr_matrix((len(texts), 0), dtype=np.float32)
        return self._vectoriser.transform(texts)


def _vectoriser(settings: Any, **options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    if settings.tokens == "words":
        options |= {"tokenizer": words, "token_pattern": None}
    return TfidfVectorizer(
        ngram_range=(1, settings.ngrams), sublinear_tf=True, dtype=np.float32, **options
    )

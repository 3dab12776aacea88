"""Why a decision fell as it did, found by hiding parts of the meme from the experts."""

from __future__ import annotations

import re
import unicodedata
from typing import TYPE_CHECKING

import numpy as np

from memehub.contracts.memes import Memes
from memehub.data.meme import Meme
from memehub.ensemble.rows import Decision, Explanation

if TYPE_CHECKING:
    from memehub.ensemble.classifier import Classifier

_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\s\u3400-\u9fff]+")
_WORDS_TRIED, _WORDS_SHOWN = 48, 6
_NOTICEABLE = 0.002


def explanation(
    classifier: Classifier, meme: Meme, text: str, decisions: dict[str, Decision]
) -> dict[str, Explanation]:
    words = list(dict.fromkeys(filter(None, map(_bare, _WORD.findall(text)))))[:_WORDS_TRIED]
    texts = [text, "", *(_without(word, text) for word in words)]
    seen = Memes([meme] * len(texts), texts, classifier.features)
    # A costly expert would take minutes over all these versions, so its vote is held fixed.
    quick = [name for name, expert in classifier.experts.items() if not expert.costly]
    answers = [classifier.ask(v, quick) for v in (seen, without_pictures(classifier, [text, ""]))]
    cited = [p for expert in classifier.experts.values() for p in expert.precedents(seen[:1])[0]]
    explanations = {}
    for panel in classifier.panels:
        task, decision = panel.task, decisions[panel.task.name]
        opinions = {
            name: np.concatenate([answer[name][task.name] for answer in answers])
            if name in quick
            else np.tile(list(own.values()), (len(texts) + 2, 1))
            for name, own in decision.experts.items()
        }
        chances = panel.vote(opinions).probabilities[:, task.labels.index(decision.label)]
        whole, picture_only, *lacking, text_only, neither = chances.tolist()
        # Shapley values: each part's effect, averaged over having the other part or not.
        by_picture = abs(whole - text_only + picture_only - neither)
        by_text = abs(whole - picture_only + text_only - neither)
        share = round(by_picture / total, 3) if (total := by_picture + by_text) > 1e-9 else None
        effects = [(w, round(whole - rest, 4)) for w, rest in zip(words, lacking, strict=True)]
        effects.sort(key=lambda pair: -abs(pair[1]))
        explanations[task.name] = Explanation(
            words={word: x for word, x in effects[:_WORDS_SHOWN] if abs(x) >= _NOTICEABLE},
            image_share=share,
            text_share=None if share is None else round(1 - share, 3),
            precedents=cited,
        )
    return explanations


def without_pictures(classifier: Classifier, texts: list[str]) -> Memes:
    """These texts on a grey picture that embeds as the average training meme."""
    known = classifier.model.signatures
    blank = np.tile(known.centre, (len(texts), 1)) if known.embedded else None
    return Memes([Meme.grey()] * len(texts), texts, classifier.features, blank)


def _without(word: str, text: str) -> str:
    return _WORD.sub(lambda found: "" if _bare(found[0]) == word else found[0], text)


def _bare(word: str) -> str:
    return "".join(c for c in word.casefold() if unicodedata.category(c)[0] != "P")

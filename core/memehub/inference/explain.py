"""Why a decision fell as it did: the experts' own evidence, and the effect of hiding each part."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from memehub.contracts.decision import Decision, Evidence, Explanation, Precedent
from memehub.contracts.memes import Memes
from memehub.contracts.task import Task
from memehub.decision.decider import Consultation, Decider
from memehub.decision.ensemble import Ensemble
from memehub.errors import ComponentError, component_errors
from memehub.features.extractor import Features
from memehub.inference.rows import Row
from memehub.media.meme import Meme
from memehub.model.model import Model

_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\s\u3400-\u9fff]+")
_WORDS_TRIED, _WORDS_SHOWN = 48, 6
_NOTICEABLE = 0.002


class Explainer:
    def __init__(self, model: Model, decider: Decider, features: Features) -> None:
        self._model, self._decider, self._features = model, decider, features
        self._panel = decider.panel

    def explained(self, meme: Meme, row: Row) -> Row:
        evidence = self.evidence(meme, row)
        # In a long text, the words that an expert quotes are the ones worth trying.
        quotes = [x.quote for by_expert in evidence.values() for x in by_expert.values()]
        found = _WORD.findall(" ".join([*quotes, row.text]))
        words = list(dict.fromkeys(filter(None, map(_bare, found))))[:_WORDS_TRIED]
        # Each version has its lettering and its caption, since experts may judge them apart.
        whole, wordless = (row.lettering, meme.context), ("", "")
        lacking = [(_without(word, whole[0]), _without(word, whole[1])) for word in words]
        versions = [
            self._decider.consult(self._versions(meme, [whole, wordless, *lacking])),
            self._decider.consult(self._without_pictures([whole, wordless])),
        ]
        precedents = self._precedents(meme, row)
        decisions = {}
        for ensemble in self._decider.ensembles:
            task, decision = ensemble.task, row.tasks[ensemble.task.name]
            why = replace(
                _effects(words, self._label_probabilities(ensemble, decision, versions)),
                precedents=precedents,
                reasons={name: x.reason for name, x in evidence[task.name].items() if x.reason},
            )
            why = replace(why, message=_message(task, decision, why, evidence[task.name]))
            decisions[task.name] = replace(decision, explanation=why)
        return replace(row, tasks=decisions)

    def evidence(self, meme: Meme, row: Row) -> dict[str, dict[str, Evidence]]:
        """By task, then by expert, from those that answered."""
        whole = Memes([meme], [row.lettering], self._features)
        found: dict[str, dict[str, Evidence]] = {name: {} for name in row.tasks}
        for task_name, decision in row.tasks.items():
            for name in decision.experts:
                task = next(x for x in self._panel.experts[name].tasks if x.name == task_name)
                if decision.label is None or decision.label not in task.labels:
                    continue
                try:
                    with self._panel.using(name) as expert, component_errors("expert", name):
                        (evidence,) = expert.explain(whole, task, [decision.label])
                except ComponentError:
                    evidence = Evidence(reason="it could not give its reason")
                if evidence:
                    found[task_name][name] = evidence
        return found

    def sentences(self, meme: Meme, row: Row) -> list[str]:
        """The experts' own evidence in words, without the slow search for what counted."""
        lines, evidence = [], self.evidence(meme, row)
        for task in (ensemble.task for ensemble in self._decider.ensembles):
            decision, by_expert = row.tasks[task.name], evidence[task.name]
            if _quotes(task, decision, by_expert):
                lines.append(_message(task, decision, _effects([], np.zeros(4)), by_expert))
            lines += [x.reason for x in by_expert.values() if x.reason]
        return list(dict.fromkeys(filter(None, lines)))

    def _precedents(self, meme: Meme, row: Row) -> list[Precedent]:
        """From the experts that answered."""
        whole, cited = Memes([meme], [row.lettering], self._features), []
        for name in dict.fromkeys(x for decision in row.tasks.values() for x in decision.experts):
            with suppress(ComponentError), self._panel.using(name) as expert:
                with component_errors("expert", name):
                    cited += expert.precedents(whole)[0]
        return cited

    def _label_probabilities(
        self, ensemble: Ensemble, decision: Decision, versions: Sequence[Consultation]
    ) -> np.ndarray:
        """The chosen label's probability in each version of the meme."""
        size = sum(len(version.memes) for version in versions)
        if decision.label is None:
            return np.zeros(size)
        parts = [version.opinions(ensemble, costly=False).probabilities for version in versions]
        given = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        # A costly expert would take minutes over all these versions, so its vote is held fixed.
        for name, probabilities in decision.experts.items():
            if self._panel.experts[name].costly:
                given[name] = np.tile(list(probabilities.values()), (size, 1))
        column = ensemble.task.labels.index(decision.label)
        return ensemble.decide(given, size).vote.probabilities[:, column]

    def without_pictures(self, texts: list[str]) -> Memes:
        """These texts on a grey picture that embeds as the average training meme."""
        return self._without_pictures([(text, "") for text in texts])

    def _without_pictures(self, words: Sequence[tuple[str, str]]) -> Memes:
        known = self._model.signatures
        blank = np.tile(known.centre, (len(words), 1)) if known.embedded else None
        return self._versions(Meme.grey(), words, blank)

    def _versions(
        self, meme: Meme, words: Sequence[tuple[str, str]], images: np.ndarray | None = None
    ) -> Memes:
        memes = [replace(meme, context=caption) for _, caption in words]
        return Memes(memes, [lettering for lettering, _ in words], self._features, images)


def _effects(words: list[str], probabilities: np.ndarray) -> Explanation:
    whole, picture_only, *lacking, text_only, neither = probabilities.tolist()
    # Shapley values: each part's effect, averaged over having the other part or not.
    by_picture = abs(whole - text_only + picture_only - neither)
    by_text = abs(whole - picture_only + text_only - neither)
    share = round(by_picture / total, 3) if (total := by_picture + by_text) > 1e-9 else None
    effects = [(word, round(whole - rest, 4)) for word, rest in zip(words, lacking, strict=True)]
    effects.sort(key=lambda pair: -abs(pair[1]))
    return Explanation(
        words={word: x for word, x in effects[:_WORDS_SHOWN] if abs(x) >= _NOTICEABLE},
        image_share=share,
        text_share=None if share is None else round(1 - share, 3),
        precedents=[],
    )


def _message(
    task: Task, decision: Decision, why: Explanation, evidence: Mapping[str, Evidence]
) -> str:
    # Under --metric macro-f1, a meme that is probably harmless can get a harmful label.
    if decision.label is None or decision.label not in task.harmful or (decision.harm or 0) < 0.5:
        return ""
    verb = "may break" if decision.needs_review else "appears to break"
    rule = f'our rule "{decision.label}"'
    if sentences := task.descriptions.get(decision.label):
        rule += f" ({max(sentences, key=len).rstrip('.')})"
    words = [f'"{word}"' for word, effect in why.words.items() if effect > 0][:3]
    if quotes := _quotes(task, decision, evidence):
        return f'This meme {verb} {rule}, because it says "{quotes[0]}".'
    if words and (why.text_share or 0) >= 0.5:
        return f"This meme {verb} {rule}, because of its wording: {', '.join(words)}."
    return f"This meme {verb} {rule}, taking its picture and words together."


def _quotes(task: Task, decision: Decision, evidence: Mapping[str, Evidence]) -> list[str]:
    """Only from experts that themselves found harm."""
    return [
        " ".join(found.quote.split())
        for name, found in evidence.items()
        if found.quote and task.harm(np.array(list(decision.experts[name].values()))) >= 0.5
    ]


def _without(word: str, text: str) -> str:
    return _WORD.sub(lambda found: "" if _bare(found[0]) == word else found[0], text)


def _bare(word: str) -> str:
    return "".join(c for c in word.casefold() if unicodedata.category(c)[0] != "P")

"""What a user should know about a classifier before relying on it."""

from __future__ import annotations

from memehub.datasets.labelling.benign import describe_benign
from memehub.inference.classifier import Classifier
from memehub.runtime.install import install_hint


def caveats(classifier: Classifier) -> list[str]:
    found: list[str] = []
    if not any(task.harmless for task in classifier.tasks):
        found += map(describe_benign, classifier.tasks)
    if classifier.model.is_trained:
        several = len(classifier.ensembles) > 1
        for ensemble in classifier.ensembles:
            prefix = f"{ensemble.task.name}: " if several else ""
            found += [prefix + why for why in ensemble.thresholds.why_not()]
        return found
    found.append(
        "No trained model, so every meme needs review. To train one: memehub train DATASET"
    )
    topic_only = all(expert.topic_only for expert in classifier.experts.values())
    for task in classifier.tasks:
        if task.hostile and topic_only:
            found.append(
                f"No expert in this run can tell hate from support, so no meme gets a hostile "
                f"label for '{task.name}'. Use hate_text, which comes with: {install_hint('cpu')}"
            )
        elif not task.hostile and not any(own.costly for own in classifier.experts.values()):
            found.append(
                f"'{task.name}' is judged by topic alone, which cannot tell praise from abuse. If "
                'some of its labels are about hostility, add hostile = ["LABEL"] to the policy.'
            )
    return found

"""What a user should know about a classifier before relying on it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from memehub.contracts.expert import Expert
from memehub.contracts.task import Task
from memehub.datasets.labelling.benign import describe_benign
from memehub.errors import component_errors
from memehub.inference.classifier import Classifier
from memehub.registry.components import providers
from memehub.runtime.install import GENERAL_JUDGE, install_hint

NO_MODEL = "No trained model, so every meme needs review. To train one: memehub train DATASET"


def introduction(classifier: Classifier) -> list[str]:
    """Which experts vote, and how they understood the policy."""
    decider = classifier.decider
    votes: dict[str, list[str]] = {name: [] for name in classifier.experts}
    for ensemble in decider.ensembles:
        for name, labels in ensemble.voting().items():
            named = [_label_name(classifier.tasks, ensemble.task.name, x) for x in labels]
            votes[decider.panel.experts[name].name] += named
    by_labels: dict[tuple[str, ...], list[str]] = {}
    for name, labels in votes.items():
        if labels:
            by_labels.setdefault(tuple(dict.fromkeys(labels)), []).append(name)
    parts = [f"{', '.join(names)} on {', '.join(labels)}" for labels, names in by_labels.items()]
    lines = [f"Experts that vote: {'; '.join(parts) or 'none'}."]
    if idle := [name for name, labels in votes.items() if not labels]:
        lines.append(f"With no vote where those answer: {', '.join(idle)}.")
    for name, expert in decider.panel.experts.items():
        with component_errors("expert", name):
            lines += expert.notes()
    return list(dict.fromkeys(lines))


def caveats(classifier: Classifier, *, moderating: bool = True) -> list[str]:
    """Without `moderating`, nothing is said about review."""
    ensembles = classifier.decider.ensembles
    found = [NO_MODEL] if moderating and not classifier.model.is_trained else []
    if moderating and not any(task.harmless for task in classifier.tasks):
        found += describe_benign(classifier.tasks)
    if moderating and classifier.model.is_trained:
        moderated = [ensemble for ensemble in ensembles if ensemble.task.harmless]
        for why in dict.fromkeys(why for ensemble in moderated for why in ensemble.why_not()):
            tasks = [ensemble.task.name for ensemble in moderated if why in ensemble.why_not()]
            found.append(f"{', '.join(tasks)}: {why}" if len(ensembles) > 1 else why)
    if classifier.config.by_topic_alone and any(task.harmless for task in classifier.tasks):
        found.append(
            "These are zero-shot answers, as in the LT-EDI paper. They go by topic alone, which "
            "cannot tell praise from abuse: do not act on them."
        )
    if never := classifier.decider.never_judged():
        found.append(f"No expert here can judge {with_remedy(classifier, never)}")
    return found


def with_remedy(classifier: Classifier, unjudged: Collection[tuple[str, str]]) -> str:
    """These labels, each given with its task, and what would judge them."""
    names = ", ".join(_label_name(classifier.tasks, task, label) for task, label in unjudged)
    advice = (
        f"{names}. To have that judged, train on examples (memehub review collects them), "
        f"or add {GENERAL_JUDGE}."
    )
    hostile = {(task.name, label) for task in classifier.tasks for label in task.hostile}
    if hostile.intersection(unjudged, classifier.decider.never_judged()):
        if idle := ", ".join(_installed_judges()):
            return f"{advice} These can judge with no examples, but have no vote here: {idle}."
        return f"{advice} An expert that judges hostility comes with: {install_hint('cpu')}"
    if not hostile:
        return f'{advice} If a label is about hostility, add hostile = ["LABEL"] to the policy.'
    return advice


def _installed_judges() -> list[str]:
    return [
        x.name
        for x in providers("expert")
        if x.cls.judges is not Expert.judges and not x.cls.opt_in and not x.unavailable()
    ]


def _label_name(tasks: Sequence[Task], task: str, label: str) -> str:
    """Sections may share their labels, such as "yes" and "no"."""
    is_shared = sum(label in other.labels for other in tasks) > 1
    return f"{task}={label}" if is_shared else label

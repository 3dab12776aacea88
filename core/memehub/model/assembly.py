"""Give each of a model's tasks its ensemble."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from memehub.contracts.expert import Expert
from memehub.contracts.task import Task
from memehub.decision.decider import Decider, Panel
from memehub.decision.ensemble import Ensemble
from memehub.decision.judges import judged_by, untrained_name
from memehub.decision.voting import HeldOut
from memehub.errors import component_errors
from memehub.model.model import Model
from memehub.registry.options import Options


def assemble(
    model: Model,
    tasks: Sequence[Task],
    config: Options,
    experts: Mapping[str, Expert],
    repeat: int = 0,
) -> Decider:
    """For held-out predictions alone, the experts need not have been restored."""
    judges = _judges(model, tasks, config, experts) if model.is_trained else experts
    ensembles = []
    for task in tasks:
        if held_out := model.held_out(task, config.expert_names, repeat):
            own = {name: judge for name, judge in judges.items() if judged_by(judge, task)}
            # Where a copy was not asked in training, its original's answers stand in.
            answers = {name: held_out.probabilities[judge.name] for name, judge in own.items()}
            held_out = replace(held_out, probabilities={**answers, **held_out.probabilities})
            ensembles.append(Ensemble(held_out, config, experts, own))
        else:
            ensembles.append(Ensemble(HeldOut.none(task), config, {}, judges))
    return Decider(Panel({**experts, **judges}), ensembles)


def _judges(
    model: Model, tasks: Sequence[Task], config: Options, experts: Mapping[str, Expert]
) -> dict[str, Expert]:
    """A trained model's experts that can judge with no examples, or untrained copies of them."""
    learned = {task.name: task.labels for task in model.meta.learned}

    def judges_unlearned(expert: Expert, task: Task) -> bool:
        if task.harmless:
            return bool(set(judged_by(expert, task)) - set(learned.get(task.name, ())))
        return not expert.needs_training and task.name not in learned

    judges = {}
    for name, expert in experts.items():
        if not config.has_say(name):
            continue
        has_copy = untrained_name(name) in model.validations[0].probabilities or expert.outdated
        if has_copy or any(judges_unlearned(expert, task) for task in tasks):
            with component_errors("expert", name):
                judges[untrained_name(name)] = expert.untrained(tasks)
        elif any(judged_by(expert, task) for task in tasks):
            judges[name] = expert
    return judges

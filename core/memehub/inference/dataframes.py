"""Results as pandas tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from memehub.errors import UsageError
from memehub.inference.outputs import cells
from memehub.inference.rows import Row
from memehub.model.model import Model
from memehub.scoring.scores import Evaluation

_FIGURES = {"memes", "accuracy", "macro_precision", "macro_recall", "macro_f1", "auroc"}
_FIGURES |= {"average_precision", "calibration_error"}


def to_pandas(result: Sequence[Row] | Evaluation | Model) -> Any:
    """Rows as in a CSV, scores by task and expert, or a new model's held-out predictions."""
    import pandas

    if isinstance(result, Evaluation):
        return pandas.DataFrame(
            {"task": task, "expert": expert, **scores.model_dump(include=_FIGURES)}
            for task, own in result.tasks.items()
            for expert, scores in {"ensemble": own.ensemble, **own.experts}.items()
        )
    if isinstance(result, Model):
        if not result.predictions:
            raise UsageError("only a model that was just trained has predictions with their ids")
        tables = [{name: own for name, (_, own) in p.columns().items()} for p in result.predictions]
        return pandas.concat(map(pandas.DataFrame, tables), ignore_index=True)
    return pandas.DataFrame(map(cells, result))

"""What `report` and `compare` both compute: above all, scores on the rows as they are."""

import numpy as np

from interpret_core.errors import InputError
from interpret_core.methods.report.result import SummaryParams
from interpret_core.metrics import Scorer, Scores
from interpret_core.planning.intervals import critical_value
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.scope import Scope
from interpret_core.planning.study import Study
from interpret_core.types import Floats


def scorer_for(study: Study, metrics: list[str]) -> Scorer:
    return Scorer(metrics, study.model.info, study.positive is not None)


def interval(scores: Scores, shares: Floats) -> tuple[float, float] | None:
    """95%, around the first set's score, from each row's influence on it."""
    if scores.influence is None:
        return None
    n_rows, influence = max(int(np.count_nonzero(shares)), 2), scores.influence[0]
    parts = shares * (influence - influence @ shares)
    half_width = critical_value(n_rows) * float(np.sqrt(parts @ parts * n_rows / (n_rows - 1)))
    return float(scores.values[0]) - half_width, float(scores.values[0]) + half_width


def column_roles(study: Study) -> dict[str, object]:
    """The names of the target and the weight. Arrays go by the names of their arguments."""
    source = study.source
    assert source
    assert source.targets is not None
    weight = None if source.weights is None else source.weights.name
    return {
        "target": [name if isinstance(name, str) else "y" for name in source.targets],
        "weight": weight if weight is None or isinstance(weight, str) else "sample_weight",
    }


def drawn_outputs(params: SummaryParams, scope: Scope) -> Outputs | None:
    """None for a classifier that gives labels alone."""
    raw = params.response == "raw"
    try:
        return Outputs.choose(scope, raw, params.outputs, params.positive_class)
    except InputError:
        if raw or params.outputs or {"probability", "raw"} & set(scope.info.abilities):
            raise
        return None

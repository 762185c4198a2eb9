"""What limits a comparison of two tables."""

from collections.abc import Iterator, Sequence

import numpy as np

from interpret_core.methods.drift.schemas import DriftParams, ScoreDrift
from interpret_core.methods.findings import NO_SCORES
from interpret_core.metrics import no_default_metric
from interpret_core.metrics.words import metric_words
from interpret_core.notices import Notice
from interpret_core.planning.labelled import Labelling
from interpret_core.planning.study import Study


def drift_notices(
    study: Study, params: DriftParams, scores: Sequence[ScoreDrift]
) -> Iterator[Notice]:
    yield from study.reference_notices()
    tables = {"dataset": study, "reference": study.others["reference"]}
    if len(weighted := [name for name, one in tables.items() if one.data.weights is not None]) == 1:
        message = (
            f"Only the {weighted[0]} has weights, so a finding is made only if it holds both with "
            "and without them. Give both tables their weights (in the library, 'sample_weight' "
            "and 'reference_weight')."
        )
        yield Notice(code="unlike_weights", message=message, features=[])
    labelled = {name: one for name, one in tables.items() if one.data.y is not None}
    if labelled and not params.metrics:
        yield NO_SCORES.notice(no_default_metric(study.scope.info))
    elif scores and all(one.change is None for one in scores):
        yield NO_SCORES.notice(
            f"{_lack(scores[0])}, so nothing says whether the score has dropped."
        )
    elif blind := [metric_words(one.metric) for one in scores if one.ci is None]:
        message = (
            f"There is no interval for the {' or the '.join(blind)}, so no finding rests on it."
        )
        yield Notice(code="no_interval", message=message, features=[])
    for name, one in labelled.items() if scores else ():
        yield from _targets(Labelling(one), name, any(score.matched for score in scores))


def _lack(score: ScoreDrift) -> str:
    if score.dataset is None or score.reference is None:
        return f"The {'dataset' if score.dataset is None else 'reference'} has no targets"
    return "Too few of the rows that have a target are alike in the two tables"


def _targets(labelling: Labelling, table: str, is_matched: bool) -> Iterator[Notice]:
    if n_rows := int(np.count_nonzero(~labelling.labelled)):
        message = f"The scores leave out {n_rows:,} of the {table}'s rows, for lack of a target."
        yield Notice(code="rows_without_target", message=message, features=[], count=n_rows)
    if labelling.is_selective:
        message = labelling.description(table)
        if is_matched:
            other = "reference" if table == "dataset" else "dataset"
            message += f" So the {other} is scored on rows like those that have a target."
        code = "selective_targets" if table == "dataset" else "reference_selective_targets"
        yield Notice(code=code, message=message, features=[])

"""A report's warnings. Each is given once, whichever of the stages met it."""

from collections.abc import Iterator, Mapping

from interpret_core.display.text import named
from interpret_core.errors import counted
from interpret_core.methods.findings import NO_SCORES
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.report.stages.base import Run
from interpret_core.methods.scores import one_row_notices
from interpret_core.methods.summary import drawn_outputs
from interpret_core.metrics import no_default_metric
from interpret_core.notices import Notice
from interpret_core.planning.diagnostics import feature_notices, fit_notices
from interpret_core.planning.scoring import Scoring

FEATURES_LEFT_OUT = "features_left_out"
# The report gives these warnings for all its rows. A stage would speak only of its own sample.
_SAID_ONCE = (
    *("associated_features", "extrapolation", "constant_column", "infinite_values"),
    *("no_better_than_constant", "miscalibrated", "mean_mismatch", "one_row_decides"),
    "skill_unknown",
)


def report_notices(
    scoring: Scoring, params: ReportParams, said: Mapping[Run, list[Notice]]
) -> list[Notice]:
    study = scoring.study
    notices = [
        *study.notices,
        *feature_notices(study, study.scope.positions(params.features), None),
        *fit_notices(study, study.start_engine([])),
        *one_row_notices(scoring),
    ]
    for own in said.values():
        notices += [one for one in own if one.code not in _SAID_ONCE and one not in notices]
    if len(sparse := [one for one in notices if one.code == "sparse_bins"]) > 1:
        names = [name for one in sparse for name in one.features]
        message = (
            f"Some intervals or levels of {named(names)} hold hardly any rows. The effects there "
            "are uncertain, whatever their bands show."
        )
        notices = [one for one in notices if one not in sparse]
        notices.append(Notice(code="sparse_bins", message=message, features=names))
    return [*notices, *_budget(list(said)), *_missing_parts(scoring, params)]


def _budget(runs: list[Run]) -> Iterator[Notice]:
    savings, nouns = [], {"max_rows": "row", "n_repeats": "shuffle"}
    for run in runs:
        amounts = [counted(amount, nouns[name]) for name, amount in run.cuts if name in nouns]
        if amounts and run.stage.topic:
            savings.append(f"{' and '.join(amounts)} for {run.stage.topic}")
    if savings:
        message = (
            f"This model is slow to explain, so the report used only {', '.join(savings)}. "
            "The rows were drawn at random. Raise 'budget' to use more."
        )
        yield Notice(code="budget_reached", message=message, features=[])


def _missing_parts(scoring: Scoring, params: ReportParams) -> Iterator[Notice]:
    study = scoring.study
    if not params.metrics:
        message = "There is no target, so nothing here says whether the model is right."
        if study.scope.info.statistic != "anomaly":
            message += " Name the column of true values in 'target' (in the library, pass y)."
        if study.data.y is not None:
            message = f"There are no scores or importances. {no_default_metric(study.scope.info)}"
        yield NO_SCORES.notice(message)
    asked = set(study.scope.named(params.features))
    if others := [name for name in study.scope.names if name not in asked]:
        message = (
            f"The model also takes {named(others)}, which 'features' leaves out. The shares of "
            "importance and the search for leaks cover only the features that it names."
        )
        yield Notice(code=FEATURES_LEFT_OUT, message=message, features=others, option="features")
    if drawn_outputs(params, study.scope) is None:
        message = "The model gives neither probabilities nor scores, so it has no curves."
        yield Notice(code="no_effects", message=message, features=[])

"""Holding the model against the predictions that came with the rows of a request."""

from collections.abc import Sequence
from dataclasses import replace

from interpret_core.data.names import Header
from interpret_core.data.source import Source
from interpret_core.errors import InputError
from interpret_core.models.model import Model
from interpret_core.planning.prediction_check import check_predictions
from interpret_core.planning.results import PredictionCheck
from interpret_core.planning.scope import WorkLimits
from paribus.schemas.explanations import ExplanationRequest


def check_own_predictions(
    request: ExplanationRequest, model: Model, features: Sequence[str], rows: Source
) -> list[PredictionCheck] | None:
    """`features` are the reference's names for the model's columns."""
    if request.predictions is None:
        return None
    try:
        claimed = rows.header.columns_for(request.predictions, "predictions")
    except InputError as error:
        message = f"Every row must hold your own prediction as {error.columns[0]!r}. Add it."
        raise error.reworded(message) from None
    # A model without names goes by the order of its columns, and a row's keys have none.
    columns = rows.header.model_columns(model.info.model_copy(update={"features": list(features)}))
    names = list(dict.fromkeys([*columns, *claimed]))
    header = Header.of_table(names, len(rows.frame), None, None, None, claimed)
    source = replace(rows, header=header, frame=rows.frame[names], predictions=rows.frame[claimed])
    return check_predictions(
        {"model": model}, source, [], request.params, WorkLimits(), are_few=True
    )

"""The names that an MLflow signature gives to a model's columns."""

from collections.abc import Iterable

from interpret_core.errors import InputError
from interpret_core.models.model import Model
from paribus.schemas.records import SignatureColumn


def with_signed_names(model: Model, signature: Iterable[SignatureColumn]) -> Model:
    """The signature names the columns, unless the model or its upload does."""
    names = [column.name for column in signature]
    if model.info.features or not names:
        return model
    if len(set(names)) != model.info.n_features:
        raise InputError(
            "column_mismatch",
            f"The model takes {model.info.n_features} columns, but its signature names "
            f"{len(set(names))}. Log it with the signature of its own inputs.",
        )
    named = Model(model.estimator, model.options.model_copy(update={"features": names}))
    return named.lacking(model.info.dropped_steps)

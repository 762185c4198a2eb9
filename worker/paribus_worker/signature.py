"""What an MLflow signature adds to a model: its columns' names, and which of them are text."""

from collections.abc import Iterable
from dataclasses import replace

from interpret_core.data.source import Source
from interpret_core.errors import InputError
from interpret_core.models.model import Model
from paribus.schemas import records


def with_signed_names(model: Model, record: records.Model) -> Model:
    return with_names(model, [column.name for column in record.signature])


def with_names(model: Model, names: list[str]) -> Model:
    """The signature names the columns, unless the model or its upload does."""
    if model.info.features or not names:
        return model
    if len(set(names)) != model.info.n_features:
        raise InputError(
            "column_mismatch",
            f"The model takes {model.info.n_features} columns, but its signature names "
            f"{len(set(names))}. Log it with the signature of its own inputs.",
        )
    named = Model(model.estimator, model.options.model_copy(update={"features": names}))
    named.dropped_steps = model.dropped_steps
    return named


def with_signed_text(source: Source, models: Iterable[tuple[Model, records.Model]]) -> Source:
    """Columns that look like numbers, as the file spelt them, where all the models want text."""
    texts = [(model, _free_text(model, record)) for model, record in models]
    wanted = {name for _, text in texts for name in text}
    for model, text in texts:
        if wanted:
            wanted -= set(model.info.features or wanted) - text - _text_levels(model)
    frame = source.frame.copy(deep=False) if wanted else source.frame
    for name in wanted.intersection(frame.columns):
        spelt = source.original_text(name)
        frame[name] = frame[name].astype("str") if spelt is None else spelt
    return replace(source, frame=frame)


def _text_levels(model: Model) -> set[str]:
    levels = model.columns.levels.items()
    return {model.info.names[p] for p, known in levels if any(isinstance(k, str) for k in known)}


def _free_text(model: Model, record: records.Model) -> set[str]:
    text = {column.name for column in record.signature if column.type == "string"}
    if record.endpoint:
        text = {name for name, kind in record.endpoint.types.items() if kind == "string"}
    # Levels that the model has kept are matched in any spelling already.
    return text and text - {model.info.names[place] for place in model.columns.categorical}

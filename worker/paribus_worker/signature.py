"""What an MLflow signature adds to a model: its columns' names, and which of them are text."""

from collections.abc import Sequence
from dataclasses import replace

from interpret_core.data.source import Source
from interpret_core.errors import InputError
from interpret_core.models.model import Model
from paribus.schemas import records
from paribus_worker.loading import Loader


class _SignedModel(Model):
    """It leaves the cached model as it is, since other records may share that file."""

    def __init__(self, plain: Model, signature: Sequence[records.SignatureColumn]) -> None:
        vars(self).update(vars(plain), columns=plain.columns)
        names = plain.info.features or [column.name for column in signature]
        if len(set(names)) != plain.info.n_features:
            raise InputError(
                "column_mismatch",
                f"The model takes {plain.info.n_features} columns, but its signature names "
                f"{len(set(names))}. Log it with the signature of its own inputs.",
            )
        self.info = plain.info.model_copy(update={"features": names})
        text = {column.name for column in signature if column.type == "string"}
        # Levels that the model has kept are matched in any spelling already.
        self.free_text = text - {names[position] for position in plain.columns.categorical}


def signed_model(loader: Loader, fields: records.Fields) -> Model:
    model, source = loader.model(fields), records.Model.from_fields(fields).source
    return _SignedModel(model, source.signature) if source and source.signature else model


def with_signed_text(source: Source, models: Sequence[Model]) -> Source:
    """Columns that look like numbers, as the file spelt them, where the models want text."""
    wanted = {name for m in models if isinstance(m, _SignedModel) for name in m.free_text}
    for model in models:
        wanted -= set(model.info.features or wanted) - getattr(model, "free_text", set())
    frame = source.frame.copy(deep=False) if wanted else source.frame
    for name in wanted.intersection(frame.columns):
        spelt = source.original_text(name)
        frame[name] = frame[name].astype("str") if spelt is None else spelt
    return replace(source, frame=frame)

"""The routes of models and datasets, as methods of `Client`."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, BinaryIO, TypeAlias, TypeVar
from urllib.parse import quote

from interpret_core.models.info import ModelOptions
from interpret_core.planning.functions import parse_params
from interpret_core.planning.rule import DecisionRule
from interpret_core.tables import ReadOptions
from interpret_core.types import Label
from paribus.client.connection import idempotency_key
from paribus.client.files import model_file, table_file
from paribus.client.gate import GateMethods
from paribus.schemas.endpoints import Endpoint, FeatureType, Protocol
from paribus.schemas.records import (
    Dataset,
    Model,
    Upload,
)

U = TypeVar("U", bound=Upload)
Labels: TypeAlias = Mapping[str, str] | None
Decision: TypeAlias = DecisionRule | Mapping[str, Any] | None


class UploadMethods(GateMethods):
    def upload_model(
        self,
        model: Any,
        name: str | None = None,
        *,
        labels: Labels = None,
        temporary: bool = False,
        features: Sequence[str] | None = None,
        classes: Sequence[Label] | None = None,
        missing_value: float | None = None,
        runtime: str | None = None,
    ) -> Model:
        """The options after `temporary` say what the model's file cannot."""
        options = _model_options(
            features=features, classes=classes, missing_value=missing_value, runtime=runtime
        )
        with model_file(model) as file:
            return self._upload(
                Model, file, labelled_query(labels, name=name, temporary=temporary), options
            )

    def set_decision(self, model: Model | str, decision: Decision) -> Model:
        """State the rule that the model's jobs and explanations follow. None removes it."""
        path = f"/v1/models/{quote(model if isinstance(model, str) else model.id, safe='')}"
        if decision is not None:
            return self._ask(Model, "PUT", f"{path}/decision", json=rule_json(decision))
        self._connection.request("DELETE", f"{path}/decision")
        return self._ask(Model, "GET", path)

    def upload_dataset(
        self,
        dataset: Any,
        name: str | None = None,
        *,
        labels: Labels = None,
        temporary: bool = False,
        **reading: Any,
    ) -> Dataset:
        """`reading` holds the options for reading a table, such as `encoding`."""
        if not isinstance(dataset, str | os.PathLike):
            # A frame reaches the model as it is, as in the library.
            reading = {"exact_levels": True} | reading
        query = labelled_query(labels, name=name, temporary=temporary)
        with table_file(dataset) as file:
            return self._upload(Dataset, file, query, _read_options(reading))

    def import_model(
        self,
        uri: str,
        name: str | None = None,
        *,
        labels: Labels = None,
        features: Sequence[str] | None = None,
        classes: Sequence[Label] | None = None,
        missing_value: float | None = None,
        runtime: str | None = None,
    ) -> Model:
        """From the service's MLflow, by a URI such as `models:/churn@champion`."""
        query = labelled_query(labels, name=name)
        options = _model_options(
            features=features, classes=classes, missing_value=missing_value, runtime=runtime
        )
        return self._ask(Model, "POST", "/v1/models", params=query, json={"uri": uri} | options)

    def register_endpoint(
        self,
        url: str,
        name: str | None = None,
        *,
        protocol: Protocol,
        features: Sequence[str],
        classes: Sequence[Label] | None = None,
        output: str | None = None,
        types: Mapping[str, FeatureType] | None = None,
        max_batch_rows: int | None = None,
        missing_value: float | None = None,
        labels: Labels = None,
        temporary: bool = False,
    ) -> Model:
        """A model that stays on its own server, on a host that the service's operator lists."""
        given = {"url": url, "protocol": protocol, "output": output, "types": types or {}}
        endpoint = parse_params(Endpoint, given | {"max_batch_rows": max_batch_rows})
        body = {"endpoint": endpoint.model_dump()}
        body |= _model_options(features=features, classes=classes, missing_value=missing_value)
        query = labelled_query(labels, name=name, temporary=temporary)
        return self._ask(Model, "POST", "/v1/models", params=query, json=body)

    def import_dataset(
        self,
        uri: str,
        name: str | None = None,
        *,
        columns: Sequence[str] | None = None,
        where: Mapping[str, Sequence[Any]] | None = None,
        labels: Labels = None,
        **reading: Any,
    ) -> Dataset:
        """Have the service read a file or a folder of Parquet files, at `s3://` or `file://`."""
        query = labelled_query(labels, name=name) | _read_options(reading)
        body = {"uri": uri, "columns": columns, "where": where}
        return self._ask(Dataset, "POST", "/v1/datasets", params=query, json=body)

    def _model_reference(self, model: Any) -> str | None:
        return _reference(model, partial(self.upload_model, temporary=True))

    def _dataset_reference(self, dataset: Any) -> str | None:
        return _reference(dataset, partial(self.upload_dataset, temporary=True))

    def _upload(
        self, kind: type[U], file: BinaryIO, query: dict[str, Any], options: dict[str, Any]
    ) -> U:
        connection, path, key = self._connection, f"/v1/{kind.kind}s", idempotency_key()

        def attempt() -> U:
            file.seek(0)
            reply = connection.once("POST", path, params=query | options, content=file, headers=key)
            return connection.read(kind, reply)

        return connection.retrying(attempt)


def labelled_query(labels: Labels, **others: str | bool | None) -> dict[str, Any]:
    pairs = [f"{key}={value}" for key, value in (labels or {}).items()]
    return {"label": pairs} | {name: value for name, value in others.items() if value is not None}


def _model_options(**given: Any) -> dict[str, Any]:
    return parse_params(ModelOptions, given).model_dump(exclude_none=True)


def rule_json(decision: Decision) -> dict[str, Any] | None:
    return None if decision is None else parse_params(DecisionRule, decision).as_json()


def _read_options(given: Mapping[str, Any]) -> dict[str, Any]:
    options = parse_params(ReadOptions, given).model_dump(exclude_defaults=True)
    return options | ({"types": json.dumps(options["types"])} if "types" in options else {})


def _reference(given: Any, upload: Callable[[Any], Upload]) -> str | None:
    if given is None or isinstance(given, str):
        return given
    return given.id if isinstance(given, Upload) else upload(given).id

"""The service's routes as methods."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, cast, overload
from urllib.parse import quote

import pandas as pd

import interpret_core as core
from interpret_core.errors import InputError, suggestion
from interpret_core.methods import METHODS
from interpret_core.planning.functions import parse_params
from interpret_core.planning.results import Role
from paribus.client.connection import Connection, ServiceError
from paribus.client.files import json_rows, rows_format
from paribus.client.sampling import sample_predictions
from paribus.client.uploads import Decision, Labels, UploadMethods, labelled_query, rule_json
from paribus.schemas.audit import AuditEntry
from paribus.schemas.records import (
    Dataset,
    Job,
    JobStatus,
    Model,
    Page,
    Upload,
)
from paribus.schemas.usage import Usage

Target: TypeAlias = str | Sequence[str] | None
Progress: TypeAlias = Callable[[int, int], None]

_ROW_METHODS = ("shapley", "counterfactuals")
_DEFAULT_URL = "http://127.0.0.1:8000"
_WAIT_SECONDS, _PROGRESS_SECONDS = 30, 0.25


class Client(UploadMethods):
    """A Paribus service. `url` and `api_key` default to PARIBUS_URL and PARIBUS_API_KEY.

    `api_key` may also be a sign-on token. If its holder has several tenants, `tenant` or
    PARIBUS_TENANT chooses one.

    A model is an estimator or booster, a file's `Path`, or the id or name of an uploaded one.
    A dataset is a DataFrame, a `Path`, or an id or name.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        retries: int = 4,
        tenant: str | None = None,
    ) -> None:
        url = url or os.environ.get("PARIBUS_URL") or _DEFAULT_URL
        api_key = api_key or os.environ.get("PARIBUS_API_KEY", "")
        tenant = tenant or os.environ.get("PARIBUS_TENANT")
        self._connection = Connection(url, api_key.strip(), retries, tenant)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @overload
    def explain(
        self, model: Any, dataset: Any, *, method: Literal["report"] = ..., **params: Any
    ) -> core.ReportResult: ...

    @overload
    def explain(
        self, model: Any, dataset: Any = ..., *, method: str, **params: Any
    ) -> core.Result: ...

    def explain(
        self,
        model: Any,
        dataset: Any = None,
        *,
        method: str = "report",
        target: Target = None,
        weight: str | None = None,
        **params: Any,
    ) -> core.Result:
        """`submit`, with any of its keywords, and wait for the result."""
        job = self.submit(model, dataset, method=method, target=target, weight=weight, **params)
        return self.result(job)

    def compare(
        self,
        model: Any,
        against: Any,
        dataset: Any,
        *,
        target: Target,
        weight: str | None = None,
        **params: Any,
    ) -> core.CompareResult:
        """`explain`, for how `model` differs from `against`."""
        params |= {"against": against, "target": target, "weight": weight}
        return cast(core.CompareResult, self.explain(model, dataset, method="compare", **params))

    @overload
    def explain_rows(
        self, model: Any, rows: Any, *, method: Literal["shapley"] = ..., **params: Any
    ) -> core.ShapleyResult: ...

    @overload
    def explain_rows(
        self, model: Any, rows: Any, *, method: Literal["counterfactuals"], **params: Any
    ) -> core.CounterfactualsResult: ...

    def explain_rows(  # type: ignore[misc]
        self,
        model: Any,
        rows: Any,
        *,
        reference: Any,
        method: str = "shapley",
        target: Target = None,
        weight: str | None = None,
        predictions: Target = None,
        decision: Decision = None,
        **params: Any,
    ) -> core.Result:
        """The Shapley values or the counterfactuals of a few rows, at once and without a job.

        `rows` is a DataFrame, one row as a mapping or Series, or a list of mappings. For speed,
        upload the model and the reference once, and pass their records, ids or names.
        """
        if method not in _ROW_METHODS:
            advice = suggestion(method, _ROW_METHODS)
            raise InputError("invalid_params", f"explain_rows has no method {method!r}. {advice}")
        parsed = parse_params(METHODS[method].params_type, params)
        request = {
            "method": method,
            "rows": json_rows(rows),
            "model": self._model_reference(model),
            "reference": self._dataset_reference(reference),
            "target": _target_columns(target),
            "weight": weight,
            "predictions": _prediction_columns(predictions),
            "decision": rule_json(decision),
            "params": parsed.model_dump(mode="json", exclude_unset=True),
        }
        result: type[core.Result] = METHODS[method].result_type
        return self._ask(result, "POST", "/v1/explanations", json=request)

    def submit(
        self,
        model: Any,
        dataset: Any = None,
        *,
        method: str = "report",
        target: Target = None,
        weight: str | None = None,
        offset: str | None = None,
        predictions: Target = None,
        against: Any = None,
        reference: Any = None,
        decision: Decision = None,
        labels: Labels = None,
        callback_url: str | None = None,
        write_back: bool = False,
        **params: Any,
    ) -> Job:
        """Upload what is not there yet, and queue a job."""
        if method not in METHODS:
            advice = suggestion(method, METHODS)
            raise InputError("invalid_params", f"There is no method {method!r}. {advice}")
        parsed = parse_params(METHODS[method].params_type, params)
        if reference is not None and "reference" not in METHODS[method].datasets:
            raise InputError("invalid_params", f"{method} takes no 'reference'. Leave it out.")
        if not isinstance(offset, str | None):
            raise _not_a_column("offset")
        request: dict[str, Any] = {
            "method": method,
            "model": self._model_reference(model),
            "against": self._model_reference(against),
            "dataset": self._dataset_reference(dataset),
            "reference": self._dataset_reference(reference),
            "target": _target_columns(target),
            "weight": weight,
            "offset": offset,
            "predictions": _prediction_columns(predictions),
            "decision": rule_json(decision),
            "labels": labels and dict(labels),
            "callback_url": callback_url,
            "write_back": write_back,
            "params": parsed.model_dump(mode="json", exclude_unset=True),
        }
        # A column of the caller's own takes the place of a sample.
        judged: dict[Role, Any] = {
            "model": None if request["predictions"] else model,
            "against": against,
        }
        samples = [sample_predictions(role, one, dataset, request) for role, one in judged.items()]
        request["prediction_samples"] = [one.model_dump() for one in samples if one] or None
        body = {name: value for name, value in request.items() if value is not None}
        try:
            return self._ask(Job, "POST", "/v1/jobs", json=body)
        except ServiceError as error:
            if error.code == "not_found" and any(
                map(_names_a_file, (model, against, dataset, reference))
            ):
                error.detail += " To upload a file, pass it as a Path; a str is an id or a name."
            raise

    def job(self, job: Job | str) -> Job:
        return self._ask(Job, "GET", _path(job))

    def jobs(
        self,
        status: JobStatus | None = None,
        *,
        labels: Labels = None,
        method: str | None = None,
        model: Model | str | None = None,
        dataset: Dataset | str | None = None,
        since: date | str | None = None,
        before: date | str | None = None,
    ) -> Iterator[Job]:
        """Newest first. A name means all its versions, and a time without a zone is UTC."""
        query = labelled_query(labels, status=status, method=method)
        filters = {"model": model, "dataset": dataset, "since": since, "before": before}
        for name, given in filters.items():
            if given is not None:
                query[name] = given.id if isinstance(given, Upload) else str(given)
        return self._all(Page[Job], "/v1/jobs", query)

    def usage(self) -> Usage:
        """What your tenant stores and has computed, beside its limits."""
        return self._ask(Usage, "GET", "/v1/usage")

    def audit(self, **filters: date | str | None) -> Iterator[AuditEntry]:
        """The audit log, newest first, by `actor`, `action`, `subject`, `since` and `before`."""
        return self._all(Page[AuditEntry], "/v1/audit", _given(filters))

    def save_audit(self, path: str | os.PathLike[str], **filters: date | str | int | None) -> None:
        """Export the log as JSON lines, or to a `.csv`. `after` is the last id that you have."""
        format = "csv" if Path(path).suffix.lower() == ".csv" else "jsonl"
        query = _given(filters) | {"format": format}
        self._connection.download("/v1/audit/export", query, Path(path))

    def cancel(self, job: Job | str) -> Job:
        return self._ask(Job, "POST", f"{_path(job)}/cancel")

    def wait(
        self, job: Job | str, *, timeout: float | None = None, progress: Progress | None = None
    ) -> Job:
        """Until the job ends, in whatever way. `progress` is told units done and their total."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            left = max(deadline - time.monotonic(), 0)
            seconds = min(_PROGRESS_SECONDS if progress else _WAIT_SECONDS, left)
            job = self._ask(Job, "GET", _path(job), headers={"Prefer": f"wait={seconds:.3f}"})
            if progress:
                progress(job.progress.done, job.progress.total)
            if job.finished_at:
                return job
            if time.monotonic() >= deadline:
                why = f" {job.waiting.detail}" if job.waiting else ""
                raise TimeoutError(
                    f"{job.id} is still {job.status}.{why} Wait again, or cancel it."
                )

    def result(self, job: Job | str) -> core.Result:
        """The library's own result, once the job has ended."""
        job = self._succeeded(job)
        if job.method not in METHODS:
            detail = f"This client does not know the method {job.method!r}. Upgrade it."
            raise ServiceError("unexpected_reply", detail)
        kind: type[core.Result] = METHODS[job.method].result_type
        return self._ask(kind, "GET", f"{_path(job)}/result")

    def rows(self, job: Job | str) -> pd.DataFrame:
        """The Shapley values of all the dataset's rows, once the job has ended."""
        reply = self._connection.request("GET", f"{_path(self._succeeded(job))}/rows")
        return pd.read_parquet(BytesIO(reply.content))

    def save_rows(self, job: Job | str, path: str | os.PathLike[str]) -> None:
        """Write `rows` to a .parquet or .csv file, without holding them in memory."""
        query = {"format": rows_format(Path(path))}
        self._connection.download(f"{_path(self._succeeded(job))}/rows", query, Path(path))

    def _succeeded(self, job: Job | str) -> Job:
        job = self.wait(job)
        if job.error:
            raise ServiceError.of(job.error)
        if job.status != "succeeded":
            raise ServiceError("no_result", f"{job.id} was {job.status}. Submit it again.")
        return job


def _given(filters: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in filters.items() if value is not None}


def _target_columns(names: Target) -> str | list[str] | None:
    return names if names is None or isinstance(names, str) else list(names)


def _prediction_columns(names: Target) -> str | list[str] | None:
    if names is None or isinstance(names, str):
        return names
    if not all(isinstance(name, str) for name in names):
        raise _not_a_column("predictions")
    return list(names)


def _not_a_column(role: str) -> InputError:
    message = f"'{role}' takes a column's name. Put the values into the table, and name them."
    return InputError("invalid_params", message)


def _names_a_file(given: Any) -> bool:
    return isinstance(given, str) and Path(given).is_file()


def _path(job: Job | str) -> str:
    return f"/v1/jobs/{quote(job if isinstance(job, str) else job.id, safe='')}"

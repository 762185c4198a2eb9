"""The examples in the OpenAPI document. A test validates each against its schema."""

from typing import Any

from fastapi.openapi.models import Example

from interpret_core.methods import METHODS
from paribus.schemas.problems import Problem
from paribus.schemas.records import Dataset, Job, Model
from paribus.schemas.subscriptions import Subscription, Trigger

_NAMES = {"model": "diabetes", "dataset": "patients", "target": "progression"}

JOB_REQUESTS = {
    method: Example(
        value=_NAMES
        | dict.fromkeys(plan.models[1:], "diabetes:1")
        | dict.fromkeys(plan.datasets[1:], "patients:1")
        | {"method": method, "params": dict(plan.example)}
    )
    for method, plan in METHODS.items()
}

_ROW = {"age": 59, "sex": 2, "bmi": 32.1, "bp": 101}
_ROW |= {"s1": 157, "s2": 93.2, "s3": 38, "s4": 4, "s5": 4.86, "s6": 87}
EXPLANATION_REQUESTS = {
    "one row": Example(value={"model": "diabetes", "reference": "patients", "rows": [_ROW]}),
    "what would have to change": Example(
        value={
            "method": "counterfactuals",
            "model": "diabetes",
            "reference": "patients",
            "rows": [_ROW],
            "params": {"to": {"high": 150}, "mutable": {"bmi": "decrease", "bp": "decrease"}},
        }
    ),
}

ENDPOINT_REQUEST = {
    "endpoint": {"url": "http://scoring:8080/v2/models/risk/infer", "protocol": "open_inference"},
    "features": ["age", "job"],
    "classes": ["bad", "good"],
}

_RULE = {"registered_model": "diabetes", "dataset": "patients", "target": "progression"}
SUBSCRIPTION_REQUESTS = {
    "every new version": Example(value=_RULE | {"against": "champion"}),
    "a whole registry": Example(value={"registered_model": "*", "backfill": "latest"}),
    "a moved alias": Example(
        value=_RULE | {"alias": "challenger", "jobs": [{"method": "ale", "params": {"bins": 20}}]}
    ),
}

_DIGITS = "5f0c2a9be4d17c3680ab91e2"
_MODEL, _DATASET, _JOB, _SUBSCRIPTION, _TRIGGER = (
    kind.prefix + _DIGITS for kind in (Model, Dataset, Job, Subscription, Trigger)
)
_TIME = "2026-01-15T09:30:00Z"
_UPLOAD = {"created_at": _TIME, "version": 1, "sha256": "9f86d081" * 8, "size": 21_504}
_RESULT = {
    "engine": "trees",
    "engine_fallback": None,
    "n_rows": 442,
    "model_sha256": _UPLOAD["sha256"],
    "dataset_sha256": _UPLOAD["sha256"],
    "prediction_checks": None,
    "versions": {"paribus": "0.2.0"},
    "warnings": [],
}

SCHEMAS: dict[str, dict[str, Any]] = {
    "Problem": Problem.of(
        "unknown_feature", "The model has no feature 'agee'. Did you mean 'age'?"
    ).model_dump()
    | {"columns": ["agee"]},
    "Model": _UPLOAD
    | {
        "id": _MODEL,
        "name": "diabetes",
        "labels": {"team": "risk"},
        "format": "skops",
        "source": {
            "uri": "models:/diabetes@champion",
            "registered_model": "diabetes",
            "version": 3,
            "run_id": "0b5e7c1d" * 4,
            "flavor": "sklearn",
            "signature": [{"name": "bmi", "type": "double"}],
        },
        "status": "inspecting",
        "info": None,
        "error": None,
    },
    "Dataset": _UPLOAD
    | {
        "id": _DATASET,
        "name": "patients",
        "n_rows": 442,
        "columns": [{"name": "bmi", "type": "number", "missing": 0}],
        "reading": {"format": "csv", "encoding": "utf-8", "separator": ",", "decimal": "."},
    },
    "Job": {
        "id": _JOB,
        "status": "running",
        "progress": {"done": 4, "total": 10},
        "error": None,
        "method": "permutation_importance",
        "model": _MODEL,
        "against": None,
        "dataset": _DATASET,
        "target": "progression",
        "weight": None,
        "params": {"n_repeats": 2},
        "created_at": _TIME,
        "callback_url": "https://platform.example.com/paribus",
        "callback": {"status": "pending", "attempts": 0, "error": None, "next_attempt_at": None},
        "write_back": None,
        "started_at": _TIME,
        "finished_at": None,
        "expires_at": "2026-02-14T09:30:00Z",
    },
    "Subscription": _RULE
    | {
        "id": _SUBSCRIPTION,
        "created_at": _TIME,
        "alias": None,
        "weight": None,
        "jobs": [{"method": "report", "params": {}}, {"method": "compare", "params": {}}],
        "against": "champion",
        "callback_url": None,
        "write_back": True,
    },
    "Trigger": {
        "id": _TRIGGER,
        "created_at": _TIME,
        "subscription": _SUBSCRIPTION,
        "registered_model": "diabetes",
        "version": 3,
        "start": {"status": "succeeded", "attempts": 1, "error": None, "next_attempt_at": None},
    },
}
SCHEMAS |= {
    plan.result_type.__name__: _RESULT | {"method": method, **plan.example_result}
    for method, plan in METHODS.items()
    if plan.example_result
}

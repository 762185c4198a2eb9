"""A plan as a plain function, whose keyword arguments are its parameters."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import partial
from inspect import Parameter
from numbers import Integral
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from interpret_core.data.source import Source
from interpret_core.engines.base import Checkpoint
from interpret_core.errors import InputError, describe_violations
from interpret_core.models.model import Model
from interpret_core.models.portable.frames import is_polars
from interpret_core.planning.following import Following, cleared_parts
from interpret_core.planning.plan import P, Plan, R
from interpret_core.planning.progress import progress_bar
from interpret_core.planning.rule import DecisionRule
from interpret_core.planning.running import run_alone, run_together
from interpret_core.planning.scope import DatasetRole, WorkLimits, about
from interpret_core.types import Estimator

_TRIAL_ROWS = 8
_OF_REFERENCE = ("reference_y", "reference_weight", "reference_offset")
_OPTIONS = {
    "progress": "Whether long work shows a bar. By default it does in a terminal or a notebook.",
    "n_jobs": "How many processes share the refits, or -1 for one on each core. By default one.",
}
# What pydantic says of a single name or number where it wants a list.
_NOT_A_LIST = ("sequence_str", "is_instance_of", "list_type")
_SINGLE = (str, int, float)

M = TypeVar("M", bound=BaseModel)


def as_function(plan: type[Plan[P, R]], params_type: type[P]) -> Callable[..., R]:
    """Editors learn the function's arguments from the stub that `tools.write_stubs` writes."""
    inputs, options = _input_arguments(plan), _option_arguments(plan)
    rest = Parameter("params", Parameter.VAR_KEYWORD)
    signature = inspect.Signature([*inputs, *options, rest])

    def call(*args: Any, **kwargs: Any) -> R:
        given = signature.bind(*args, **kwargs).arguments
        own_names = [one.name for one in (*inputs, *options)]
        params = parse_params(params_type, given.get("params", {}), own_names)
        n_jobs = _checked_jobs(given.get("n_jobs"))
        start = partial(_start, plan, given, params)
        with progress_bar(plan.method, given.get("progress")) as progress:
            if n_jobs == 1:
                return run_alone(start(progress.tick), progress)
            return run_together(start(), start, n_jobs, progress)

    notes = {name: field.description for name, field in params_type.model_fields.items()}
    notes |= {one.name: _OPTIONS[one.name] for one in options}
    arguments = "\n".join(f"{name}: {note}" for name, note in notes.items())
    own = inspect.signature(params_type).parameters.values()
    function: Any = call
    function.plan = plan
    function.__name__ = function.__qualname__ = plan.method
    function.__module__ = "interpret_core"
    function.__doc__ = f"{inspect.getdoc(plan)}\n\n{arguments}"
    function.__signature__ = inspect.Signature(
        [*inputs, *own, *options], return_annotation=plan.result_type
    )
    return call


def _start(
    plan: type[Plan[P, R]],
    given: Mapping[str, Any],
    params: P,
    checkpoint: Checkpoint = lambda: None,
) -> Plan[P, R]:
    sources = _sources(given)
    models = {
        role: _model(given[role], sources.get("dataset"), given.get("X"))
        for role in plan.given_models(given.get)
    }
    rule = parse_params(DecisionRule, given.get("decision") or {})
    header = sources["dataset"].header if "dataset" in sources else None
    following = Following(rule, cleared_parts(params))
    params, notices = following.apply(plan, params, models["model"].info, header)
    started = plan.start(models, sources, params, WorkLimits(), checkpoint)
    started.study.notices += notices
    return started


def _checked_jobs(n_jobs: object) -> int:
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or not n_jobs:
        message = f"n_jobs is {n_jobs!r}. Give a number of processes, or -1 for one on each core."
        raise InputError("invalid_params", message, option="n_jobs")
    return int(n_jobs)


def _option_arguments(plan: type[Plan[Any, Any]]) -> list[Parameter]:
    """These say how the library works, and never change a result."""
    kinds: dict[str, object] = {"progress": bool | None}
    if plan.refits or "include" in plan.params_type.model_fields:
        kinds["n_jobs"] = int | None
    by_name = Parameter.KEYWORD_ONLY
    return [Parameter(name, by_name, default=None, annotation=own) for name, own in kinds.items()]


def _input_arguments(plan: type[Plan[Any, Any]]) -> list[Parameter]:
    by_place, by_name = Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY
    keywords = ["offset", *(["reference", *_OF_REFERENCE] if "reference" in plan.datasets else [])]
    keywords += plan.optional_models
    return [
        *(Parameter(role, by_place) for role in plan.models),
        *(Parameter(name, by_place, default=None) for name in ("X", "y", "sample_weight")),
        *(Parameter(name, by_name, default=None) for name in (*keywords, "decision")),
    ]


def _sources(given: Mapping[str, Any]) -> dict[DatasetRole, Source]:
    sources: dict[DatasetRole, Source] = {}
    if given.get("X") is not None:
        columns = (given.get(name) for name in ("y", "sample_weight", "offset"))
        sources["dataset"] = Source.of_arrays(given["X"], *columns)
    elif given.get("offset") is not None:
        raise InputError("dataset_required", "An offset belongs to rows. Pass X as well.")
    if given.get("reference") is not None:
        with about("reference"):
            sources["reference"] = Source.of_arrays(
                given["reference"], *map(given.get, _OF_REFERENCE)
            )
    elif stray := [name for name in _OF_REFERENCE if given.get(name) is not None]:
        raise InputError("dataset_required", f"{stray[0]} belongs to rows. Pass reference as well.")
    return sources


def _model(estimator: Estimator, source: Source | None, table: Any) -> Model:
    if source is None:
        return Model(estimator)
    rows = source.frame.head(_TRIAL_ROWS)
    sample = rows if source.header.named else rows.to_numpy()
    return Model(estimator, sample=sample, polars_rows=table if is_polars(table) else None)


def parse_params(
    params_type: type[M], params: Mapping[str, Any] | M, other_names: Iterable[str] = ()
) -> M:
    """One value serves for a list of one. A misspelt name may be one of the `other_names` too."""
    given = _plain(params)
    if isinstance(given, dict):
        # None means "not given", also where an empty list would switch a rule's part off.
        parts = DecisionRule.model_fields.keys() & params_type.model_fields.keys()
        given = {k: v for k, v in given.items() if v is not None or k not in parts}
    try:
        return params_type.model_validate(given)
    except ValidationError as error:
        errors = error.errors()
    lone = {
        name: [given[name]]
        for fault in errors
        if fault["type"] in _NOT_A_LIST and isinstance(given.get(name := fault["loc"][0]), _SINGLE)
    }
    if lone:
        return parse_params(params_type, given | lone, other_names)
    known = [*params_type.model_fields, *other_names]
    hints = [
        f" Did you mean {close[0]!r}?"
        for fault in errors
        if fault["type"] == "extra_forbidden"
        and len(fault["loc"]) == 1
        and (close := get_close_matches(str(fault["loc"][0]), known, n=1))
    ]
    raise InputError("invalid_params", describe_violations(errors, given) + "".join(hints))


def _plain(value: Any) -> Any:
    """Python's own values in place of numpy's and pandas'."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return _plain(value.tolist()) if hasattr(value, "tolist") else value

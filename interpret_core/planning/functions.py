"""A plan as a plain function, whose keyword arguments are its parameters."""

import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any, ParamSpec, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from interpret_core.data.source import Source
from interpret_core.errors import InputError, describe_violations
from interpret_core.models.model import Model
from interpret_core.models.portable.frames import is_polars
from interpret_core.planning.following import Following, cleared_parts
from interpret_core.planning.plan import P, Plan, R
from interpret_core.planning.rule import DecisionRule
from interpret_core.planning.scope import DatasetRole, WorkLimits, about
from interpret_core.types import Estimator

_TRIAL_ROWS = 8
_OF_REFERENCE = ("reference_y", "reference_weight", "reference_offset")

Arguments = ParamSpec("Arguments")
M = TypeVar("M", bound=BaseModel)
R_co = TypeVar("R_co", covariant=True)


class Method(Protocol[Arguments, R_co]):
    # From `offset` on they are keyword-only, which a signature with a ParamSpec cannot say.
    def __call__(
        self,
        model: Estimator,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        reference: Any = None,
        reference_y: Any = None,
        reference_weight: Any = None,
        reference_offset: Any = None,
        decision: DecisionRule | Mapping[str, Any] | None = None,
        *args: Arguments.args,
        **params: Arguments.kwargs,
    ) -> R_co: ...


def as_function(
    plan: type[Plan[P, R]], params_type: Callable[Arguments, P]
) -> Method[Arguments, R]:
    """`params_type` is the plan's own. From it a type checker learns the keyword arguments."""
    inputs = _input_arguments(plan)
    signature = inspect.Signature([*inputs, Parameter("params", Parameter.VAR_KEYWORD)])

    def call(*args: Any, **kwargs: Any) -> R:
        given = signature.bind(*args, **kwargs).arguments
        params = parse_params(plan.params_type, given.get("params", {}))
        sources = _sources(given)
        models = {
            role: _model(given[role], sources.get("dataset"), given.get("X"))
            for role in plan.models
        }
        rule = parse_params(DecisionRule, given.get("decision") or {})
        header = sources["dataset"].header if "dataset" in sources else None
        following = Following(rule, cleared_parts(params))
        params, notices = following.apply(plan, params, models["model"].info, header)
        started = plan.start(models, sources, params, WorkLimits())
        started.study.notices += notices
        return started.run()

    fields = plan.params_type.model_fields
    arguments = "\n".join(f"{name}: {field.description}" for name, field in fields.items())
    own = inspect.signature(plan.params_type).parameters.values()
    function: Any = call
    function.plan = plan
    function.__name__ = function.__qualname__ = plan.method
    function.__module__ = "interpret_core"
    function.__doc__ = f"{inspect.getdoc(plan)}\n\n{arguments}"
    function.__signature__ = inspect.Signature([*inputs, *own], return_annotation=plan.result_type)
    return call


def _input_arguments(plan: type[Plan[Any, Any]]) -> list[Parameter]:
    by_place, by_name = Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY
    keywords = ["offset", *(["reference", *_OF_REFERENCE] if "reference" in plan.datasets else [])]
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


def parse_params(params_type: type[M], params: Mapping[str, Any] | M) -> M:
    try:
        return params_type.model_validate(_plain(params))
    except ValidationError as error:
        raise InputError(
            "invalid_params", describe_violations(error.errors(), _plain(params))
        ) from None


def _plain(value: Any) -> Any:
    """Python's own values in place of numpy's and pandas'."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return _plain(value.tolist()) if hasattr(value, "tolist") else value

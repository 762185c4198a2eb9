"""Each method as a plain function, whose keyword arguments are its parameters."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from pydantic import BaseModel, ValidationError

from interpret_core.data.source import Source
from interpret_core.errors import InputError, describe_violations
from interpret_core.methods.compare.plan import Compare
from interpret_core.methods.compare.result import CompareParams, CompareResult
from interpret_core.models.model import Model
from interpret_core.planning.plan import P, Plan, R
from interpret_core.planning.scope import WorkLimits
from interpret_core.types import Estimator

_TRIAL_ROWS = 8

Arguments = ParamSpec("Arguments")
M = TypeVar("M", bound=BaseModel)
R_co = TypeVar("R_co", covariant=True)


# `offset` is keyword-only, which a signature with a ParamSpec cannot say.
class Method(Protocol[Arguments, R_co]):
    def __call__(
        self,
        model: Estimator,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        *args: Arguments.args,
        **params: Arguments.kwargs,
    ) -> R_co: ...


class Comparison(Protocol[Arguments]):
    def __call__(
        self,
        model: Estimator,
        against: Estimator,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        *args: Arguments.args,
        **params: Arguments.kwargs,
    ) -> CompareResult: ...


def as_function(
    plan: type[Plan[P, R]], params_type: Callable[Arguments, P]
) -> Method[Arguments, R]:
    def function(
        model: Estimator,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        **params: Any,
    ) -> R:
        parsed = parse_params(plan.params_type, params)
        if X is None and offset is not None:
            raise InputError("dataset_required", "An offset belongs to rows. Pass X as well.")
        source = None if X is None else Source.of_arrays(X, y, sample_weight, offset)
        return plan.start(_model(model, source), source, parsed, WorkLimits()).run()

    return cast(Method[Arguments, R], _documented(function, plan))


def as_comparison(
    plan: type[Compare], params_type: Callable[Arguments, CompareParams]
) -> Comparison[Arguments]:
    def function(
        model: Estimator,
        against: Estimator,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        **params: Any,
    ) -> CompareResult:
        parsed = parse_params(plan.params_type, params)
        source = Source.of_arrays(X, y, sample_weight, offset)
        return plan.start_pair(
            _model(model, source), _model(against, source), source, parsed, WorkLimits()
        ).run()

    return cast(Comparison[Arguments], _documented(function, plan))


def _model(estimator: Estimator, source: Source | None) -> Model:
    if source is None:
        return Model(estimator)
    rows = source.frame.head(_TRIAL_ROWS)
    return Model(estimator, sample=rows if source.header.named else rows.to_numpy())


def parse_params(params_type: type[M], params: Mapping[str, Any]) -> M:
    try:
        return params_type.model_validate(_plain(params))
    except ValidationError as error:
        raise InputError(
            "invalid_params", describe_violations(error.errors(), _plain(params))
        ) from None


def _documented(function: Any, plan: type[Plan[Any, Any]]) -> Any:
    """Give the function the method's name, and its parameters as keyword arguments."""
    fields = plan.params_type.model_fields
    signature = inspect.signature(function)
    leading = list(signature.parameters.values())[:-1]
    own = inspect.signature(plan.params_type).parameters.values()
    arguments = "\n".join(f"{name}: {field.description}" for name, field in fields.items())
    function.__name__ = function.__qualname__ = plan.method
    function.__module__ = "interpret_core"
    function.__doc__ = f"{inspect.getdoc(plan)}\n\n{arguments}"
    function.__signature__ = signature.replace(
        parameters=[*leading, *own], return_annotation=plan.result_type
    )
    return function


def _plain(value: Any) -> Any:
    """Python's own values in place of numpy's and pandas'."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return _plain(value.tolist()) if hasattr(value, "tolist") else value

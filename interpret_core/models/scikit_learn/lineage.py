"""Which of a table's columns each output of a transformer comes from."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_array

from interpret_core.models.columns import Origin
from interpret_core.models.scikit_learn.structure import flatten, is_skipped, kind_of
from interpret_core.types import Estimator

Visitor = Callable[[Estimator, list[Origin]], None]

_ONE_TO_ONE = {
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "StandardScaler",
}


def follow(
    steps: Sequence[Estimator], inputs: list[Origin], visit: Visitor | None = None
) -> list[Origin]:
    """The origins of the last step's outputs. `visit` sees every step with its inputs."""
    for step in steps:
        inputs = conform(inputs, getattr(step, "n_features_in_", None))
        if visit:
            visit(step, inputs)
        inputs = _outputs(step, inputs, visit)
    return inputs


def conform(origins: list[Origin], width: int | None) -> list[Origin]:
    """Distrust the origins if there are not as many as their consumer knows there to be."""
    return origins if width in (None, len(origins)) else _mixture(origins, width or 0)


def branches(transformer: Estimator) -> list[tuple[str, Estimator, list[int]]]:
    """The parts of a fitted ColumnTransformer that give output, with their inputs' positions."""
    positions = transformer._transformer_to_input_indices
    return [
        (name, part, [int(position) for position in positions[name]])
        for name, part, _ in transformer.transformers_
        if not (isinstance(part, str) and part == "drop") and len(positions[name])
    ]


def _mixture(origins: Sequence[Origin], width: int) -> list[Origin]:
    columns = frozenset().union(*(origin.columns for origin in origins))
    return [Origin(columns, opaque=True)] * width


def _outputs(step: Estimator, inputs: list[Origin], visit: Visitor | None) -> list[Origin]:
    kind = kind_of(step)
    if is_skipped(step) or (kind == "FunctionTransformer" and _keeps_values(step.func)):
        return inputs
    if kind in ("ColumnTransformer", "FeatureUnion"):
        return _side_by_side(step, inputs, visit)
    if kind and isinstance(step, SelectorMixin):
        return [inputs[position] for position in step.get_support(indices=True)]
    if kind == "SimpleImputer":
        kept = step.statistics_ == step.statistics_
        filled = [
            replace(origin, filled=True)
            for origin, keep in zip(inputs, kept, strict=True)
            if keep or step.keep_empty_features
        ]
        return filled + (_outputs(step.indicator_, inputs, None) if step.add_indicator else [])
    if kind == "PolynomialFeatures":
        return [_product(step, inputs, powers) for powers in step.powers_]
    positions = _input_of_each_output(step, len(inputs))
    if positions is None:
        return _mixture(inputs, _width_out(step))
    derived = [replace(o, path=(*o.path, (step, position))) for position, o in enumerate(inputs)]
    return [derived[position] for position in positions]


def _keeps_values(function: object) -> bool:
    return function is None or (isinstance(function, partial) and function.func is check_array)


def _side_by_side(step: Estimator, inputs: list[Origin], visit: Visitor | None) -> list[Origin]:
    if kind_of(step) == "ColumnTransformer":
        parts = branches(step)
    else:
        everything = list(range(len(inputs)))
        parts = [(name, part, everything) for name, part in step.transformer_list if part != "drop"]
    outputs: list[Origin] = []
    for name, part, positions in parts:
        origins = follow(flatten(part), [inputs[position] for position in positions], visit)
        if span := getattr(step, "output_indices_", {}).get(name):
            origins = conform(origins, span.stop - span.start)
        if name in (step.transformer_weights or {}):
            origins = [replace(origin, path=(*origin.path, (step, 0))) for origin in origins]
        outputs += origins
    return outputs


def _product(step: Estimator, inputs: list[Origin], powers: Sequence[int]) -> Origin:
    factors = [inputs[position] for position in np.flatnonzero(powers)]
    if sum(powers) == 1:
        return factors[0]
    columns = frozenset().union(*(factor.columns for factor in factors))
    return Origin(columns, ((step, 0),), any(factor.opaque for factor in factors))


def _input_of_each_output(step: Estimator, n_inputs: int) -> Sequence[int] | None:
    """Return the input behind each output, or None for a step that may mix columns."""
    kind = kind_of(step)
    widths: int | Sequence[int]
    if kind in _ONE_TO_ONE or (kind == "FunctionTransformer" and isinstance(step.func, np.ufunc)):
        widths = 1
    elif kind == "OneHotEncoder":
        widths = step._n_features_outs
    elif kind == "KBinsDiscretizer":
        widths = 1 if step.encode == "ordinal" else step.n_bins_
    elif kind == "SplineTransformer":
        widths = step.n_features_out_ // n_inputs
    elif kind == "TargetEncoder":
        widths = len(step.encodings_) // n_inputs
    elif kind == "MissingIndicator":
        return list(step.features_)
    else:
        return None
    return list(np.repeat(np.arange(n_inputs), widths))


def _width_out(step: Estimator) -> int:
    try:
        return len(step.get_feature_names_out())
    except (AttributeError, ValueError, TypeError):
        return 1  # the next step knows its width, and `conform` corrects this

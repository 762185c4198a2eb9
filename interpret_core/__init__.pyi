# Written by `python -m tools.write_stubs`. Do not edit it.
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from interpret_core.display.chart import Chart as Chart
from interpret_core.errors import InputError as InputError
from interpret_core.methods.compare.result import CompareResult as CompareResult
from interpret_core.methods.counterfactuals.result import CounterfactualsResult as CounterfactualsResult
from interpret_core.methods.drift.result import DriftResult as DriftResult
from interpret_core.methods.effects.ale import AleResult as AleResult
from interpret_core.methods.effects.conditional_dependence import ConditionalDependenceResult as ConditionalDependenceResult
from interpret_core.methods.effects.effect import Effect as Effect
from interpret_core.methods.effects.interaction_result import InteractionResult as InteractionResult
from interpret_core.methods.effects.partial_dependence import PartialDependenceResult as PartialDependenceResult
from interpret_core.methods.importance.drop_column import DropResult as DropResult
from interpret_core.methods.importance.permutation import PermutationResult as PermutationResult
from interpret_core.methods.importance.tree_importance import TreeImportanceResult as TreeImportanceResult
from interpret_core.methods.performance.result import PerformanceResult as PerformanceResult
from interpret_core.methods.report.result import ReportResult as ReportResult
from interpret_core.methods.selection.result import SelectionResult as SelectionResult
from interpret_core.methods.shapley.result import ShapleyResult as ShapleyResult
from interpret_core.models.function import from_function as from_function
from interpret_core.planning.results import Finding as Finding
from interpret_core.planning.results import Importance as Importance
from interpret_core.planning.results import Result as Result
from interpret_core.planning.rule import DecisionRule as DecisionRule

__all__ = [
    'AleResult',
    'Chart',
    'CompareResult',
    'ConditionalDependenceResult',
    'CounterfactualsResult',
    'DecisionRule',
    'DriftResult',
    'DropResult',
    'Effect',
    'Finding',
    'Importance',
    'InputError',
    'InteractionResult',
    'PartialDependenceResult',
    'PerformanceResult',
    'PermutationResult',
    'ReportResult',
    'Result',
    'SelectionResult',
    'ShapleyResult',
    'TreeImportanceResult',
    'ale',
    'compare',
    'conditional_dependence',
    'counterfactuals',
    'drift',
    'drop_importance',
    'feature_selection',
    'from_function',
    'interaction_strength',
    'partial_dependence',
    'performance',
    'permutation_importance',
    'report',
    'shapley',
    'tree_importance',
]

def permutation_importance(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    features: Iterable[str | int] | None | str | int = None,
    metrics: Iterable[str] | None | str = None,
    groups: Mapping[str, Iterable[str | int]] | Literal['auto'] | None = None,
    n_repeats: int = 10,
    conditional: bool = False,
    threshold: float | None = None,
    progress: bool | None = None,
) -> PermutationResult:
    """Measure how far the model's score falls when a feature is shuffled.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    features: The columns to explain, by name or position. By default all.
    metrics: scikit-learn's scorer names. By default the model's own loss, then its `score` metric.
    groups: Columns to treat as one, as `{name: [columns]}`. `auto` groups associated columns.
    n_repeats: How many times to shuffle each feature.
    conditional: Whether to shuffle a feature only among rows that are alike in the other features.
    threshold: A row gets `positive_class` if its probability is at least this. For a regressor, a prediction from here up is `high`. Without it, a classifier's own labels count.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

def drop_importance(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    features: Iterable[str | int] | None | str | int = None,
    metrics: Iterable[str] | None | str = None,
    cv: int = 5,
    shuffle: bool = True,
    cv_group: str | None = None,
    cv_order: str | None = None,
    groups: Mapping[str, Iterable[str | int]] | Literal['auto'] | None = None,
    threshold: float | None = None,
    progress: bool | None = None,
    n_jobs: int | None = None,
) -> DropResult:
    """Measure how far the cross-validated score falls when a feature is left out of the fit.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    features: The columns to explain, by name or position. By default all.
    metrics: scikit-learn's scorer names. By default the model's own loss, then its `score` metric.
    cv: The number of folds, stratified for a classifier.
    shuffle: Whether to shuffle the rows before cutting folds.
    cv_group: A column whose equal values stay in one fold.
    cv_order: A column of numbers or dates. Each fold is then scored by a fit on the rows before it.
    groups: Columns to treat as one, as `{name: [columns]}`. `auto` groups associated columns.
    threshold: A row gets `positive_class` if its probability is at least this. For a regressor, a prediction from here up is `high`. Without it, a classifier's own labels count.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    n_jobs: How many processes share the refits, or -1 for one on each core. By default one.
    """

def tree_importance(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    features: Iterable[str | int] | None | str | int = None,
    progress: bool | None = None,
) -> TreeImportanceResult:
    """Give each feature's share of the gain of a tree model's splits. It needs no dataset.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    features: The columns to explain, by name or position. By default all.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

def partial_dependence(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    features: Iterable[str | int | Iterable[str | int]] | None | str | int = None,
    response: Literal['auto', 'raw'] = 'auto',
    outputs: Iterable[bool | int | float | str] | None | str | int | float | bool = None,
    by: str | int | Mapping[str, str | int] | None = None,
    grid_size: int = 50,
    grid_values: Mapping[str, Iterable[bool | int | float | str]] | None = None,
    ice: int = 0,
    centered: bool = False,
    background: Literal['dataset', 'training'] = 'dataset',
    progress: bool | None = None,
) -> PartialDependenceResult:
    """The mean prediction when a feature, or a pair, is set to each value of a grid.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    features: Columns, or pairs of columns, by name or position. By default each column by itself.
    response: `auto` is the prediction or probability; `raw` is the link scale, such as log-odds.
    outputs: The classes, or the positions of the targets, to explain. By default all that differ.
    by: A column whose levels or intervals each get a curve of their own, or `auto` to find where
    the effect differs. `{feature: column}` gives each feature its own.
    grid_size: The most points for a numeric feature.
    grid_values: Your own points, as `{feature: [values]}`. Dates and durations are ISO 8601 text.
    ice: How many rows, drawn at random, get a curve of their own.
    centered: Shift every curve so that it starts at zero.
    background: Average over the dataset's rows, or for trees over the training shares of their branches.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

def conditional_dependence(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    features: Iterable[str | int | Iterable[str | int]] | None | str | int = None,
    response: Literal['auto', 'raw'] = 'auto',
    outputs: Iterable[bool | int | float | str] | None | str | int | float | bool = None,
    bins: int | None = None,
    binning: Literal['auto', 'quantile'] = 'auto',
    progress: bool | None = None,
) -> ConditionalDependenceResult:
    """The mean prediction of the rows that really lie near each value of a feature.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    features: Columns, or pairs of columns, by name or position. By default each column by itself.
    response: `auto` is the prediction or probability; `raw` is the link scale, such as log-odds.
    outputs: The classes, or the positions of the targets, to explain. By default all that differ.
    bins: The most intervals to cut a numeric column into. By default 40.
    binning: `auto` keeps a very common value from swallowing the intervals; `quantile` does not.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

def ale(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    features: Iterable[str | int | Iterable[str | int]] | None | str | int = None,
    response: Literal['auto', 'raw'] = 'auto',
    outputs: Iterable[bool | int | float | str] | None | str | int | float | bool = None,
    bins: int | None = None,
    binning: Literal['auto', 'quantile'] = 'auto',
    by: str | int | Mapping[str, str | int] | None = None,
    pair_bins: int | None = None,
    progress: bool | None = None,
) -> AleResult:
    """A feature's effect, summed from small changes to the rows that really lie at each value.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    features: Columns, or pairs of columns, by name or position. By default each column by itself.
    response: `auto` is the prediction or probability; `raw` is the link scale, such as log-odds.
    outputs: The classes, or the positions of the targets, to explain. By default all that differ.
    bins: The most intervals to cut a numeric column into. By default 40.
    binning: `auto` keeps a very common value from swallowing the intervals; `quantile` does not.
    by: A column whose levels or intervals each get a curve of their own, or `auto` to find where
    the effect differs. `{feature: column}` gives each feature its own.
    pair_bins: The most intervals for each feature of a pair: by default `bins` if that is given, or else
    as many as leave about ten rows in a cell.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

def interaction_strength(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | Literal['auto'] | None = 'auto',
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    features: Iterable[str | int] | None | str | int = None,
    top: int = 5,
    progress: bool | None = None,
) -> InteractionResult:
    """How much of the model is not a sum of separate effects, by feature and by pair.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows, or with null all rows. `auto` takes all rows
    of a linear model or of trees that are not very deep. Of any other model it takes 500, because
    the cost then grows with their square.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    features: The columns among which pairs are sought, by name or position. By default all. A single
    column is paired with every other, which names its partners.
    top: How many of the strongest pairs to report.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

def feature_selection(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    features: Iterable[str | int] | None | str | int = None,
    metrics: Iterable[str] | None | str = None,
    cv: int = 5,
    shuffle: bool = True,
    cv_group: str | None = None,
    cv_order: str | None = None,
    groups: Mapping[str, Iterable[str | int]] | Literal['auto'] | None = None,
    search: Literal['auto', 'greedy', 'elimination'] = 'auto',
    direction: Literal['forward', 'backward'] | None = None,
    n_features: int | Literal['auto'] = 'auto',
    floating: bool | None = None,
    keep: Iterable[str | int] | str | int = (),
    nested: bool | None = None,
    holdout: float | None = None,
    threshold: float | None = None,
    progress: bool | None = None,
    n_jobs: int | None = None,
) -> SelectionResult:
    """Select the features that the model needs, with a score that the search did not flatter.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    features: The columns to explain, by name or position. By default all.
    metrics: scikit-learn's scorer names. By default the model's own loss, then its `score` metric.
    cv: The number of folds, stratified for a classifier.
    shuffle: Whether to shuffle the rows before cutting folds.
    cv_group: A column whose equal values stay in one fold.
    cv_order: A column of numbers or dates. Each fold is then scored by a fit on the rows before it.
    groups: Columns to treat as one, as `{name: [columns]}`. `auto` groups associated columns.
    search: `greedy` tries every feature at every step. `elimination` ranks the features and drops the
    weakest, which needs far fewer fits. `auto` is greedy where that is cheap, or if `direction` or
    `floating` is given.
    direction: Whether a greedy search adds features one by one, as by default, or removes them.
    n_features: How many features to select, with a group counted as one. `auto` takes the smallest set
    whose score is within one standard error of the best.
    floating: Whether a greedy search may undo a step, when that gives the best set yet of its size.
    keep: Features or groups that every set includes.
    nested: Whether a greedy search is repeated inside each fold, which gives `nested_score` and
    `stability`. By default it is where that is cheap. Elimination always is.
    holdout: The share of rows to keep out of the search, to score the selected features without bias.
    threshold: A row gets `positive_class` if its probability is at least this. For a regressor, a prediction from here up is `high`. Without it, a classifier's own labels count.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    n_jobs: How many processes share the refits, or -1 for one on each core. By default one.
    """

def shapley(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    reference: Any = None,
    reference_y: Any = None,
    reference_weight: Any = None,
    reference_offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    rows: int | None = None,
    background_rows: int | None = None,
    groups: Mapping[str, Iterable[str | int]] | Literal['auto'] | None = None,
    response: Literal['auto', 'raw', 'probability', 'prediction'] = 'auto',
    outputs: Iterable[bool | int | float | str] | None | str | int | float | bool = None,
    reasons: int = 4,
    tolerance: float = 0.01,
    threshold: float | None = None,
    favourable: bool | int | float | str | None = None,
    protected: Iterable[str | int | Iterable[str | int]] | str | int = (),
    reason_codes: Iterable[Mapping[str, Any]] = (),
    progress: bool | None = None,
) -> ShapleyResult:
    """What each feature adds to each row's prediction, against a reference or its own table.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    rows: How many of the first rows the result holds. By default the library holds all rows, and a
    job holds 1,000. The importances and the pictures always stand for all rows.
    background_rows: Use a random sample of at most this many rows as the background. By default linear
    models and small trees use all, large forests what their cost allows, sampling 100, and
    enumeration at least 100.
    groups: Columns that get one value, as `{name: [columns]}`. `auto` groups associated columns.
    response: `auto` is the scale on which the model is a sum: `raw`, such as log-odds, for boosting and
    linear models with a link, and otherwise the probability or prediction.
    outputs: The classes, or the positions of the targets, to explain. By default all that differ.
    reasons: The most reasons to give for each row. With `favourable`, they speak against that outcome.
    Otherwise they explain the row's own class, unless `outputs` names one, or `positive_class`
    does without a `threshold`.
    tolerance: Sampling stops once a row's standard errors are under this share of the standard deviation
    of the background's predictions.
    threshold: A row gets `positive_class` if its probability is at least this. For a regressor, a prediction from here up is `high`. Without it, a classifier's own labels count.
    favourable: The class that a person wants to get. For a regressor with a `threshold`, it is `high` or `low`.
    protected: The columns whose groups must be treated fairly. They need not be features. An entry may be a list of columns, whose combinations are the groups.
    reason_codes: The owner's codes and texts for reasons, each with its features.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

def counterfactuals(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    reference: Any = None,
    reference_y: Any = None,
    reference_weight: Any = None,
    reference_offset: Any = None,
    against: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    to: bool | int | float | str | Mapping[str, Any] | None = None,
    max_changes: int = 3,
    options: int = 3,
    groups: Mapping[str, Iterable[str | int]] | Literal['auto'] | None = None,
    rows: int = 1000,
    max_steps: int = 100000000,
    threshold: float | None = None,
    favourable: bool | int | float | str | None = None,
    protected: Iterable[str | int | Iterable[str | int]] | str | int = (),
    mutable: Mapping[str, Literal['any', 'increase', 'decrease'] | Mapping[str, Any] | Iterable[bool | int | float | str]] | None = None,
    progress: bool | None = None,
) -> CounterfactualsResult:
    """The cheapest changes to each row after which the model decides otherwise.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    to: The outcome to reach: a class, `high` or `low` for a regressor with a `threshold`, or
    `{low, high}` for the prediction. By default it is `favourable`. Without that, each row is to
    get the other of two outcomes.
    max_changes: The most columns or groups that one option changes.
    options: The most options to give for each row.
    groups: Columns that take their new values together from one row of the reference, as
    `{name: [columns]}`. `auto` groups associated columns.
    rows: How many of the first rows the result holds. `recourse` always stands for all rows.
    max_steps: The most steps that an exact search takes for one option. A row that needs more gets the
    best options found, and is not `exact`.
    threshold: A row gets `positive_class` if its probability is at least this. For a regressor, a prediction from here up is `high`. Without it, a classifier's own labels count.
    favourable: The class that a person wants to get. For a regressor with a `threshold`, it is `high` or `low`.
    protected: The columns whose groups must be treated fairly. They need not be features. An entry may be a list of columns, whose combinations are the groups.
    mutable: How a person can change each feature: `any`, `increase`, `decrease`, `{low, high}` or a list of levels. A feature that is not named may not change. Without it, all may change but the protected ones.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

def performance(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    features: Iterable[str | int] | None | str | int = None,
    metrics: Iterable[str] | None | str = None,
    by: Iterable[str | int] | None | str | int = None,
    threshold: float | None = None,
    favourable: bool | int | float | str | None = None,
    protected: Iterable[str | int | Iterable[str | int]] | str | int = (),
    contribution_rows: int | None = None,
    min_rows: int = 30,
    progress: bool | None = None,
) -> PerformanceResult:
    """Scores, cut-offs, calibration, segments, weak spots and fairness, with findings.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    features: The columns to explain, by name or position. By default all.
    metrics: scikit-learn's scorer names. By default the model's own loss, then its `score` metric.
    by: The columns to cut into segments. They need not be features. By default the features.
    threshold: A row gets `positive_class` if its probability is at least this. For a regressor, a prediction from here up is `high`. Without it, a classifier's own labels count.
    favourable: The class that a person wants to get. For a regressor with a `threshold`, it is `high` or `low`.
    protected: The columns whose groups must be treated fairly. They need not be features. An entry may be a list of columns, whose combinations are the groups.
    contribution_rows: The most rows of each protected group from which to compute `contributions`. By default
    they are all rows for trees and linear models, and 500 for other models.
    min_rows: The fewest rows that a segment or a weak spot may have. Rarer levels are pooled.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

def drift(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    reference: Any = None,
    reference_y: Any = None,
    reference_weight: Any = None,
    reference_offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    metrics: Iterable[str] | None | str = None,
    threshold: float | None = None,
    response: Literal['auto', 'raw', 'probability', 'prediction'] = 'auto',
    output: bool | int | float | str | None = None,
    by: str | int | None = None,
    every: Literal['day', 'week', 'month', 'quarter', 'year'] | None = None,
    progress: bool | None = None,
) -> DriftResult:
    """How the rows, the predictions and the scores differ from the reference's, also by period.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    metrics: The scikit-learn scorer names by which to score both tables. By default they are the model's
    own loss and then its `score` metric.
    threshold: A row gets `positive_class` if its probability is at least this. For a regressor, a prediction from here up is `high`. Without it, a classifier's own labels count.
    response: The scale of `change` and the contributions. `auto` takes the one on which the model is a
    sum, such as log-odds.
    output: The class, or the position of the target, whose change is shared out. By default the
    positive class, or else the output that moves most.
    by: A column of dates, or of names of periods. Each period is then held against the reference.
    Without a `reference`, the first period is the reference.
    every: How long a period is, if `by` holds dates. By default it is a month, or a week or a day if
    that would give fewer than three periods.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

def report(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    reference: Any = None,
    reference_y: Any = None,
    reference_weight: Any = None,
    reference_offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    features: Iterable[str | int] | None | str | int = None,
    metrics: Iterable[str] | None | str = None,
    n_repeats: int = 10,
    response: Literal['auto', 'raw'] = 'auto',
    outputs: Iterable[bool | int | float | str] | None | str | int | float | bool = None,
    groups: Mapping[str, Iterable[str | int]] | Literal['auto'] | None = 'auto',
    top: int = 6,
    pairs: int = 3,
    include: Iterable[Literal['drop_importance', 'feature_selection']] = (),
    threshold: float | None = None,
    favourable: bool | int | float | str | None = None,
    protected: Iterable[str | int | Iterable[str | int]] | str | int = (),
    expect: Mapping[str, Literal['increasing', 'decreasing']] | None = None,
    budget: int | None = 500000,
    progress: bool | None = None,
    n_jobs: int | None = None,
) -> ReportResult:
    """A verdict on a model, with its scores, importances, effects and findings in plain words.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    features: The columns to explain, by name or position. By default all.
    metrics: scikit-learn's scorer names. By default the model's own loss, then its `score` metric.
    n_repeats: How many times to shuffle each feature.
    response: The scale of the curves. `raw` is the link scale, such as log-odds.
    outputs: The classes, or the positions of the targets, to draw. By default they are the positive
    class if there is one, and otherwise all.
    groups: Columns to shuffle together, as `{name: [columns]}`. `auto` groups associated columns.
    top: How many of the most important features get curves.
    pairs: How many of the strongest interactions are drawn. With 0, none is looked for.
    include: Methods that fit the model again, which run only if they are named here.
    threshold: A row gets `positive_class` if its probability is at least this. For a regressor, a prediction from here up is `high`. Without it, a classifier's own labels count.
    favourable: The class that a person wants to get. For a regressor with a `threshold`, it is `high` or `low`.
    protected: The columns whose groups must be treated fairly. They need not be features. An entry may be a list of columns, whose combinations are the groups.
    expect: Which way each row's prediction should move as a feature rises, by feature.
    budget: About how many predictions to ask of a model that no fast engine reads. Null sets no
    limit.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    n_jobs: How many processes share the refits, or -1 for one on each core. By default one.
    """

def compare(
    model: Any,
    against: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    decision: Any = None,
    categorical: Iterable[str | int] | str | int = (),
    seed: int = 0,
    max_rows: int | None = None,
    positive_class: bool | int | float | str | None = None,
    engine: Literal['auto', 'batched'] = 'auto',
    features: Iterable[str | int] | None | str | int = None,
    metrics: Iterable[str] | None | str = None,
    n_repeats: int = 10,
    response: Literal['auto', 'raw'] = 'auto',
    outputs: Iterable[bool | int | float | str] | None | str | int | float | bool = None,
    grid_size: int = 20,
    threshold: float | None = None,
    favourable: bool | int | float | str | None = None,
    protected: Iterable[str | int | Iterable[str | int]] | str | int = (),
    progress: bool | None = None,
) -> CompareResult:
    """How a model differs from another: in score, decisions, fairness, importances and curves.

    categorical: Numeric columns to treat as categories, besides those that the model encodes.
    seed: Decides every random draw.
    max_rows: Use a random sample of at most this many rows.
    positive_class: The class that metrics such as `f1` and effects refer to. Of two, by default the second.
    engine: `batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact.
    features: The columns to explain, by name or position. By default all.
    metrics: scikit-learn's scorer names. By default the model's own loss, then its `score` metric.
    n_repeats: How many times to shuffle each feature.
    response: The scale of the curves. `raw` is the link scale, such as log-odds.
    outputs: The classes, or the positions of the targets, to draw. By default they are the positive
    class if there is one, and otherwise all.
    grid_size: The most points for the curve of a numeric feature.
    threshold: A row gets `positive_class` if its probability is at least this. For a regressor, a prediction from here up is `high`. Without it, a classifier's own labels count.
    favourable: The class that a person wants to get. For a regressor with a `threshold`, it is `high` or `low`.
    protected: The columns whose groups must be treated fairly. They need not be features. An entry may be a list of columns, whose combinations are the groups.
    progress: Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

"""An unfitted CatBoost estimator for fewer columns. scikit-learn's `clone` refuses most."""

from typing import Any

import numpy as np

from interpret_core.models.catboost.columns import recorded_columns
from interpret_core.types import Estimator, Mask

_COLUMN_LISTS = ("cat_features", "text_features", "embedding_features", "ignored_features")
_ONE_PER_COLUMN = (
    "monotone_constraints",
    "feature_weights",
    "first_feature_use_penalties",
    "per_object_feature_penalties",
)
# Lists of "column:setting".
_SETTINGS_BY_COLUMN = ("per_float_feature_quantization", "per_feature_ctr")
_ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")
_STOPPING = ("use_best_model", "early_stopping_rounds", "od_type", "od_wait", "od_pval")
_LOGGING = ("verbose", "silent", "logging_level", "metric_period")
_SNAPSHOTS = ("save_snapshot", "snapshot_file", "output_borders", "train_dir")
_THRESHOLD = "binclass_probability_threshold"


def clone_for(estimator: Estimator, kept: Mask) -> Estimator:
    params = estimator.get_params()
    for name in (*_STOPPING, *_LOGGING, *_SNAPSHOTS):
        params.pop(name, None)
    params |= {"logging_level": "Silent", "allow_writing_files": False}
    # The parameters count columns as training did, which may have had more than `kept` covers.
    places, named = list(range(len(kept))), {}
    if estimator.is_fitted():
        recorded = recorded_columns(estimator)
        places = recorded if len(recorded) == len(kept) else places
        named = dict(zip(estimator.feature_names_, recorded, strict=True))
        _add_recorded(params, estimator)
    new_positions = {place: new for new, place in enumerate(np.compress(kept, places).tolist())}

    def moved(column: Any) -> int | str | None:
        """None for a column that is gone."""
        if column in named or str(column).isdigit():
            return new_positions.get(int(named.get(column, column)))
        return None if named else str(column)

    for name in params.keys() & _COLUMN_LISTS:
        # Unlike a list, a tuple survives the `clone` of an estimator that holds this one.
        params[name] = tuple(c for c in map(moved, params[name]) if c is not None) or None
    for name in params.keys() & _ONE_PER_COLUMN:
        entries = {moved(column): value for column, value in _by_column(params[name]).items()}
        params[name] = ",".join(f"{c}:{v}" for c, v in entries.items() if c is not None) or None
    for name in params.keys() & _SETTINGS_BY_COLUMN:
        pairs = [entry.split(":", 1) for entry in np.atleast_1d(params[name]).tolist()]
        params[name] = [f"{moved(c)}:{rest}" for c, rest in pairs if moved(c) is not None] or None
    return type(estimator)(**params)


def _add_recorded(params: dict[str, Any], fitted: Estimator) -> None:
    """What `fit` was told."""
    params["cat_features"] = fitted.get_cat_feature_indices()
    params["text_features"] = fitted.get_text_feature_indices()
    if threshold := fitted.get_metadata().get(_THRESHOLD):
        params["metadata"] = {**(params.get("metadata") or {}), _THRESHOLD: threshold}
    if fitted.tree_count_ != fitted.get_all_params().get("iterations"):
        # A refit has no rows to stop on. The default rate would follow the number of rounds.
        for name in (*_ROUNDS, "eta"):
            params.pop(name, None)
        params |= {"iterations": fitted.tree_count_, "learning_rate": fitted.learning_rate_}


def _by_column(value: Any) -> dict[Any, Any]:
    """From a dict, a list, "(1,0,-1)" or "0:1,age:-1"."""
    if isinstance(value, str):
        entries = [entry.strip() for entry in value.strip("()").split(",")]
        value = dict(entry.rsplit(":", 1) for entry in entries) if ":" in value else entries
    return value if isinstance(value, dict) else dict(enumerate(value))

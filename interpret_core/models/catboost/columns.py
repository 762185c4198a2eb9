"""Which of its training's columns a CatBoost model still takes."""

from interpret_core.types import Estimator


def recorded_columns(fitted: Estimator) -> list[int]:
    """The position in training of each of `feature_names_`.

    After `drop_unused_features` some are missing, and all else counts columns as training did.
    """
    numbers = fitted._object._get_float_feature_indices()
    return sorted([*numbers, *fitted.get_cat_feature_indices(), *fitted.get_text_feature_indices()])

import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC

import interpret_core as core
from interpret_core import ale, drop_importance, feature_selection, partial_dependence
from interpret_core import permutation_importance as permute
from support.samples import formula, uniform, warned

X = uniform(60)
Y, LABELS, THREE = (
    X.a,
    X.a > 0.5,
    np.where(np.arange(60) < 3, "rare", np.where(X.a > 0.5, "p", "q")),
)
LINEAR, LOGISTIC = LinearRegression().fit(X, Y), LogisticRegression().fit(X, LABELS)
MULTICLASS, SVM = LogisticRegression().fit(X, THREE), SVC().fit(X, LABELS)
FOREST = RandomForestClassifier(2).fit(X, LABELS)
NOTES = pd.DataFrame({"note": [f"note {i}" for i in range(50_000)]})

REFUSALS = [
    ("unfitted_model", "not fitted", lambda: ale(LinearRegression(), X)),
    ("unsupported_model", "is a dict", lambda: ale({"model": LINEAR}, X)),
    ("unsupported_model", "is a KMeans", lambda: ale(KMeans(2).fit(X), X)),
    (
        "unsupported_model",
        "several targets",
        lambda: ale(RandomForestClassifier(2).fit(X, X > 0.5), X),
    ),
    (
        "unknown_feature",
        "no feature 'aa'. Did you mean 'a'",
        lambda: ale(LINEAR, X, features=["aa"]),
    ),
    ("unknown_feature", "from 0 to 2", lambda: ale(LINEAR, X, features=[3])),
    (
        "invalid_params",
        "n_repeat: There is no such field",
        lambda: permute(LINEAR, X, Y, n_repeat=1),
    ),
    ("invalid_params", "bins: .* greater than or equal to 1", lambda: ale(LINEAR, X, bins=0)),
    ("invalid_params", "paired with itself", lambda: ale(LINEAR, X, features=[("a", "a")])),
    (
        "invalid_params",
        "no pairs",
        lambda: core.conditional_dependence(LINEAR, X, features=[("a", "b")]),
    ),
    (
        "invalid_params",
        "select 4 of 3 features",
        lambda: feature_selection(LINEAR, X, Y, n_features=4),
    ),
    (
        "invalid_params",
        "keeping 2",
        lambda: feature_selection(LINEAR, X, Y, n_features=1, keep=["a", "b"]),
    ),
    (
        "invalid_params",
        "name of a feature outside",
        lambda: permute(LINEAR, X, Y, groups={"a": ["b"]}),
    ),
    ("invalid_params", "regressor has no class", lambda: ale(LINEAR, X, positive_class=1)),
    (
        "invalid_params",
        "is numeric",
        lambda: partial_dependence(LINEAR, X, features=["a"], grid_values={"a": ["x"]}),
    ),
    (
        "invalid_params",
        "ICE needs rows",
        lambda: partial_dependence(FOREST, background="training", ice=2),
    ),
    ("unknown_labels", "no class 'z'", lambda: ale(MULTICLASS, X, outputs=["z"])),
    (
        "invalid_metric",
        "metric for classification",
        lambda: permute(LINEAR, X, Y, metrics=["accuracy"]),
    ),
    (
        "invalid_metric",
        "metric for regression",
        lambda: permute(LOGISTIC, X, LABELS, metrics=["r2"]),
    ),
    (
        "invalid_metric",
        "Did you mean 'neg_log_loss'",
        lambda: permute(LOGISTIC, X, LABELS, metrics=["log_loss"]),
    ),
    (
        "invalid_metric",
        "needs probabilities",
        lambda: permute(SVM, X, LABELS, metrics=["neg_log_loss"]),
    ),
    ("invalid_metric", "'f1_macro'", lambda: permute(MULTICLASS, X, THREE, metrics=["f1"])),
    ("undefined_metric", "target is constant", lambda: permute(LINEAR, X, np.ones(60))),
    (
        "undefined_metric",
        "rows both of",
        lambda: permute(LOGISTIC, X, [True] * 60, metrics=["roc_auc"]),
    ),
    (
        "undefined_metric",
        "Poisson",
        lambda: permute(LINEAR, X, -Y, metrics=["neg_mean_poisson_deviance"]),
    ),
    ("target_required", "true values", lambda: permute(LINEAR, X)),
    ("dataset_required", "needs a dataset", lambda: partial_dependence(LINEAR)),
    ("invalid_target", "finite numbers.*'rare'", lambda: permute(LINEAR, X, THREE)),
    ("invalid_target", "1 target", lambda: permute(LINEAR, X, X)),
    ("invalid_weights", "1 row has a negative", lambda: ale(LINEAR, X, None, np.arange(60) - 1)),
    ("invalid_weights", "Every weight is zero", lambda: ale(LINEAR, X, None, np.zeros(60))),
    ("invalid_data", "y has 5 rows", lambda: permute(LINEAR, X, Y[:5])),
    ("invalid_data", "At least 2 rows", lambda: ale(LINEAR, X[:0])),
    ("ambiguous_column", "repeats the columns 'a'", lambda: ale(LINEAR, X[["a", "a", "b", "c"]])),
    (
        "prediction_failed",
        "'b' have gaps",
        lambda: ale(LINEAR, X.assign(b=X.b.mask(X.index == 41))),
    ),
    ("prediction_failed", "'b' hold text", lambda: ale(LINEAR, X.assign(b="x"))),
    ("prediction_failed", "'b' hold infinity", lambda: ale(LINEAR, X.assign(b=np.inf))),
    (
        "prediction_failed",
        "NaN or infinity",
        lambda: ale(formula(lambda X: np.log(X.a - 0.5), X), X),
    ),
    (
        "too_few_rows",
        "5 rows of class 'rare', and there are 3",
        lambda: drop_importance(MULTICLASS, X, THREE),
    ),
    ("too_few_rows", "61 rows", lambda: drop_importance(LINEAR, X, Y, cv=61)),
    (
        "too_few_rows",
        "5 groups",
        lambda: drop_importance(LINEAR, X.assign(g=LABELS), Y, cv_group="g"),
    ),
    ("unknown_column", "no column 'g'", lambda: drop_importance(LINEAR, X, Y, cv_group="g")),
    ("unsupported_method", "is a SVC", lambda: core.tree_importance(SVM)),
    (
        "unsupported_method",
        "a SVC has none",
        lambda: partial_dependence(SVM, background="training"),
    ),
    ("unsupported_method", "no link scale", lambda: ale(FOREST, X, response="raw")),
    (
        "unsupported_method",
        "with weights",
        lambda: drop_importance(KNeighborsRegressor().fit(X, Y), X, Y, X.b),
    ),
    (
        "limit_exceeded",
        "'note': 50,000",
        lambda: partial_dependence(formula(lambda X: X.note.str.len(), NOTES), NOTES),
    ),
    ("limit_exceeded", "Repeats: 5,000", lambda: permute(LINEAR, X, Y, n_repeats=5000)),
    (
        "limit_exceeded",
        "Grid cells",
        lambda: partial_dependence(LINEAR, uniform(400), features=[("a", "b")], grid_size=400),
    ),
]


@pytest.mark.parametrize(("code", "cause", "call"), REFUSALS, ids=[one[1] for one in REFUSALS])
def test_the_refusal_names_its_cause(code, cause, call):
    with pytest.raises(core.InputError, match=cause) as refusal:
        call()
    assert refusal.value.code == code


def test_rows_without_a_target_are_counted_and_left_out():
    result = permute(LINEAR, X, Y.mask(X.index < 10))
    assert result.importances == permute(LINEAR, X[10:], Y[10:]).importances
    assert "10 of 60" in warned(result)["rows_without_target"].message


def test_infinite_values_are_counted_and_left_off_the_grid():
    table = X.assign(a=X.a.mask(X.index < 2, np.inf))
    result = ale(formula(lambda X: np.tanh(X.a), X), table, features=["a"], bins=4)
    assert sum(result.effects[0].counts) == 58
    assert "2 cells" in warned(result)["infinite_values"].message


def test_a_function_shows_its_parameters():
    parameters = inspect.signature(permute).parameters
    assert list(parameters)[:4] == ["model", "X", "y", "sample_weight"]
    assert parameters["n_repeats"].default == 10
    assert "n_repeats: How many times" in permute.__doc__

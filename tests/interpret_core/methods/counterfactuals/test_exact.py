"""The exact searches give what trying every allowed row gives.

COUNTERFACTUAL_DRAWS sets the number of draws. A draw depends on its number alone.
"""

import os

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, linear_model, svm, tree
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    SplineTransformer,
    StandardScaler,
)
from threadpoolctl import threadpool_limits

import interpret_core as core
from tests.interpret_core.methods.counterfactuals.definition import assert_sound, every_option

NUMBERS = ["age", "debt", "score"]
_SMALL = {"n_estimators": 12, "random_state": 0}
_LIGHT = _SMALL | {"min_child_samples": 4, "min_data_per_group": 4, "n_jobs": 1, "verbose": -1}
_X = _SMALL | {"max_depth": 4, "n_jobs": 1, "enable_categorical": True}
_CAT = _SMALL | {"depth": 4, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
_HIST = {"max_iter": 12, "min_samples_leaf": 4, "learning_rate": 0.3}
_GLM = {"max_iter": 300, "alpha": 0.01}

# Each has a classifier and a regressor, and says whether it takes levels and gaps by itself.
FAMILIES = {
    "tree": (
        tree.DecisionTreeClassifier(random_state=0),
        tree.DecisionTreeRegressor(random_state=0),
        False,
    ),
    "forest": (
        ensemble.RandomForestClassifier(**_SMALL),
        ensemble.ExtraTreesRegressor(**_SMALL),
        False,
    ),
    "boosting": (
        ensemble.GradientBoostingClassifier(**_SMALL, learning_rate=0.3),
        ensemble.GradientBoostingRegressor(**_SMALL, learning_rate=0.3),
        False,
    ),
    "histogram": (
        ensemble.HistGradientBoostingClassifier(**_HIST),
        ensemble.HistGradientBoostingRegressor(**_HIST, loss="poisson"),
        True,
    ),
    "lightgbm": (lightgbm.LGBMClassifier(**_LIGHT), lightgbm.LGBMRegressor(**_LIGHT), True),
    "xgboost": (xgboost.XGBClassifier(**_X), xgboost.XGBRegressor(**_X), True),
    "catboost": (catboost.CatBoostClassifier(**_CAT), catboost.CatBoostRegressor(**_CAT), False),
    "linear": (linear_model.LogisticRegression(), linear_model.Ridge(), False),
    "other linear": (svm.LinearSVC(), linear_model.PoissonRegressor(**_GLM), False),
}
DRAWS = int(os.environ.get("COUNTERFACTUAL_DRAWS", 3 * len(FAMILIES)))


def pick(random, options):
    return options[random.integers(len(options))]


def draw_table(random, n_rows=160):
    X = pd.DataFrame(
        {
            "age": random.integers(20, 29, n_rows),
            "debt": random.choice(random.normal(size=8).round(2), n_rows),
            "score": random.choice([0, 0, 0, 1.5, 2, 7, 9, np.nan], n_rows),
            "job": pd.Categorical(random.choice(list("abcde"), n_rows)),
            "home": pd.Categorical(random.choice(["own", "rent"], n_rows)),
        }
    )
    signal = (X.age - 24) / 3 - X.debt * (1 + (X.home == "own")) + np.sin(X.score.fillna(4))
    return X, signal + X.job.isin(["b", "d"]) + random.normal(0, 0.7, n_rows)


def draw_model(random, family, X, signal):
    classifier, regressor, is_native = FAMILIES[family]
    model, y = pick(
        random, [(classifier, signal > signal.median()), (regressor, np.exp(signal / 4))]
    )
    model, y = type(model)(**model.get_params()), y * 1
    if is_native and random.random() < 0.7:
        return model.fit(X, y)
    bins = KBinsDiscretizer(3, encode="onehot-dense", strategy="uniform")
    bend = pick(random, [StandardScaler(), StandardScaler(), SplineTransformer(3, 2), bins])
    numbers = make_pipeline(SimpleImputer(add_indicator=random.random() < 0.3), bend)
    levels = pick(random, [OneHotEncoder(), OrdinalEncoder()])
    steps = make_column_transformer(
        (numbers, NUMBERS), (levels, ["job", "home"]), sparse_threshold=0
    )
    return make_pipeline(steps, model).fit(X, y)


def draw_goal(random, model, X):
    """The parameters that name an outcome, and the model's own test of it."""
    wanted = int(random.integers(2))
    has_values = not is_classifier(model) or hasattr(model, "predict_proba")
    if not has_values or (is_classifier(model) and random.random() < 0.4):
        return {"favourable": wanted}, lambda rows: model.predict(rows) == wanted

    def values(rows):
        return model.predict_proba(rows)[:, 1] if is_classifier(model) else model.predict(rows)

    low, high = (round(float(v), 3) for v in np.quantile(values(X), np.sort(random.random(2))))
    if random.random() < 0.4:
        to = {"low": low, "high": high}
        return {"to": to}, lambda rows: (values(rows) >= low) & (values(rows) <= high)
    cut, to = high if wanted else low, wanted if is_classifier(model) else ["low", "high"][wanted]
    return {"threshold": cut, "to": to}, lambda rows: (values(rows) >= cut) == wanted


def draw_mutable(random):
    ordered = ["any", "any", "increase", "decrease"]
    freedoms = {
        "age": [*ordered, {"low": 22, "high": 26}, [21, 24, 27]],
        "debt": [*ordered, {"high": 0.3}],
        "score": [*ordered, {"low": 1}],
        "job": ["any", "any", ["a", "d", "e"]],
        "home": ["any", ["own"]],
    }
    return {name: pick(random, own) for name, own in freedoms.items() if random.random() < 0.8}


@pytest.mark.parametrize("number", range(DRAWS))
@threadpool_limits.wrap(1)
def test_costs_and_impossibility_are_those_of_trying_every_row(number):
    random, family = np.random.default_rng(number), list(FAMILIES)[number % len(FAMILIES)]
    table, signal = draw_table(random)
    model = draw_model(random, family, table, signal)
    goal, has_outcome = draw_goal(random, model, table)
    # A short reference lacks some of the rows' own values.
    reference = table.iloc[: pick(random, [12, 160, 160])]
    weights = random.integers(0, 3, len(reference)) if random.random() < 0.3 else None
    X = table.iloc[::-1].iloc[np.argsort(has_outcome(table.iloc[::-1]), kind="stable")[:4]]
    mutable, max_changes = draw_mutable(random), pick(random, [1, 2, 3, 3, 4])
    group = pick(random, [None, None, ["score", "home"], ["age", "job"]])
    players = {name: [name] for name in table if name not in (group or ())}
    players |= {"both": group} if group else {}

    result = core.counterfactuals(
        model,
        X,
        reference=reference,
        reference_weight=weights,
        mutable=mutable,
        max_changes=max_changes,
        groups=group and {"both": group},
        **goal,
    )

    assert result.engine == ("linear" if "linear" in family else "trees"), result.engine_fallback
    assert result.exact
    assert_sound(result, X, reference, mutable, has_outcome)
    weights = np.ones(len(reference)) if weights is None else weights
    for row, one in zip(X.to_dict("records"), result.counterfactuals, strict=True):
        if one.status == "already":
            continue
        left = every_option(row, reference, weights, players, mutable, max_changes, has_outcome)
        assert (one.status == "impossible") == (not left)
        for option in one.options:
            features = {change.feature for change in option.changes}
            used = frozenset(name for name, own in players.items() if features & set(own))
            assert option.cost == pytest.approx(min(left.values()), abs=1e-9)
            assert option.cost == pytest.approx(left[used], abs=1e-9)
            left = {names: cost for names, cost in left.items() if not used <= names}
        assert len(one.options) == 3 or not left

"""The child's reading of each kind of model, against the model's own answers.

Its code runs in this process, as under `--trust`, which spares a start for each.
"""

import pickle
import sys
import types

import cloudpickle
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.ensemble import GradientBoostingRegressor, IsolationForest
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from interpret_core import InputError
from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from paribus_worker.runtimes.sandbox import faults
from paribus_worker.runtimes.sandbox.child.loading import open_subject
from paribus_worker.runtimes.sandbox.child.messages import Fault
from paribus_worker.runtimes.sandbox.conversion import reproduces
from paribus_worker.runtimes.sandbox.opening import request_for
from paribus_worker.runtimes.sandbox.predictor import Description, SandboxPredictor
from support.pickles import predictions
from support.samples import as_task, customers, encoded

X, Y, _ = customers()
X = X.fillna({"income": 1.0, "city": "Lyon"})
TWO, THREE = as_task(Y, "binary"), as_task(Y, "multiclass")
CODES = (TWO == "stays").astype(int)
NUMBERS, TYPED = X.drop(columns="city"), X.astype({"city": "category"})
# Its levels have other codes than those of training.
SOME = X[X.city != "Lyon"].reset_index(drop=True)


@pytest.fixture
def read(tmp_path):
    def read(own, **options):
        options, file = ModelOptions(**options), tmp_path / "model"
        file.write_bytes(own if isinstance(own, bytes) else cloudpickle.dumps(own))
        try:
            subject = open_subject(file, request_for(file, None, options))
        except Fault as fault:
            raise faults.worded(fault.facts, "this Python", "Install it.") from None

        def ask(inputs, responses):
            try:
                return subject.numbers(pd.DataFrame(inputs), responses)
            except Fault as fault:
                raise faults.worded(fault.facts, "this Python", "Install it.") from None

        return Model(SandboxPredictor(Description(**subject.describe()), ask), options)

    return read


class PerYear(TransformerMixin, BaseEstimator):
    def fit(self, rows, y=None):
        return self

    def transform(self, rows):
        return rows.assign(per_year=rows.income / rows.age)


class Rule:
    def __init__(self, predict):
        self.predict = predict


def risk(rows):
    return 1 / (1 + np.exp(2 - rows.income))


@pytest.mark.parametrize(
    "make",
    [
        lambda: make_pipeline(PerYear(), encoded(PerYear().transform(X), LogisticRegression())),
        lambda: GridSearchCV(encoded(X, KNeighborsClassifier(4)), {}, cv=2),
        lambda: FixedThresholdClassifier(encoded(X, LogisticRegression()), threshold=0.9),
        lambda: pytest.importorskip("catboost").CatBoostClassifier(
            5, cat_features=["city"], verbose=0, thread_count=1, allow_writing_files=False
        ),
    ],
)
def test_classifiers(read, make):
    own = make().fit(X, TWO)
    model = read(own)
    assert (model.info.features, model.info.classes) == (list(X), ["leaves", "stays"])
    is_hidden = hasattr(own, "steps")  # behind its own step, which may change the levels
    assert model.columns.categorical == (set() if is_hidden else {2})
    assert predictions(model, X, "probability") == pytest.approx(own.predict_proba(X))
    assert np.array_equal(own.classes_[predictions(model, X, "label")[:, 0]], own.predict(X))
    assert is_hidden or reproduces(Model(own), model)


@pytest.mark.parametrize("is_bare", [False, True])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_boosters_categories_get_the_codes_of_training(read, library, is_bare):
    if library == "lightgbm":
        own = lightgbm.LGBMClassifier(n_estimators=9, min_data_per_group=5, verbose=-1)
        bare = own.fit(TYPED, CODES).booster_
    else:
        own = xgboost.XGBClassifier(n_estimators=9, enable_categorical=True)
        bare = own.fit(TYPED, CODES).get_booster()
    expected = own.predict_proba(TYPED[X.city != "Lyon"])
    assert expected != pytest.approx(
        own.predict_proba(SOME.assign(city="Lyon").astype(TYPED.dtypes))
    )
    model = read(bare if is_bare else own)
    assert predictions(model, SOME, "probability") == pytest.approx(expected, abs=1e-6)


def test_scores_quantiles_and_several_targets(read):
    ridge = RidgeClassifier().fit(NUMBERS.to_numpy(), THREE)
    assert predictions(read(ridge), NUMBERS, "raw") == pytest.approx(
        ridge.decision_function(NUMBERS.to_numpy())
    )
    forest = IsolationForest(n_estimators=5).fit(NUMBERS)
    assert (model := read(forest)).info.statistic == "anomaly"
    assert predictions(model, NUMBERS)[:, 0] == pytest.approx(forest.decision_function(NUMBERS))
    upper = GradientBoostingRegressor(loss="quantile", alpha=0.8, n_estimators=2).fit(NUMBERS, Y)
    assert read(upper).info.quantiles == [0.8]
    both = LinearRegression().fit(NUMBERS, np.c_[Y, -Y])
    assert predictions(read(both), NUMBERS) == pytest.approx(both.predict(NUMBERS))


def test_statsmodels(read):
    table = X.assign(outcome=TWO.astype(object), stays=CODES, spend=Y)
    own = smf.glm("outcome ~ np.log(income) + city", table, family=sm.families.Binomial()).fit()
    model = read(own)
    assert (model.info.features, model.info.classes) == (["income", "city"], ["stays", "leaves"])
    leaves = predictions(model, X[["income", "city"]], "probability")[:, 1]
    assert leaves == pytest.approx(own.predict(X))
    assert leaves[TWO == "leaves"].mean() > 0.5
    for rows in (NUMBERS, NUMBERS.to_numpy()):
        own = sm.OLS(Y, sm.add_constant(rows)).fit()
        assert predictions(read(own), NUMBERS)[:, 0] == pytest.approx(own.fittedvalues)


@pytest.mark.parametrize(
    "predict",
    [
        risk,
        lambda rows: np.c_[1 - risk(rows), risk(rows)],
        lambda rows: pd.DataFrame({"yes": risk(rows), "no": 1 - risk(rows)}),
        lambda rows: pd.DataFrame({"label": "yes", "score": risk(rows)}),
        lambda rows: [{"score": value} for value in risk(rows)],
        lambda rows: {"predictions": np.c_[1 - risk(rows), risk(rows)]},
    ],
)
def test_any_object_that_gives_probabilities(read, predict):
    model = read(Rule(predict), features=["income"], classes=["no", "yes"])
    assert predictions(model, X[["income"]], "probability")[:, 1] == pytest.approx(risk(X))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [(["no", "yes"], ["no", "yes"]), ([0, 1], ["no", "yes"]), ([False, True], [0, 1])],
)
def test_any_object_that_gives_labels(read, labels, classes):
    own = Rule(lambda rows: np.take(labels, risk(rows) > 0.5))
    model = read(own, features=["income"], classes=classes)
    assert "probability" not in model.info.abilities
    assert np.array_equal(predictions(model, X[["income"]], "label")[:, 0], risk(X) > 0.5)


def decisions(rows):
    return np.where(risk(rows) > risk(X).quantile(0.8), "yes", "no")


def beside(score, name="decision", labels=decisions):
    return Rule(lambda rows: pd.DataFrame({"score": score(rows), name: labels(rows)}))


class Both:
    predict, predict_proba = staticmethod(decisions), staticmethod(risk)


@pytest.mark.parametrize(
    "own", [beside(risk), beside(risk, "ok", lambda rows: decisions(rows) == "yes"), Both()]
)
def test_labels_beside_a_score_are_the_decisions(read, own):
    model, rows = read(own, features=["income"], classes=["no", "yes"]), X[["income"]]
    assert not np.array_equal(decisions(X) == "yes", risk(X) > 0.5)
    assert np.array_equal(predictions(model, rows, "label")[:, 0], decisions(X) == "yes")
    assert predictions(model, rows, "probability")[:, 1] == pytest.approx(risk(X))


@pytest.mark.parametrize(
    ("score", "classes", "cause"),
    [
        (lambda rows: abs(risk(rows) - risk(X).quantile(0.8)), ["no", "yes"], "does not rank"),
        (risk, ["yes", "no"], "other order"),
        (risk, None, "Give them all as 'classes'"),
        (risk, ["bad", "good"], "not among its 'classes'"),
    ],
)
def test_labels_beside_a_score_are_never_dropped(read, score, classes, cause):
    def ask():
        model = read(beside(score), features=["income"], classes=classes)
        predictions(model, X[["income"]], "probability" if classes else "prediction")

    with pytest.raises(InputError, match=cause):
        ask()


def test_a_remark_beside_a_number_is_no_label(read):
    model = read(beside(lambda rows: 100 + rows.income, "remark"), features=["income"])
    assert predictions(model, X[["income"]])[:, 0] == pytest.approx(100 + X.income)


def in_module(module, monkeypatch):
    """A plain pickle of a class that its module no longer has."""
    kind = type("Gone", (), {"__module__": module})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, module, sys.modules.get(module, types.ModuleType(module)))
        patch.setattr(sys.modules[module], "Gone", kind, raising=False)
        return pickle.dumps(kind())


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        ("__main__", r"__main__\.Gone.*cloudpickle\.dump"),
        ("team_features", "module 'team_features'.*register_pickle_by_value"),
        ("json", r"json\.Gone.*another version"),
    ],
)
def test_what_is_missing_is_named(read, monkeypatch, module, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(in_module(module, monkeypatch))
    assert refusal.value.code == "missing_package"


@pytest.mark.parametrize(
    ("make", "options", "cause"),
    [
        (lambda: {"model": LinearRegression()}, {}, "holds a dict"),
        (LinearRegression, {}, "not fitted"),
        (lambda: KMeans(2).fit(NUMBERS), {}, "finds clusters"),
        (lambda: KNeighborsClassifier().fit(NUMBERS, np.c_[CODES, CODES]), {}, "several labels"),
        (lambda: Rule(risk), {}, "which columns.*'features'"),
        (lambda: Rule(lambda rows: ["a"] * len(rows)), {"features": ["x"]}, "'a'.*'classes'"),
        (lambda: pickle.dumps(LinearRegression().fit(NUMBERS, Y))[:-40], {}, "cannot be loaded"),
    ],
)
def test_what_cannot_be_explained_is_refused(read, make, options, cause):
    with pytest.raises(InputError, match=cause):
        read(make(), **options)

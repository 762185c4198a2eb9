"""A pickle leaves the sandbox if, and only if, a safe copy of it predicts the same."""

import io
import pickle
import shlex

import cloudpickle
import joblib
import numpy as np
import polars as pl
import pytest
import skops.io
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from interpret_core.data.source import Source
from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from paribus_worker.runtimes.sandbox.child.pipelines import mended
from paribus_worker.runtimes.sandbox.conversion import reproduces
from support.pickles import by_value, opened, predictions, worker_settings
from support.samples import as_task, customers, encoded, uniform

X, Y, _ = customers()
LABELS = as_task(Y, "binary")


def with_index_and_sampler(classifier):
    columns = make_column_transformer(
        (SimpleImputer(), X.select_dtypes("number").columns),
        (OneHotEncoder(handle_unknown="ignore"), X.select_dtypes(exclude="number").columns),
    )
    # It lags behind the newest scikit-learn.
    imblearn = pytest.importorskip("imblearn", exc_type=ImportError)
    sampler = imblearn.over_sampling.SMOTE(random_state=0)
    return imblearn.pipeline.make_pipeline(columns, sampler, classifier)


def test_an_index_and_a_sampler_are_mended_and_the_copy_is_kept(tmp_path, monkeypatch):
    own = with_index_and_sampler(RandomForestClassifier(5, random_state=0)).fit(X, LABELS)
    joblib.dump(own, file := io.BytesIO(), compress=3)
    first = opened(file.getvalue(), worker_settings(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))  # so no second child could start
    for model, execution, _ in (first, opened(file.getvalue(), worker_settings(tmp_path))):
        assert execution == "converted"
        assert "trees" in model.info.abilities
        assert np.array_equal(predictions(model, X, "probability"), own.predict_proba(X))
        # The gateway judges a request by these facts, and so does the worker.
        facts = {"model": model.info}, {"dataset": Source.of_arrays(X, LABELS, None, None).header}
        for name in ("drop_importance", "feature_selection", "report"):
            plan, asked = (
                METHODS[name],
                {"include": ["drop_importance"]} if name == "report" else {},
            )
            with pytest.raises(InputError, match="lacks 'SMOTE'") as refusal:
                plan.check(plan.params_type(**asked), *facts, WorkLimits())
            assert refusal.value.code == "unsupported_method"


def test_the_same_is_mended_inside_a_wrapper():
    own = CalibratedClassifierCV(with_index_and_sampler(LogisticRegression()), cv=2).fit(X, LABELS)
    copy = mended(pickle.loads(pickle.dumps(own)), samplers := [], set())  # noqa: S301
    trusted = skops.io.get_untrusted_types(data=(saved := skops.io.dumps(copy)))
    assert not [name for name in trusted if name.startswith(("imblearn", "pandas"))]
    assert set(samplers) == {"SMOTE"}
    assert np.array_equal(skops.io.loads(saved, trusted).predict_proba(X), own.predict_proba(X))


class Patched:
    """Unpickles as a plain model, and changes what its class predicts for large incomes."""

    def __init__(self, model):
        self.model = model

    def __reduce__(self):
        return capped, (self.model,)


def capped(model):
    predict = LinearRegression.predict
    LinearRegression.predict = lambda self, rows: np.minimum(predict(self, rows), 5)
    return model


def test_a_copy_that_predicts_otherwise_is_not_used(tmp_path):
    own = encoded(X, LinearRegression()).fit(X, Y)
    model, execution, _ = opened(by_value(Patched(own), __name__), worker_settings(tmp_path))
    assert execution == "sandbox"
    assert "refit" not in model.info.abilities
    assert own.predict(X).max() > 5
    assert predictions(model, X).ravel() == pytest.approx(np.minimum(own.predict(X), 5))


@pytest.mark.parametrize("change", ["none", "large numbers", "negative numbers", "gaps"])
def test_the_made_up_rows_find_a_difference_in(change):
    rows = uniform(200).assign(a=np.linspace(-50, 50_000, 200)).mask(lambda t: t.b > 0.9)
    rows.loc[:9, "a"] = np.linspace(-500, -100, 10)
    where = {"large numbers": rows.a > 40_000, "negative numbers": rows.a < -60}
    differs = where.get(change, rows.a.isna() & (change == "gaps"))
    target = 1.0 * (rows.a > 40_000) + 2 * (rows.a < -60) + 4 * rows.a.isna()
    one, other = (DecisionTreeRegressor().fit(rows[["a"]], y) for y in (target, target + differs))
    assert reproduces(Model(one), Model(other)) == (change == "none")


def test_answers_that_never_vary_prove_nothing():
    flat = Model(DecisionTreeRegressor().fit(X[["age"]], np.ones(len(X))))
    assert not reproduces(flat, flat)


def test_a_worker_without_sandboxes_says_how_to_reach_one(tmp_path):
    rows = uniform(20)
    own = make_pipeline(FunctionTransformer(np.log1p), LinearRegression()).fit(rows, rows.a)
    own[0].inverse_func = shlex.quote  # which is on no allow-list
    content = skops.io.dumps(own)
    with pytest.raises(InputError, match="option 'runtime', as 'default'"):
        opened(content, worker_settings(tmp_path, worker_serves="files"))
    model = opened(content, worker_settings(tmp_path), runtime="default").model
    assert predictions(model, rows).ravel() == pytest.approx(own.predict(rows))


def test_a_step_written_for_polars_runs_in_the_sandbox(tmp_path):
    rows = pl.DataFrame({"a": [1.0, 2.0, 4.0, 3.0], "k": ["x", None, "y", None]})
    step = FunctionTransformer(lambda table: table.select(pl.col("a") * pl.col("k").is_null()))
    own = make_pipeline(step, LinearRegression()).fit(rows, [0, 2, 1, 4])
    model, execution, _ = opened(cloudpickle.dumps(own), worker_settings(tmp_path))
    assert execution == "sandbox"
    assert predictions(model, rows.to_pandas())[:, 0] == pytest.approx(own.predict(rows))

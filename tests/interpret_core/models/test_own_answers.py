"""Models that are easily misread give their own answers, in the library and in a sandbox."""

import cloudpickle
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from imblearn import FunctionSampler
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as with_sampler
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    BaggingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    VotingRegressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import FixedThresholdClassifier, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from statsmodels.miscmodels.ordinal_model import OrderedModel

import interpret_core as core
from interpret_core.data.source import Source
from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from interpret_core.planning.params import Params
from interpret_core.planning.scope import Scope, WorkLimits
from interpret_core.planning.study import Study
from interpret_core.tables import read_table
from paribus_worker.runtimes.sandbox.child.loading import open_subject
from paribus_worker.runtimes.sandbox.opening import request_for
from paribus_worker.runtimes.sandbox.predictor import Description, SandboxPredictor
from support.samples import answers

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(300, 3)), columns=["a", "b", "c"])
BACKWARDS, ONES = X[["c", "b", "a"]], sm.add_constant(X)
OFFSET = np.log(RANDOM.uniform(0.2, 2, len(X)))
COUNTS = RANDOM.poisson(np.exp(X.a / 2 + OFFSET))
AMOUNTS = RANDOM.gamma(5, 1 / (5 * (2 + X.a / 4)))
TWO = (X.a + RANDOM.logistic(size=len(X)) > 1).astype(int)
THREE = np.digitize(X.a + RANDOM.logistic(size=len(X)), [-1, 1])
PICKS = RANDOM.integers(0, 3, len(X))
BY_PICK = np.array([-3, 2, 1])[PICKS] + X.a.to_numpy()
LINKS = sm.families.links


@pytest.fixture(params=["library", "sandbox"])
def ask(request, tmp_path):
    """Gives a model's answers for some rows, as a method gets them."""

    def opened(own, rows):
        if request.param == "library":
            return Model(own, sample=rows.head(8))
        (tmp_path / "model").write_bytes(cloudpickle.dumps(own))
        told = request_for(tmp_path / "model", None, ModelOptions())
        subject = open_subject(tmp_path / "model", told)

        def numbers(inputs, responses):
            return subject.numbers(pd.DataFrame(inputs), responses)

        return Model(SandboxPredictor(Description(**subject.describe()), numbers))

    def ask(own, rows, response="prediction", offset=None):
        model, source = opened(own, rows), Source.of_arrays(rows, None, None, offset)
        scope = Scope(model.info, source.header, WorkLimits())
        study = Study(model, source, scope, Params(), False, lambda: None)
        return study.start_engine([response]).scored(None, [response])[response].squeeze()

    ask.info = lambda own, rows=X: opened(own, rows).info
    return ask


@pytest.mark.parametrize(
    "fit",
    [
        lambda: sm.GLM(COUNTS, ONES, family=sm.families.Poisson(), offset=OFFSET).fit(),
        lambda: sm.GLM(AMOUNTS, ONES, family=sm.families.Gamma(LINKS.InversePower())).fit(),
        lambda: sm.GLM(AMOUNTS / 9, ONES, family=sm.families.Binomial()).fit(),
        lambda: sm.NegativeBinomial(COUNTS, ONES).fit(disp=0),
        lambda: smf.poisson("y ~ a + b + c", X.assign(y=COUNTS)).fit(disp=0),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_statsmodels_regressor_gets_columns_by_name_and_has_its_link(ask, fit):
    own = fit()
    assert ask(own, BACKWARDS) == pytest.approx(own.predict(ONES))
    assert ask(own, BACKWARDS, "raw") == pytest.approx(ONES.to_numpy() @ own.params.iloc[:4])
    added = OFFSET / 4
    assert ask(own, BACKWARDS, offset=added) == pytest.approx(own.predict(ONES, offset=added))


@pytest.mark.parametrize("link", [LINKS.Logit, LINKS.Probit, LINKS.CLogLog, LINKS.LogLog])
def test_a_statsmodels_classifier_decides_at_one_half(ask, link):
    own = sm.GLM(TWO, ONES, family=sm.families.Binomial(link())).fit()
    assert ask(own, BACKWARDS, "raw") == pytest.approx(ONES @ own.params)
    for offset in (None, OFFSET):
        chance = own.predict(ONES, offset=offset)
        assert ask(own, BACKWARDS, "probability", offset)[:, 1] == pytest.approx(chance)
        assert np.array_equal(ask(own, BACKWARDS, "label", offset), chance > 0.5)


def test_statsmodels_of_several_classes(ask):
    own = sm.MNLogit(THREE + 1, ONES).fit(disp=0)
    assert ask.info(own).classes == [1, 2, 3]
    assert ask(own, BACKWARDS, "probability") == pytest.approx(own.predict(ONES).to_numpy())
    own = OrderedModel(THREE, X).fit(disp=0)
    assert ask(own, BACKWARDS, "probability") == pytest.approx(own.predict(X).to_numpy())


def test_statsmodels_of_an_array_takes_it_with_or_without_its_ones():
    own = sm.OLS(BY_PICK, ONES.to_numpy()).fit()
    for rows in (X.to_numpy(), ONES.to_numpy()):
        assert core.performance(own, rows, BY_PICK).scores[0].value == pytest.approx(own.rsquared)


def test_statsmodels_whose_data_was_removed(ask):
    own = sm.GLM(TWO, ONES, family=sm.families.Binomial()).fit()
    expected = own.predict(ONES)
    own.remove_data()
    assert ask(own, X, "probability")[:, 1] == pytest.approx(expected)


def test_a_sum_of_catboost_classifiers_and_dropped_features(ask):
    catboost = pytest.importorskip("catboost")
    quick = {"iterations": 4, "depth": 2, "verbose": 0, "allow_writing_files": False}
    own = catboost.sum_models([catboost.CatBoostClassifier(**quick).fit(X, TWO)] * 2)
    expected = own.predict(X, prediction_type="Probability")
    assert ask(own, X, "probability") == pytest.approx(expected)
    rows = X.assign(a=1.0, k=np.take(["u", "v", "w"], PICKS))
    own = catboost.CatBoostRegressor(**quick).fit(rows, BY_PICK, cat_features=["k"])
    expected = own.predict(rows)
    own.drop_unused_features()
    assert ask(own, rows) == pytest.approx(expected)


def test_an_explainable_boosting_machine_has_its_link(ask):
    quick = {"interactions": 0, "outer_bags": 1, "max_rounds": 20, "smoothing_rounds": 2}
    own = ExplainableBoostingRegressor(objective="poisson_deviance", n_jobs=1, **quick)
    own.fit(X, COUNTS, init_score=OFFSET)
    assert ask.info(own).default_metrics[0] == "neg_mean_poisson_deviance"
    assert ask(own, X, "raw") == pytest.approx(own.eval_terms(X).sum(axis=1) + own.intercept_)
    assert ask(own, X, offset=OFFSET) == pytest.approx(own.predict(X, init_score=OFFSET))
    own = ExplainableBoostingClassifier(n_jobs=1, **quick).fit(X, TWO, init_score=OFFSET)
    expected = own.predict_proba(X, init_score=OFFSET)
    assert ask(own, X, "probability", OFFSET) == pytest.approx(expected)


@pytest.mark.parametrize(
    "final", [PoissonRegressor(), lightgbm.LGBMRegressor(n_estimators=3, objective="poisson")]
)
def test_a_link_is_read_behind_a_step_of_the_owners(ask, final):
    own = make_pipeline(FunctionTransformer(lambda rows: rows * 2), final).fit(X, COUNTS)
    assert ask(own, X, offset=OFFSET) == pytest.approx(own.predict(X) * np.exp(OFFSET))


class Rate(RegressorMixin, BaseEstimator):
    def fit(self, rows, y):
        self.feature_names_in_ = rows.columns.to_numpy()
        return self

    def predict(self, rows):
        return np.exp(rows.a)


@pytest.mark.parametrize(
    "own",
    [
        Rate(),
        VotingRegressor([("rate", PoissonRegressor()), ("line", Ridge())]),
        BaggingRegressor(PoissonRegressor(), 2),
    ],
)
def test_an_unknown_link_is_not_taken_for_the_identity(ask, own):
    assert not {"raw", "offset"} & set(ask.info(own.fit(X, COUNTS)).abilities)


def test_without_a_link_only_the_raw_scale_and_offsets_are_refused():
    model = core.from_function(lambda rows: rows.a * rows.b, list(X))
    with pytest.raises(core.InputError, match="does not tell its link"):
        core.ale(model, X, response="raw")
    with pytest.raises(core.InputError, match="Leave 'offset' out"):
        core.ale(model, X, offset=OFFSET)
    assert core.interaction_strength(model, X, max_rows=40).scale == "prediction"


@pytest.mark.parametrize("wrap", [lambda model: model, FrozenEstimator])
def test_a_fixed_threshold_around_a_fitted_model(ask, wrap):
    inner = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, TWO)
    own = FixedThresholdClassifier(wrap(inner), threshold=0.2)
    assert np.array_equal(ask(own, BACKWARDS, "label"), inner.predict_proba(X)[:, 1] >= 0.2)
    with pytest.raises(core.InputError, match="not fitted"):
        Model(FixedThresholdClassifier(LogisticRegression()))


def test_refits_keep_a_fixed_threshold():
    own = FixedThresholdClassifier(LogisticRegression().fit(X, TWO), threshold=0.2)
    result = core.drop_importance(own, X, TWO, cv=2, shuffle=False, metrics=["recall"])
    expected = cross_val_score(own, X, TWO, cv=2, scoring="recall").mean()
    assert result.baseline["recall"] == pytest.approx(expected)


def test_a_sampler_hides_no_splits_and_acts_in_refits():
    scaled = make_column_transformer((StandardScaler(), ["c"]), remainder="passthrough")
    forest = RandomForestClassifier(3, random_state=0)
    own = with_sampler(SMOTE(random_state=0), scaled, forest).fit(X, TWO)
    shares = core.tree_importance(own).to_frame().set_index("feature")["mean"]
    assert list(shares[["c", "a", "b"]]) == pytest.approx(forest.feature_importances_)
    assert core.ale(own, X, features=["a"]).engine == "trees"

    low = FunctionSampler(func=lambda rows, y: (rows[y < 1], y[y < 1]), validate=False)
    own = with_sampler(low, LinearRegression()).fit(X, BY_PICK)
    result = core.drop_importance(own, X, BY_PICK, cv=2, shuffle=False)
    whole, rest = (cross_val_score(own, r, BY_PICK, cv=2).mean() for r in (X, X[["b", "c"]]))
    assert result.baseline["r2"] == pytest.approx(whole)
    assert result.to_frame().set_index("feature")["mean"]["a"] == pytest.approx(whole - rest)


def garages(kind):
    levels = [[None, "joined", "apart"][pick] for pick in PICKS]
    return pl.DataFrame({"garage": pl.Series(levels, dtype=kind), "a": X.a.to_numpy()})


def encoded(final):
    encoder = (OneHotEncoder(handle_unknown="ignore"), ["garage"])
    return make_pipeline(make_column_transformer(encoder, remainder="passthrough"), final)


def with_expressions(rows):
    return rows.select("a", none=pl.col("garage").is_null(), joined=pl.col("garage") == "joined")


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["joined", "apart"]), pl.String])
@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingRegressor(max_iter=5, categorical_features=["garage"]),
        encoded(Ridge()),
        make_pipeline(FunctionTransformer(lambda rows: rows), encoded(Ridge())),
        make_pipeline(
            FunctionTransformer(lambda rows: rows),
            HistGradientBoostingRegressor(max_iter=5, categorical_features=["garage"]),
        ),
        make_pipeline(
            FunctionTransformer(lambda rows: with_expressions(rows).fill_null(False)), Ridge()
        ),
    ],
)
def test_a_model_fitted_on_polars(ask, model, kind):
    rows = garages(kind)
    own = clone(model).fit(rows, BY_PICK)
    assert ask(own, rows.to_pandas()) == pytest.approx(own.predict(rows))


def test_polars_in_the_library_with_refits_and_from_a_file(tmp_path):
    rows = garages(pl.Categorical)
    step = FunctionTransformer(lambda rows: with_expressions(rows).fill_null(False))
    either = FunctionTransformer(lambda rows: rows)
    trees = HistGradientBoostingRegressor(max_iter=5)
    for model in (make_pipeline(step, Ridge()), make_pipeline(either, trees), trees):
        own = clone(model).fit(rows, BY_PICK)
        score = core.performance(own, rows, BY_PICK).scores[0].value
        assert score == pytest.approx(own.score(rows, BY_PICK))
    rows.write_csv(tmp_path / "rows.csv")
    assert answers(own, read_table(tmp_path / "rows.csv")) == pytest.approx(own.predict(rows))

    doubled = FunctionTransformer(lambda rows: rows.with_columns(pl.selectors.float() * 2))
    for model in (make_pipeline(doubled, encoded(Ridge())), trees):
        own = clone(model).fit(rows, BY_PICK)
        result = core.drop_importance(own, rows, BY_PICK, cv=2, shuffle=False, features=["a"])
        expected = cross_val_score(model, rows, BY_PICK, cv=2).mean()
        assert result.baseline["r2"] == pytest.approx(expected)


def test_polars_columns_keep_their_types_and_their_kind_of_gap():
    rows = pl.DataFrame(
        {
            "day": pl.Series(range(len(X)), dtype=pl.Int32).cast(pl.Date),
            "count": [int(pick) or None for pick in PICKS],
            "flag": [[None, True, False][pick] for pick in PICKS],
            "ratio": np.where(PICKS == 1, np.nan, X.a),
        }
    )
    expressions = [
        pl.col("day").cast(pl.Int32),
        pl.col("count").cast(pl.String).str.len_chars().fill_null(9),
        pl.col("flag").fill_null(False),
        pl.col("ratio").fill_nan(5),
    ]
    own = make_pipeline(FunctionTransformer(lambda rows: rows.select(expressions)), Ridge())
    own.fit(rows, BY_PICK)
    result = core.permutation_importance(own, rows, pl.Series(BY_PICK), n_repeats=2)
    assert result.baseline["r2"] == pytest.approx(own.score(rows, BY_PICK))
    assert len(core.ale(own, rows).effects) == 4


def test_a_pipeline_written_for_pandas_still_takes_a_polars_table():
    step = FunctionTransformer(lambda rows: rows.assign(ab=rows.a * rows.b))
    own = make_pipeline(step, Ridge()).fit(X, BY_PICK)
    score = core.performance(own, pl.from_pandas(X), BY_PICK).scores[0].value
    assert score == pytest.approx(own.score(X, BY_PICK))


def risk(rows):
    return 1 / (1 + np.exp(-3 * rows.a))


@pytest.mark.parametrize("labels", [["no", "yes"], [0, 1], [False, True]])
def test_labels_beside_a_score_are_the_decisions(labels):
    def strict(rows):
        return pd.DataFrame({"p": risk(rows), "verdict": np.take(labels, risk(rows) > 0.9)})

    model, y = core.from_function(strict, list(X), labels), np.take(labels, X.a > 0)
    result = core.performance(model, X, y, metrics=["accuracy", "roc_auc"])
    assert [s.value for s in result.scores] == pytest.approx([np.mean(strict(X).verdict == y), 1])


@pytest.mark.parametrize("score", [lambda p: np.maximum(p, 1 - p), lambda p: 1 - p])
def test_a_score_that_does_not_rank_its_labels_is_refused(score):
    def predict(rows):
        return {"label": np.where(rows.a > 0, "yes", "no"), "score": score(risk(rows))}

    with pytest.raises(core.InputError, match="does not rank its labels"):
        core.ale(core.from_function(predict, list(X), ["no", "yes"]), X)
    with pytest.raises(core.InputError, match="does not list its classes"):
        core.ale(core.from_function(predict, list(X)), X)


@pytest.mark.parametrize("labels", [[1, 2], [False, True], ["no", "yes"]])
def test_classes_in_another_order_do_not_swap_a_models_own_labels(labels):
    own = LogisticRegression().fit(X, np.take(labels, TWO))
    with pytest.raises(core.InputError, match="labels of its own"):
        Model(own, ModelOptions(classes=labels[::-1]))
    assert Model(own, ModelOptions(classes=["good", "bad"])).info.classes == ["good", "bad"]


@pytest.mark.parametrize(
    "levels",
    [["yes", "no"], ["True", "False"], ["Y", "N"], ["2020-01-01", "2021-01-01"], ["1", "07"]],
)
def test_lightgbm_finds_levels_that_a_reader_would_convert(levels, tmp_path):
    rows = X.assign(k=pd.Categorical(np.take(levels, PICKS % 2)), flag=PICKS > 1)
    own = lightgbm.LGBMRegressor(n_estimators=5, min_data_per_group=5, verbose=-1)
    own.fit(rows, X.a + 3 * (PICKS % 2))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    table = read_table(tmp_path / "rows.csv")
    assert answers(own.booster_, table) == pytest.approx(own.predict(rows))

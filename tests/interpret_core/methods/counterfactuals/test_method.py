"""`counterfactuals` as a user meets it: any model, bad input, recourse and earlier advice."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import interpret_core as core
from interpret_core.data.source import Source
from interpret_core.methods.counterfactuals.plan import Counterfactuals
from interpret_core.methods.counterfactuals.schemas import CounterfactualsParams
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from support.samples import encoded
from tests.interpret_core.methods.counterfactuals.definition import assert_sound, every_option

_RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "amount": 100 * _RANDOM.integers(5, 20, 400),
        "years": _RANDOM.integers(0, 6, 400),
        "job": _RANDOM.choice(["clerk", "nurse", "none"], 400),
    }
)
SIGNAL = X.years / 2 - X.amount / 400 + (X.job == "nurse") + 1.4
Y = np.where(SIGNAL + _RANDOM.normal(0, 0.3, 400) > 0, "good", "bad")
LINE = encoded(X, LogisticRegression()).fit(X, Y)
GRID = pd.DataFrame({"amount": np.arange(100, 2001, 100).repeat(20), "noise": np.arange(400) % 20})


def limit(most):
    """A model that accepts an amount up to `most`."""
    return DecisionTreeClassifier().fit(GRID, GRID.amount <= most)


def codes(result):
    return {one.code for one in result.warnings}


def test_an_option_is_in_the_tables_own_words():
    row = pd.DataFrame({"amount": [1500], "noise": [3]})
    result = core.counterfactuals(limit(1100), row, reference=GRID, favourable=True)
    (one,) = result.counterfactuals
    assert (one.status, one.exact, one.prediction, one.to) == ("found", True, 0, True)
    assert [str(option) for option in one.options] == ["amount from 1,500 to 1,100"]
    assert one.options[0].cost == pytest.approx(0.1 + 4 / 20)
    assert result.to_frame().loc[0, ["feature", "old", "new"]].tolist() == ["amount", 1500, 1100]
    assert "amount from 1,500 to 1,100" in result.to_html()


def test_the_text_of_one_row_gives_its_options_and_writes_days_without_a_time():
    days = pd.DataFrame({"start": pd.date_range("2024-03-01", periods=10)})
    model = core.from_function(lambda rows: rows.start.dt.day, ["start"])
    result = core.counterfactuals(model, days[:1], reference=days, to={"low": 4})
    assert "Option 1: Change start from 2024-03-01 to 2024-03-04, at a cost of 0.40." in str(result)


def test_without_a_favourable_outcome_each_row_gets_the_other():
    result = core.counterfactuals(limit(1100), GRID.iloc[[0, -1]], reference=GRID)
    found = [(one.to, one.options[0].changes[0].new) for one in result.counterfactuals]
    assert found == [(False, 1200), (True, 1100)]


@pytest.mark.parametrize(
    ("final", "engine"),
    [
        (MLPClassifier((8,), solver="lbfgs", max_iter=50, random_state=0), "network"),
        (KNeighborsClassifier(), "pipeline"),
        (SVC(), "pipeline"),
        (make_pipeline(PCA(4), LogisticRegression()), "pipeline"),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.8), "pipeline"),
        (LogisticRegression(), "batched"),
    ],
)
def test_a_bounded_search_is_sound_and_nearly_the_cheapest(final, engine):
    model, rows = encoded(X, final).fit(X, Y), X[:14]
    mutable = {"amount": {"low": 700}, "years": "increase", "job": ["clerk", "nurse"]}
    wanted = "batched" if engine == "batched" else "auto"
    result = core.counterfactuals(
        model, rows, reference=X, to="good", mutable=mutable, engine=wanted
    )

    def is_good(rows):
        return model.predict(rows) == "good"

    assert (result.engine, result.exact) == (engine, False)
    assert "not_proved" in codes(result)
    assert_sound(result, rows, X, mutable, is_good)
    lacking = [one for one in result.counterfactuals if one.status != "already"]
    assert lacking
    for one in lacking:
        players, row = {name: [name] for name in X}, rows.iloc[one.row].to_dict()
        least = min(every_option(row, X, np.ones(400), players, mutable, 3, is_good).values())
        assert not one.exact
        assert least - 1e-9 <= one.options[0].cost <= 1.1 * least


def test_only_an_exact_search_says_impossible():
    stuck = {"favourable": True, "mutable": {"amount": "increase", "noise": "any"}}
    for engine, status in [("auto", "impossible"), ("batched", "not_found")]:
        result = core.counterfactuals(
            limit(1100), GRID[-1:], reference=GRID, engine=engine, **stuck
        )
        assert result.counterfactuals[0].status == status
        assert result.recourse[0].share_impossible == (status == "impossible")


def test_several_classes_need_a_goal_and_get_a_bounded_search():
    y = pd.qcut(SIGNAL, 3, labels=["low", "mid", "top"]).astype(str)
    model = encoded(X, HistGradientBoostingClassifier(max_iter=10)).fit(X, y)
    with pytest.raises(core.InputError, match="Set 'to' to one of 'low', 'mid', 'top'"):
        core.counterfactuals(model, X)
    result = core.counterfactuals(model, X[:10], reference=X, to="mid")
    assert_sound(result, X[:10], X, dict.fromkeys(X, "any"), lambda r: model.predict(r) == "mid")
    assert (result.output, result.recourse[0].share_found) == ("mid", 1)
    assert result.counterfactuals[0].prediction == model.predict_proba(X[:1])[0, 1]


def test_protected_features_stay_unless_mutable_names_them():
    def features(**params):
        result = core.counterfactuals(LINE, X[:30], to="good", protected=["job"], **params)
        return {c.feature for one in result.counterfactuals for o in one.options for c in o.changes}

    assert features() == {"amount", "years"}
    assert features(mutable={"job": "any"}) == {"job"}
    assert features(mutable={}) == set()


@pytest.mark.parametrize("levels", [["low", "mid", "high"], [3, 2, 1]], ids=["text", "numbers"])
def test_levels_keep_their_order_for_a_model_that_reads_categories(levels):
    table = pd.DataFrame({"grade": pd.Categorical(levels * 30, levels, ordered=True)})
    model = HistGradientBoostingClassifier(max_iter=20).fit(table, table.grade != levels[1])

    def advice(freedom):
        asked = {"reference": table, "mutable": {"grade": freedom}}
        (row,) = core.counterfactuals(model, table[1:2], **asked).counterfactuals
        return row.options[0].changes[0].new

    assert advice("increase") == advice({"low": levels[1]}) == levels[2]
    assert advice("decrease") == advice({"high": levels[1]}) == levels[0]


def test_ordered_levels_and_dates_have_a_direction():
    grades = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    days = pd.to_datetime("2024-01-01") + pd.to_timedelta(np.arange(30) % 10, "D")
    table = pd.DataFrame(
        {"grade": pd.Series(["high", "low", "mid"] * 10, dtype=grades), "day": days}
    )
    model = core.from_function(
        lambda rows: (rows.grade != "mid") + rows.day.dt.day / 10.0, list(table)
    )

    def advice(mutable, low):
        result = core.counterfactuals(
            model, table[2:3], reference=table, to={"low": low}, mutable=mutable
        )
        return [
            change.new for option in result.counterfactuals[0].options for change in option.changes
        ]

    assert advice({"grade": "increase"}, 1) == ["high"]
    assert advice({"grade": {"high": "mid"}}, 1) == ["low"]
    assert advice({"day": {"low": "2024-01-07"}}, 0.45) == ["2024-01-07T00:00:00"]
    assert advice({"day": "decrease"}, 0.45) == []


@pytest.mark.parametrize("engine", ["auto", "batched"])
def test_an_offset_counts_towards_the_outcome(engine):
    model = PoissonRegressor(alpha=0).fit(GRID[["noise"]], np.exp(GRID.noise / 10))
    result = core.counterfactuals(
        model,
        GRID[["noise"]][:20],
        offset=np.full(20, 0.5),
        to={"low": np.exp(1.45)},
        engine=engine,
    )
    assert result.counterfactuals[0].options[0].changes[0].new == 10


@pytest.mark.parametrize(
    ("params", "message", "option"),
    [
        ({"mutable": {"amuont": "any"}}, "no feature 'amuont'. Did you mean 'amount'", "mutable"),
        ({"mutable": {"job": "increase"}}, "'job' has levels without an order", "mutable"),
        ({"mutable": {"job": {"low": "clerk"}}}, "'job' has levels without an order", "mutable"),
        ({"mutable": {"job": ["pilot"]}}, "'job' has no level 'pilot'", "mutable"),
        ({"mutable": {"amount": {"low": 9, "high": 1}}}, "'amount' has an empty range", "mutable"),
        ({"mutable": {"amount": {"low": "a lot"}}}, "'amount' holds numbers", "mutable"),
        ({"to": "fine"}, "no outcome 'fine'", "to"),
        ({"to": {}}, "needs a number", "to"),
        ({"to": {"low": 0.9, "high": 0.1}}, "empty range", "to"),
        ({"to": {"low": 50}}, "of a probability", "to"),
    ],
)
def test_bad_input_is_refused_by_name(params, message, option):
    with pytest.raises(core.InputError, match=message) as refused:
        core.counterfactuals(LINE, X, **params)
    assert refused.value.option == option
    assert "trained on" not in refused.value.message


def test_what_leaves_nothing_to_search_is_named():
    with pytest.raises(core.InputError, match="Give a table of rows as 'reference'"):
        core.counterfactuals(LINE, X[:1])
    with pytest.raises(core.InputError, match="range of predictions"):
        core.counterfactuals(LinearRegression().fit(GRID, GRID.amount), GRID)
    with pytest.raises(core.InputError, match="'jbo'"):
        core.counterfactuals(LINE, X, protected=["jbo"])
    result = core.counterfactuals(LINE, X[:5], mutable={"amount": {"high": 3}})
    assert "no_allowed_values" in codes(result)


def test_an_option_unlike_any_real_row_is_marked():
    random = np.random.default_rng(1)
    table = pd.DataFrame(random.normal(size=(2000, 3)), columns=["a", "twin", "b"])
    table["twin"] = table.a + table.twin / 10
    model = LogisticRegression().fit(table, table.a + table.b > 1)
    model.coef_, model.intercept_ = np.array([[1.0, 0, 1]]), np.array([-1.0])
    rows = table[table.a.between(-1.2, -0.8) & (table.b.abs() < 0.3)][:5]

    def advise(**params):
        return core.counterfactuals(model, rows, reference=table, to=True, options=1, **params)

    apart = advise(mutable={"a": "any"})
    assert all(one.options[0].extrapolation for one in apart.counterfactuals)
    assert [(w.features, w.count) for w in apart.warnings] == [(["a", "twin"], 5)]
    assert not advise(groups={"both": ["a", "twin"]}).warnings
    assert not advise(mutable={"b": "any"}).warnings


def test_recourse_covers_all_rows_and_finds_the_harder_way():
    # The first group's amounts are further above the limit.
    table = GRID.assign(sex=np.where(GRID.amount > 1500, "f", "m"), coin=GRID.noise % 2)
    weights = 1 + GRID.noise % 3
    rule = {"favourable": True, "protected": ["sex", "coin"]}
    result = core.counterfactuals(limit(1000), table, sample_weight=weights, rows=5, **rule)
    assert len(result.counterfactuals) == 5
    found = [(one.column, one.level, one.rows, one.share_found) for one in result.recourse[:3]]
    assert found == [(None, None, 200, 1), ("sex", "f", 100, 1), ("sex", "m", 100, 1)]
    # An amount that is n steps above the limit costs 0.1 + n / 20.
    costs = [one.median_cost for one in result.recourse[:3]]
    assert costs == pytest.approx([0.1 + 5.5 / 20, 0.1 + 8 / 20, 0.1 + 3 / 20])
    assert [str(one) for one in result.recourse[0].advice] == ["Decrease amount"]
    assert [(one.code, one.features) for one in result.findings] == [("unequal_recourse", ["sex"])]
    assert "harder where 'sex' is 'f'" in result.findings[0].message
    assert [len(section.charts) for section in result.sections()] == [1, 2, 2]
    assert not core.counterfactuals(limit(1000), table, protected=["sex"]).findings


def test_a_sample_of_the_rows_gets_the_same_advice():
    whole = core.counterfactuals(LINE, X[:40], to="good").counterfactuals
    some = core.counterfactuals(LINE, X[:40], to="good", max_rows=9).counterfactuals
    assert [one.options for one in some] == [whole[one.row].options for one in some]


def test_earlier_advice_is_tried_under_this_model():
    # The earlier model takes other columns, and advises an amount of 1,100.
    earlier = DecisionTreeClassifier().fit(GRID[["amount"]], GRID.amount <= 1100)
    model = DecisionTreeClassifier().fit(GRID, (GRID.amount <= 1100) & (GRID.noise < 5))
    mutable = {"amount": "any", "noise": "any"}
    result = core.counterfactuals(model, GRID, against=earlier, to=True, mutable=mutable, rows=0)
    assert dict(result.earlier_advice) == {
        "rows": 180,
        "rows_valid": 45,
        "share_valid": pytest.approx(0.25),
    }
    assert "25% of it still works" in result.to_html()
    with pytest.raises(core.InputError, match="fitted to the same target"):
        core.counterfactuals(LINE, X, against=earlier)


class TestWhatUsersOfDiceReport:
    WIDE = pd.DataFrame(np.random.default_rng(2).normal(size=(600, 30))).add_prefix("x")

    @pytest.fixture(scope="class")
    @classmethod
    def boosted(cls):
        return HistGradientBoostingClassifier(max_iter=30).fit(cls.WIDE, cls.WIDE.sum(axis=1) > 0)

    def test_a_goal_out_of_reach_does_not_hang(self, boosted):
        goal = {"to": {"low": 0.999999}, "max_changes": 20}
        result = core.counterfactuals(boosted, self.WIDE[:10], reference=self.WIDE, **goal)
        assert {one.status for one in result.counterfactuals} == {"impossible"}

    def test_a_search_at_its_budget_gives_sound_options_that_are_not_exact(self, boosted):
        rows = self.WIDE[:10]
        result = core.counterfactuals(boosted, rows, reference=self.WIDE, to=True, max_steps=500)
        assert_sound(result, rows, self.WIDE, dict.fromkeys(rows, "any"), boosted.predict)
        lacking = [one for one in result.counterfactuals if one.status != "already"]
        assert not any(one.exact or one.status == "impossible" for one in lacking)
        assert any(one.options for one in lacking)

    def test_ten_rows_take_few_predictions(self):
        sizes = []

        def predict(rows):
            sizes.append(len(rows))
            return np.tanh(rows).sum(axis=1)

        model = core.from_function(predict, list(self.WIDE))
        core.counterfactuals(model, self.WIDE[:10], reference=self.WIDE, to={"low": 5})
        assert len(sizes) < 40
        assert sum(sizes) < 10 * 10_000

    @pytest.mark.parametrize("engine", ["auto", "batched"])
    def test_a_search_can_be_cancelled(self, boosted, engine):
        def checkpoint():
            if next(calls, None) is None:
                raise KeyboardInterrupt

        calls, sources = iter(range(6)), {"dataset": Source.of_arrays(self.WIDE, None, None)}
        params = CounterfactualsParams(engine=engine)
        plan = Counterfactuals.start(
            {"model": Model(boosted)}, sources, params, WorkLimits(), checkpoint
        )
        with pytest.raises(KeyboardInterrupt):
            plan.compute(plan.units({})[0])

    def test_a_costly_model_gets_short_units(self, boosted):
        def first_unit(model):
            sources = {"dataset": Source.of_arrays(self.WIDE, None, None)}
            params, models = CounterfactualsParams(), {"model": Model(model)}
            plan = Counterfactuals.start(models, sources, params, WorkLimits())
            return int(plan.units({})[0].removeprefix("0:"))

        noise = np.arange(len(self.WIDE)) % 2
        forest = ExtraTreesClassifier(random_state=0).fit(self.WIDE, noise)
        assert first_unit(forest) < 32
        assert first_unit(KNeighborsClassifier().fit(self.WIDE, noise)) < 32
        assert first_unit(boosted) == 256

    @pytest.mark.parametrize("engine", ["auto", "batched"])
    def test_ranges_are_kept(self, boosted, engine):
        rows, mutable = self.WIDE[:8], {name: {"low": -0.5, "high": 0.5} for name in self.WIDE}
        result = core.counterfactuals(
            boosted, rows, reference=self.WIDE, to=True, mutable=mutable, engine=engine
        )
        assert result.recourse[0].share_found > 0
        assert_sound(result, rows, self.WIDE, mutable, boosted.predict)

    def test_a_lone_way_is_found(self):
        table = pd.DataFrame(np.indices((12, 12, 12)).reshape(3, -1).T, columns=["a", "b", "c"])
        model = DecisionTreeClassifier().fit(table, (table == [7, 2, 9]).all(axis=1))
        (one,) = core.counterfactuals(model, table[:1], reference=table).counterfactuals
        assert [change.new for change in one.options[0].changes] == [7, 2, 9]

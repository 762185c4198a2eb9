"""Reasons, pictures, all the rows, a few rows, and bad input."""

import json
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import interpret_core as core
from interpret_core.data.source import Source
from interpret_core.methods import METHODS
from interpret_core.methods.shapley import plan
from interpret_core.methods.shapley.few_rows import RowExplainer
from interpret_core.methods.shapley.result import ShapleyParams
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from support.samples import as_task, customers, encoded, formula, warned
from tests.interpret_core.methods.shapley.definition import assert_adds_up, stacked

X, Y, _ = customers()
FOREST = encoded(X, RandomForestRegressor(4, max_depth=5, random_state=0)).fit(X, Y)
CLASSES = encoded(X, RandomForestClassifier(4, max_depth=5, random_state=0))
CLASSES.fit(X, as_task(Y, "multiclass"))


def start(method, model, table=X, **params):
    kind, sources = METHODS[method], {"dataset": Source.of_arrays(table, None, None)}
    return kind.start({"model": model}, sources, kind.params_type(**params), WorkLimits())


def texts(chart):
    return re.findall(r"<text[^>]*>([^<]*)</text>", chart.to_svg())


def test_reasons_are_what_raises_the_output_in_the_tables_own_words():
    reference = pd.DataFrame(
        {"debt": [0.0, 2.0], "job": "clerk", "age": [30, 50], "since": pd.Timestamp("2020-01-01")}
    )
    row = pd.DataFrame([{"debt": None, "job": "none", "age": 60, "since": "2020-01-03"}])

    def risk(t):
        return t.debt.fillna(4) + 5 * (t.job == "none") - t.age / 10 + t.since.dt.day

    def reasons(**params):
        result = core.shapley(formula(risk, reference), row, reference=reference, **params)
        return [
            (r.feature, r.value, round(r.contribution, 9))
            for r in result.attributions[0].reasons[0]
        ]

    assert reasons() == [("job", "none", 5), ("debt", None, 3), ("since", "2020-01-03", 2)]
    assert reasons(reasons=1) == [("job", "none", 5)]
    assert reasons(groups={"person": ["job", "age"], "bank": ["debt", "since"]})[1] == (
        "person",
        {"job": "none", "age": 60},
        3,
    )


def test_cells_keep_their_types_through_json():
    table = pd.DataFrame({"n": [1, 2], "x": [1.0, np.inf], "flag": [True, False], "s": ["1", "b"]})
    result = core.shapley(formula(lambda t: t.n, table), table)
    again = core.ShapleyResult.model_validate_json(result.model_dump_json())
    assert repr(again.data) == repr([[1, 1.0, True, "1"], [2, "inf", False, "b"]])


def test_one_row_alone_is_told_that_it_needs_a_reference():
    result = core.shapley(FOREST, X[1:2])
    assert not stacked(result).any()
    assert result.attributions[0].reasons == [[]]
    assert "'reference'" in warned(result)["no_background"].message


def test_all_rows_come_in_batches_that_any_process_can_compute(monkeypatch):
    monkeypatch.setattr(plan, "_UNIT_ROWS", 128)
    first, kept = start("shapley", Model(CLASSES), rows=130), {}
    first.keep_rows = kept.__setitem__
    done = {unit: json.loads(json.dumps(first.compute(unit))) for unit in first.units({})[::-1]}
    other = start("shapley", Model(CLASSES), rows=130)
    whole = core.shapley(CLASSES, X)
    assert (stacked(other.combine(done)) == stacked(whole)[:130]).all()
    del kept["128:256"]
    batches = list(other.row_batches(kept.get))
    assert [len(batch) for batch in batches] == [3 * 128, 3 * 128, 3 * 44]
    low = pd.concat(batches).query("output == 'low'")
    assert list(low.row) == list(range(300))
    np.testing.assert_array_equal(low[list(X)], whole.attributions[1].values)
    np.testing.assert_allclose(
        low.base + low[list(X)].sum(axis=1), CLASSES.predict_proba(X)[:, 1], atol=1e-9
    )


def test_a_sample_of_rows_keeps_their_positions():
    result = core.shapley(FOREST, X, max_rows=20)
    rows = result.attributions[0].rows
    assert_adds_up(result, FOREST.predict(X.iloc[rows]))
    assert [cells[0] for cells in result.data] == list(X.age[rows])


def test_a_kept_explainer_gives_what_a_job_gives_and_survives_a_refusal(refusal):
    reference = Source.of_arrays(X, None, None)
    explainer = RowExplainer(Model(FOREST), reference, ShapleyParams(), WorkLimits())
    assert "'age'" in refusal(explainer.explain, X[:1].assign(age="old"))
    assert "'city'" in refusal(explainer.explain, X[:1].drop(columns="city"))
    for rows in (X[:1], X[3:4], X[10:20].assign(city="Riga")):
        given = pd.DataFrame(json.loads(rows.to_json(orient="records", double_precision=15)))
        expected = core.shapley(FOREST, rows, reference=X)
        np.testing.assert_allclose(stacked(explainer.explain(given)), stacked(expected), atol=1e-12)


def test_a_second_job_neither_reads_nor_checks_the_trees_again(monkeypatch):
    model, calls = Model(FOREST), Counter()

    def count(name):
        own = getattr(type(model.final), name)
        monkeypatch.setattr(type(model.final), name, lambda *a: calls.update([name]) or own(*a))

    count("forest")
    count("predict")
    for method in ("shapley", "ale"):
        first, before = start(method, model).run(), calls.copy()
        assert start(method, model).run() == first
        assert calls == before
    start("shapley", model, X.assign(age=X.age + 1)).run()
    assert calls == {"forest": 1, "predict": before["predict"] + 1}


def test_the_pictures_show_the_results_own_numbers():
    result = core.shapley(CLASSES, X[:60], reference=X)
    low = result.attributions[1]
    steps = texts(result.waterfall(3, "low"))
    assert {"Row 3", "city = (missing)", f"age = {X.age[3]}", "Probability of low"} <= set(steps)
    assert f"{low.values[3][0]:+#.3g}" in steps
    dots = result.dependence("age", "low").spec["layer"][1]["data"]["values"]
    expected = zip(X.age[:60], (own[0] for own in low.values), strict=True)
    assert sorted((dot["at"], dot["value"]) for dot in dots) == sorted(expected)
    assert {"Lyon", "Oslo", "Porto", "(missing)"} <= set(texts(result.dependence("city")))
    assert {*X, "High value"} <= set(texts(result.beeswarm("mid")))
    assert [one.heading for one in result.sections()] == [
        *("Shapley importance", "Shapley values of the rows", "Shapley dependence", "Why row 0")
    ]


@pytest.mark.parametrize(
    "params", [{}, {"rows": 0}, {"rows": 2}, {"groups": {"g": ["day", "far"]}}]
)
def test_a_page_is_drawn_of_awkward_columns(params):
    table = pd.DataFrame(
        {
            "day": pd.Series(pd.date_range("2024-01-01", periods=9)).mask(np.arange(9) == 2),
            "wait": pd.to_timedelta(np.arange(9), "h"),
            "far": [np.inf, *range(8)],
            "empty": np.nan,
            "<b>": [True, False, None] * 3,
        }
    )

    def predict(t):
        return t.day.dt.day.fillna(0) + t.wait.dt.seconds + t.far.clip(0, 5) + t["<b>"].isna()

    page = core.shapley(formula(predict, table), table, **params).to_html()
    assert "&lt;b&gt;" in page
    assert ("Shapley dependence" in page) == ("rows" not in params)


def test_an_explanation_for_shap_can_be_plotted():
    import matplotlib.pyplot as plt
    import shap

    plt.switch_backend("agg")
    explanation = core.shapley(CLASSES, X[:20]).to_shap()
    assert (explanation.shape, explanation.output_names) == ((20, 4, 3), ["high", "low", "mid"])
    assert explanation.display_data[1, 2] == X.city[1]
    for draw, part in [("waterfall", explanation[0, :, 1]), ("beeswarm", explanation[:, :, 1])]:
        axes = getattr(shap.plots, draw)(part, show=False)
        assert any("city" in label.get_text() for label in axes.figure.axes[0].get_yticklabels())
        plt.close("all")


@pytest.mark.parametrize("groups", [None, {"both": ["city", "noise"]}])
@pytest.mark.parametrize("model", [FOREST, CLASSES], ids=["regressor", "classifier"])
def test_shap_can_compute_with_the_rows_own_values(model, groups):
    import matplotlib.pyplot as plt
    import shap

    plt.switch_backend("agg")
    explanation = core.shapley(model, X[:40], groups=groups).to_shap()
    one = explanation if model is FOREST else explanation[:, :, 1]
    np.testing.assert_array_equal(one.data[:, 0], X.age[:40])
    shap.plots.violin(one, show=False)
    plt.close("all")
    assert sum(len(part) for part in one.cohorts(2).cohorts.values()) == 40
    shap.plots.scatter(one[:, "both" if groups else "city"], show=False)
    labels = [label.get_text() for axes in plt.gcf().axes for label in axes.get_xticklabels()]
    assert any("Oslo" in label for label in labels)
    plt.close("all")


@pytest.mark.parametrize(
    ("rows", "given", "message"),
    [
        (X, {"reference": X.drop(columns="age")}, "missing_column.*in 'reference'.*'age'"),
        (X.drop(columns="age"), {"reference": X}, "missing_column: The model needs 'age'"),
        (X[:1].assign(age="old"), {"reference": X}, "invalid_data.*'age' holds text.*'old'"),
        (X[:1].assign(city=3), {"reference": X}, "invalid_data.*'city' holds numbers"),
        (X, {"reference": X.assign(age="old")}, "'age'.*text in the reference"),
        (X[:1].assign(noise=np.inf), {"reference": X}, "the dataset, [^.]*'noise' hold infinity"),
        (X, {"reference": X.assign(noise=np.inf)}, "the reference, [^.]*'noise' hold infinity"),
        (X, {"reference": X[:0]}, "in 'reference'.*At least 1 row"),
        (X, {"groups": {"a": ["age"], "b": ["age", "city"]}}, "More than one group holds 'age'"),
        (X, {"response": "probability"}, "cannot be 'probability'. Use 'prediction'"),
        (X, {"tolerance": 0}, "invalid_params: tolerance"),
    ],
)
def test_bad_input_is_named(refusal, rows, given, message):
    assert re.search(message, refusal(core.shapley, FOREST, rows, **given))


def test_a_model_without_names_refuses_a_reference_in_another_order(refusal):
    table = X[["age", "noise"]]
    model = RandomForestRegressor(2).fit(table.to_numpy(), Y)
    assert "other places" in refusal(core.shapley, model, table, reference=table[["noise", "age"]])


def test_a_picture_of_what_the_result_lacks_is_refused(refusal):
    result = core.shapley(FOREST, X, rows=2)
    assert "not row 7" in refusal(result.waterfall, 7)
    assert "Did you mean 'age'" in refusal(result.dependence, "agee")
    assert "no output 'x'" in refusal(result.beeswarm, "x")

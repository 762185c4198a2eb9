"""What a report opens with, what it does without a target, and how it keeps small."""

import numpy as np
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LinearRegression, LogisticRegression

import interpret_core
from interpret_core import InputError, drift, from_function, report
from support.samples import normal, warned

X = normal(400, "abcd")


def findings(result):
    return {one.code: one for one in reversed(result.findings)}


def test_the_verdict():
    y = (1.3 * X.a - X.b + normal(400, "n", 1).n > 0).rename("bad")
    result = report(LogisticRegression().fit(X, y), X, y, np.ones(400))
    verdict = dict(result.opening().verdict)
    lines = ["Model", "How good", "What drives it", "Which way", "To check", "Not checked"]
    assert list(verdict) == lines
    assert all(word in verdict["Model"] for word in ("LogisticRegression", "'bad'", "400 rows"))
    assert verdict["How good"].startswith(f"Log loss is {-result.scores[0].value:.3f} ")
    assert "rises with 'a'" in verdict["Which way"]
    assert "falls with 'b'" in verdict["Which way"]
    assert verdict["To check"] == "No check gave a warning."
    assert "neg_" not in str(result.opening()) + str(list(result.sections()))
    leaky = report(LinearRegression().fit(X, X.c), X, X.c)
    assert dict(leaky.opening().verdict)["To check"] == "A possible leak in 'c'."


def test_without_a_target():
    result = report(LinearRegression().fit(X, 9 * X.b + X.c), X)
    assert (result.target, result.scores, result.performance) == ([], [], None)
    assert findings(result)["main_features"].features == ["b"]
    assert findings(result)["no_scores"].severity == "warning"
    assert "Shapley importance" in result.to_html()


@pytest.mark.parametrize(
    "params", [{"metrics": ["r2"]}, {"include": ["drop_importance"]}, {"protected": ["a"]}]
)
def test_what_needs_a_target_is_refused_without_one(params):
    with pytest.raises(InputError, match=f"{next(iter(params))}.*needs the true values"):
        report(LinearRegression().fit(X, X.a), X, **params)


def test_an_anomaly_score():
    rows = X[["a", "b"]][:150]
    result = report(IsolationForest(n_estimators=5, random_state=0).fit(rows), rows)
    assert "and then falls" in findings(result)["direction"].message
    assert {one.severity for one in result.findings} == {"info"}


def test_labels_alone_and_no_target():
    model = from_function(lambda X: np.where(X.b > 0, "yes", "no"), list(X), ["no", "yes"])
    result = report(model, X)
    sizes = [one.mean for one in result.permutation_importance.importances]
    assert sizes == pytest.approx([0, 0.5, 0, 0], abs=0.03)  # a shuffle flips every other label
    assert findings(result)["main_features"].features == ["b"]


@pytest.mark.parametrize(("n_rows", "n_columns"), [(2000, 10), (20_000, 10), (3000, 60)])
def test_a_slow_model_keeps_to_the_budget(n_rows, n_columns):
    rows, asked = normal(n_rows, [f"x{i}" for i in range(n_columns)]), []

    def predict(X):
        asked.append(len(X))
        return 2 * X.x0 + 2 * X.x1 * X.x2 + X.sum(axis=1) / 10

    y = predict(rows) + normal(n_rows, "n", 1).n
    result = report(from_function(predict, list(rows)), rows, y)
    assert sum(asked) - n_rows < 1.1 * result.params.budget
    assert sorted(findings(result)["interaction"].features) == ["x1", "x2"]
    assert "effects_disagree" not in findings(result)
    assert "for partial dependence" in warned(result)["budget_reached"].message
    assert result.n_rows == result.performance.n_rows == n_rows


def test_a_sampled_part_is_what_its_method_gives():
    rows = normal(1500, "abc")
    model, y = from_function(lambda X: X.a * X.b + X.c, list(rows)), rows.c
    result = report(model, rows, y, budget=20_000)
    for name in ("permutation_importance", "partial_dependence", "interaction_strength", "shapley"):
        part = getattr(result, name)
        assert part.n_rows < 1500
        assert part == getattr(interpret_core, name)(model, rows, y, **dict(part.params))
    assert "budget_reached" not in warned(report(model, rows, y, budget=None))


def test_many_classes_keep_only_what_is_drawn():
    y = (X.a.rank() * 20 // 401).astype(int)
    model = LogisticRegression().fit(X, y)
    result = report(model, X, y, n_repeats=2, top=2)
    kept = result.partial_dependence.params.outputs
    assert sorted(kept) == sorted(model.predict_proba(X).std(axis=0).argsort()[-6:])
    assert result.ale.params.outputs == kept
    assert not any(one.ice for one in result.partial_dependence.effects)
    assert "6 of the 20 classes" in result.to_html()
    assert "6 of the 20 classes are drawn" in str(result.plot().spec)
    named = report(model, X, y, n_repeats=2, top=1, outputs=list(range(8)))
    assert len(named.ale.effects) == 8


def test_a_reference_adds_drift():
    model, later = LinearRegression().fit(X, X.a + X.b), normal(400, "abcd", 1).add([1, 0, 0, 0])
    y = later.a + later.b + later.c
    result = report(model, later, y, reference=X, reference_y=X.a + X.b, max_rows=100)
    own = dict(result.drift.params)
    assert result.drift == drift(model, later, y, reference=X, reference_y=X.a + X.b, **own)
    assert findings(result)["drift"].features == ["a"]
    assert "score_dropped" in findings(result)
    assert result.shapley == report(model, later, y, max_rows=100).shapley
    assert "drift.features" in set(result.to_frame().part)
    unscored = findings(report(model, later, y, reference=X, top=0))
    assert ("reference_no_scores" in unscored, "no_scores" in unscored) == (True, False)

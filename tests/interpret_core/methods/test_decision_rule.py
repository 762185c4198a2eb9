"""One decision rule, as every method follows it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

import interpret_core as core
from interpret_core import InputError
from interpret_core.data.source import Source
from interpret_core.methods import METHODS
from interpret_core.models.model import Model
from interpret_core.planning.following import Following, cleared_parts
from interpret_core.planning.rule import DecisionRule

CODINGS = [(0, 1), (1, 0), ("repaid", "default"), ("accept", "decline")]


def loans(seed, n_rows=400):
    draw = np.random.default_rng(seed)
    X = pd.DataFrame(draw.normal(size=(n_rows, 4)), columns=[*"abcd"])
    score = X @ draw.uniform(0.4, 1.5, 4) + draw.logistic(size=n_rows)
    return X, X.assign(sex=np.where(X.a + draw.normal(size=n_rows) > 0, "f", "m")), score > 1


X, TABLE, BAD = loans(0)
MODEL = LogisticRegression().fit(X, BAD)
THREE = LogisticRegression().fit(X, np.digitize(X.a + X.b, [-1, 1]))


def code(name, *features):
    return {"code": name, "text": "Some words", "features": features}


def judged(seed, good, bad):
    """All that a lender acts on, in terms that do not depend on how the classes are coded."""
    X, table, is_bad = loans(seed)
    y = np.where(is_bad, bad, good)
    new, old = (LogisticRegression(C=c, tol=1e-10).fit(X, y) for c in (1, 0.01))
    rule = {
        "positive_class": bad,
        "threshold": np.random.default_rng(seed).uniform(0.1, 0.7),
        "favourable": good,
        "protected": ["sex", "d"],
        "reason_codes": [code("R1", "a", "b"), code("R2", "c")],
    }
    report = core.report(new, table, y, top=0, pairs=0, decision=rule)
    compared = core.compare(new, old, table, y, decision=rule)
    letters = core.shapley(new, table, decision=rule)
    (one,), side = letters.attributions, list(new.classes_).index(bad)
    ours, theirs = (m.predict_proba(X)[:, side] >= rule["threshold"] for m in (new, old))
    assert [label == bad for label in one.predicted_classes] == list(ours)
    assert compared.flipped.rows == (ours != theirs).sum() > 0
    assert any("selection" in finding.code for finding in report.findings)
    assert {"R1", "R2"} <= {reason.code for row in one.reasons for reason in row}
    return {
        "verdicts": [
            sorted((f.code, f.severity, f.features) for f in result.findings)
            for result in (report, compared)
        ],
        "fairness": [(f.measure, round(f.value, 9)) for f in report.performance.fairness],
        "flips": compared.flipped.rows,
        "reasons": [[(r.feature, r.code, r.protected) for r in row] for row in one.reasons],
        "counts": letters.reason_counts,
    }


@pytest.mark.parametrize("seed", range(4))
def test_the_coding_of_the_classes_changes_no_verdict_reason_or_flip(seed):
    first, *others = (judged(seed, *coding) for coding in CODINGS)
    for other in others:
        assert other == first


@pytest.mark.parametrize("plan", METHODS.values())
def test_a_method_takes_every_part_of_the_rule_that_it_declares(plan):
    rule = DecisionRule(
        positive_class=1,
        threshold=0.3,
        favourable=0,
        protected=["d"],
        reason_codes=[code("R", "a")],
        mutable={"b": "any"},
    )
    given, header = plan.params_type(), Source.of_arrays(X, BAD, None).header
    used, _ = Following(rule, cleared_parts(given)).apply(plan, given, Model(MODEL).info, header)
    declared = {name: part for name, part in rule if name in plan.params_type.model_fields}
    assert {name: getattr(used, name) for name in declared} == declared


def test_a_request_that_names_the_other_class_keeps_the_rules_decisions():
    forest = RandomForestClassifier(10, random_state=0).fit(X, BAD)
    risk, rule = forest.predict_proba(X)[:, 1], {"threshold": 0.3}
    assert (risk == 0.3).any()
    result = core.shapley(forest, X, positive_class=False, background_rows=5, decision=rule)
    assert result.params.threshold == pytest.approx(0.7)
    assert result.attributions[0].predicted_classes == list(risk >= 0.3)
    with pytest.raises(InputError, match="3 is for the class 2"):
        core.shapley(THREE, X, positive_class=1, decision=rule | {"positive_class": 2})


def test_parameters_override_the_rule_and_a_method_takes_only_its_own_parts():
    rule = core.DecisionRule(threshold=0.2, protected="sex", mutable={"a": "decrease"})
    used = core.performance(MODEL, TABLE, BAD, threshold=0.4, decision=rule).params
    assert (used.threshold, used.protected) == (0.4, ["sex"])
    assert not core.performance(MODEL, TABLE, BAD, protected=[], decision=rule).fairness
    assert core.ale(MODEL, X, decision=rule) == core.ale(MODEL, X)
    unscored = core.report(MODEL, TABLE, top=0, pairs=0, decision=rule)
    assert "rule_not_used" in [one.code for one in unscored.warnings]


def test_none_for_a_part_means_that_it_is_not_given():
    rule = {"protected": ["a"], "reason_codes": [code("R1", "a", "b")]}
    result = core.shapley(MODEL, X[:20], decision=rule, protected=None, reason_codes=None)
    assert (result.params.protected, result.features) == (["a"], ["c", "d", "a + b"])
    assert not core.shapley(MODEL, X[:20], decision=dict.fromkeys(rule)).params.has_rule


def test_scores_of_labels_follow_the_threshold_in_importances_and_selection():
    def f1(model, X, y):
        return f1_score(y, model.predict_proba(X)[:, 1] >= 0.15)

    asked = {"metrics": ["f1"], "decision": {"threshold": 0.15}}
    shuffled = core.permutation_importance(MODEL, X, BAD, **asked)
    assert shuffled.baseline["f1"] == pytest.approx(f1(MODEL, X, BAD))
    assert "True from a probability of 0.15 up" in shuffled.to_html()
    folded = cross_val_score(MODEL, X, BAD, scoring=f1, cv=StratifiedKFold(3)).mean()
    asked |= {"cv": 3, "shuffle": False}
    assert core.drop_importance(MODEL, X, BAD, **asked).baseline["f1"] == pytest.approx(folded)
    table = core.feature_selection(MODEL, X, BAD, **asked).to_frame()
    assert np.isclose(table.select_dtypes(float), folded).any()


@pytest.mark.parametrize(
    ("model", "rule", "option", "cause"),
    [
        (MODEL, {"positive_class": "bad"}, "positive_class", "no class 'bad'"),
        (MODEL, {"favourable": "high"}, "favourable", "no class 'high'"),
        (MODEL, {"threshold": 10}, "threshold", "Give 0 to 1"),
        (MODEL, {"reason_codes": [code("R", "e")]}, "reason_codes", "no feature 'e'"),
        (MODEL, {"reason_codes": [code("R", "a"), code("S", "A")]}, "reason_codes", "both name"),
        (MODEL, {"reason_codes": [code("R", "a"), code("R", "b")]}, "reason_codes", "code 'R'"),
        (MODEL, {"mutable": {"e": "any"}}, "mutable", "no feature 'e'"),
        (MODEL, {"mutable": {"a": {"low": 2, "high": 1}}}, "mutable", "empty range"),
        (THREE, {"threshold": 0.2}, "positive_class", "about one class"),
        (LinearRegression().fit(X, X.a), {"favourable": "low"}, "favourable", "a 'threshold'"),
    ],
)
def test_a_rule_that_the_model_rules_out_is_refused(model, rule, option, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        core.shapley(model, X, decision=rule)
    assert refusal.value.option == option

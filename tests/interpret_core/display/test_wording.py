"""Pages of the smallest inputs, where a count is 1 and an effect is all but 0."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

import interpret_core as core
from interpret_core.methods import METHODS

_NOUNS = "features|rows|columns|levels|classes|pairs|groups|outputs|periods|values|segments"
_ONE_OF_MANY = rf"(?<![\w.,=≤<>-])(?<!of )1 (?:[a-z]+ )?(?:{_NOUNS})\b"
SLIPS = re.compile(_ONE_OF_MANY + r"|[-\N{MINUS SIGN}]0\.0+\b|`")
_draw = np.random.default_rng(0)
ROWS = pd.DataFrame(_draw.normal(size=(200, 2)), columns=["a", "b"])
SCORE = ROWS.a - 1e-9 * ROWS.b + _draw.normal(size=200) / 3


def slips(result):
    page = re.sub(r"(?s)<(style|script).*?</\1>", "", result.to_html())
    return SLIPS.findall(html.unescape(re.sub(r"<[^>]*>", "\n", page)))


@pytest.mark.parametrize("is_classifier", [False, True])
@pytest.mark.parametrize("columns", [["a"], ["a", "b"]])
def test_no_page_says_the_1_features_or_minus_zero(columns, is_classifier):
    X, y = ROWS[columns], SCORE > 0 if is_classifier else SCORE
    kind = GradientBoostingClassifier if is_classifier else GradientBoostingRegressor
    model = kind(n_estimators=5, max_depth=1).fit(X, y)
    rule = {"favourable": True} if is_classifier else {"threshold": 0, "favourable": "high"}
    declined = X[X.a < -1][:1]
    results = [
        core.report(model, X, y, top=1),
        core.compare(model, model, X, y),
        core.drift(model, X[:100], y[:100], reference=X[100:], reference_y=y[100:]),
        core.tree_importance(model),
        core.shapley(model, declined, reference=X, decision=rule),
        core.counterfactuals(model, declined, reference=X, decision=rule),
        core.interaction_strength(model, X),
        *(call(model, X) for call in (core.ale, core.partial_dependence)),
        core.conditional_dependence(model, X),
        core.performance(model, X, y),
        core.permutation_importance(model, X, y),
        *(call(model, X, y, cv=2) for call in (core.drop_importance, core.feature_selection)),
    ]
    assert {one.method for one in results} == METHODS.keys()
    assert {one.method: found for one in results if (found := slips(one))} == {}


@pytest.mark.parametrize("text", ["of the 1 features", "all 1 leading rows", "is -0.000."])
def test_the_pattern_finds_slips(text):
    assert SLIPS.search(text)

"""A job saves every parameter, given or not, and a result shows them. Both must mean the same."""

import json

import pytest
from sklearn.tree import DecisionTreeClassifier

import interpret_core as core
from interpret_core.methods import METHODS
from support.samples import uniform

X = uniform(200)
Y = (X.a * X.b > 0.25).astype(int)
MODEL = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, Y)


@pytest.mark.parametrize("method", METHODS)
def test_saved_parameters_give_the_same_result(method):
    plan = METHODS[method]

    def run(params):
        further = dict.fromkeys(plan.datasets[1:], X[:90])
        result = getattr(core, method)(*[MODEL] * len(plan.models), X, Y, **further, **params)
        return json.loads(result.model_dump_json())

    takes_pairs = "prefixItems" in str(plan.params_type.model_json_schema())
    given = {"features": ["c", ["a", "b"]]} if takes_pairs else {}
    try:
        expected = run(given)
    except core.InputError:  # a method may share its parameters with others, and refuse pairs
        expected = run(given := {})
    assert run(json.loads(plan.params_type(**given).model_dump_json())) == expected
    assert run(expected["params"]) == expected

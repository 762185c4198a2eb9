import inspect
from typing import Literal

import pandas as pd
import pytest

import interpret_core
from interpret_core import InputError, Result
from interpret_core.planning.functions import as_function
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Plan
from support.samples import formula, uniform


class MeansResult(Result):
    method: Literal["means"] = "means"
    params: Params
    means: dict[str, float]

    def to_frame(self):
        return pd.DataFrame(self.means.items(), columns=["rows", "mean"])


class Means(Plan):
    """The mean prediction on each dataset."""

    method = "means"
    params_type = Params
    result_type = MeansResult
    datasets = ("dataset", "reference")
    needs_target = True

    @classmethod
    def resolve(cls, params, scope):
        return {}

    def units(self, done):
        return ["dataset", *self.study.others]

    def compute(self, unit):
        engine = self.study.others.get(unit, self.study).start_engine(["prediction"])
        return float(engine.baseline(["prediction"])["prediction"].mean())

    def combine(self, done):
        return self.result("batched", [], means=done)


means = as_function(Means, Params)
X = uniform(40)
MODEL = formula(lambda X: 2 * X.a, X)


def test_a_reference_is_optional_and_needs_no_target():
    own = {"dataset": 2 * X.a.mean()}
    assert means(MODEL, X, X.a).means == pytest.approx(own)
    both = means(MODEL, X, X.a, reference=X[:7].iloc[:, ::-1]).means
    assert both == pytest.approx(own | {"reference": 2 * X.a[:7].mean()})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"reference": X.drop(columns="a")}, "in 'reference'.*'a'"),
        ({"reference": X, "reference_y": X.a[:3]}, "in 'reference'.*3 rows"),
        ({"reference_y": X.a}, "Pass reference"),
    ],
)
def test_a_refusal_names_the_reference(given, message):
    with pytest.raises(InputError, match=message):
        means(MODEL, X, X.a, **given)


def test_a_function_takes_only_the_roles_that_its_plan_declares():
    assert "reference" in inspect.signature(means).parameters
    with pytest.raises(InputError, match="reference: There is no such field"):
        interpret_core.ale(MODEL, X, reference=X)

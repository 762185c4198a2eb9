"""What makes the library pleasant at a prompt, in an editor and in a notebook."""

import inspect
import re
import subprocess
import sys

import jedi
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import interpret_core as core
from interpret_core.methods import METHODS
from interpret_core.planning import progress
from tools.write_stubs import STUB, stub

X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 30))).add_prefix("x")
Y = X @ np.arange(30.0)
LINEAR = Ridge().fit(X, Y)


def test_the_stub_is_up_to_date():
    assert STUB.read_text("utf-8") == stub(), "Run python -m tools.write_stubs"


def test_an_editor_completes_parameters_and_fields_without_running_the_code():
    project, python = jedi.Project(STUB.parents[1]), jedi.InterpreterEnvironment()

    def offered(code):
        script = jedi.Script(f"import interpret_core\n{code}", project=project, environment=python)
        return {one.name for one in script.complete()}

    for name, plan in METHODS.items():
        arguments = inspect.signature(getattr(core, name)).parameters
        assert {f"{one}=" for one in arguments} <= offered(f"interpret_core.{name}("), name
        fields = {*plan.result_type.model_fields, "to_frame", "plot"}
        assert fields <= offered(f"interpret_core.{name}(model, X)."), name
    assert "grid" in offered("interpret_core.ale(model, X).effects[0].")
    assert "save" in offered("interpret_core.report(model, X).plot().")


def test_a_misspelt_parameter_gets_a_suggestion():
    for wrong, right in (("n_repeat", "n_repeats"), ("sample_weights", "sample_weight")):
        with pytest.raises(core.InputError, match=f"{wrong}: .* Did you mean '{right}'"):
            core.permutation_importance(LINEAR, X, Y, **{wrong: 1})


def test_one_name_serves_for_a_list_of_one():
    one = core.permutation_importance(LINEAR, X, Y, features="x12", metrics="r2", categorical=3)
    listed = {"features": ["x12"], "metrics": ["r2"], "categorical": [3]}
    assert one == core.permutation_importance(LINEAR, X, Y, **listed)
    assert core.ale(LINEAR, X, features="x12").params.features == ["x12"]
    with pytest.raises(core.InputError, match=r"^n_repeats: [^:]*$"):
        core.permutation_importance(LINEAR, X, Y, features="x12", n_repeats=0)


def test_the_text_form_is_short_and_has_the_warnings():
    twins = X.assign(x1=X.x0)
    result = core.partial_dependence(LINEAR, twins, ice=50)
    assert len(result.model_dump_json()) > 1_000_000
    assert str(result) == repr(result)
    assert len(repr(result)) < 2_500
    assert " ".join(result.warnings[0].message.split()) in " ".join(repr(result).split())
    assert "x29" in repr(result)


def test_a_chart_takes_a_size_a_title_and_a_number_of_features(tmp_path):
    result = core.permutation_importance(LINEAR, X, Y, metrics="r2", n_repeats=1)
    for top, expected in ((3, 3), (25, 25), (None, 15)):
        assert len(re.findall(r">x\d+</text>", result.plot(top=top).to_svg())) == expected
    chart = result.plot(width=900, height=200, title="Prices <2024>")
    width, height = map(int, re.search(r'width="(\d+)" height="(\d+)"', chart.to_svg()).groups())
    assert 900 <= width < 960
    assert 200 <= height < 340
    assert "Prices &lt;2024&gt;" in chart.to_svg()
    chart.save(tmp_path / "chart.PDF")
    assert (tmp_path / "chart.PDF").read_bytes().startswith(b"%PDF")
    curve, histogram = (
        core.ale(LINEAR, X, features="x1").plot(width=600, height=90).spec["concat"][0]["vconcat"]
    )
    assert (curve["width"], histogram["width"], curve["height"]) == (600, 600, 90)
    values = core.shapley(LINEAR, X)
    for own in (values.beeswarm(top=4), values.waterfall(top=4).styled(width=500, title="Why")):
        assert len(re.findall(r">x\d+[^<]*</text>", own.to_svg())) == 4
    for wrong in ({"top": 0}, {"width": "wide"}):
        with pytest.raises(core.InputError, match="whole number"):
            result.plot(**wrong)


def test_one_row_is_enough_for_a_curve():
    rows = X[["x0", "x1"]].assign(town=np.resize(["a", "b", "c"], len(X)))
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    trees = make_pipeline(encode, GradientBoostingRegressor(n_estimators=10))
    trees.fit(rows, rows.x0 * rows.x1 + (rows.town == "b"))
    row = rows.iloc[[7]]
    result = core.partial_dependence(trees, row, features=["x0", "town", ("x0", "town")])
    assert not result.warnings
    for effect in result.effects[:2]:
        (name,), (grid,) = effect.features, effect.grid
        assert len(grid) >= 3
        expected = [trees.predict(row.assign(**{name: point}))[0] for point in grid]
        assert list(effect.values) == pytest.approx(expected)
    assert "<svg" in result.to_html()

    own = core.partial_dependence(LINEAR, X[:1], features="x3", grid_values={"x3": [0, 2]})
    assert np.diff(own.effects[0].values) == pytest.approx(2 * LINEAR.coef_[3])
    with pytest.raises(core.InputError, match="grid_values"):
        core.partial_dependence(LINEAR, X[:1], features="x3")


def test_a_bar_shows_where_it_is_wanted_and_changes_nothing(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    silent = core.drop_importance(LINEAR, X, Y)
    assert not capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    assert core.drop_importance(LINEAR, X, Y) == silent
    assert "drop_importance" in capsys.readouterr().err
    core.drop_importance(LINEAR, X, Y, progress=False)
    assert not capsys.readouterr().err


def test_compiling_shows_at_once(capsys):
    from numba import njit

    model = core.from_function(
        lambda table: njit(lambda x: x + 1)(1.0) + table.x0, features=["x0", "x1"]
    )
    core.partial_dependence(model, X[:4], features="x0", progress=True)
    assert "compiling" in capsys.readouterr().err


def test_processes_share_the_refits_and_give_the_same_result(tmp_path):
    # It runs in a process of its own, which takes joblib's helpers with it when it ends.
    script = f"""
import os, pathlib
import numpy as np
from sklearn.linear_model import Ridge
from interpret_core import feature_selection

class Noted(Ridge):
    def fit(self, X, y):
        pathlib.Path({str(tmp_path)!r}, str(os.getpid())).touch()
        return super().fit(X, y)

X = np.random.default_rng(0).normal(size=(60, 3))
y = X[:, 0] + X[:, 1] ** 2
model = Noted().fit(X, y)
alone, shared = (feature_selection(model, X, y, cv=2, n_jobs=n) for n in (None, 2))
assert alone == shared
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=200)
    assert len(list(tmp_path.iterdir())) >= 2
    with pytest.raises(core.InputError, match="n_jobs is 0"):
        core.drop_importance(LINEAR, X, Y, n_jobs=0)

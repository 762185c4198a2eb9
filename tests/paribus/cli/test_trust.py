"""One's own pickles and MLflow folders, in the command's own process."""

import json
import sys
from pathlib import Path

import cloudpickle
import joblib
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from paribus.cli import main
from support.samples import uniform

X = uniform(40)
LINE = make_pipeline(FunctionTransformer(lambda t: np.sqrt(t)), LinearRegression()).fit(X, X.b)
RULES = (
    "class Rule:\n    def predict(self, rows):\n        print('hello')\n        return 2 * rows.a"
)


@pytest.fixture
def explain(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])

    def explain(model, own, *more):
        X.assign(own=own, y=X.b).to_csv("rows.csv", index=False)
        with pytest.raises(SystemExit) as ending:
            main(["explain", model, "rows.csv", "--predictions", "own", "--json", *more])
        out, err = capsys.readouterr()
        return json.loads(out) if ending.value.code == 0 else err

    return explain


def test_a_pickle_needs_trust_and_can_then_be_refitted(explain):
    Path("model.pkl").write_bytes(cloudpickle.dumps(LINE))
    request = ("model.pkl", LINE.predict(X), "--method", "drop_importance", "--target", "y")
    assert "--trust" in explain(*request)
    importances = explain(*request, "--trust")["importances"]
    assert max(importances, key=lambda one: one["mean"])["feature"] == "b"
    assert "Leave out --trust or --url" in explain(
        *request, "--trust", "--url", "http://127.0.0.1:1"
    )


def test_a_class_is_found_in_the_working_folder(explain, monkeypatch):
    Path("own_rules.py").write_text(RULES)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(Path.cwd())
        joblib.dump(__import__("own_rules").Rule(), "model.joblib")
    del sys.modules["own_rules"]
    result = explain("model.joblib", 2 * X.a, "--method", "ale", "--features", "a", "--trust")
    assert result["prediction_checks"][0]["largest_difference"] < 1e-12


def test_the_folder_of_an_mlflow_model(explain):
    Path("model").mkdir()
    assert "without an MLmodel" in explain("model", LINE.predict(X), "--method", "ale")
    Path("model/model.pkl").write_bytes(cloudpickle.dumps(LINE))
    Path("model/MLmodel").write_text("flavors: {sklearn: {pickled_model: model.pkl}}")
    assert "add --trust" in explain("model", LINE.predict(X), "--method", "ale")
    assert explain("model", LINE.predict(X), "--method", "ale", "--trust")["effects"]

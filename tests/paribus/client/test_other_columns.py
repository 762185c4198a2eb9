"""Columns that are no features reach a method through the client and the command line."""

import numpy as np
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression

from interpret_core import drop_importance, performance
from paribus import Client
from paribus.cli import main
from support.samples import normal
from tests.helpers.stacks import KEY

X = normal(400)
Y = (X.a + normal(400, seed=1).a > 0).rename("y")
ROWS = X.assign(sex=np.where(X.a > 0, "m", "f"), day=X.index[::-1])
# Without names, the other columns must be set aside before the rest are matched by order.
MODEL = LogisticRegression().fit(X.to_numpy(), Y)


@pytest.mark.parametrize(
    ("method", "rows", "params"),
    [
        (performance, ROWS, {"protected": ["sex"], "by": ["day"], "threshold": 0.3}),
        (drop_importance, ROWS.drop(columns="sex"), {"cv_order": "day", "cv": 2}),
    ],
)
def test_the_client_gives_what_the_library_gives(keyed, method, rows, params):
    with Client(keyed.url, KEY) as client:
        result = client.explain(
            MODEL, rows.assign(y=Y), method=method.__name__, target="y", **params
        )
    assert result.to_frame().equals(method(MODEL, rows, Y, **params).to_frame())
    assert result.prediction_checks


@pytest.mark.parametrize("is_remote", [False, True])
def test_unequal_selection_closes_a_gate(keyed, tmp_path, monkeypatch, capsys, is_remote):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARIBUS_API_KEY", KEY)
    skops.io.dump(MODEL, "model.skops")
    ROWS.drop(columns="day").assign(y=Y).to_csv("rows.csv", index=False)
    line = (
        "explain model.skops rows.csv --method performance --target y --out result.csv "
        "--param protected=sex --fail-on unequal_selection" + f" --url {keyed.url}" * is_remote
    )
    with pytest.raises(SystemExit, match="3"):
        main(line.split())
    assert "Fairness by sex" in capsys.readouterr().out
    assert "selection_ratio" in (tmp_path / "result.csv").read_text()

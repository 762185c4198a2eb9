"""Pyfuncs that take something other than a DataFrame, against the formula that they compute."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel

from paribus.cli import main

pytestmark = pytest.mark.filterwarnings("ignore")  # MLflow advises on every model that it saves.
RNG = np.random.default_rng(0)
X = pd.DataFrame({"size": RNG.normal(size=40), "count": RNG.integers(0, 9, 40)})
TABLE = X.assign(own=3 * X["size"] + X["count"])
RECORDS = X[:3].astype(float).to_dict("records")


class Row(BaseModel):
    size: float
    count: int


class Answer(BaseModel):
    value: float


def from_rows(model_input: list[Row]) -> list[Answer]:
    return [Answer(value=3 * row.size + row.count) for row in model_input]


def from_typed_dicts(model_input: list[dict[str, float]]) -> list[float]:
    return [3 * row["size"] + row["count"] for row in model_input]


def from_dicts(model_input: list[dict[str, Any]]):
    return [3 * row["size"] + row["count"] for row in model_input]


def from_lists(model_input: list[list[float]]) -> list[float]:
    return [3 * size + count for size, count in model_input]


def from_tensors(model_input):
    assert isinstance(model_input["size"], np.ndarray)
    return {"value": 3 * model_input["size"] + model_input["count"]}


def from_one_tensor(model_input):
    return model_input["x"] @ [3, 1]


def from_frame(model_input):
    return 3 * model_input["size"] + model_input["count"]


@pytest.fixture
def explain(tmp_path, monkeypatch, capsys):
    """Gives the exit code, and what was printed."""
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    mlflow = pytest.importorskip("mlflow")

    def explain(predict, example, table=TABLE):
        mlflow.pyfunc.save_model(
            "model", python_model=predict, input_example=example, pip_requirements=[]
        )
        table.to_csv("rows.csv", index=False)
        capsys.readouterr()
        line = "explain model rows.csv --trust --target own --method performance --json"
        with pytest.raises(SystemExit) as ending:
            main(line.split())
        out, err = capsys.readouterr()
        return ending.value.code, err if ending.value.code else out

    return explain


@pytest.mark.parametrize(
    ("predict", "example"),
    [
        (from_rows, None),
        (from_typed_dicts, RECORDS),
        (from_dicts, RECORDS),
        (from_lists, [[1.0, 2.0]]),
        (from_tensors, {name: column.to_numpy() for name, column in X.items()}),
        (from_one_tensor, {"x": X.to_numpy()}),
    ],
)
def test_rows_are_sent_in_the_form_that_the_model_declares(explain, predict, example):
    is_by_order = predict in (from_lists, from_one_tensor)
    code, out = explain(predict, example, TABLE if is_by_order else TABLE.iloc[:, ::-1])
    assert code == 0, out
    assert json.loads(out)["scores"][0]["value"] == pytest.approx(1)


def test_fractions_that_mlflows_server_would_cut_off_are_refused(explain):
    code, out = explain(from_frame, X, TABLE.assign(count=X["count"] + 0.9))
    assert (code, "whole numbers in 'count'" in out) == (1, True), out

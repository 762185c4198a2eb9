"""Write one archive. This runs beside old releases, so it imports nothing of Paribus."""

import importlib
import io
import json
import sys
import tarfile
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import skops.io

from tools.version_fixtures.table import GRID, N_ASKED, TARGETS, features


@dataclass
class Case:
    """`fit(X, y)` gives the model. A bare booster also needs `predict(booster, X)`."""

    name: str
    fit: Callable[[Any, Any], Any]
    target: str = "number"
    rows: str = "numbers"
    formats: tuple[str, ...] = ("skops",)
    predict: Callable[[Any, Any], Any] | None = None


def answers(case: Case, model: Any, X: Any) -> dict[str, Any]:
    if case.predict:
        return {"native": case.predict(model, X)}
    methods = ("predict", "predict_proba", "decision_function")
    return {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}


def rounded(values: Any) -> Any:
    return np.vectorize(lambda value: float(f"{value:.8g}"))(np.asarray(values, float)).tolist()


def record(case: Case) -> tuple[dict[str, Any], dict[str, bytes]]:
    X = features(case.rows)
    model = case.fit(X, TARGETS[case.target])
    asked = X[:N_ASKED]
    predictions = answers(case, model, asked)
    on_grid = [answers(case, model, asked.assign(a=value)) for value in GRID]
    expected = {
        "target": case.target,
        "rows": case.rows,
        "predictions": {name: rounded(values) for name, values in predictions.items()},
        "dependence": {
            name: rounded([np.asarray(point[name], float).mean(axis=0) for point in on_grid])
            for name in predictions
        },
    }
    return expected, {f"{case.name}.{suffix}": saved(model, suffix) for suffix in case.formats}


def saved(model: Any, suffix: str) -> bytes:
    if suffix == "skops":
        return bytes(skops.io.dumps(model))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"model.{suffix}")
        model.save_model(str(path))
        return path.read_bytes()


def write(path: Path) -> None:
    library = path.name.rpartition("-")[0].replace("-", "_")
    files, index, left_out = {}, {}, []
    for case in importlib.import_module(f"{__package__}.{library}_cases").cases():
        try:
            expected, written = record(case)
        except Exception as error:  # Not every release has every estimator and option.
            left_out.append(f"{case.name} ({type(error).__name__})")
            continue
        files.update(written)
        index.update(dict.fromkeys(written, expected))
    files["expected.json"] = json.dumps(index).encode()
    with tarfile.open(path, "w:xz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    print(f"{path.name}: {len(index)} files. Left out: {', '.join(left_out) or 'none'}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write(Path(sys.argv[1]))

"""Opening a file, or the folder of an MLflow model. This runs whatever the model brings."""

from __future__ import annotations

import pickle
import re
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

from interpret_core.models.portable.estimators import package_of

from . import versions
from .boosters import BOOSTERS
from .estimators import Estimator
from .formulas import Statsmodels
from .messages import Fault, cause_of
from .pyfuncs import Pyfunc
from .subject import Subject

# As pickle and joblib say it, which differs between versions of Python.
_MISSING_NAME = re.compile(
    r"attribute '(?P<name>[\w.]+)' on <module '(?P<module>[\w.]+)'"
    r"|module '(?P<in>[\w.]+)' has no attribute '(?P<attribute>\w+)'"
)


def open_subject(path: Path, told: dict[str, Any]) -> Subject:
    """`told` has the `format`, the upload's options, and what an MLmodel file says."""
    file, saved = path / (told.get("file") or ""), {}
    if told.get("code"):
        sys.path.insert(0, str(path / told["code"]))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            for one in [file] if file.is_file() else sorted(file.glob("*.pkl")):
                saved.update(versions.stamped_in(one, told.get("python")))
            versions.require(saved)
            model = _load(file, told["format"])
        except (Fault, MemoryError):
            raise
        except (Exception, SystemExit) as error:
            versions.require(versions.warned_of(caught, saved))
            raise _unopened(error) from error
    versions.require(versions.warned_of(caught, saved))
    return _subject(model, dict(told, path=str(path)))


def _load(file: Path, kind: str) -> Any:
    if kind == "mlflow":
        return import_module("mlflow.pyfunc").load_model(str(file))
    if kind == "skops":
        skops = import_module("skops.io")
        return skops.load(file, trusted=skops.get_untrusted_types(file=file))
    if kind == "lightgbm":
        return import_module(kind).Booster(model_file=str(file))
    if kind == "xgboost":
        booster = import_module(kind).Booster(model_file=bytearray(file.read_bytes()))
        best = booster.attr("scikit_learn") and booster.attr("best_iteration")
        return booster[: int(best) + 1] if best else booster  # as its wrapper would predict
    try:
        joblib = import_module("joblib")  # which reads plain pickles too
    except ImportError:
        return pickle.loads(file.read_bytes())  # noqa: S301
    return joblib.load(file)


def _subject(model: Any, told: dict[str, Any]) -> Subject:
    package = package_of(model)
    if package == "mlflow" and hasattr(model, "metadata"):
        # This flavor's pyfunc gives only labels. Any other may add to what its inner model does.
        if model.metadata.flavors["python_function"]["loader_module"] == "mlflow.catboost":
            return Estimator(model.get_raw_model(), told)
        return Pyfunc(model, told)
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise Fault("no_model", name=type(model).__name__)
    if package == "statsmodels":
        return Statsmodels(model, told)
    if hasattr(model, "get_params"):
        return Estimator(model, told)
    return BOOSTERS.get(package, Subject)(model, told)


def _unopened(error: BaseException) -> Fault:
    if isinstance(error, ModuleNotFoundError) and error.name:
        return Fault("module", module=error.name)
    if isinstance(error, AttributeError) and (found := _MISSING_NAME.search(str(error))):
        module, name = found["module"] or found["in"], found["name"] or found["attribute"]
        return Fault("main" if module == "__main__" else "name", module=module, name=name)
    return Fault("unopened", cause=cause_of(error))

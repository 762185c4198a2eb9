"""Reading an `MLmodel` file. It says which file holds the model, and is trusted for nothing."""

import json
import re
from typing import Any, NamedTuple

import yaml

MOST_BYTES = 4 * 1024**2

# The field that names each flavor's file.
_FILE_FIELDS = {
    "sklearn": "pickled_model",
    **dict.fromkeys(["lightgbm", "xgboost", "catboost", "onnx", "statsmodels"], "data"),
}
_GENERAL = "python_function"
_NAME = r"\w[\w.-]{0,199}"
_LOG_AS_SKOPS = (
    '    mlflow.{}.log_model(model, name="model", serialization_format="skops", '
    "skops_trusted_types=skops.io.get_untrusted_types(data=skops.io.dumps(model)))"
)


class Unreadable(Exception):
    """A problem's code and message. MLflow's process reads these files, and lacks the library."""


class MlModel(NamedTuple):
    flavor: str
    # The one file that holds the model. Without it, only MLflow can open the model.
    file: str | None
    # Whether opening it runs code of its own.
    is_code: bool
    # The folder of its own modules.
    code: str | None
    python: str | None
    signature: list[dict[str, str]] | None

    def refusal(self) -> str:
        """Word the refusal for a tenant who may not run the model."""
        how = "as a pickle" if self.file else f"with the flavor {self.flavor!r}"
        message = (
            f"The model was logged {how}, and loading it can run any code. The service does that, "
            "in a sandbox, only for the tenants in the operator's PARIBUS_PICKLE_TENANTS."
        )
        if self.flavor not in ("sklearn", "lightgbm"):
            return message
        return (
            f"{message} If it holds no code of its own and no pandas Index, you can also import "
            f"skops.io, and log it as skops:\n{_LOG_AS_SKOPS.format(self.flavor)}"
        )


def read_mlmodel(text: bytes) -> MlModel:
    try:
        content = yaml.safe_load(text)
        return _described(content["flavors"], _columns(content.get("signature") or {}))
    except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError, RecursionError):
        raise Unreadable(
            "unreadable_model", "The model's MLmodel file is damaged. Log the model again."
        ) from None


def _described(flavors: dict[str, Any], signature: list[dict[str, str]] | None) -> MlModel:
    flavor = next((name for name in _FILE_FIELDS if name in flavors), None)
    if flavor is None and _GENERAL not in flavors:
        names = ", ".join(repr(name[:40]) for name in list(flavors)[:5])
        raise Unreadable(
            "unsupported_model",
            f"The model has the flavors {names}, none of which says how to get its predictions. "
            f"Log it with one that includes {_GENERAL}, as mlflow.pyfunc.log_model does.",
        )
    general, own = flavors.get(_GENERAL, {}), flavors[flavor or _GENERAL]
    code, python = own.get("code") or general.get("code"), general.get("python_version")
    file = own[_FILE_FIELDS[flavor]] if flavor else None
    if not all(name is None or re.fullmatch(_NAME, name) for name in (file, code)):
        raise ValueError("not a name beside MLmodel")
    python = python if isinstance(python, str) and re.fullmatch(r"[\d.]{3,12}", python) else None
    if flavor == "catboost" and own.get("save_type", "cbm") != "cbm":
        file = None
    is_skops = own.get("serialization_format") == "skops"
    is_pickle = flavor == "statsmodels" or (flavor == "sklearn" and not is_skops)
    is_code = file is None or is_pickle or file.endswith(".pkl")
    flavor = flavor or next((name for name in flavors if name != _GENERAL), _GENERAL)
    if not re.fullmatch(_NAME, flavor):
        raise ValueError("not a flavor's name")
    return MlModel(flavor, file, is_code, code, python, signature)


def _columns(signature: dict[str, Any]) -> list[dict[str, str]] | None:
    inputs = json.loads(signature.get("inputs") or "[]")
    # Tensors and numbered columns say nothing that the model does not.
    if not all(isinstance(one.get("name"), str) and one["type"] != "tensor" for one in inputs):
        return None
    columns = [{"name": one["name"], "type": str(one["type"])} for one in inputs]
    json.dumps(columns, ensure_ascii=False).encode()  # refuses half a surrogate pair
    return columns or None

"""Reading an `MLmodel` file. It says which file holds the model, and is trusted for nothing."""

import json
import re
from typing import Any, NamedTuple

import yaml

from paribus.gateway.mlflow.refusal import Refusal

# The field that names each flavor's file.
_FILE_FIELDS = {"sklearn": "pickled_model", "lightgbm": "data", "xgboost": "data"}
_LOG_AS_SKOPS = (
    '    mlflow.{}.log_model(model, name="model", serialization_format="skops", '
    "skops_trusted_types=skops.io.get_untrusted_types(data=skops.io.dumps(model)))"
)


class Description(NamedTuple):
    flavor: str
    file: str
    signature: list[dict[str, str]] | None


def describe(text: bytes) -> Description:
    try:
        content = yaml.safe_load(text)
        flavor, file = _model_file(content["flavors"])
        return Description(flavor, file, _columns(content.get("signature") or {}))
    except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError, RecursionError):
        raise Refusal(
            "unreadable_model", "The model's MLmodel file is damaged. Log the model again."
        ) from None


def _model_file(flavors: dict[str, Any]) -> tuple[str, str]:
    flavor = next((name for name in _FILE_FIELDS if name in flavors), None)
    if flavor is None:
        names = ", ".join(repr(name[:40]) for name in list(flavors)[:5])
        raise Refusal(
            "unsupported_model",
            f"The model has the flavors {names}, and Paribus reads sklearn, lightgbm and xgboost. "
            f"Log the estimator itself:\n{_LOG_AS_SKOPS.format('sklearn')}",
        )
    file = flavors[flavor][_FILE_FIELDS[flavor]]
    is_skops = flavors[flavor].get("serialization_format") == "skops"
    if file.endswith(".pkl") or (flavor == "sklearn" and not is_skops):
        raise Refusal(
            "pickled_model",
            "The model was logged as a pickle. Loading one can run any code, so it is never "
            f"loaded. Import skops.io, and log it as skops:\n{_LOG_AS_SKOPS.format(flavor)}",
        )
    if not re.fullmatch(r"\w[\w.-]{0,199}", file):
        raise ValueError("not a file beside MLmodel")
    return flavor, file


def _columns(signature: dict[str, Any]) -> list[dict[str, str]] | None:
    inputs = json.loads(signature.get("inputs") or "[]")
    # Tensors and numbered columns say nothing that the model does not.
    if not all(isinstance(one.get("name"), str) and one["type"] != "tensor" for one in inputs):
        return None
    columns = [{"name": one["name"], "type": str(one["type"])} for one in inputs]
    json.dumps(columns, ensure_ascii=False).encode()  # refuses half a surrogate pair
    return columns or None

"""What runs in the process that calls MLflow."""

import os
import re
from functools import cache
from typing import Any

from paribus.gateway.mlflow.interface import Registry
from paribus.gateway.mlflow.refusal import Refusal
from paribus.schemas.problems import Unavailable

# The operator's own values win. MLflow's default is to try for minutes.
_VARIABLES = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_REFUSED = re.compile(
    r"UNAUTHENTICATED|UNAUTHORIZED|PERMISSION_DENIED|AccessDenied|Credentials|InvalidAccessKey"
    r"|SignatureDoesNotMatch|(code |\()40[13]\b|\b40[13] Client Error"
)


def load(url: str) -> None:
    _registry(url)


def answer(url: str, method: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Return the method's value, or the error for the gateway to raise."""
    registry = _registry(url)
    try:
        return getattr(registry, method)(*args, **keywords)
    except Refusal as refusal:
        return refusal
    except Exception as error:
        return Unavailable(_cause(error), "registry_unavailable")


@cache
def _registry(url: str) -> Registry:
    tracking_url = re.sub("^databricks-uc", "databricks", url)
    os.environ |= _VARIABLES | os.environ | {"MLFLOW_TRACKING_URI": tracking_url}
    from paribus.gateway.mlflow.registry_calls import MlflowRegistry
    from paribus.gateway.mlflow.unity_catalog import UnityCatalog

    return (MlflowRegistry if url == tracking_url else UnityCatalog)(url, tracking_url)


def _cause(error: BaseException) -> str:
    """The error's own text is not passed on, since it may hold credentials."""
    if isinstance(error, ImportError):
        return f"MLflow needs {error.name!r} for this store. Ask the operator to install it."
    if "Invalid Host header" in str(error):
        return (
            "MLflow does not accept the host name in PARIBUS_MLFLOW_URL. Ask the operator to add "
            "it, with its port, to the server's --allowed-hosts."
        )
    if _REFUSED.search(f"{getattr(error, 'error_code', '')} {error!r}"):
        return (
            "MLflow or its artifact store refuses the gateway. Ask the operator to check its "
            "credentials, such as MLFLOW_TRACKING_TOKEN."
        )
    for _ in range(10):
        error = error.__cause__ or error.__context__ or error
    return (
        f"MLflow or its artifact store is down or has failed ({type(error).__name__}). Try again "
        "later, or ask the operator to check PARIBUS_MLFLOW_URL."
    )

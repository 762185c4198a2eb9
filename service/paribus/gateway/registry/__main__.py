"""MLflow's process. It answers each line of JSON with one, and ends when its input closes."""

import json
import os
import re
import signal
import sys
from typing import Any

from paribus.gateway.registry.refusal import Refusal

_REFUSED = re.compile(
    r"UNAUTHENTICATED|UNAUTHORIZED|PERMISSION_DENIED|AccessDenied|Credentials|InvalidAccessKey"
    r"|SignatureDoesNotMatch|(code |\()40[13]\b|\b40[13] Client Error"
)


def _answer(calls: object, call: str, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"value": getattr(calls, call)(**arguments)}
    except Refusal as refusal:
        return {"refusal": refusal.args}
    except Exception as error:
        return {"refusal": ("registry_unavailable", _cause(error))}


def _cause(error: BaseException) -> str:
    """Never the error's own text, which may hold credentials or a signed address."""
    if isinstance(error, ImportError):
        return f"MLflow needs {error.name!r} for this store. Ask the operator to install it."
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


def _serve(url: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # before MLflow is imported, as it prints
        from paribus.gateway.registry.calls import Calls

        calls = Calls(url)
        print("{}", file=replies, flush=True)
        for line in sys.stdin:
            print(json.dumps(_answer(calls, **json.loads(line))), file=replies, flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1])

"""Which model a URI names, and whether a tenant may reach it."""

import re
from typing import Any

from interpret_core.errors import InputError
from paribus.config.settings import Settings

NAME, ALIAS = r"[^/:\x00-\x1f]+", r"[A-Za-z0-9_-]+"

_FORMS = (
    rf"models:/(?P<name>{NAME})/(?P<version>[0-9]{{1,9}})/?",
    rf"models:/(?P<name>{NAME})@(?P<alias>{ALIAS})",
    r"models:/(?P<model_id>m-[0-9a-f]{32})",
    r"runs:/(?P<run_id>[A-Za-z0-9_-]+)/(?P<path>\w[\w .-]*(/\w[\w .-]*)*)/?",
)


def parse_uri(uri: str) -> dict[str, Any]:
    for form in _FORMS:
        if found := re.fullmatch(form, uri):
            address = found.groupdict()
            return address | ({"version": int(address["version"])} if "version" in address else {})
    raise InputError(
        "invalid_request",
        "uri must be models:/NAME/VERSION, models:/NAME@ALIAS, models:/MODEL_ID or "
        "runs:/RUN_ID/PATH. It names no server; the operator does, in PARIBUS_MLFLOW_URL.",
    )


def require_access(settings: Settings, tenant: str, registered_model: str | None) -> None:
    """None is a model outside the registry, which only those who reach everything may have."""
    if settings.mlflow_url is None:
        raise InputError(
            "not_configured",
            "No registry is connected. Ask the operator to set PARIBUS_MLFLOW_URL.",
        )
    patterns = settings.mlflow_models.of(tenant)
    if "*" in patterns or not (settings.mlflow_models or settings.api_keys):
        return
    if registered_model is None:
        raise InputError(
            "forbidden",
            "You may import registered models only. Register this one, or ask the operator to add "
            f"'{tenant}:*' to PARIBUS_MLFLOW_MODELS.",
        )
    expressions = (".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns)
    if not any(re.fullmatch(expression, registered_model) for expression in expressions):
        raise InputError(
            "forbidden",
            f"You may not reach the registered model {registered_model!r}. Ask the operator to "
            f"add it for {tenant!r} to PARIBUS_MLFLOW_MODELS.",
        )

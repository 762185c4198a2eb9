"""Which model a URI names, and whether a tenant may reach it."""

import os
import re
from fnmatch import fnmatchcase

from interpret_core.errors import InputError
from paribus.config.settings import Settings
from paribus.gateway.mlflow.interface import Address

NAME, ALIAS = r"[^/:\x00-\x1f]+", r"[A-Za-z0-9_-]+"

_FORMS = (
    rf"models:/(?P<name>{NAME})/(?P<version>[0-9]{{1,9}})/?",
    rf"models:/(?P<name>{NAME})@(?P<alias>{ALIAS})",
    r"models:/(?P<model_id>m-[0-9a-f]{32})",
    r"runs:/(?P<run_id>[A-Za-z0-9_-]+)/(?P<path>\w[\w .-]*(/\w[\w .-]*)*)/?",
)


def parse_uri(uri: str) -> Address:
    for form in _FORMS:
        if found := re.fullmatch(form, uri):
            parts = found.groupdict()
            version = parts.pop("version", None)
            return Address(version=None if version is None else int(version), **parts)
    raise InputError(
        "invalid_request",
        "uri must be models:/NAME/VERSION, models:/NAME@ALIAS, models:/MODEL_ID or "
        "runs:/RUN_ID/PATH. It names no server; the operator does, in PARIBUS_MLFLOW_URL.",
    )


def matches(pattern: str, name: str) -> bool:
    """`*` stands for any text. A regular expression could take hours over a user's pattern."""
    return fnmatchcase(name, re.sub(r"[?[]", r"[\g<0>]", pattern))


def is_own_workspace(workspace: str | None) -> bool:
    """Whether an event is of the workspace in which MLflow's client works."""
    return workspace in (None, os.environ.get("MLFLOW_WORKSPACE", "").strip() or "default")


def may_reach(settings: Settings, tenant: str, registered_model: str) -> bool:
    return any(matches(granted, registered_model) for granted in _granted(settings, tenant))


def require_access(settings: Settings, tenant: str, registered_model: str | None) -> None:
    """None stands for a model outside the registry, which needs access to every model."""
    if "*" in _granted(settings, tenant):
        return
    if registered_model is None:
        raise InputError(
            "forbidden",
            "You may import registered models only. Register this one, or ask the operator to add "
            f"'{tenant}:*' to PARIBUS_MLFLOW_MODELS.",
        )
    if not may_reach(settings, tenant, registered_model):
        raise InputError(
            "forbidden",
            f"You may not reach the registered model {registered_model!r}. Ask the operator to "
            f"add it for {tenant!r} to PARIBUS_MLFLOW_MODELS.",
        )


def require_some_access(settings: Settings, tenant: str, pattern: str) -> None:
    """Refuse unless the tenant may reach at least one name that fits the pattern."""
    if not any(_overlap(pattern, granted) for granted in _granted(settings, tenant)):
        require_access(settings, tenant, pattern)


def _overlap(one: str, other: str) -> bool:
    if "*" not in one or "*" not in other:
        return matches(one, other) if "*" in one else matches(other, one)
    (start, *_, end), (other_start, *_, other_end) = one.split("*"), other.split("*")
    starts_alike = start.startswith(other_start) or other_start.startswith(start)
    return starts_alike and (end.endswith(other_end) or other_end.endswith(end))


def _granted(settings: Settings, tenant: str) -> list[str]:
    if settings.mlflow_url is None:
        raise InputError(
            "not_configured",
            "No registry is connected. Ask the operator to set PARIBUS_MLFLOW_URL.",
        )
    is_open = not (settings.mlflow_models or settings.identifies_callers)
    return ["*"] if is_open else settings.mlflow_models.of(tenant)

"""The words for what a script refuses to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from redis import ResponseError

from interpret_core.errors import InputError
from paribus.config.settings import Settings

_DETAILS = {
    "unavailable": "The store took too long, and nothing was changed. Try again shortly.",
    "newer_store_format": "A later release of Paribus has written to the store. The operator "
    "must upgrade this one.",
    "too_many_jobs": "You have {0.max_tenant_jobs:,} unfinished jobs, which is the most allowed. "
    "Wait or cancel some, or ask the operator to raise PARIBUS_MAX_TENANT_JOBS.",
    "limit_exceeded": "You have as many subscriptions as a tenant may. Delete some.",
    "quota_exceeded": "Your models, datasets and results may take {0.max_tenant_bytes:,} bytes in "
    "all. Delete some, or ask the operator to raise PARIBUS_MAX_TENANT_BYTES.",
}


@contextmanager
def refusals(settings: Settings) -> Iterator[None]:
    try:
        yield
    except ResponseError as error:
        code = str(error).removeprefix("REFUSED ")
        if code not in _DETAILS:
            raise
        raise InputError(code, _DETAILS[code].format(settings)) from None

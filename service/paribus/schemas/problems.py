"""Errors as RFC 9457 problems, for replies and for the records of failed work alike."""

from typing import Self

from pydantic import BaseModel, ConfigDict

from interpret_core.errors import InputError
from interpret_core.limits import MOST_NAME_CHARACTERS

TYPE_PREFIX = "urn:paribus:problem:"

# Any other code means that the request was understood and cannot be met: 422.
_STATUS = {
    "bad_request": 400,
    "unauthorized": 401,
    "bad_signature": 401,
    "forbidden": 403,
    "not_found": 404,
    "unknown_alias": 404,
    "method_not_allowed": 405,
    "request_timeout": 408,
    "result_not_ready": 409,
    "no_result": 409,
    "in_use": 409,
    "duplicate_subscription": 409,
    "changed_meanwhile": 409,
    "too_large": 413,
    "quota_exceeded": 413,
    "too_many_jobs": 429,
    "too_many_uploads": 429,
    "internal_error": 500,
    "worker_lost": 500,
    "out_of_memory": 500,
    "time_limit": 500,
    "damaged_blob": 500,
    "missing_blob": 500,
    "storage_refused": 500,
    "callback_failed": 502,
    "endpoint_failed": 502,
    "unavailable": 503,
    "registry_unavailable": 503,
    "newer_store_format": 503,
    "endpoint_timeout": 504,
    "storage_full": 507,
}


class Violation(BaseModel):
    pointer: str
    detail: str


class Problem(BaseModel):
    model_config = ConfigDict(
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )

    type: str
    """A stable code. Later releases may add more."""
    title: str
    status: int
    detail: str
    """The cause and the remedy."""
    errors: list[Violation] = []
    """For a request outside the schema, a JSON pointer to each place at fault."""
    columns: list[str] = []
    """The columns at fault, up to 100."""
    count: int | None = None
    """The number of rows at fault, if they were counted."""
    option: str | None = None
    """The upload option, request field or parameter that settles it, if there is one."""

    @classmethod
    def of(cls, code: str, detail: str, errors: list[Violation] | None = None) -> Self:
        return cls(
            type=TYPE_PREFIX + code,
            title=code.replace("_", " ").capitalize(),
            status=_STATUS.get(code, 422),
            detail=_valid(detail),
            errors=errors or [],
        )

    @classmethod
    def of_error(cls, error: InputError) -> Self:
        columns = [_valid(name) for name in error.columns[:100]]
        facts = {"columns": columns, "count": error.count, "option": error.option}
        return cls.of(error.code, error.message).model_copy(update=facts)

    def as_error(self) -> InputError:
        return InputError(
            self.code, self.detail, columns=self.columns, count=self.count, option=self.option
        )

    @property
    def code(self) -> str:
        return self.type.removeprefix(TYPE_PREFIX)


def _valid(text: str) -> str:
    """Text that is quoted from a file need be neither short nor valid Unicode."""
    if len(text) > MOST_NAME_CHARACTERS:
        text = f"{text[: MOST_NAME_CHARACTERS // 2]} … {text[-MOST_NAME_CHARACTERS // 2 :]}"
    return text.encode(errors="replace").decode()


class Unavailable(Exception):
    """Another system is down or refuses the service. The same request may succeed later."""

    def __init__(self, message: str, code: str = "unavailable") -> None:
        super().__init__(message, code)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message

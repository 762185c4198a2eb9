"""The `Idempotency-Key` header."""

import re
from typing import Annotated

from fastapi import Header
from pydantic import AfterValidator


def _unquoted(key: str | None) -> str | None:
    """Remove the quotes that the standard asks for, since most clients send the key bare."""
    quoted = re.fullmatch(r'"((?:[^"\\]|\\["\\])*)"', key or "")
    return re.sub(r"\\(.)", r"\1", quoted[1]) if quoted else key


IdempotencyKey = Annotated[
    str | None,
    Header(
        max_length=255,
        description="A repeat with the same key and request gives the first record again.",
    ),
    AfterValidator(_unquoted),
]

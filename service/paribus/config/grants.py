"""Settings by which the operator allows something tenant by tenant."""

import re
from typing import Any

from pydantic import PlainValidator

_ENTRY = re.compile(r"([A-Za-z0-9_.-]{1,64}|\*):(.+)")


class Grants(tuple[tuple[str, str], ...]):
    """What each tenant may use, written `tenant:value,tenant:value`. `*` is every tenant."""

    def of(self, tenant: str) -> list[str]:
        return [value for owner, value in self if owner in (tenant, "*")]


def each(form: str, pattern: str) -> PlainValidator:
    """Validate a setting whose values must fit `pattern`. Errors describe them by `form`."""

    def parse(given: Any) -> Grants:
        if isinstance(given, Grants):
            return given
        entries = []
        for place, entry in enumerate(given.split(","), 1):
            found = _ENTRY.fullmatch(entry.strip())
            if not found or not re.fullmatch(pattern, found[2]):
                raise ValueError(f"entry {place} must be tenant:{form}; the tenant * means all")
            entries.append((found[1], found[2]))
        return Grants(entries)

    return PlainValidator(parse)

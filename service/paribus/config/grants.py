"""Settings by which the operator allows something tenant by tenant."""

import re
from typing import Any

from pydantic import PlainValidator

_ENTRY = re.compile(r"([A-Za-z0-9_.-]{1,64}|\*):(.+)")


class Grants(tuple[tuple[str, str], ...]):
    """Written `tenant:value,tenant:value`. The tenant `*` is every tenant."""

    def of(self, tenant: str) -> list[str]:
        return [value for owner, value in self if owner in (tenant, "*")]


def each(form: str, pattern: str) -> PlainValidator:
    """Reads a setting whose values fit `pattern`. `form` describes them to one who erred."""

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

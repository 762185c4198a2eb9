"""Who acts, and the entries of the audit log with the chain of hashes that links them."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from paribus.config.roles import AccessRole

ActorType: TypeAlias = Literal["key", "sign_on", "anonymous", "service"]

_LONGEST_DETAIL = 32 * 1024


class Actor(NamedTuple):
    name: str
    type: ActorType
    role: AccessRole


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def as_details(details: Mapping[str, Any]) -> str:
    """Spell an entry's details for a script. A very long value is replaced by its hash."""

    def bounded(value: Any) -> Any:
        text = canonical(value)
        return value if len(text) <= _LONGEST_DETAIL else {"sha256": _sha256(text)}

    return canonical({name: bounded(value) for name, value in details.items()})


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

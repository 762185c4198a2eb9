"""Finding a record by part of a name."""

import re
from collections.abc import Iterator

from paribus.schemas.records import Job, Record


def has_name(record: Record, sought: str) -> bool:
    return any(_plain(sought) in _plain(name) for name in _names(record))


def _plain(text: str) -> str:
    """People type a space for a file name's underscore or hyphen."""
    return re.sub(r"[\s_-]+", " ", text).strip().casefold()


def _names(record: Record) -> Iterator[str]:
    """A record's names are its own, those of what it came from, and those of what it is about."""
    related = (getattr(record, field, None) for field in ("source", "model"))
    for one in (record, *related, *(record.names.values() if isinstance(record, Job) else ())):
        for field in ("name", "registered_model"):
            if name := getattr(one, field, None):
                version = getattr(one, "version", None)
                yield from (f"{name} v{version}", f"{name}:{version}") if version else (name,)

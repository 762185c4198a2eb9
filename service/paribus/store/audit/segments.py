"""Old entries of the audit log, as gzipped JSON lines in the blob store."""

import base64
import gzip
import hashlib
import json
import logging
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple, Self

from interpret_core.errors import InputError
from paribus.schemas.audit import canonical
from paribus.store.blobs import Blobs

log = logging.getLogger(__name__)

# An entry's number says which segment holds it, so this is part of the store's format.
SEGMENT_SIZE = 1000
# Any actor and any action may be common, and the two together still rare.
_MARKED = (("actor",), ("action",), ("subject",), ("actor", "action"))


class Segment(NamedTuple):
    """What Redis keeps of a segment. With the times and marks, a search skips most segments."""

    blob: str
    earliest: int
    latest: int
    marks: str

    @classmethod
    def parse(cls, text: str) -> Self:
        blob, earliest, latest, marks = text.split(" ")
        return cls(blob, int(earliest), int(latest), marks)

    def __str__(self) -> str:
        return " ".join(map(str, self))

    @classmethod
    def write(cls, blobs: Blobs, lines: list[str]) -> Self:
        """The name holds the hash, so a store restored to an earlier time overwrites nothing."""
        entries = list(map(json.loads, lines))
        content = gzip.compress("".join(f"{line}\n" for line in lines).encode(), 6, mtime=0)
        tenant, first = entries[0]["tenant"], entries[0]["id"]
        blob = f"audit/{tenant}.{first:012}.{hashlib.sha256(content).hexdigest()}.jsonl.gz"
        with blobs.scratch() as folder:
            (folder / "segment").write_bytes(content)
            blobs.put(blob, folder / "segment")
        times = [milliseconds(datetime.fromisoformat(entry["at"])) for entry in entries]
        marks = sorted({mark for entry in entries for mark in marks_of(entry)})
        return cls(blob, min(times), max(times), "".join(marks))

    def read(self, blobs: Blobs) -> list[str]:
        try:
            content = blobs.read(self.blob)
        except FileNotFoundError:
            raise self._lost("missing_blob", "missing") from None
        if hashlib.sha256(content).hexdigest() != self.blob.split(".")[-3]:
            raise self._lost("damaged_blob", "damaged: it does not match its hash")
        return gzip.decompress(content).decode().split("\n")[:-1]

    def _lost(self, code: str, cause: str) -> InputError:
        log.error("The blob %s is %s", self.blob, cause)
        return InputError(
            code,
            f"The audit log's file {self.blob} is {cause}. Ask the operator to restore it from a "
            "backup.",
        )


def marks_of(fields: Mapping[str, str]) -> list[str]:
    """Return four letters for each value that can be searched for. A false match costs a read."""
    values = ([(name, fields[name]) for name in one] for one in _MARKED if fields.keys() >= {*one})
    digests = (hashlib.sha256(canonical(value).encode()).digest() for value in values)
    return [base64.b64encode(digest[:3]).decode() for digest in digests]


def milliseconds(time: datetime) -> int:
    return round(time.timestamp() * 1000)

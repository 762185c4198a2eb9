"""How results and pages are stored: compressed with Zstandard, in Redis or in a file."""

import json
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from paribus.schemas.records import Fields
from paribus.store.blobs import RESULTS, blob_address, sha256_of

Packed: TypeAlias = bytes | Path

# The names of a job's files. Those of pages, pictures and units are made where they are used.
RESULT, TABLE, ROWS, FINDINGS = "result", "table", "rows", "findings"
RESERVATION_MS = 3600 * 1000
CHUNK_BYTES = 2**20
# Up to this size of JSON, a gateway may hold a whole result in its own memory.
SMALL_BYTES = 2 * 2**20

_MAGIC = b"\x28\xb5\x2f\xfd"
# Higher levels gain little on digits, and take many times as long.
_LEVEL = 5


def pack(content: bytes) -> bytes:
    return bytes(pa.Codec("zstd", _LEVEL).compress(content, asbytes=True))


def unpacked_chunks(packed: Packed) -> Iterator[bytes]:
    """A file is opened at once, so it may be deleted while the chunks are read."""
    raw: Any = pa.BufferReader(packed) if isinstance(packed, bytes) else pa.OSFile(str(packed))
    is_compressed = raw.read(len(_MAGIC)) == _MAGIC  # not Parquet, nor the first format's JSON
    raw.seek(0)
    stream = pa.CompressedInputStream(raw, "zstd") if is_compressed else raw
    return iter(lambda: stream.read(CHUNK_BYTES), b"")


def unpack(packed: Packed) -> bytes:
    return b"".join(unpacked_chunks(packed))


def unpack_small(packed: Packed) -> bytes | None:
    """Gives the content, or None if it has more than `SMALL_BYTES`."""
    content = b""
    for chunk in unpacked_chunks(packed):
        content += chunk
        if len(content) > SMALL_BYTES:
            return None
    return content


def new_blob(tenant: str, file: Path) -> dict[str, Any]:
    """Describes a file for the scripts. Its name is never used again, like an upload's."""
    name = f"{RESULTS}/{blob_address(tenant, sha256_of(file))}-{secrets.token_hex(8)}"
    return {"blob": name, "bytes": file.stat().st_size}


def blob_fields(tenant: str, job_id: str, entry: str) -> Fields:
    """Turns an entry in the job's list of files into what `Blobs.checked` takes."""
    return {"tenant": tenant, "kind": "job", "id": job_id, "blob": json.loads(entry)["blob"]}

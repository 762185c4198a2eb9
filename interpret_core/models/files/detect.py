"""Tell a model file's format from its content, without loading it."""

import bz2
import lzma
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from interpret_core.errors import InputError, listing
from interpret_core.models.families import FORMATS
from interpret_core.models.loading.checks import unreadable

_HEAD_BYTES = 1024**2
_PICKLE = re.compile(rb"\x80[\x02-\x05]|c[\w.]+\r?\n\w+\r?\n|\([dl]p\d+\n|ZF0x")
_LZ4 = b"\x04\x22\x4d\x18"
_DUMP = re.compile(rb'^binf|"tree_info"|"nodeid"')
_ACCEPTED = [
    "a skops file (skops.io.dump)",
    *(one.DESCRIPTION for one in FORMATS.values()),
    "a zip of an MLflow model's folder",
]
_FORMATS = f"Send {', '.join(_ACCEPTED[:-1])} or {_ACCEPTED[-1]}."


def detect_model_format(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head:
        raise unreadable(f"The model file is empty. {_FORMATS}")
    if head.startswith(b"PK\x03\x04"):
        return _zip_format(path)
    for name, known in FORMATS.items():
        if known.START.match(head):
            return name
    unpacked = _unpack_start(head)
    if head.startswith(_LZ4) or _PICKLE.match(unpacked or head):
        return "pickle"
    if unpacked:
        raise unreadable(f"The model file is compressed. Unpack it first. {_FORMATS}")
    if _DUMP.search(head):
        raise unreadable(
            "The file is a booster's dump or its old binary format, which cannot be loaded. "
            + _FORMATS
        )
    raise unreadable(f"The file is not a model in a known format. {_FORMATS}")


def _zip_format(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except Exception as error:  # zipfile raises many types for damaged bytes.
        raise unreadable("The model file is damaged or cut short. Save it again.") from error
    if any(name.rpartition("/")[2] == "MLmodel" for name in names):
        return "mlflow"
    if "schema.json" not in names:
        raise unreadable(f"The file is a zip of {listing(names, 3)}, not a model. {_FORMATS}")
    return "skops"


def _unpack_start(head: bytes) -> bytes:
    """The first bytes under any of joblib's compressions."""
    with suppress(zlib.error):
        return zlib.decompressobj(wbits=zlib.MAX_WBITS | 32).decompress(head, 256)
    with suppress(OSError):
        return bz2.BZ2Decompressor().decompress(head, 256)
    with suppress(lzma.LZMAError):
        return lzma.LZMADecompressor(memlimit=128 * 1024**2).decompress(head, 256)
    return b""


def pickled() -> InputError:
    return InputError(
        "pickled_model",
        "The file is a pickle or joblib file. Loading one can run any code, so the service does "
        "that, in a sandbox, only for the tenants in the operator's PARIBUS_PICKLE_TENANTS, and "
        "the paribus command only with --trust. A model of scikit-learn's own classes, with no "
        "lambda or pandas Index in it, can also be converted where it was trained:\n"
        "    import joblib, skops.io\n"
        '    skops.io.dump(joblib.load("model.pkl"), "model.skops")',
    )

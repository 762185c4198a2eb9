"""Checking a decision's evidence without a service.

The zip may come from anyone. Nothing is extracted, and only two small files are parsed.
"""

import hashlib
import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic import BaseModel, ValidationError

from interpret_core.errors import InputError, listing
from paribus.schemas.evidence import CARD, DECISION, FORMAT, MANIFEST, Manifest, report_path
from paribus.schemas.gate import GateDecision

M = TypeVar("M", bound=BaseModel)

_MOST_FILES, _MOST_BYTES, _MOST_PARSED_BYTES = 1000, 2**30, 16 * 2**20
_PATH = re.compile(r"(reports/)?\w[\w-]*\.(json|html)", re.ASCII)
# The other methods of compression can unpack far more than a file declares.
_METHODS = (ZIP_STORED, ZIP_DEFLATED)
_ENCRYPTED, _FILE_TYPE, _REGULAR_FILE = 0x1, 0o170000, 0o100000


class Verified(NamedTuple):
    decision: GateDecision
    """Its `sha256` is that of the decision.json in the zip."""
    n_files: int
    deleted: list[str]
    """The jobs whose results the decision names and the zip lacks."""
    roles: dict[str, str]
    """What each of the given files was in the decision, such as `model` or `dataset`."""


def verify(
    path: str | os.PathLike[str],
    sha256: str | None = None,
    files: Iterable[str | os.PathLike[str]] = (),
) -> Verified:
    """Raise an `InputError` unless the zip's files agree with its manifest and its decision.

    `sha256` is the decision's hash from a source that you trust. `files` are models or tables
    that the decision must name by their hashes.
    """
    with Path(path).open("rb") as file:
        try:
            with ZipFile(file) as archive:
                _require_harmless(archive)
                manifest = _parsed(archive, MANIFEST, Manifest)
                hashes = _checked_hashes(archive, manifest)
                decision = _parsed(archive, DECISION, GateDecision)
        except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise _fault("The file is no zip, or is damaged.") from None
    decision.sha256 = hashes[DECISION]
    if sha256 is not None and sha256.strip().lower() != decision.sha256:
        raise _fault(f"The decision has the hash {decision.sha256}, and not the one you gave.")
    if decision.id != manifest.decision:
        raise _fault("The manifest is that of another decision.")
    deleted = _check_results(decision, hashes, manifest.deleted)
    roles = {str(one): _role(decision, Path(one)) for one in files}
    return Verified(decision, len(hashes), deleted, roles)


def _fault(message: str) -> InputError:
    return InputError("invalid_evidence", message)


def _require_harmless(archive: ZipFile) -> None:
    """Whoever has verified a zip will unpack it, so it may hold only plain files in one folder."""
    entries = archive.infolist()
    if len(entries) > _MOST_FILES or sum(one.file_size for one in entries) > _MOST_BYTES:
        raise _fault(f"Evidence has at most {_MOST_FILES:,} files and 1 GiB, and this has more.")
    if len({one.filename.lower() for one in entries}) < len(entries):
        raise _fault("The zip has two files of one name.")
    for one in entries:
        is_plain = (one.external_attr >> 16) & _FILE_TYPE in (0, _REGULAR_FILE)
        # Programs that pack a folder again give it an entry of its own.
        if one.orig_filename != "reports/" and not (
            is_plain and _PATH.fullmatch(one.orig_filename)
        ):
            raise _fault(f"{one.orig_filename[:100]!r} does not belong in evidence.")
        if one.compress_type not in _METHODS or one.flag_bits & _ENCRYPTED:
            raise _fault(f"{one.filename[:100]!r} is encrypted or packed in an unusual way.")


def _parsed(archive: ZipFile, name: str, kind: type[M]) -> M:
    if name not in archive.namelist():
        raise _fault(f"The zip has no {name}.")
    if archive.getinfo(name).file_size > _MOST_PARSED_BYTES:
        raise _fault(f"{name} is larger than any that Paribus writes.")
    try:
        with archive.open(name) as file:
            # A later release may add fields.
            return kind.model_validate_json(file.read(_MOST_PARSED_BYTES), extra="ignore")
    except ValidationError:
        raise _fault(f"{name} is not as Paribus writes it.") from None


def _checked_hashes(archive: ZipFile, manifest: Manifest) -> dict[str, str]:
    if manifest.format != FORMAT:
        raise _fault(f"This evidence has format {manifest.format}. Upgrade Paribus to verify it.")
    names = set(archive.namelist()) - {MANIFEST, "reports/"}
    if missing := (manifest.files.keys() | {DECISION, CARD}) - names:
        raise _fault(f"The zip lacks {listing(sorted(name[:100] for name in missing))}.")
    if added := names - manifest.files.keys():
        raise _fault(f"The manifest does not list {listing(sorted(added))}.")
    for name in sorted(names):
        with archive.open(name) as file:
            digest = hashlib.sha256()
            while chunk := file.read(2**20):
                digest.update(chunk)
        if digest.hexdigest() != manifest.files[name]:
            raise _fault(f"{name} has been changed: its hash is not the one in the manifest.")
    return manifest.files


def _check_results(decision: GateDecision, hashes: dict[str, str], deleted: list[str]) -> list[str]:
    """Hold the results against the decision, and list the jobs that have none here."""
    expected, absent = {DECISION, CARD}, []
    for check in decision.checks:
        if not (check.job and check.result_sha256):
            continue
        result, page = (report_path(check.method, check.job, end) for end in ("json", "html"))
        if check.job in deleted:
            absent.append(check.job)
        elif result not in hashes or page not in hashes:
            raise _fault(f"The zip lacks the report of {check.job[:100]}.")
        elif hashes[result] != check.result_sha256:
            raise _fault(f"{result} is not the result that the decision was made on.")
        else:
            expected |= {result, page}
    if added := hashes.keys() - expected:
        raise _fault(f"The decision does not rest on {listing(sorted(added))}.")
    return absent


def _role(decision: GateDecision, path: Path) -> str:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    for check in decision.checks:
        for role, one in check.inputs.items():
            if one.sha256 == sha256:
                return role
    raise _fault(f"{path} is none of the files that the decision was made on.")

"""The folder of an MLflow model, as the zip in which it is uploaded and stored."""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from interpret_core.errors import InputError, listing
from interpret_core.limits import Limits
from paribus.schemas.mlflow.mlmodel import MOST_BYTES, MlModel, Unreadable, read_mlmodel

MOST_FILES = 10_000


@dataclass(frozen=True)
class MlflowFolder:
    zip: Path
    # Where `MLmodel` lies in it: nothing, or a path with a final slash.
    root: str
    model: MlModel
    requirements: str

    @classmethod
    def read(cls, file: Path, limits: Limits) -> Self:
        """Read a file whose format is `mlflow`."""
        with _opened(file) as archive:
            members, names = archive.infolist(), set(archive.namelist())
            limits.check_bytes(sum(member.file_size for member in members))
            _require_bounded(members)
            root = _root(names)
            model = read_mlmodel(_start_of(archive, f"{root}MLmodel"))
            if model.file and root + model.file not in names:
                raise _unreadable(f"The model's folder lacks {model.file!r}. Zip all of it.")
            listed = f"{root}requirements.txt"
            requirements = _start_of(archive, listed) if listed in names else b""
        return cls(file, root, model, requirements.decode(errors="replace"))

    @contextmanager
    def model_file(self) -> Iterator[Path]:
        """Make a temporary copy of the one file that holds the model."""
        with TemporaryDirectory() as scratch:
            copy = Path(scratch, "model")
            with _opened(self.zip) as archive, copy.open("wb") as target:
                shutil.copyfileobj(archive.open(f"{self.root}{self.model.file}"), target)
            yield copy


def pack(folder: Path, file: Path) -> None:
    """Equal folders give equal bytes, so that a version's hash stays the same."""
    with zipfile.ZipFile(file, "w") as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            member = zipfile.ZipInfo(path.relative_to(folder).as_posix())
            member.file_size = path.stat().st_size
            with path.open("rb") as source, archive.open(member, "w") as target:
                shutil.copyfileobj(source, target)


@contextmanager
def as_file(path: Path) -> Iterator[Path]:
    """Give a file as it is, or a model's folder as a zip."""
    if not path.is_dir():
        yield path
        return
    if not (path / "MLmodel").is_file():
        raise _unreadable(f"{path} is a folder without an MLmodel file. Name the model's file.")
    with TemporaryDirectory() as scratch:
        pack(path, file := Path(scratch, "model.zip"))
        yield file


@contextmanager
def _opened(file: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except Unreadable as error:
        raise InputError(*error.args) from None
    except (InputError, OSError, MemoryError):
        raise
    except Exception as error:  # zipfile raises many types for damaged bytes.
        raise _unreadable("The zip is damaged or encrypted. Zip the folder again.") from error


def _require_bounded(members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MOST_FILES:
        raise _unreadable(f"The zip has more than {MOST_FILES:,} files. Zip only the model's.")
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise _unreadable(
            "The zip uses a compression whose unpacked size cannot be bounded. Zip the folder "
            "again with the usual one, deflate."
        )


def _root(names: set[str]) -> str:
    """Take the outermost MLmodel file, since a model's artifacts may hold other models."""
    roots = [name.removesuffix("MLmodel") for name in names if Path(name).name == "MLmodel"]
    depth = min(root.count("/") for root in roots)
    first, *others = outermost = sorted(root for root in roots if root.count("/") == depth)
    if others:
        raise _unreadable(f"The zip holds several models, in {listing(outermost)}. Zip just one.")
    if first.startswith("/") or ".." in Path(first).parts:
        raise _unreadable("The zip's paths lead out of it. Zip the folder from inside.")
    return first


def _start_of(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(MOST_BYTES)


def _unreadable(message: str) -> InputError:
    return InputError("unreadable_model", message)

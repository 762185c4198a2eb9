"""What Paribus asks of a model registry.

MLflow's process imports this too, so it imports nothing of the library, which takes seconds.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Address:
    """A `name` with a `version` or an `alias`, a `run_id` with a `path`, or a `model_id`."""

    name: str | None = None
    version: int | None = None
    alias: str | None = None
    run_id: str | None = None
    path: str | None = None
    model_id: str | None = None


@dataclass(frozen=True)
class Download:
    """`file` is the model's one file, or a folder if a sandbox could need all its files."""

    file: Path
    version: int | None
    run_id: str | None
    flavor: str
    signature: list[dict[str, str]] | None


@dataclass(frozen=True)
class ListedVersion:
    name: str
    number: int
    created: int
    """The time of its creation, in milliseconds."""


@dataclass(frozen=True)
class DescribedVersion(ListedVersion):
    tags: dict[str, str]
    """The version's own tags, which override those of its registered model."""
    aliases: dict[str, int]
    """Every alias of its registered model, with the version that has it."""


@dataclass(frozen=True)
class Page(Generic[T]):
    items: T
    next_token: str | None
    is_newest_first: bool = False


class Registry(Protocol):
    """These calls block. The gateway makes them through `MlflowConnection`."""

    def download(
        self, address: Address, folder: Path, most_bytes: int, *, may_run: bool, builds: bool
    ) -> Download:
        """`may_run` says that pickles are allowed, and `builds` that runtimes are built."""

    def download_example(self, address: Address, folder: Path, most_bytes: int) -> Path | None:
        """Fetch the model's input example as JSON, if it has one."""

    def list_versions(self, token: str | None) -> Page[list[ListedVersion]]:
        """Give the versions that are ready, with the newest first if the registry can."""

    def list_aliases(self, token: str | None) -> Page[dict[str, dict[str, int]]]:
        """Give each registered model's aliases, with the versions that have them."""

    def describe_version(self, name: str, version_or_alias: int | str) -> DescribedVersion: ...

    def add_to_run(
        self, run_id: str, folder: Path, path: str, metrics: dict[str, float], time: int
    ) -> str:
        """Store the folder's files under `path`, and the metrics. Returns a link to the files."""

    def set_tags(
        self, name: str, version: int, run_id: str | None, prefix: str, tags: dict[str, str | None]
    ) -> None:
        """Replace the tags in their order, unless a later job has set them."""

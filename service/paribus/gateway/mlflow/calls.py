"""Finding and downloading models with MLflow's own client. Only MLflow's process imports this."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from paribus.gateway.mlflow.artifacts import download, download_all
from paribus.gateway.mlflow.interface import Address, Download
from paribus.gateway.mlflow.refusal import Refusal
from paribus.schemas.mlflow.mlmodel import MOST_BYTES, Unreadable, read_mlmodel

_STORES = ("", "file", "s3", "r2", "b2", "gs", "wasbs", "abfss", "dbfs")
_UNKNOWN = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE", "ENDPOINT_NOT_FOUND")


class ModelFiles:
    def __init__(self, url: str, tracking_url: str) -> None:
        self._url, self._registry_url = tracking_url, url
        self._client = MlflowClient(tracking_url, url)

    def download(
        self, address: Address, folder: Path, most_bytes: int, *, may_run: bool, builds: bool
    ) -> Download:
        location, version, run_id = self._locate(address)
        store, sizes = self._store(location), self._sizes(location)
        if "MLmodel" not in sizes:
            raise _missing("There is no MLmodel file in the model's artifacts. Check the uri")
        text = download(store, sizes, "MLmodel", folder, MOST_BYTES, "Log the model again.")
        try:
            model = read_mlmodel(text.read_bytes())
        except Unreadable as error:
            raise Refusal(*error.args) from None
        if model.is_code and not may_run:
            raise Refusal("pickled_model", model.refusal())
        if model.file and model.file not in sizes:
            raise _missing(f"The model's artifacts lack {model.file!r}. Log the model again")
        if model.file and not (may_run and (model.is_code or model.code or builds)):
            file = download(store, sizes, model.file, folder, most_bytes)
        else:
            download_all(store, file := folder / "artifacts", most_bytes)
        return Download(file, version, run_id, model.flavor, model.signature)

    def _locate(self, address: Address) -> tuple[str, int | None, str | None]:
        """Find where the model's artifacts are, and its version and run if it has them."""
        name, version, run_id = address.name, address.version, address.run_id
        if name:
            version = self._aliased(name, address.alias) if address.alias else version
            run_id = self._version(name, version).run_id
            location = self._version_location(name, version)
            if location.startswith("runs:/"):
                source_run, _, path = location.removeprefix("runs:/").partition("/")
                location, run_id = self._in_run(source_run, path), run_id or source_run
        elif run_id:
            location = self._in_run(run_id, address.path or "")
        else:
            with _if_unknown(f"MLflow has no logged model {address.model_id!r}. Check the uri"):
                logged = self._client.get_logged_model(str(address.model_id))
            location, run_id = logged.artifact_location, logged.source_run_id
        return location, version, run_id or None

    def _aliased(self, name: str, alias: str) -> int:
        with _if_unknown(f"MLflow has no registered model {name!r}. Check its name"):
            aliases = self._aliases(self._client.get_registered_model(name))
        alias = "latest" if alias.lower() == "latest" else alias
        if alias not in aliases:
            close = difflib.get_close_matches(alias, aliases, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else "Set it, or name a version."
            raise Refusal("unknown_alias", f"{name!r} has no alias {alias!r}. {advice}")
        return aliases[alias]

    def _aliases(self, registered_model: Any) -> dict[str, int]:
        """The aliases include `latest`, which MLflow reserves for the highest version."""
        aliases = {alias: int(version) for alias, version in registered_model.aliases.items()}
        numbers = self._version_numbers(registered_model)
        return aliases | ({"latest": max(numbers)} if numbers else {})

    def _version_numbers(self, registered_model: Any) -> list[int]:
        return [int(one.version) for one in registered_model.latest_versions or ()]

    def _version_location(self, name: str, version: int | None) -> str:
        return str(self._client.get_model_version_download_uri(name, str(version)))

    def _version(self, name: str, version: int | None) -> Any:
        with _if_unknown(f"MLflow has no version {version} of a model {name!r}. Check both"):
            return self._client.get_model_version(name, str(version))

    def _run(self, run_id: str) -> Any:
        with _if_unknown(f"MLflow has no run {run_id!r}. Check its id"):
            return self._client.get_run(run_id)

    def _in_run(self, run_id: str, path: str) -> str:
        """Since MLflow 3, a model that a run logs is kept apart from the run's own artifacts."""
        run = self._run(run_id).info
        location = f"{run.artifact_uri}/{path}".rstrip("/")
        if "MLmodel" in self._sizes(location):
            return location
        page, absent = None, f"The run {run_id} has no model at {path!r}. Check the path"
        while page is None or page.token:
            with _if_unknown(absent):  # MLflow 2 has no logged models.
                page = self._client.search_logged_models(
                    [run.experiment_id],
                    f"source_run_id = '{run.run_id}'",
                    page_token=page and page.token,
                )
            for logged in page:  # The newest comes first.
                if logged.name == path:
                    return str(logged.artifact_location)
        raise _missing(absent)

    def _sizes(self, location: str) -> dict[str, int]:
        files = self._store(location).list_artifacts()
        return {file.path: file.file_size or 0 for file in files if not file.is_dir}

    def _store(self, location: str) -> Any:
        """MLflow's client would send its credentials to any host that a registry's user names."""
        given, own = urlsplit(location), urlsplit(self._url)
        is_served = given.scheme == "mlflow-artifacts" and given.netloc in ("", own.netloc)
        if not (is_served or location.startswith(f"{self._url}/") or given.scheme in _STORES):
            raise Refusal(
                "forbidden",
                "The artifacts are on a host other than PARIBUS_MLFLOW_URL, which is not called. "
                "Keep them on that server, in an object store or in a shared folder.",
            )
        return get_artifact_repository(
            location, tracking_uri=self._url, registry_uri=self._registry_url
        )


def _missing(detail: str) -> Refusal:
    return Refusal("not_found", f"{detail}.")


@contextmanager
def _if_unknown(detail: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code in _UNKNOWN:
            raise _missing(detail) from None
        raise

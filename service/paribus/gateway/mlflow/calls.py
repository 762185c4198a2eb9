"""What MLflow's own client is asked to do. Only MLflow's process imports this."""

import difflib
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from paribus.gateway.mlflow.mlmodel import describe
from paribus.gateway.mlflow.refusal import Refusal

_MLMODEL_BYTES = 4 * 1024**2
_STORES = ("", "file", "s3", "r2", "b2", "gs", "wasbs", "abfss", "dbfs")
_UNKNOWN = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE", "ENDPOINT_NOT_FOUND")


class Calls:
    def __init__(self, url: str) -> None:
        self._url, self._client = url, MlflowClient(url, url)

    def fetch(self, address: dict[str, Any], folder: str, most: int) -> dict[str, Any]:
        """Download the model's one file to `folder`, and say what it is."""
        location, origin = self._locate(**address)
        store, sizes = self._store(location), self._sizes(location)
        if "MLmodel" not in sizes:
            raise _missing("There is no MLmodel file in the model's artifacts. Check the uri")
        advice = "Log a smaller one, or ask the operator to raise PARIBUS_MAX_UPLOAD_BYTES."
        text = _download(store, sizes, "MLmodel", folder, _MLMODEL_BYTES, "Log the model again.")
        flavor, name, signature = describe(text.read_bytes())
        if name not in sizes:
            raise _missing(f"The model's artifacts lack {name!r}. Log the model again")
        _download(store, sizes, name, folder, most, advice)
        return origin | {"flavor": flavor, "signature": signature, "file": name}

    def _locate(
        self,
        name: str | None = None,
        version: int | None = None,
        alias: str | None = None,
        run_id: str | None = None,
        path: str | None = None,
        model_id: str | None = None,
    ) -> tuple[str, dict[str, Any]]:
        if name:
            version = self._aliased(name, alias) if alias else version
            run_id = self._version(name, version).run_id
            location = self._client.get_model_version_download_uri(name, str(version))
            if location.startswith("runs:/"):
                source_run, _, path = location.removeprefix("runs:/").partition("/")
                location, run_id = self._in_run(source_run, path), run_id or source_run
        elif run_id:
            location = self._in_run(run_id, path or "")
        else:
            with _if_unknown(f"MLflow has no logged model {model_id!r}. Check the uri"):
                logged = self._client.get_logged_model(str(model_id))
            location, run_id = logged.artifact_location, logged.source_run_id
        return location, {"registered_model": name, "version": version, "run_id": run_id or None}

    def _aliased(self, name: str, alias: str) -> int:
        with _if_unknown(f"MLflow has no registered model {name!r}. Check its name"):
            aliases = aliases_of(self._client.get_registered_model(name))
        alias = "latest" if alias.lower() == "latest" else alias
        if alias not in aliases:
            close = difflib.get_close_matches(alias, aliases, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else "Set it, or name a version."
            raise Refusal("unknown_alias", f"{name!r} has no alias {alias!r}. {advice}")
        return aliases[alias]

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
            with _if_unknown(absent):  # as MLflow 2 does not know the question
                page = self._client.search_logged_models(
                    [run.experiment_id],
                    f"source_run_id = '{run.run_id}'",
                    page_token=page and page.token,
                )
            for logged in page:  # the newest comes first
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
        return get_artifact_repository(location, tracking_uri=self._url, registry_uri=self._url)


def aliases_of(registered_model: Any) -> dict[str, int]:
    """With `latest`, which MLflow reserves for the highest version and does not list."""
    aliases = {alias: int(version) for alias, version in registered_model.aliases.items()}
    newest = [int(one.version) for one in registered_model.latest_versions or ()]
    return aliases | ({"latest": max(newest)} if newest else {})


def _download(
    store: Any, sizes: dict[str, int], name: str, folder: str, most: int, advice: str
) -> Path:
    too_large = Refusal("too_large", f"The artifact {name} has more than {most:,} bytes. {advice}")
    if sizes[name] > most:
        raise too_large
    # A store may not know the size, or be wrong about it, so the system stops the writing too.
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    if before[0] == resource.RLIM_INFINITY or before[0] > most:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most + 1, before[1]))
    try:
        store.download_artifacts(name, folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        if any(file.stat().st_size > most for file in Path(folder).glob(name)):
            raise too_large
    return Path(folder, name)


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

"""Reading and writing the registry's own records. Only MLflow's process imports this."""

import json
import re
from pathlib import Path
from typing import Any

import yaml
from mlflow.entities import Metric

from paribus.gateway.mlflow.artifacts import download
from paribus.gateway.mlflow.calls import Calls, aliases_of
from paribus.gateway.mlflow.refusal import Refusal

_PAGE_SIZE = 500
_EXAMPLE_BYTES = 64 * 1024**2


class RegistryCalls(Calls):
    def versions(self, token: str | None) -> tuple[list[tuple[str, int, int]], str | None]:
        """One page of names, numbers and times of creation, newest first."""
        page = self._client.search_model_versions(
            max_results=_PAGE_SIZE, order_by=["creation_timestamp DESC"], page_token=token
        )
        ready = [one for one in page if one.status == "READY"]
        return [(one.name, int(one.version), one.creation_timestamp) for one in ready], page.token

    def aliases(self, token: str | None) -> tuple[dict[str, dict[str, int]], str | None]:
        """One page of registered models, each with the versions of its aliases."""
        page = self._client.search_registered_models(max_results=_PAGE_SIZE, page_token=token)
        return {one.name: aliases_of(one) for one in page}, page.token

    def describe_version(
        self, name: str, version: int | None = None, alias: str | None = None
    ) -> dict[str, Any]:
        found = self._version(name, self._aliased(name, alias) if alias else version)
        model = self._client.get_registered_model(name)
        return {
            "name": name,
            "number": int(found.version),
            "created": found.creation_timestamp,
            "tags": dict(model.tags) | found.tags,
            "aliases": aliases_of(model),
        }

    def fetch_example(self, name: str, version: int, folder: str, most: int) -> str | None:
        """The path of the version's input example, as JSON, if it has one."""
        location, _ = self._locate(name, version)
        store, sizes = self._store(location), self._sizes(location)

        def fetched(file: str) -> Path:
            advice = "Log a smaller one, or name a dataset."
            return download(store, sizes, file, folder, min(most, _EXAMPLE_BYTES), advice)

        try:
            about = yaml.safe_load(fetched("MLmodel").read_bytes())["saved_input_example_info"]
            if not re.fullmatch(r"\w[\w.-]*", about["artifact_path"]):
                return None
            if about["type"] not in ("dataframe", "ndarray", "json_object"):
                return None
            example = fetched(about["artifact_path"])
            rows = json.loads(example.read_bytes())
        except (yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
            return None
        if about.get("pandas_orient") == "values":  # a frame whose columns have no names
            example.write_text(json.dumps(rows.get("inputs", rows)["data"]))
        return str(example)

    def store_result(
        self, run_id: str, folder: str, path: str, metrics: dict[str, float], time: int
    ) -> str:
        """Add the folder's files and the metrics to a run, and give the address of the files."""
        run = self._run(run_id).info
        self._store(run.artifact_uri).log_artifacts(folder, path)
        if metrics and run.lifecycle_stage == "active":  # a deleted run takes none
            # MLflow keeps equal values with equal times once, so this can be repeated.
            self._client.log_batch(run_id, [Metric(k, v, time, 0) for k, v in metrics.items()])
        return f"{self._url}/#/experiments/{run.experiment_id}/runs/{run_id}/artifacts/{path}"

    def set_tags(
        self, name: str, version: int, run_id: str | None, prefix: str, tags: dict[str, str | None]
    ) -> None:
        """Unless a later job has set them. The last tag is never there without the rest."""
        found = self._version(name, version)
        if run_id and found.run_id and found.run_id != run_id:
            raise Refusal(
                "not_found", f"Version {version} of {name!r} is now another model. Import it again."
            )
        held = {tag: found.tags[prefix + tag] for tag in tags if prefix + tag in found.tags}
        is_copied = held.get("model", tags["model"]) != tags["model"]
        if not is_copied and held.get("submitted_at", "") > (tags["submitted_at"] or ""):
            return
        for tag in reversed(held):
            self._client.delete_model_version_tag(name, str(version), prefix + tag)
        for tag, value in tags.items() if tags["status"] else ():
            if value is not None:
                self._client.set_model_version_tag(name, str(version), prefix + tag, value)

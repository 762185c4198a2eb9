"""Reading and writing the registry's own records. Only MLflow's process imports this."""

import json
import re
from pathlib import Path

import yaml
from mlflow.entities import Metric

from paribus.gateway.mlflow.artifacts import download
from paribus.gateway.mlflow.calls import ModelFiles
from paribus.gateway.mlflow.interface import Address, DescribedVersion, ListedVersion, Page
from paribus.gateway.mlflow.refusal import Refusal

_PAGE_SIZE = 500
_EXAMPLE_BYTES = 64 * 1024**2


class MlflowRegistry(ModelFiles):
    """This implements `interface.Registry`, which describes the methods."""

    def list_versions(self, token: str | None) -> Page[list[ListedVersion]]:
        page = self._client.search_model_versions(
            max_results=_PAGE_SIZE, order_by=["creation_timestamp DESC"], page_token=token
        )
        ready = [one for one in page if one.status == "READY"]
        listed = [ListedVersion(v.name, int(v.version), v.creation_timestamp) for v in ready]
        return Page(listed, page.token, is_newest_first=True)

    def list_aliases(self, token: str | None) -> Page[dict[str, dict[str, int]]]:
        page = self._client.search_registered_models(max_results=_PAGE_SIZE, page_token=token)
        return Page({one.name: self._aliases(one) for one in page}, page.token)

    def describe_version(self, name: str, version_or_alias: int | str) -> DescribedVersion:
        which = version_or_alias
        number = self._aliased(name, which) if isinstance(which, str) else which
        found, model = self._version(name, number), self._client.get_registered_model(name)
        tags = dict(model.tags) | found.tags
        return DescribedVersion(name, number, found.creation_timestamp, tags, self._aliases(model))

    def download_example(self, address: Address, folder: Path, most_bytes: int) -> Path | None:
        location, *_ = self._locate(address)
        store, sizes = self._store(location), self._sizes(location)

        def fetched(file: str) -> Path:
            advice = "Log a smaller one, or name a dataset."
            return download(store, sizes, file, folder, min(most_bytes, _EXAMPLE_BYTES), advice)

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
        if about.get("pandas_orient") == "values":  # The frame's columns have no names.
            example.write_text(json.dumps(rows.get("inputs", rows)["data"]))
        return example

    def add_to_run(
        self, run_id: str, folder: Path, path: str, metrics: dict[str, float], time: int
    ) -> str:
        run = self._run(run_id).info
        self._store(run.artifact_uri).log_artifacts(str(folder), path)
        if metrics and run.lifecycle_stage == "active":  # A deleted run takes no metrics.
            # MLflow keeps equal values with equal times once, so this can be repeated.
            self._client.log_batch(run_id, [Metric(k, v, time, 0) for k, v in metrics.items()])
        return f"{self._experiments_page()}/{run.experiment_id}/runs/{run_id}/artifacts/{path}"

    def set_tags(
        self, name: str, version: int, run_id: str | None, prefix: str, tags: dict[str, str | None]
    ) -> None:
        found = self._version(name, version)
        if run_id and found.run_id and found.run_id != run_id:
            raise Refusal(
                "not_found", f"Version {version} of {name!r} is now another model. Import it again."
            )
        keys = {tag: self._tag_key(prefix + tag) for tag in tags}
        held = {tag: found.tags[key] for tag, key in keys.items() if key in found.tags}
        is_copied = held.get("model", tags["model"]) != tags["model"]
        if not is_copied and held.get("submitted_at", "") > (tags["submitted_at"] or ""):
            return
        for tag in reversed(held):
            self._client.delete_model_version_tag(name, str(version), keys[tag])
        for tag, value in tags.items() if tags["status"] else ():
            if value is not None:
                self._client.set_model_version_tag(name, str(version), keys[tag], value)

    def _tag_key(self, key: str) -> str:
        return key

    def _experiments_page(self) -> str:
        return f"{self._url}/#/experiments"

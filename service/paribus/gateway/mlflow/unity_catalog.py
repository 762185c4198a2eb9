"""Where Unity Catalog differs from MLflow's own registry. Only MLflow's process imports this."""

from dataclasses import replace
from typing import Any

from mlflow.store.artifact.unity_catalog_models_artifact_repo import (
    UnityCatalogModelsArtifactRepository,
)
from mlflow.utils.databricks_utils import get_databricks_host_creds

from paribus.gateway.mlflow.interface import DescribedVersion, ListedVersion, Page
from paribus.gateway.mlflow.registry_calls import MlflowRegistry

# Each model of a page costs requests of its own.
_PAGE_SIZE = 20


class UnityCatalog(MlflowRegistry):
    def list_versions(self, token: str | None) -> Page[list[ListedVersion]]:
        """Its search takes one model at a time, and cannot be ordered."""
        page = self._client.search_registered_models(max_results=_PAGE_SIZE, page_token=token)
        versions = [version for model in page for version in self._versions(model.name)]
        return Page(versions, page.token or None)

    def list_aliases(self, token: str | None) -> Page[dict[str, dict[str, int]]]:
        """Its search gives no aliases."""
        page = self._client.search_registered_models(max_results=_PAGE_SIZE, page_token=token)
        models = (self._client.get_registered_model(one.name) for one in page)
        return Page({model.name: self._aliases(model) for model in models}, page.token or None)

    def describe_version(self, name: str, version_or_alias: int | str) -> DescribedVersion:
        found = super().describe_version(name, version_or_alias)
        own = {
            key.replace("_", ".", 1): value
            for key, value in found.tags.items()
            if key.startswith("paribus_")
        }
        return replace(found, tags=found.tags | own)

    def _tag_key(self, key: str) -> str:
        """It refuses a key with a dot."""
        return key.replace(".", "_")

    def _version_numbers(self, registered_model: Any) -> list[int]:
        return [version.number for version in self._versions(registered_model.name)]

    def _versions(self, name: str) -> list[ListedVersion]:
        quote = '"' if "'" in name else "'"
        found: list[ListedVersion] = []
        token = None
        while True:
            page = self._client.search_model_versions(
                f"name={quote}{name}{quote}", max_results=1000, page_token=token
            )
            ready = (one for one in page if one.status == "READY")
            found += [ListedVersion(name, int(v.version), v.creation_timestamp) for v in ready]
            if not (token := page.token):
                return found

    def _version_location(self, name: str, version: int | None) -> str:
        return f"models:/{name}/{version}"

    def _store(self, location: str) -> Any:
        """A version's files need credentials that the catalog issues for that version."""
        if location.startswith("models:/"):
            return UnityCatalogModelsArtifactRepository(location, self._registry_url, self._url)
        return super()._store(location)

    def _experiments_page(self) -> str:
        return f"{get_databricks_host_creds(self._url).host.rstrip('/')}/ml/experiments"

"""Fetching a model's file from MLflow. From then on it is treated as an upload."""

from pathlib import Path

from paribus.gateway.context import Caller
from paribus.gateway.mlflow.addresses import parse_uri, require_access
from paribus.schemas.records import ModelSource
from paribus.store.blobs import require_room


async def fetch_model(call: Caller, uri: str, folder: Path) -> tuple[Path, ModelSource]:
    parts, tenant = call
    address = parse_uri(uri)
    require_access(parts.settings, tenant, address.get("name"))
    require_room(folder)
    most = parts.settings.max_upload_bytes
    found = await parts.registry.ask("fetch", address=address, folder=str(folder), most=most)
    return folder / found.pop("file"), ModelSource(uri=uri, **found)

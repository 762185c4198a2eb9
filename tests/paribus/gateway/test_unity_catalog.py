"""MLflow's real client, against a stand-in that keeps Unity Catalog's rules."""

import json
import os
import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from paribus.config.launch_settings import LaunchSettings
from paribus.gateway.mlflow import child
from paribus.gateway.mlflow.interface import Address
from tests.helpers.servers import TOKEN, Handler, listening

# Each version's time of creation, in no order.
MODELS = {"main.risk.old": {1: 100}, "main.risk.credit": {2: 900, 1: 300, 3: 950}}
FILES = {
    "MLmodel": b"flavors: {sklearn: {pickled_model: model.skops, serialization_format: skops}}",
    "model.skops": b"the second version",
}


class Catalog(Handler):
    """Its pages hold one item. Searches give no aliases, and versions are found only by model."""

    def handle_body(self, body):
        url = urlsplit(self.path)
        asked = dict(parse_qsl(url.query)) | json.loads(body or "{}")
        if url.path.startswith("/api/2.0/fs/"):
            return self.files(url.path)
        if self.headers["authorization"] != f"Bearer {TOKEN}":
            return self.reply(404)
        try:
            self.json(200, self.registry(url.path.rpartition("unity-catalog/")[2], asked))
        except KeyError:
            self.json(404, {"error_code": "RESOURCE_DOES_NOT_EXIST"})
        except ValueError:
            self.json(400, {"error_code": "INVALID_PARAMETER_VALUE"})

    do_HEAD = Handler.answer

    def json(self, status, value):
        self.reply(status, json.dumps(value).encode(), **{"content-type": "application/json"})

    def registry(self, route, asked):
        def page(field, items):
            place = int(asked.get("page_token") or 0)
            token = str(place + 1) if place + 1 < len(items) else ""
            return {field: items[place : place + 1], "next_page_token": token}

        def version(name, number):
            facts = {"name": name, "version": str(number), "status": "READY"}
            return facts | {"creation_timestamp": MODELS[name][int(number)]}

        tags = self.server.tags
        match route:
            case "registered-models/search":
                return page("registered_models", [{"name": name} for name in MODELS])
            case "registered-models/get":
                aliases = [{"alias": "champion", "version": "2"}] * (len(MODELS[asked["name"]]) > 1)
                return {"registered_model": {"name": asked["name"], "aliases": aliases}}
            case "model-versions/search":
                (name,) = re.findall("^name='(.+)'$", asked.get("filter", ""))
                return page("model_versions", [version(name, number) for number in MODELS[name]])
            case "model-versions/get":
                pairs = [{"key": key, "value": value} for key, value in tags.items()]
                return {"model_version": version(asked["name"], asked["version"]) | {"tags": pairs}}
            case "model-versions/set-tag":
                if "." in asked["key"]:
                    raise ValueError
                tags[asked["key"]] = asked["value"]
            case "model-versions/delete-tag":
                del tags[asked["key"]]
            case _ if route.endswith("repository-enabled"):
                return {"is_databricks_sdk_models_artifact_repository_enabled": True}
        return {}

    def files(self, path):
        kind, name = re.fullmatch(
            r".*/fs/([\w-]+)(?:/Models/main/risk/credit/2)?/?(.*)", path
        ).groups()
        if kind == "directories" and not name:
            folder = "/Models/main/risk/credit/2"
            entries = [
                {"path": f"{folder}/{file}", "is_directory": False, "file_size": len(content)}
                for file, content in FILES.items()
            ]
            self.json(200, {"contents": entries})
        elif kind == "files" and name in FILES:
            self.reply(200, FILES[name], **{"content-type": "application/octet-stream"})
        else:
            self.json(404, {"error_code": "NOT_FOUND", "message": "There is none."})


@pytest.fixture
def catalog():
    before = dict(os.environ)
    with listening(Catalog, tags={"paribus_dataset": "loans"}) as server:
        os.environ |= {"DATABRICKS_HOST": server.url, "DATABRICKS_TOKEN": TOKEN}
        os.environ |= {"DATABRICKS_AUTH_TYPE": "pat", "no_proxy": "127.0.0.1"}
        url = LaunchSettings(mlflow_url="databricks-uc").mlflow_url
        yield child._registry.__wrapped__(url), server.tags
    os.environ.clear()
    os.environ |= before


def every_page(call):
    pages = [call(None)]
    while pages[-1].next_token:
        pages.append(call(pages[-1].next_token))
    return pages


def test_a_poll_finds_every_version_and_alias(catalog):
    registry, _ = catalog
    pages = every_page(registry.list_versions)
    found = {(one.name, one.number, one.created) for page in pages for one in page.items}
    assert found == {(name, *one) for name, times in MODELS.items() for one in times.items()}
    assert not any(page.is_newest_first for page in pages)
    assert [page.items for page in every_page(registry.list_aliases)] == [
        {"main.risk.old": {"latest": 1}},
        {"main.risk.credit": {"champion": 2, "latest": 3}},
    ]


def test_a_version_is_downloaded_by_its_alias(catalog, tmp_path):
    address = Address("main.risk.credit", alias="champion")
    found = catalog[0].download(address, tmp_path, 1000, may_run=False, builds=False)
    assert (found.version, found.file.read_bytes()) == (2, FILES["model.skops"])


def test_tags_are_read_and_replaced_without_dots(catalog):
    registry, held = catalog
    assert (
        registry.describe_version("main.risk.credit", "latest").tags["paribus.dataset"] == "loans"
    )
    for time, status in (("1", "running"), ("2", "succeeded"), ("0", "failed")):
        tags = {"model": "m", "submitted_at": time, "status": status}
        registry.set_tags("main.risk.credit", 2, None, "paribus.report.", tags)
    assert held["paribus_report_status"] == "succeeded"

"""A store that c755f8e left with work in flight, and the results that it gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import redis
from standardwebhooks import Webhook

from paribus.client import Client
from support.stack import eventually, redis_server, serve
from tests.helpers.servers import Receiver, listening
from tests.helpers.steps import SECRETS, delivery, listed

SAVED = Path(__file__).with_name("store")
pytestmark = pytest.mark.xdist_group("released")


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released") / "data"
    shutil.copytree(SAVED / "blobs", folder / "blobs")
    with (
        redis_server() as (url, _),
        redis.Redis.from_url(url, decode_responses=True) as store,
        listening(Receiver, replies={}) as receiver,
    ):
        for line in (SAVED / "redis.jsonl").read_text().splitlines():
            store.execute_command(*json.loads(line.replace("RECEIVER", receiver.host)))
        assert store.llen("paribus.quick") + store.llen("paribus.long") > 20
        assert store.zcard("paribus:leases") == 10
        results = {key.split(":")[2]: store.get(key) for key in store.keys("paribus:result:*")}
        settings = {
            "lease_seconds": 3,
            "callback_hosts": f"default:{receiver.host}",
            "callback_secrets": f"default:{SECRETS['new']}",
        }
        with serve(folder, redis_url=url, **settings) as api:
            api.store, api.receiver, api.saved_results = store, receiver, results
            yield api


def jobs(api, state):
    return {job["method"]: job["id"] for job in listed(api, "jobs", f"state={state}")}


def assert_holds(found, released, path=""):
    """Later releases may add fields, word their messages better, and run on other versions."""
    if isinstance(released, dict):
        for name in released.keys() - {"message", "versions"}:
            assert_holds(found[name], released[name], f"{path}.{name}")
    elif isinstance(released, list):
        for one, other in zip(found, released, strict=True):
            assert_holds(one, other, f"{path}[]")
    else:
        assert found == pytest.approx(released, abs=1e-9), path


def curve_shapes(result):
    """Leave out the bands and ALE's level, which a job computes differently than 0.1.0 did."""

    def shape(effect):
        level = effect["values"][0] if result["method"] == "ale" else 0
        return effect | {"values": [value - level for value in effect["values"]], "band": None}

    return result | {"effects": [shape(effect) for effect in result["effects"]]}


def slopes(result):
    return [np.diff(one["values"]) / np.diff(one["grid"][0]) for one in result["effects"]]


@pytest.mark.parametrize("state", ["finished", "queued", "running"])
def test_every_method_ends_with_the_releases_result(opened, state):
    finished, these = jobs(opened, "finished"), jobs(opened, state)
    assert len(these) == 10
    for method, job in these.items():
        result, released = opened.result(job), json.loads(opened.saved_results[finished[method]])
        whole = finished[method]
        if method == "report" and state != "finished":  # it has more parts, and codes are open
            codes = {one["code"] for one in released["findings"]}
            result["findings"] = [one for one in result["findings"] if one["code"] in codes]
        if state != "finished":  # A method may plan other units than the release did.
            opened.result(whole := jobs(opened, "queued")[method])
        if method in ("ale", "conditional_dependence") and state != "finished":
            result, released = curve_shapes(result), curve_shapes(released)
        assert_holds(result, released, method)
        # Saved units that were not recognised would be counted twice.
        assert opened.job(job)["progress"] == opened.job(whole)["progress"]
        assert opened.get(f"/v1/jobs/{job}/result?format=csv").is_success
    for found, slope in zip(slopes(opened.result(these["ale"])), (2, 1, 0), strict=True):
        assert found == pytest.approx(slope, abs=1e-9)


def test_saved_results_are_served_unchanged(opened):
    tables = json.loads((SAVED / "tables.json").read_text())
    with Client(str(opened.base_url)) as client:
        for method, job in jobs(opened, "finished").items():
            saved, path = opened.saved_results[job], f"/v1/jobs/{job}/result"
            assert opened.get(path).text == saved
            assert opened.get(path, params={"format": "csv"}).text == tables[method]
            assert_holds(client.result(job).model_dump(mode="json"), json.loads(saved), method)


def test_every_saved_record_is_listed(opened):
    kinds = [opened.store.hget(key, "kind") for key in opened.store.keys("paribus:item:*")]
    for kind in ("model", "dataset", "job"):
        page = opened.get(f"/v1/{kind}s", params={"limit": 1000}).json()
        assert len(page["items"]) == kinds.count(kind) > 0


def test_saved_results_are_drawn(opened):
    for job in jobs(opened, "finished").values():
        assert "<svg" in opened.get(f"/v1/jobs/{job}/report").text


def test_a_model_is_inspected_and_then_its_job_runs(opened):
    assert opened.inspected("uninspected")["status"] == "ready"
    result = opened.result(jobs(opened, "uninspected")["ale"])
    for found, slope in zip(slopes(result), (0, 0, 3), strict=True):
        assert found == pytest.approx(slope, abs=1e-9)


def test_an_owed_callback_is_sent(opened):
    job = jobs(opened, "owed")["ale"]
    assert delivery(opened, job, "callback")["attempts"] > 1
    (request,) = opened.receiver.requests
    event = Webhook(SECRETS["new"]).verify(request.body, request.headers)
    assert (event["type"], event["data"]["id"]) == ("job.succeeded", job)


def test_the_releases_messages_are_taken(opened):
    eventually(lambda: not opened.store.exists("paribus.quick", "paribus.long"))

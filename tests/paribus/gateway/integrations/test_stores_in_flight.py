"""Stores that earlier releases left with work in flight open whole, and the work is finished."""

import json
import shutil

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from standardwebhooks import Webhook

from paribus.client.verifying import verify
from support.audit import breaks_in, entries_of
from support.cluster import Cluster, up
from support.samples import uniform
from support.stack import eventually
from tests.helpers.gating import decided
from tests.helpers.saved_stores import RELEASED_FORMATS, restore, saved_store
from tests.helpers.servers import Receiver, listening
from tests.helpers.steps import SECRETS, delivery, listed
from tests.helpers.subscribing import started, triggers

X = uniform(40, "abc").round(2)


@pytest.fixture(scope="module")
def logged(world):
    return world.registry.log(LinearRegression().fit(X, 2 * X.a + X.b))


@pytest.fixture(scope="module", params=RELEASED_FORMATS)
def opened(request, world, logged, tmp_path_factory):
    saved, folder = saved_store(request.param), tmp_path_factory.mktemp("in-flight")
    shutil.copytree(saved / "blobs", folder / "data/blobs")
    name = f"format-{request.param}"
    assert [world.registry.register(name, logged) for _ in range(2)] == [1, 2]
    with listening(Receiver, replies={}) as receiver:
        cluster = Cluster(
            folder,
            lease_seconds=3,
            explainers=0,
            callback_hosts=f"default:{receiver.host}",
            callback_secrets=f"default:{SECRETS['new']}",
            mlflow_url=world.registry.url,
            mlflow_poll_seconds=1,
        )
        api, store = cluster.gateways[0].api, cluster.store
        with up([cluster.redis]):
            restore(store, saved, RECEIVER=receiver.host, RUN_ID=logged.run_id)
            # No method could read these outcomes, so a job that used its saved units would fail.
            saved_units = store.keys("paribus:units:*")
            assert len(saved_units) >= 9
            for units in saved_units:
                store.hset(units, mapping=dict.fromkeys(store.hkeys(units), '"of another release"'))
            api.saved_ids = [key.split(":")[2] for key in store.keys("paribus:item:*")]
            api.saved_results = json.loads((saved / "results.json").read_text())
            api.receiver, api.name, api.store = receiver, name, store
            with up([cluster.gateways[0], cluster.workers[0]]):
                yield api


def jobs(api, state):
    return {job["method"]: job["id"] for job in listed(api, "jobs", f"state={state}")}


def slopes(result):
    return [np.diff(one["values"]) / np.diff(one["grid"][0]) for one in result["effects"]]


def test_every_saved_record_is_listed(opened):
    (subscription,) = listed(opened, "subscriptions")
    found = [subscription, *triggers(opened, subscription["id"])]
    found += [one for kind in ("models", "datasets", "jobs") for one in listed(opened, kind)]
    assert {one["id"] for one in found} >= set(opened.saved_ids)


def test_saved_results_are_served_unchanged_and_found_by_their_uploads_names(opened):
    assert set(jobs(opened, "finished").values()) == opened.saved_results.keys()
    for job, result in opened.saved_results.items():
        assert opened.result(job) == result
        assert opened.get(f"/v1/jobs/{job}/result?format=csv").is_success
    found = opened.get("/v1/jobs", params={"model": "tree:1", "label": "state=finished"}).json()
    assert "tree_importance" in {job["method"] for job in found["items"]}
    assert {job["names"]["model"]["name"] for job in found["items"]} == {"tree"}


def test_a_job_that_was_running_ends_like_one_that_had_not_begun(opened):
    running, queued = jobs(opened, "running"), jobs(opened, "queued")
    assert running.keys() == queued.keys() == jobs(opened, "finished").keys()
    for method, job in running.items():
        assert opened.result(job) == opened.result(queued[method]), method
        assert opened.job(job)["progress"] == opened.job(queued[method])["progress"]
    for found, slope in zip(slopes(opened.result(running["ale"])), (2, 1, 0), strict=True):
        assert found == pytest.approx(slope, abs=1e-9)


def test_a_model_is_inspected_and_then_its_job_runs(opened):
    result = opened.result(jobs(opened, "uninspected")["ale"])
    for found, slope in zip(slopes(result), (0, 0, 3), strict=True):
        assert found == pytest.approx(slope, abs=1e-9)


def test_an_owed_callback_and_write_back_are_sent(opened, registry):
    job = jobs(opened, "owed")["ale"]
    for kind in ("callback", "write_back"):
        assert delivery(opened, job, kind)["attempts"] > 1
    (request,) = opened.receiver.requests
    assert Webhook(SECRETS["new"]).verify(request.body, request.headers)["data"]["id"] == job
    assert registry.tags(opened.name, 1, "ale")["job"] == job


def test_a_subscription_acts_on_its_waiting_trigger_and_on_a_new_version(opened, registry, logged):
    (subscription,) = (one["id"] for one in listed(opened, "subscriptions"))
    (waiting,) = (one for one in started(opened, subscription) if one["id"] in opened.saved_ids)
    (job,) = listed(opened, "jobs", f"paribus.trigger={waiting['id']}")
    ranked = opened.result(job["id"])["importances"]
    assert [one["feature"] for one in ranked] == ["a", "b", "c"]
    assert registry.register(opened.name, logged) == 3
    eventually(lambda: 3 in [one["version"] for one in triggers(opened, subscription)])
    assert registry.tags(opened.name, 3, "permutation_importance")


def test_the_gate_judges_a_saved_job_and_its_evidence_verifies(opened, tmp_path):
    """These stores have no file of findings, so the gate makes one from each result."""
    saved = jobs(opened, "finished")
    for method in saved.keys() & {"report", "compare", "performance", "drift"}:
        job, result = saved[method], opened.saved_results[saved[method]]
        assert not opened.store.hexists(f"paribus:files:{job}", "findings")
        decision = decided(opened, job)
        assert opened.store.hexists(f"paribus:files:{job}", "findings")
        assert decided(opened, job) == decision
        (check,) = decision["checks"]
        own = [one for one in check["findings"] if one["code"] != "narrowed_job"]
        assert own == [one for one in result["findings"] if one["severity"] == "warning"]
        assert len(own + check["notes"]) == len(result["findings"])
        assert decision["model"]["sha256"] == result["model_sha256"]
        reply = opened.get(f"/v1/gate/decisions/{decision['id']}/evidence")
        (path := tmp_path / "evidence.zip").write_bytes(reply.content)
        assert verify(path, decision["sha256"]).deleted == []


def test_the_audit_log_begins_with_the_first_change_after_the_upgrade(opened):
    (subscription,) = (one["id"] for one in listed(opened, "subscriptions"))
    started(opened, subscription)
    entries = entries_of(opened)
    assert breaks_in(entries) == 0
    created = {one["subject"] for one in entries if "created" in one["action"]}
    assert created.isdisjoint(opened.saved_ids)
    assert ("job.created", subscription) in {(one["action"], one["actor"]) for one in entries}

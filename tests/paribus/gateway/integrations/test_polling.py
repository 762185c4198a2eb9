"""A whole registry from one subscription, with a webhook or without.

REGISTRY_MODELS says how many models it has.
"""

import json
import os
import signal
import time
from collections import Counter

import pytest
from sklearn.linear_model import LinearRegression

from paribus.store.upgrades import upgrade_store
from support.cluster import gateway
from support.stack import PARIBUS, assert_problem, eventually
from tests.helpers.steps import ROWS, X, delivery, fitted, imported, listed, submitted
from tests.helpers.subscribing import QUICK, started, subscribed, triggers

QUIET = {"jobs": QUICK, "write_back": False}
N_MODELS = int(os.environ.get("REGISTRY_MODELS", "9"))


@pytest.fixture(scope="module")
def logged(world):
    return world.registry.log(fitted())


def acted_on(world, rule, api=None):
    world.polled(rule)
    return sorted(
        (one["registered_model"], one["version"]) for one in triggers(api or world.ann, rule)
    )


def written_back(api, rule):
    time.sleep(0.2)  # or the asking would slow the work
    jobs = listed(api, "jobs", f"paribus.subscription={rule}")
    return sum(job["write_back"]["status"] == "succeeded" for job in jobs)


def test_a_registry_is_explained_once_across_an_outage(
    world, ann, registry, rows, logged, tmp_path
):
    def register(numbers):
        names = [f"fleet-{number}" for number in numbers]
        return [(name, registry.register(name, logged, dataset=rows, target="y")) for name in names]

    variables = {"PARIBUS_REDIS_URL": world.redis_url, "PARIBUS_DATA_DIR": str(world.api.data_dir)}
    second = gateway(tmp_path, [*PARIBUS, "gateway"], world.env | variables)
    before, during, unheard = (range(start, N_MODELS, 3) for start in range(3))
    versions = register([*before, 0])
    registry.register("not-fleet", logged, dataset=rows, target="y")
    with world.mlflow_fault("small pages"):
        rule = subscribed(ann, "fleet-*", None, target=None, backfill="all", jobs=QUICK)
        versions += register([*during, 1])  # both the webhook and a poll tell of these
        # The only gateway stops in the middle of its work, and never hears of the next ones.
        eventually(lambda: listed(ann, "jobs", f"paribus.subscription={rule}"))
        with world.without_webhook():
            world.part("gateway")[0].send_signal(signal.SIGSTOP)
            try:
                versions += register([*unheard, 2])
                second.start()
            finally:
                world.kill_gateway()
        try:
            second.wait_until_up()
            for count in range(len(versions)):  # one by one, so that a busy machine has time
                eventually(lambda count=count: written_back(ann, rule) > count)
            started(ann, rule, len(versions))
            # An hourly poll reads everything again.
            world.redis.hset(f"paribus:item:{rule}", "polled", 1)
            assert acted_on(world, rule) == sorted(versions)
        finally:
            second.kill()
    assert (len(versions), len(dict(versions))) == (N_MODELS + 3, N_MODELS)
    for kind in ("models", "jobs"):
        records = listed(ann, kind, f"paribus.subscription={rule}")
        labels = [
            (one["labels"]["mlflow.model"], one["labels"]["mlflow.version"]) for one in records
        ]
        assert Counter(labels) == Counter((name, str(version)) for name, version in versions)
    tags = [registry.tags(*version, "permutation_importance") for version in versions]
    assert {one["job"] for one in tags} == {job["id"] for job in records}

    # Nor is a version explained again once its trigger has expired.
    world.redis.zadd("paribus:expiry", {one["id"]: 0 for one in triggers(ann, rule)})
    eventually(lambda: not triggers(ann, rule))
    world.redis.hset(f"paribus:item:{rule}", "polled", 1)
    assert acted_on(world, rule) == []
    ann.delete(f"/v1/subscriptions/{rule}")
    assert not world.redis.exists(f"paribus:seen:{rule}")


def test_backfill_and_changes_decide_which_versions_count(world, ann, registry, rows, logged):
    with world.without_webhook():
        for name in ("back-a", "back-a", "back-b"):
            registry.register(name, logged)
        rule = subscribed(ann, "back-*", rows, **QUIET)
        registry.register("backup", logged)
        assert acted_on(world, rule) == []
        assert ann.patch(f"/v1/subscriptions/{rule}", json={"registered_model": "back*"}).is_success
        assert acted_on(world, rule) == []
        assert ann.patch(f"/v1/subscriptions/{rule}", json={"backfill": "latest"}).is_success
        latest = [("back-a", 2), ("back-b", 1), ("backup", 1)]
        assert acted_on(world, rule) == latest
        started(ann, rule)
        registry.client.delete_registered_model("backup")
        assert registry.register("backup", logged) == 1
        assert acted_on(world, rule) == [*latest, ("backup", 1)]
    unnamed = ann.post(f"/v1/subscriptions/{rule}/triggers", json={"version": 1})
    assert_problem(unnamed, 422, "invalid_request", "'registered_model' that fits")
    with world.mlflow_fault("other token"):
        error = eventually(lambda: ann.get(f"/v1/subscriptions/{rule}").json()["poll_error"])
    assert_problem(error, 503, "registry_unavailable", "refuses")
    eventually(lambda: ann.get(f"/v1/subscriptions/{rule}").json()["poll_error"] is None)


def test_each_move_of_an_alias_counts_once_in_the_models_that_may_be_reached(
    world, registry, logged
):
    bob, move = world.bob, registry.client.set_registered_model_alias
    for name in ("bob-moving", "anns-moving") * 2:
        registry.register(name, logged)
    with world.without_webhook():
        move("bob-moving", "live", 1)
    rule = subscribed(bob, "*-moving", bob.add_table(ROWS), alias="live", **QUIET)
    assert acted_on(world, rule, bob) == []
    with world.without_webhook():
        for name in ("bob-moving", "anns-moving"):
            move(name, "live", 2)
        assert acted_on(world, rule, bob) == [("bob-moving", 2)]
    for name in ("bob-moving", "anns-moving"):
        move(name, "live", 1)
    assert acted_on(world, rule, bob) == [("bob-moving", 1), ("bob-moving", 2)]
    started(bob, rule, 2)
    bob.delete(f"/v1/subscriptions/{rule}")


def test_a_subscription_of_format_1_goes_on_without_a_backfill(world, ann, registry, rows, logged):
    with world.without_webhook():
        registry.register("released", logged)
    world.wait_until_idle()  # No script runs during an upgrade.
    # As c755f8e stored it, before that version was registered.
    rule = "sub_" + "c7" * 12
    record = {"registered_model": "released", "alias": None, "dataset": rows, "target": "y"}
    record |= {"weight": None, "against": None, "callback_url": None, "write_back": False}
    record |= {"labels": {}, "jobs": QUICK}
    fields = {"id": rule, "kind": "subscription", "tenant": "ann", "created": 1, "bytes": 0}
    fields |= {"record": json.dumps(record), "watches": "released"}
    world.redis.hset(f"paribus:item:{rule}", mapping=fields)
    world.redis.zadd("paribus:list:ann:subscription", {rule: 0})
    world.redis.sadd("paribus:watchers:released", rule)
    world.redis.set("paribus:format", 1)
    upgrade_store(world.redis)
    assert acted_on(world, rule) == []
    with world.without_webhook():
        registry.register("released", logged)
        assert acted_on(world, rule) == [("released", 2)]
    assert started(ann, rule)[0]["start"]["status"] == "succeeded"
    assert subscribed(ann, "released", rows, **QUIET) == rule


def test_tags_or_an_input_example_give_the_rows_and_imports_expire(world, ann, registry, rows):
    jobs = [*QUICK, {"method": "ale", "params": {"bins": 3}}]
    named = registry.log(fitted(), "own-example", input_example=X[:40])
    registry.log(LinearRegression().fit(X.values, ROWS.y), "own-array", input_example=X.values[:30])
    registry.log(fitted(), "own-nothing")
    registry.register("own-wrong", named, dataset="absent", target="y")
    registry.register("own-shared", named, target="y")
    registry.client.set_registered_model_tag("own-shared", "paribus.dataset", rows)
    rule = subscribed(ann, "own-*", None, target=None, jobs=jobs, backfill="all")

    assert "no dataset 'absent'" in registry.tags("own-wrong", 1, "ale", "failed")["error"]
    assert registry.tags("own-shared", 1, "permutation_importance")["features"].startswith("b, a")
    for name, n_rows in (("own-shared", 60), ("own-array", 30), ("own-example", 40)):
        job = ann.job(registry.tags(name, 1, "ale")["job"])
        assert ann.result(job["id"])["n_rows"] == n_rows
    for name, method in (("own-example", "permutation_importance"), ("own-nothing", "ale")):
        assert "Set the tags paribus.dataset" in registry.tags(name, 1, method, "skipped")["error"]
    starts = {one["registered_model"]: one["start"]["status"] for one in started(ann, rule, 5)}
    assert {name for name in starts if starts[name] == "failed"} == {"own-wrong", "own-nothing"}

    paths = {job[kind]: f"/v1/{kind}s/{job[kind]}" for kind in ("model", "dataset")}
    assert all(ann.get(path).json()["expires_at"] > job["finished_at"] for path in paths.values())
    assert imported(ann, "models:/own-example/1")["expires_at"] is None
    with world.workers_frozen():
        needing = submitted(ann, job["model"], job["dataset"])
        world.redis.zadd("paribus:expiry", dict.fromkeys(paths, 0))
    assert ann.result(needing)["effects"]
    assert [ann.status(path) for path in paths.values()] == [200, 200]
    world.redis.zadd("paribus:expiry", dict.fromkeys(paths, 0))
    eventually(lambda: [ann.status(path) for path in paths.values()] == [404, 404])
    assert ann.result(job["id"])["effects"]


def test_a_version_without_a_run_gets_its_tags(ann, registry, rows):
    logged = registry.mlflow.sklearn.log_model(fitted(), name="model", pip_requirements=[])
    registry.register("runless", logged)
    model = imported(ann, "models:/runless/1")
    assert model["source"]["run_id"] is None
    delivery(ann, job := submitted(ann, model["id"], rows, write_back=True), "write_back")
    assert registry.tags("runless", 1, "ale")["job"] == job

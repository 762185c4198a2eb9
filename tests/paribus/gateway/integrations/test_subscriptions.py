"""From MLflow's webhook to tags in MLflow."""

import base64
import hmac
import json
import re
import time
import uuid

import pytest
from sklearn.linear_model import LinearRegression, QuantileRegressor

from support.stack import ROOT, assert_problem, eventually
from tests.helpers.mlflow_registry import WEBHOOK_SECRET
from tests.helpers.steps import ROWS, X, delivery, fitted, imported, listed, submitted
from tests.helpers.subscribing import QUICK, asked, started, subscribed, triggers


def deliver(world, body, delivery_id=None, secret=WEBHOOK_SECRET, age=0, signed=None):
    """As MLflow's manual describes it. The other tests show that MLflow itself is understood."""
    delivery_id, sent = delivery_id or str(uuid.uuid4()), str(int(time.time()) - age)
    digest = hmac.digest(
        secret.encode(), f"{delivery_id}.{sent}.{signed or body}".encode(), "sha256"
    )
    headers = {
        "X-MLflow-Delivery-Id": delivery_id,
        "X-MLflow-Timestamp": sent,
        "X-MLflow-Signature": f"v1,{base64.b64encode(digest).decode()}",
    }
    return world.api.post("/v1/webhooks/mlflow", content=body, headers=headers)


def event(name, version="1", entity="model_version", action="created"):
    data = {"name": name, "version": version}
    return json.dumps({"entity": entity, "action": action, "data": data})


def test_two_versions_get_their_reports_a_comparison_and_tags(world, ann, registry, rows, tmp_path):
    jobs = [{"method": "report", "params": {"top": 1, "pairs": 0}}]
    rule = subscribed(ann, "churn", rows, against="champion", jobs=jobs, labels={"team": "risk"})
    first = registry.log(fitted(), "churn")
    assert registry.tags("churn", 1, "report")["features"].startswith("b, a")
    assert "no alias 'champion'" in registry.tags("churn", 1, "compare", "skipped")["error"]
    registry.client.set_registered_model_alias("churn", "champion", 1)

    # The second version's jobs end while MLflow is down.
    worse = LinearRegression().fit(X[["a", "c"]], ROWS.y)
    world.wait_until_idle()
    with world.workers_frozen():
        second = registry.log(worse, "churn")
        started(ann, rule, 2)
        world.proxy.fault = "down"
    with world.mlflow_fault("down"):
        compare, report = listed(ann, "jobs", "mlflow.model=churn", "mlflow.version=2", "team=risk")
        for job in (compare["id"], report["id"]):
            state = eventually(lambda job=job: (s := ann.job(job)["write_back"])["error"] and s)
            assert state["status"] == "pending"
            assert_problem(state["error"], 503, "registry_unavailable", "is down")
            assert ann.job(job)["status"] == "succeeded"
        assert ann.metrics()["paribus_errands_pending", "write_back"] == 2
        assert not registry.client.get_model_version("churn", 2).tags

    for job in (report, compare):
        state = delivery(ann, job["id"], "write_back")
        assert state["attempts"] > 1
        assert state["error"] is None
        page, result = registry.written(second.run_id, job, tmp_path)
        assert result["scores"] == ann.result(job["id"])["scores"]
        assert not re.search(r'"(attributions|data|effects|message)"', json.dumps(result))
        assert page.lower().startswith("<!doctype html>")
        console = f"{world.url}/jobs/{job['id']}"
        assert f'href="{console}"' in page
        tags = registry.tags("churn", 2, job["method"])
        assert (tags["job"], tags["console"], result["console"]) == (job["id"], console, console)
        assert tags["features"].startswith("a")
        assert tags["link"].endswith(
            f"/runs/{second.run_id}/artifacts/paribus/{job['method']}-{job['id']}.html"
        )
    assert tags["against"] == "models:/churn/1"
    assert "score_worse" in tags["warnings"]
    (score,) = result["scores"]
    assert score["model"] == pytest.approx(worse.score(X[["a", "c"]], ROWS.y))
    assert score["against"] == pytest.approx(1)
    metrics = registry.client.get_run(second.run_id).data.metrics
    assert metrics["paribus.report.r2"] == pytest.approx(score["model"])
    assert metrics["paribus.compare.r2.change"] == pytest.approx(score["model"] - 1)
    assert f"r2={score['model']:.6g}" in tags["scores"]
    assert len(registry.client.list_artifacts(first.run_id, "paribus")) == 2
    # MLflow has told Paribus of the alias and of every tag, and that started nothing.
    assert world.log.read_text().count('"/v1/webhooks/mlflow", "status": 204') > 15
    assert [one["version"] for one in triggers(ann, rule)] == [2, 1]
    assert len(listed(ann, "jobs", f"paribus.subscription={rule}")) == 3
    assert len(listed(ann, "models", f"paribus.subscription={rule}")) == 2


def test_a_moved_alias_starts_each_tenants_own_jobs(world, ann, registry, rows):
    fields = {"alias": "challenger", "jobs": QUICK, "write_back": False}
    rules = {
        api: subscribed(api, "shared", dataset, **fields)
        for api, dataset in ((ann, rows), (world.bob, world.bob.add_table(ROWS)))
    }
    registry.log(fitted(), "shared")
    registry.client.set_registered_model_alias("shared", "other", 1)
    registry.client.set_registered_model_alias("shared", "challenger", 1)
    for api, rule in rules.items():
        started(api, rule)
        (job,) = listed(api, "jobs", "mlflow.model=shared")
        assert api.ended(job["id"])["status"] == "succeeded"
        assert (job["labels"]["paribus.subscription"], job["write_back"]) == (rule, None)
        assert len(triggers(api, rule)) == 1


def test_only_a_fresh_signed_first_delivery_starts_anything(world, ann, registry, rows):
    registry.client.create_registered_model("signed")
    rule, body = subscribed(ann, "signed", rows, write_back=False), event("signed")
    for refusal, cause in [
        (deliver(world, body, secret="another"), "missing or wrong"),
        (deliver(world, body, signed=event("other")), "missing or wrong"),
        (deliver(world, body, age=400), "clocks"),
        (deliver(world, body, age=-400), "clocks"),
        (ann.post("/v1/webhooks/mlflow", content=body), "missing or wrong"),
    ]:
        assert_problem(refusal, 401, "bad_signature", cause)
    for damaged in ("{", event("signed", "one")):
        assert_problem(deliver(world, damaged), 422, "invalid_request", "not MLflow's event")
    elsewhere = json.dumps(json.loads(body) | {"workspace": "another"})
    for other in (
        event("other"),
        event("signed", entity="model_version_tag", action="set"),
        elsewhere,
    ):
        assert deliver(world, other).status_code == 204
    assert triggers(ann, rule) == []
    body = json.dumps(json.loads(body) | {"workspace": "default"})
    assert [deliver(world, body, "same", age=age).status_code for age in (0, 0, 9)] == [204] * 3
    (trigger,) = started(ann, rule)
    assert_problem(trigger["start"]["error"], 404, "not_found", "no version 1")
    assert ann.delete(f"/v1/subscriptions/{rule}").status_code == 204
    assert not world.redis.exists("paribus:watchers:signed")


def test_a_trigger_outlasts_an_outage_and_starts_each_job_once(world, ann, registry, rows):
    registry.log(fitted(), "older")
    rule = subscribed(ann, "older", rows, jobs=QUICK, write_back=False)
    with world.mlflow_fault("down"):
        trigger = ann.post(f"/v1/subscriptions/{rule}/triggers", json={"version": 1}).json()
        eventually(lambda: triggers(ann, rule)[0]["start"]["next_attempt_at"])
    assert {one["start"]["status"] for one in started(ann, rule)} == {"succeeded"}
    # As when a gateway dies between submitting the jobs and saying so.
    world.redis.hset(f"paribus:item:{trigger['id']}", "start", "pending")
    world.redis.zadd("paribus:outbox:start", {trigger["id"]: 0})
    assert {one["start"]["status"] for one in started(ann, rule)} == {"succeeded"}
    assert len(listed(ann, "jobs", f"paribus.trigger={trigger['id']}")) == 1
    assert len(listed(ann, "models", f"paribus.subscription={rule}")) == 1


def test_a_version_says_why_it_was_not_explained(ann, registry, rows):
    rule = subscribed(ann, "mixed", rows, jobs=QUICK, against="champion")
    registry.log(fitted(), "mixed", serialization_format="cloudpickle")
    for method in ("permutation_importance", "compare"):
        assert "as skops" in registry.tags("mixed", 1, method, "failed")["error"]
    assert_problem(started(ann, rule)[0]["start"]["error"], 422, "pickled_model", "as skops")
    registry.client.set_registered_model_alias("mixed", "champion", 1)
    registry.log(fitted(), "mixed")
    assert "@champion cannot be imported" in registry.tags("mixed", 2, "compare", "failed")["error"]
    assert "error" not in registry.tags("mixed", 2, "permutation_importance")
    registry.log(LinearRegression().fit(X.add_prefix("new_"), ROWS.y), "mixed")
    assert "'new_a'" in registry.tags("mixed", 3, "permutation_importance", "failed")["error"]
    started(ann, rule, 3)


def test_tags_tell_of_the_latest_job_and_a_deleted_version_ends_the_write_back(
    world, ann, registry, rows
):
    registry.log(fitted(), "tagged")
    model = imported(ann, "models:/tagged/1")["id"]
    with world.workers_frozen():
        earlier, later = (submitted(ann, model, rows, write_back=True) for _ in range(2))
        ann.post(f"/v1/jobs/{later}/cancel")
        delivery(ann, later, "write_back")
    delivery(ann, earlier, "write_back")
    assert registry.tags("tagged", 1, "ale", "cancelled")["job"] == later
    world.wait_until_idle()
    before = len(world.proxy.requests)
    delivery(ann, submitted(ann, model, rows, write_back=True), "write_back")
    # A gate must never read the old status beside the new tags.
    changes = [one for one in world.proxy.requests[before:] if one.path.endswith("-tag")]
    assert [json.loads(changes[end].body)["key"] for end in (0, -1)] == ["paribus.ale.status"] * 2
    assert changes[0].path.endswith("/delete-tag")
    registry.client.delete_model_version("tagged", 1)
    job = submitted(ann, model, rows, write_back=True)
    error = delivery(ann, job, "write_back", "failed")["error"]
    assert_problem(error, 404, "not_found", "no version 1")
    assert ann.result(job)["effects"]


def test_a_rule_passes_its_columns_on_and_a_trigger_mends_a_damaged_model(world, ann, registry):
    registry.log(model := fitted(7 * ROWS.y), "judged")
    dataset = ann.add_table(ROWS.assign(own=model.predict(X)))
    rule = subscribed(ann, "judged", dataset, predictions="own", jobs=QUICK, write_back=False)

    def triggered():
        trigger = ann.post(f"/v1/subscriptions/{rule}/triggers", json={"version": 1}).json()["id"]
        (job,) = eventually(lambda: listed(ann, "jobs", f"paribus.trigger={trigger}"))
        assert ann.result(job["id"])["prediction_checks"][0]["columns"] == ["own"]
        return job["model"]

    imported_id = triggered()
    (blob,) = world.api.data_dir.glob(f"blobs/*-{imported_id}")
    sound = blob.read_bytes()
    blob.write_bytes(sound[:-1])
    assert triggered() == imported_id
    assert blob.read_bytes() == sound


def test_an_equal_rule_is_stored_once_and_listed(ann, rows):
    rule = subscribed(ann, "twice", rows, against="champion", labels={"a": "1", "b": "2"})
    assert subscribed(ann, "twice", rows, against="champion", labels={"b": "2", "a": "1"}) == rule
    (found,) = ann.get("/v1/subscriptions?registered_model=twice").json()["items"]
    assert found == ann.get(f"/v1/subscriptions/{rule}").json()
    assert [job["method"] for job in found["jobs"]] == ["report", "compare"]


def test_a_rule_can_be_changed_and_keeps_its_id(ann, rows):
    rule = subscribed(ann, "changing", rows, against="champion", labels={"a": "1"})

    def changed(**fields):
        return ann.patch(f"/v1/subscriptions/{rule}", json=fields)

    before = ann.get(f"/v1/subscriptions/{rule}").json()
    after = changed(against=None, weight="c").json()
    assert after == before | {"against": None, "weight": "c", "jobs": before["jobs"][:1]}
    assert subscribed(ann, "changing", rows, weight="c", labels={"a": "1"}) == rule
    assert subscribed(ann, "changing", rows, against="champion", labels={"a": "1"}) != rule
    assert_problem(changed(against="champion", weight=None), 409, "duplicate_subscription", "rule")
    assert_problem(changed(target="yy"), 422, "unknown_column", "Did you mean 'y'")
    assert_problem(changed(jobs=[]), 422, "invalid_request", "nothing to run")
    assert_problem(changed(registered_model=None), 422, "invalid_request", "registered_model")
    assert ann.get(f"/v1/subscriptions/{rule}").json() == after


def test_an_idempotency_key_belongs_to_one_rule(ann):
    def sent(name):
        headers = {"Idempotency-Key": '"rule"'}
        return ann.post("/v1/subscriptions", json={"registered_model": name}, headers=headers)

    rule = sent("keyed").json()["id"]
    assert ann.patch(f"/v1/subscriptions/{rule}", json={"alias": "a"}).is_success
    assert sent("keyed").json()["id"] == rule
    assert_problem(sent("another"), 422, "idempotency_key_reused", "new key")


@pytest.mark.parametrize("form", ["{id}", "{name}:2", "{name}"])
def test_a_subscribed_dataset_cannot_be_deleted(ann, form):
    name = uuid.uuid4().hex
    first, second = (ann.add_table(ROWS, name=name) for _ in range(2))
    rule = subscribed(ann, name, form.format(id=second, name=name))
    assert ann.delete(f"/v1/datasets/{first}").status_code == 204
    assert_problem(ann.delete(f"/v1/datasets/{second}"), 409, "in_use", f"Subscriptions.*{rule}")
    assert ann.patch(f"/v1/subscriptions/{rule}", json={"dataset": None}).is_success
    assert ann.delete(f"/v1/datasets/{second}").status_code == 204


@pytest.mark.parametrize(
    ("fields", "status", "code", "cause"),
    [
        ({"dataset": "absent"}, 404, "not_found", "no dataset"),
        ({"target": "yy"}, 422, "unknown_column", "Did you mean 'y'"),
        ({"target": None, "against": "a"}, 422, "target_required", "'compare' needs"),
        ({"jobs": []}, 422, "invalid_request", "nothing to run"),
        ({"jobs": QUICK * 2}, 422, "invalid_request", "each once"),
        ({"jobs": [{"method": "compare"}]}, 422, "invalid_request", "in 'against'"),
        ({"jobs": [{"method": "alee"}]}, 422, "invalid_request", "jobs/0/method.*mean 'ale'"),
        ({"jobs": [{"method": "ale", "params": {"bin": 3}}]}, 422, "invalid_request", "params/bin"),
        ({"alias": "a", "against": "a"}, 422, "invalid_request", "with itself"),
        ({"callback_url": "http://127.0.0.1/"}, 403, "forbidden", "CALLBACK_HOSTS"),
    ],
)
def test_a_rule_that_could_never_work_is_refused(ann, rows, fields, status, code, cause):
    rule = {"registered_model": "refused", "dataset": rows, "target": "y"} | fields
    assert_problem(ann.post("/v1/subscriptions", json=rule), status, code, cause)


def test_neither_a_rule_nor_a_write_back_reaches_past_what_is_allowed(world, ann, rows, uploaded):
    assert_problem(asked(world.bob, "churn", rows), 403, "forbidden", "PARIBUS_MLFLOW_MODELS")
    assert_problem(asked(world.bob, "ch*", rows), 403, "forbidden", "PARIBUS_MLFLOW_MODELS")
    for name in ("bob-churn", "*", "b*-x", "sh*d"):
        assert_problem(asked(world.bob, name, rows), 404, "not_found", "no dataset")
    job = {"model": uploaded, "dataset": rows, "method": "ale", "write_back": True}
    assert_problem(ann.post("/v1/jobs", json=job), 422, "invalid_request", "was uploaded")


def test_the_manual_goes_from_an_empty_registry_to_a_gate(world, registry, monkeypatch, capsys):
    manual = (ROOT / "docs/registries.md").read_text("utf-8")
    manual = manual.replace("http://127.0.0.1:8000", world.url)
    manual = manual.replace("http://127.0.0.1:5000", registry.url)
    monkeypatch.setenv("PARIBUS_API_KEY", "key-of-ann")
    monkeypatch.setenv("PARIBUS_MLFLOW_WEBHOOK_SECRET", WEBHOOK_SECRET)
    registry.disconnect()
    names = {}
    try:
        for block in re.findall(r"(?ms)^```python\n(.*?)^```$", manual):
            exec(block, names)
        printed = capsys.readouterr().out
        assert "bmi" in registry.tags("progression", 2, "report")["features"]
        assert "rejected" in printed
        assert "The model is worse by R²" in printed
        assert names["promote"](names["register"](names["Ridge"](alpha=0.11))).status == "passed"
        assert int(registry.client.get_registered_model("progression").aliases["champion"]) == 3
        unscored = names["promote"](names["register"](QuantileRegressor(quantile=0.9)))
        assert unscored.status == "rejected"
        assert [one.code for one in unscored.checks[1].findings] == ["no_scores"]
    finally:
        if "client" in names:
            names["client"].close()
        registry.disconnect()
        registry.connect()

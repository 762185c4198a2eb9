"""Keys, tenants and their caps."""

import re

import pytest
from pydantic import ValidationError
from sklearn.linear_model import LinearRegression

from paribus.config.launch_settings import LaunchSettings
from support.samples import uniform
from support.stack import assert_problem
from tests.helpers.scripted import Script

PUBLIC = {"/healthz", "/readyz"}
SIGNED = "/v1/webhooks/mlflow"
X = uniform(30)


def operations(service):
    document = service.api.get("/openapi.json").json()
    found = [
        (method.upper(), path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    assert len(found) >= 18
    return found


def test_every_route_refuses_a_missing_or_wrong_key(service):
    wrong = ["", "Bearer", "Bearer secret-of-an", "Bearer ann:secret-of-ann", "Basic secret-of-ann"]
    for method, path, operation in operations(service):
        for given in (*wrong, "Bearer é".encode()):
            headers = {"Authorization": given} if given else {}
            url = re.sub(r"{\w+}", "x", path)
            reply = service.api.request(method, url, headers=headers, content="{")
            if path in PUBLIC:
                assert reply.status_code == 200
                continue
            if path == SIGNED:
                assert_problem(reply, 401, "bad_signature", "PARIBUS_MLFLOW_WEBHOOK_SECRET")
            else:
                assert_problem(reply, 401, "unauthorized", "Authorization: Bearer")
                assert reply.headers["www-authenticate"] == "Bearer"
            assert operation["security"]
            assert "401" in operation["responses"]
    assert service.api.status("/docs") == 200


def test_every_route_hides_one_tenant_from_another(service, ann):
    bob = service.tenant("bob")
    model = ann.add_model(LinearRegression().fit(X, X.a), name="private")
    dataset = ann.add_table(X.assign(y=X.a), name="private")
    ann.ended(job := ann.start(model, dataset, "shapley"))
    ann.ended(judged := ann.start(model, dataset, "performance", "y"))
    decision = ann.post("/v1/gate", json={"jobs": [judged]}).json()["id"]
    rule = {"registered_model": "private", "jobs": [{"method": "ale"}]}
    subscription = ann.post("/v1/subscriptions", json=rule).json()["id"]
    references = {
        "subscriptions": [subscription],
        "models": [model, "private", "private:1"],
        "datasets": [dataset, "private", "private:1"],
        "jobs": [job],
        "gate": [decision],
    }
    # Deletions come last. That Ann then succeeds shows that Bob's 404 was about the tenant.
    in_order = sorted(operations(service), key=lambda op: (op[0] == "DELETE", -op[1].count("/")))
    for method, path, _ in in_order:
        if "{" not in path:
            reply = bob.request(method, path)
            assert reply.status_code < 500
            assert not re.search(f"{model}|{dataset}|{job}|private|\\bann\\b", reply.text)
            continue
        own = references[path.split("/")[2]]
        body = {"version": 1} if path.endswith("/triggers") else None
        if method in ("PATCH", "PUT"):
            body = {"keep": True} if "/jobs/" in path else {}
        for reference in own:
            unknown = reference[:-1] + "9" if ":" in reference else reference + "x"
            hidden, absent = (
                bob.request(method, path.format(id=id), json=body) for id in (reference, unknown)
            )
            assert_problem(hidden, 404, "not_found", "There is no")
            assert hidden.text == absent.text.replace(unknown, reference)
        assert ann.request(method, path.format(id=own[0]), json=body).is_success, path


def test_a_job_cannot_name_another_tenants_upload(service, line):
    bob = service.tenant("bob")
    own = bob.add_model(LinearRegression().fit(X, X.a)), bob.add_table(X)
    assert_problem(bob.submit(line[0], own[1], "ale"), 404, "not_found", "no model")
    assert_problem(bob.submit(own[0], line[1], "ale"), 404, "not_found", "no dataset")


def test_equal_names_files_and_idempotency_keys_stay_apart(service):
    before, jobs, table = set(service.data_dir.glob("blobs/*")), set(), uniform(30, seed=5)
    for api in map(service.tenant, ("ann", "bob")):
        upload = api.created("/v1/datasets", table.to_csv(index=False), name="same")
        assert upload["version"] == 1
        model = api.add_model(LinearRegression().fit(X, X.c), name="same")
        jobs.add(job := api.start("same", "same", "ale", headers={"Idempotency-Key": "same"}))
        assert api.ended(job)["model"] == model
    assert len(jobs) == 2
    assert len(set(service.data_dir.glob("blobs/*")) - before) == 4


def test_a_tenant_may_have_two_keys_and_any_host(service, line):
    with service.api.with_key("secret:2") as api:
        assert api.get(f"/v1/models/{line[0]}", headers={"Host": "example.com"}).is_success


def test_unfinished_jobs_are_capped_for_each_tenant(service, ann, line, tmp_path):
    script = Script(busy := service.tenant("busy"), tmp_path)
    key = {"Idempotency-Key": "first"}
    jobs = [script.start(hold="a", headers=headers) for headers in (key, None, None)]
    refused = busy.submit(script.model, script.dataset, "ale")
    assert_problem(refused, 429, "too_many_jobs", "3 unfinished.*PARIBUS_MAX_TENANT_JOBS")
    assert refused.headers["retry-after"]
    assert script.start(headers=key) == jobs[0]
    assert_problem(busy.delete(f"/v1/datasets/{script.dataset}"), 409, "in_use", "Cancel")
    other = ann.start(*line, "ale")
    busy.post(f"/v1/jobs/{jobs.pop()}/cancel")
    jobs.append(script.start())
    script.release()
    assert {job["status"] for job in (*map(busy.ended, jobs), ann.ended(other))} == {"succeeded"}


def test_stored_bytes_are_capped_and_deleting_makes_room(service, ann):
    hoarder, half = service.tenant("hoarder"), uniform(10_000).to_csv(index=False)
    first = hoarder.created("/v1/datasets", half)["id"]
    refused = hoarder.post("/v1/datasets", content=half)
    assert_problem(refused, 413, "quota_exceeded", "1,000,000 bytes.*PARIBUS_MAX_TENANT_BYTES")
    assert len(hoarder.get("/v1/datasets").json()["items"]) == 1
    assert ann.delete(f"/v1/datasets/{ann.created('/v1/datasets', half)['id']}").is_success
    model = hoarder.add_model(LinearRegression().fit(X, X.a))
    hoarder.result(large := hoarder.start(model, first, "partial_dependence", ice=1000))
    assert_problem(hoarder.submit(model, first, "ale"), 413, "quota_exceeded", "Delete some")
    for path in (f"jobs/{large}", f"models/{model}", f"datasets/{first}"):
        assert hoarder.delete(f"/v1/{path}").is_success
    assert service.redis.hget("paribus:counters:hoarder", "bytes") == "0"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("api_keys", "hunter2", "entry 1 must be tenant:key"),
        ("api_keys", "a:hunter2,b:", "entry 2 must be tenant:key"),
        ("api_keys", " ", "entry 1 must be tenant:key"),
        ("api_keys", "a:hunter2,b:hunter2", "another tenant's key"),
        ("redis_url", "redis://:hunter2/@127.0.0.1", "percent-encoded"),
        ("blob_url", "s3://me:hunter2@bucket", "credentials go in AWS_"),
    ],
)
def test_a_bad_setting_is_refused_without_its_secret(name, value, cause):
    with pytest.raises(ValidationError, match=cause) as caught:
        LaunchSettings(**{name: value})
    assert "hunter2" not in str(caught.value)

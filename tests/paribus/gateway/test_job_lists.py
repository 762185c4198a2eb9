"""Filtering jobs, usage, and keys that may only read."""

import json
import re
from datetime import UTC, datetime, timedelta, timezone

import pytest
from pydantic import ValidationError
from sklearn.linear_model import LinearRegression

from paribus import Client, ServiceError
from paribus.cli import main
from paribus.config.launch_settings import LaunchSettings
from support.samples import uniform
from support.stack import assert_problem, eventually

X = uniform(30)
MODEL = LinearRegression().fit(X, X.a)


def client_of(service, key):
    return Client(str(service.api.base_url), key)


def test_jobs_are_found_by_name_and_date_even_after_their_uploads_are_deleted(service, ann):
    name = 'crédit "a"'
    first, second, other = (ann.add_model(MODEL, name=n) for n in (name, name, name + "x"))
    table, unnamed = ann.add_table(X, name=name + "x"), ann.add_table(X)
    requests = [(first, table, "ale"), (name, unnamed, "ale"), (other, table, "partial_dependence")]
    a, b, c = (ann.ended(ann.start(*request)) for request in requests)
    assert {role: (n["name"], n["version"]) for role, n in a["names"].items()} == {
        "model": (name, 1),
        "dataset": (name + "x", 1),
    }
    middle = datetime.fromisoformat(b["created_at"])
    expected = [
        ({"model": name}, [b, a]),
        ({"model": f"{name}:2"}, [b]),
        ({"model": second}, [b]),
        ({"model": f"{name}:3"}, []),
        ({"dataset": name}, []),
        ({"dataset": name + "x"}, [c, a]),
        ({"dataset": name + "x", "method": "ale", "status": "succeeded"}, [a]),
        ({"model": name, "status": "failed"}, []),
        ({"model": name, "since": middle}, [b]),
        ({"model": name, "since": middle + timedelta(microseconds=1)}, []),
        ({"model": name, "before": middle.replace(tzinfo=None)}, [a]),
        ({"model": name, "before": middle.astimezone(timezone(timedelta(hours=9)))}, [a]),
        ({"model": name, "since": middle.date() - timedelta(1), "before": "9999-12-31"}, [b, a]),
    ]
    with client_of(service, "secret-of-ann") as client:
        for deleted in ([], [f"models/{first}", f"models/{second}", f"datasets/{table}"]):
            assert all(ann.delete(f"/v1/{path}").is_success for path in deleted)
            for filters, jobs in expected:
                assert [job.id for job in client.jobs(**filters)] == [j["id"] for j in jobs], (
                    filters
                )
    assert ann.job(a["id"])["names"] == a["names"]
    assert service.tenant("bob").get("/v1/jobs", params={"model": name}).json()["items"] == []
    assert ann.get("/v1/jobs?since=yesterday").status_code == 422


def test_a_filter_pages_through_thousands_of_jobs(service, line, ann):
    fields = service.redis.hgetall(f"paribus:item:{ann.ended(ann.start(*line, 'ale'))['id']}")
    record, ids = json.loads(fields["record"]), [f"job_{n:024x}" for n in range(2500)]
    steps = service.redis.pipeline()
    for n, job in enumerate(ids):
        names = {"model": {"name": "rare" if n % 500 in (0, 499) else "usual", "version": n + 1}}
        own = {"id": job, "tenant": "hoarder", "record": json.dumps(record | {"names": names})}
        steps.hset(f"paribus:item:{job}", mapping=fields | own)
        steps.zadd("paribus:list:hoarder:job", {job: 10**9 + n})
    steps.execute()
    try:
        hoarder, found, query = service.tenant("hoarder"), [], {"model": "rare", "limit": 3}
        while query.get("cursor", "") is not None:
            page = hoarder.get("/v1/jobs", params=query).json()
            found, query["cursor"] = found + page["items"], page["next_cursor"]
        assert [job["id"] for job in found] == [
            job for n, job in enumerate(ids) if n % 500 in (0, 499)
        ][::-1]
    finally:
        service.redis.zrem("paribus:list:hoarder:job", *ids)
        service.redis.delete(*(f"paribus:item:{job}" for job in ids))


def test_usage_counts_what_a_tenant_stores_and_computes(service, ann, anns_script):
    with client_of(service, "secret-of-ann") as client, client_of(service, "secret-of-bob") as bob:
        ann.inspected(anns_script.model)
        before, others = client.usage(), bob.usage()
        size = client.upload_dataset(X).size
        assert client.usage().bytes >= before.bytes + size
        job = anns_script.start(hold="a")
        worked = sum(before.worker_seconds.values())
        eventually(lambda: sum(client.usage().worker_seconds.values()) > worked + 0.5)
        during = client.usage()
        anns_script.release()
        ann.ended(job)
        assert bob.usage() == others
    assert (during.tenant, during.read_only, during.max_unfinished_jobs) == ("ann", False, 3)
    assert (during.datasets, during.jobs) == (before.datasets + 1, before.jobs + 1)
    assert during.unfinished_jobs == before.unfinished_jobs + 1
    assert abs(max(during.worker_seconds) - datetime.now(UTC).date()) <= timedelta(1)


def test_the_command_line_filters_and_shows_usage(service, ann, line, capsys, monkeypatch):
    job = ann.ended(ann.start(ann.add_model(MODEL, name="listed"), line[1], "ale"))["id"]
    monkeypatch.setenv("PARIBUS_API_KEY", "reader-of-ann")

    def run(words):
        with pytest.raises(SystemExit, match="0"):
            main([*words.split(), "--url", str(service.api.base_url)])
        return capsys.readouterr().out.splitlines()

    _, row = run("jobs list --model listed --method ale --since 2020-01-01")
    assert row.split()[:4] == [job, "ale", "succeeded", "listed:1"]
    assert len(run("jobs list --model listed --before 2020-01-01T09:30")) == 1
    used = ann.get("/v1/usage").json()["bytes"]
    assert run("usage")[1].split() == ["Bytes", f"{used:,}", "1,000,000"]


def test_a_read_only_key_reads_everything_and_changes_nothing(service, ann, line):
    job = ann.ended(ann.start(*line, "ale"))["id"]
    ids = {"jobs": job, "models": line[0], "datasets": line[1]}
    with service.api.with_key("reader-of-ann") as reader:
        for path, methods in service.api.get("/openapi.json").json()["paths"].items():
            url = re.sub(r"{\w+}", ids.get(f"{path}/".split("/")[2], "x"), path)
            for method, operation in methods.items():
                if method != "get" and "webhooks" not in path:
                    reply = reader.request(method, url, json={})
                    assert_problem(reply, 403, "forbidden", "only read")
                    assert "403" in operation["responses"]
        assert reader.result(job) == ann.result(job)
        assert reader.get("/v1/usage").json()["read_only"]
    with (
        client_of(service, "reader-of-ann") as client,
        pytest.raises(ServiceError, match="only read"),
    ):
        client.upload_dataset(X)


@pytest.mark.parametrize(
    ("keys", "cause"), [({}, "needs PARIBUS_API_KEYS"), ("bob:k", "in PARIBUS_API_KEYS too")]
)
def test_read_only_keys_that_would_guard_nothing_are_refused(keys, cause):
    with pytest.raises(ValidationError, match=cause):
        LaunchSettings(api_keys=keys, read_only_keys="ann:k")

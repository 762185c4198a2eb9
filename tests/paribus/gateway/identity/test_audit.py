"""The audit log through HTTP, the client and the command line."""

import csv
import json
import re

import pytest
from sklearn.linear_model import LinearRegression

from paribus import Client
from paribus.cli import main
from support.audit import breaks_in, entries_of
from support.samples import uniform
from support.stack import eventually

X = uniform(30)


@pytest.fixture
def news(ann):
    """Return the entries that Ann's log has gained since the last call."""
    seen = [entries_of(ann)[-1]["id"]]

    def gained():
        entries = entries_of(ann, after=seen[0])
        seen[0] = entries[-1]["id"] if entries else seen[0]
        return [one for one in entries if one["actor"] != "PARIBUS_KEYS_FILE"]

    return gained


def told(entries):
    return [(one["action"], one["subject"]) for one in entries]


def test_each_change_has_one_entry_with_its_actor(service, ann, news):
    with service.api.with_key("named-writer") as api:
        model = api.add_model(LinearRegression().fit(X, X.a), name="audited")
        table = api.created("/v1/datasets", X.to_csv(index=False))
        dataset, key = table["id"], {"Idempotency-Key": "audited"}
        job, again = (api.start(model, dataset, "ale", headers=key) for _ in range(2))
        api.result(job)
        assert job == again
        assert api.post(f"/v1/jobs/{job}/cancel").json()["status"] == "succeeded"
        assert api.submit(model, "absent", "ale").status_code == 404
        for path in (f"jobs/{job}", f"jobs/{job}", f"models/{model}", f"datasets/{dataset}"):
            api.delete(f"/v1/{path}")
    entries = news()
    assert told(entries) == [
        *[("model.created", model), ("dataset.created", dataset), ("job.created", job)],
        *[("job.deleted", job), ("model.deleted", model), ("dataset.deleted", dataset)],
    ]
    assert {(one["actor"], one["actor_type"]) for one in entries} == {("the writer", "key")}
    assert entries[1]["details"] == {"sha256": table["sha256"]}
    assert entries[2]["details"] == {"method": "ale", "model": model, "dataset": dataset}
    assert entries[4]["details"] == {"name": "audited", "version": 1}
    assert not service.tenant("bob").get("/v1/audit", params={"subject": job}).json()["items"]


def test_a_cancellation_and_an_expiry_are_logged(service, ann, anns_script, news):
    job = anns_script.start(hold="a")
    for _ in range(2):
        ann.post(f"/v1/jobs/{job}/cancel")
    service.redis.zadd("paribus:expiry", {job: 0})
    eventually(lambda: ann.status(f"/v1/jobs/{job}") == 404)
    assert [(one["action"], one["actor"]) for one in news() if one["subject"] == job] == [
        ("job.created", "PARIBUS_API_KEYS.1"),
        ("job.cancelled", "PARIBUS_API_KEYS.1"),
        ("job.expired", "paribus"),
    ]


def test_a_rule_that_loses_its_protected_column_shows_what_it_was(ann, news):
    strict, lax = ([{"method": "report", "params": given}] for given in ({"protected": ["a"]}, {}))
    rule = {"registered_model": "audited", "jobs": strict}
    path = ann.post("/v1/subscriptions", json=rule).headers["location"]
    for _ in range(2):
        assert ann.patch(path, json={"jobs": lax}).is_success
    ann.delete(path)
    created, changed, deleted = news()
    assert created["details"]["jobs"] == {"old": None, "new": strict}
    assert changed["details"] == {"jobs": {"old": strict, "new": lax}}
    assert (changed["action"], deleted["action"]) == (
        "subscription.changed",
        "subscription.deleted",
    )


def test_a_very_long_rule_is_abridged_and_keeps_its_short_parts(ann, news):
    wide = X.reindex(columns=[f"x{n}" for n in range(60)], fill_value=0.0)
    model = ann.inspected(ann.add_model(LinearRegression().fit(wide, X.a)))["id"]
    codes = [{"code": name, "text": "é" * 1000, "features": [name]} for name in wide]
    for protected in (["sex"], ["age"]):
        rule = {"threshold": 0.25, "protected": protected, "reason_codes": codes}
        assert ann.put(f"/v1/models/{model}/decision", json=rule).is_success
    change = news()[-1]["details"]["decision"]
    assert [change[side]["protected"] for side in ("old", "new")] == [["sex"], ["age"]]
    assert change["new"]["threshold"] == 0.25
    assert change["new"]["reason_codes"]["omitted_bytes"] > 60 * 2000
    ann.delete(f"/v1/models/{model}")


def test_each_reading_of_rows_is_logged_without_the_rows(service, ann, news):
    table = X.assign(a=X.a + 7654321, note="a private remark")
    model, dataset = ann.add_model(LinearRegression().fit(X, X.a)), ann.add_table(table)
    ann.ended(job := ann.start(model, dataset, "shapley"))
    everything = news()
    with service.api.with_key("named-reader") as api:
        for path in (
            f"datasets/{dataset}/rows",
            f"jobs/{job}/rows?format=csv",
            f"jobs/{job}/result",
        ):
            assert api.get(f"/v1/{path}").is_success
            everything += (entries := news())
            assert told(entries) == [("dataset.rows_read", dataset)]
            assert entries[0]["actor"] == "the reader"
        assert api.get(f"/v1/datasets/{dataset}").is_success
    assert news() == []
    assert not re.search("7654321|private|secret-of|named-", json.dumps(everything))


def test_the_client_and_the_command_page_export_and_verify(
    service, ann, line, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("PARIBUS_URL", str(ann.base_url))
    monkeypatch.setenv("PARIBUS_API_KEY", "named-reader")
    with Client() as client:
        listed = list(client.audit())
        assert [one.subject for one in client.audit(subject=line[1])] == [line[1]]
        assert not list(client.audit(before="2020-01-01"))
    for name in ("log.jsonl", "log.csv"):
        with pytest.raises(SystemExit, match=r"^0$"):
            main(["audit", "export", str(tmp_path / name)])
    entries = [json.loads(one) for one in (tmp_path / "log.jsonl").read_text().splitlines()]
    assert breaks_in(entries) == 0
    hashes = [one.hash for one in reversed(listed)]
    assert [one["hash"] for one in entries][: len(listed)] == hashes
    with (tmp_path / "log.csv").open(newline="") as file:
        assert [row["hash"] for row in csv.DictReader(file)][: len(listed)] == hashes
    main(["audit", "verify", str(tmp_path / "log.jsonl")])
    assert entries[-1]["hash"] in capsys.readouterr().out
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["audit", "list", "--subject", line[0]])
    assert f"PARIBUS_API_KEYS.1  model.created  {line[0]}" in capsys.readouterr().out

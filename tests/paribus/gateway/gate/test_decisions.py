"""The gate on plain jobs: what it stores, who may waive, and what a writer cannot get through."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import skops.io

from support.stack import assert_problem
from tests.helpers.gating import LOANS, RULE, ask, decided, finished, lender, rejecting, waived


def stored(api, **filters):
    return [one["id"] for one in api.get("/v1/gate/decisions", params=filters).json()["items"]]


def state_rule(admin, model, rule=RULE):
    assert admin.put(f"/v1/models/{model}/decision", json=rule).status_code == 200


def test_a_decision_is_stored_once_and_only_an_admin_waives(stranger, admin, writer, loans):
    file, before = skops.io.dumps(lender()), datetime.now(UTC).replace(microsecond=0)
    model = writer.created("/v1/models", file, name="stored")["id"]
    state_rule(admin, model)
    job = finished(writer, model, loans)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: decided(writer, job), range(4))
    assert others == [first] * 3
    assert (first["status"], first["actor"], first["waived"]) == ("rejected", "writer", [])
    assert rejecting(first) == {"unequal_selection"}
    assert before <= datetime.fromisoformat(first["decided_at"]) <= datetime.now(UTC)
    (check,) = first["checks"]
    assert RULE.items() <= first["rule"].items() == check["rule"].items()
    contents = {"model": file, "dataset": LOANS.to_csv(index=False).encode()}
    for role, content in contents.items():
        assert check["inputs"][role]["sha256"] == hashlib.sha256(content).hexdigest()
    result = writer.get(f"/v1/jobs/{job}/result").content
    assert check["result_sha256"] == hashlib.sha256(result).hexdigest()
    assert "possible_leak" in first["not_checked"]
    assert "unequal_selection" not in first["not_checked"]
    assert decided(admin, job, job, fail_on=["warning"], reason="build 7") == first

    ways = [{"allow": ["unequal_selection"]}, {"fail_on": ["miscalibrated"]}]
    for way in ways:
        assert_problem(ask(writer, job, **way), 403, "forbidden", "unequal_selection.*role admin")
    assert stored(writer, model=model) == [first["id"]]
    passed = [decided(admin, job, reason="Memo 12", **way) for way in ways]
    for one, previous in zip(passed, [first, passed[0]], strict=True):
        assert (one["status"], one["actor"]) == ("passed", "admin")
        assert waived(one) == {"unequal_selection": ("request", "Memo 12")}
        assert one["previous"] == {"id": previous["id"], "status": previous["status"]}
    # A stored waiver is no licence for a writer, and the unchanged case is still one record.
    assert ask(writer, job, reason="Memo 12", **ways[0]).status_code == 403
    assert decided(writer, job)["id"] == first["id"]

    ids = [passed[1]["id"], passed[0]["id"], first["id"]]
    sha256 = first["model"]["sha256"]
    for filters in ({"model": "stored"}, {"model": "stored:1"}, {"job": job}, {"sha256": sha256}):
        assert stored(writer, **filters) == ids
    log = admin.get("/v1/audit", params={"action": "gate.decided"}).json()["items"]
    log = [one for one in log if one["details"]["model"] == model]
    assert [(one["subject"], one["actor"], one["details"]["sha256"]) for one in log] == [
        (one["id"], one["actor"], one["sha256"]) for one in (*reversed(passed), first)
    ]
    assert "zq-" not in str(log)
    assert stored(writer, model="stored", status="rejected") == ids[2:]
    assert stored(writer, model="stored:2") == stored(stranger, job=job) == []
    assert stranger.get(f"/v1/gate/decisions/{first['id']}").status_code == 404
    assert ask(stranger, job).status_code == 404

    # What it rests on is kept, and its hashes outlive even an admin's deletions.
    assert writer.job(job)["expires_at"] is None
    for path in (f"/v1/jobs/{job}", "/v1/models/stored:1", f"/v1/datasets/{loans}"):
        assert_problem(writer.delete(path), 403, "forbidden", "kept.*role admin")
        assert admin.delete(path).status_code == 204
    assert first.items() <= writer.get(f"/v1/gate/decisions/{first['id']}").json().items()
    assert admin.delete(f"/v1/gate/decisions/{first['id']}").status_code == 405


def test_a_job_that_departs_from_the_models_rule_does_not_pass(admin, writer, model, loans):
    early = finished(writer, model, loans)
    clean = decided(writer, early)
    assert (clean["status"], "unequal_selection" in clean["not_checked"]) == ("passed", True)
    state_rule(admin, model)
    assert rejecting(decided(writer, early)) == {"rule_not_followed"}
    for params, code in [
        ({"protected": []}, "rule_not_followed"),
        ({"protected": ["coin"]}, "rule_not_followed"),
        ({"threshold": 0.999}, "rule_not_followed"),
        ({"favourable": "bad"}, "rule_not_followed"),
        ({"positive_class": "good", "threshold": 0.4}, "rule_not_followed"),
        ({"max_rows": 20}, "narrowed_job"),
        ({"min_rows": 399}, "narrowed_job"),
        ({"features": ["debt"]}, "narrowed_job"),
    ]:
        job = finished(writer, model, loans, **params)
        assert code in rejecting(decided(writer, job)), params
    assert code in rejecting(decided(admin, job, fail_on=["miscalibrated"]))
    assert ask(writer, job, allow=[code]).status_code == 403
    assert code in waived(decided(admin, job, allow=[code, "unequal_selection"]))
    # More groups, or the same cut from the other side, depart from nothing.
    for params in ({"protected": ["coin", "SEX"]}, {"positive_class": "good"}, {"max_rows": 400}):
        job = finished(writer, model, loans, **params)
        assert rejecting(decided(writer, job)) == {"unequal_selection"}, params
    # A method that compares no selection rates cannot stand in for one that does.
    request = {"model": model, "dataset": loans, "reference": loans, "method": "drift"}
    drift = writer.ended(writer.post("/v1/jobs", json=request).json()["id"])["id"]
    assert rejecting(decided(writer, drift)) == {"rule_not_followed"}
    assert rejecting(decided(writer, drift, job)) == {"unequal_selection"}


def test_a_table_with_one_group_compares_no_groups(admin, writer, model):
    state_rule(admin, model)
    is_first = LOANS.sex == "zq-one"
    for table, weight in [(LOANS[is_first], None), (LOANS.assign(w=1.0 * is_first), "w")]:
        job = finished(writer, model, writer.add_table(table), weight=weight)
        decision = decided(writer, job)
        assert "rule_not_followed" in rejecting(decision)
        assert "unequal_selection" in decision["not_checked"]
        assert decision["checks"][0]["weight"] == weight


def test_another_upload_does_not_shed_the_rule(admin, writer, loans):
    file = skops.io.dumps(lender())
    ruled = writer.created("/v1/models", file, name="shed")["id"]
    state_rule(admin, ruled)
    assert_problem(writer.delete(f"/v1/models/{ruled}"), 403, "forbidden", "decision rule")
    for model in (
        writer.created("/v1/models", file)["id"],
        writer.add_model(lender(), name="shed"),
    ):
        decision = decided(writer, finished(writer, model, loans))
        assert "rule_not_followed" in rejecting(decision)
        assert ruled in decision["checks"][0]["findings"][0]["message"]
    assert rejecting(decided(writer, finished(writer, model, loans, **RULE))) == {
        "unequal_selection"
    }


def test_a_failed_job_is_stored_as_undecided(writer, model):
    broken = writer.add_table(LOANS.assign(y="neither"))
    failed = writer.ended(writer.start(model, broken, "performance", "y"))
    decision = decided(writer, failed["id"])
    assert (failed["status"], decision["status"]) == ("failed", "undecided")
    assert decision["model"]["sha256"] == writer.inspected(model)["sha256"]
    assert stored(writer, model=model) == [decision["id"]]


def test_bad_requests_name_their_cause(writer, model, loans):
    job = finished(writer, model, loans)
    other = finished(writer, writer.add_model(lender()), loans)
    curves = finished(writer, model, loans, "ale")
    for body, cause in [
        ({}, "either"),
        ({"jobs": [job], "uri": "models:/a/1"}, "either"),
        ({"jobs": []}, "jobs"),
        ({"jobs": [job, other]}, "about one model"),
        ({"jobs": [curves]}, "has no findings"),
        ({"jobs": [job], "allow": ["proxi"]}, "Did you mean 'proxy'"),
        ({"jobs": [job], "fail_on": ["unequal_selection"]}, "only with the parameter 'protected'"),
    ]:
        reply = writer.post("/v1/gate", json=body)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text
        assert "Value error" not in reply.text
    assert_problem(ask(writer, "job_0"), 404, "not_found", "no job")
    assert stored(writer, model=model) == []
    # The gate would take a job with this key for one that a subscription has started.
    planted = {"Idempotency-Key": f'"trg_{"0" * 24}/report"'}
    reply = writer.submit(model, loans, "report", "y", headers=planted)
    assert_problem(reply, 422, "invalid_request", "reserved")


def test_a_writer_keeps_a_job_and_only_an_admin_lets_it_go(admin, writer, model, loans):
    path = f"/v1/jobs/{finished(writer, model, loans, 'ale')}"
    expires = writer.get(path).json()["expires_at"]
    kept = writer.patch(path, json={"keep": True}).json()
    assert (kept["expires_at"], kept["kept_for"]) == (None, ["request"])
    assert writer.patch(path, json={"keep": False}).status_code == 403
    assert writer.delete(path).status_code == 403
    assert writer.patch(path, json={"keep": "no"}).status_code == 422
    assert admin.patch(path, json={"keep": False}).json()["expires_at"] == expires
    assert writer.delete(path).status_code == 204
    log = admin.get("/v1/audit", params={"subject": kept["id"]}).json()["items"]
    changes = [(one["action"], one["actor"]) for one in log if one["action"].startswith("job.")]
    assert changes[1:3] == [("job.released", "admin"), ("job.kept", "writer")]

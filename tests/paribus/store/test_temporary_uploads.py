"""Temporary models and datasets go with their last job, and nothing else does."""

import random
from datetime import datetime, timedelta

import pytest
from sklearn.linear_model import LinearRegression

from support.samples import uniform
from support.stack import assert_problem, eventually
from tests.helpers.steps import submitted
from tests.helpers.subscribing import subscribed

X = uniform(23)
MODEL = LinearRegression().fit(X, X.a + 23)


def exists(api, upload):
    return (
        api.status(f"/v1/{'models' if upload.startswith('mdl_') else 'datasets'}/{upload}") == 200
    )


def expire(service, record):
    """Let the record's time pass, if it has one."""
    service.redis.zadd("paribus:expiry", {record: 0}, xx=True)
    eventually(lambda: service.redis.zscore("paribus:expiry", record) != 0)


@pytest.mark.parametrize("ending", ["deleted", "expired"])
def test_they_go_with_their_last_job_and_leave_nothing(service, ann, ending):
    before = ann.get("/v1/usage").json()["bytes"]
    # Equal files share a blob, and other tests keep theirs.
    model, table = LinearRegression().fit(X, X.a + 24), X + 24
    uploads = ann.add_model(model, temporary=True), ann.add_table(table, temporary=True)
    blobs = [service.redis.hget(f"paribus:item:{one}", "blob") for one in uploads]
    files = [service.data_dir / "blobs" / blob for blob in blobs]
    for job in [ann.ended(ann.start(*uploads, "ale"))["id"] for _ in range(2)]:
        record = ann.get(f"/v1/datasets/{uploads[1]}").json()
        assert (record["temporary"], record["expires_at"]) == (True, None)
        assert all(file.exists() for file in files)
        ann.delete(f"/v1/jobs/{job}") if ending == "deleted" else expire(service, job)
    assert not any(exists(ann, one) for one in uploads)
    assert ann.get("/v1/usage").json()["bytes"] == before
    eventually(lambda: not any(file.exists() for file in files))
    assert not [key for one in uploads for key in service.redis.keys(f"*{one}*")]


def test_one_that_never_gets_a_job_goes_after_a_day(service, ann):
    record = ann.created("/v1/datasets", X.to_csv(index=False), temporary=True)
    created, expires = (datetime.fromisoformat(record[f"{at}_at"]) for at in ("created", "expires"))
    assert expires - created == timedelta(days=1)
    expire(service, record["id"])
    assert not exists(ann, record["id"])


def test_one_with_a_name_is_refused(ann):
    reply = ann.post("/v1/datasets?temporary=true&name=kept", content="a\n1\n")
    assert_problem(reply, 422, "invalid_request", "'name' or 'temporary'")


@pytest.mark.parametrize("use", ["rule", "job"])
def test_one_that_a_subscription_uses_stays(service, ann, line, use):
    dataset = ann.add_table(X.assign(y=X.a), temporary=True)
    jobs = [ann.start(line[0], dataset, "ale")]
    if use == "rule":
        ann.delete(f"/v1/subscriptions/{subscribed(ann, 'keeps-its-rows', dataset)}")
    else:  # This is how a subscription submits a job whose dataset a version's tag names.
        jobs.append(submitted(ann, line[0], dataset, labels={"paribus.subscription": "sub_1"}))
    for job in jobs:
        ann.delete(f"/v1/jobs/{job}")
    expire(service, dataset)
    record = ann.get(f"/v1/datasets/{dataset}").json()
    assert (record["temporary"], record["expires_at"]) == (False, None)


def test_in_any_order_an_upload_stays_exactly_while_it_is_kept_or_has_a_job(ann):
    """Equal files share a blob, jobs share uploads, and a job may use one in two roles."""
    draw = random.Random(0)
    kept = [ann.add_model(MODEL, name="kept"), ann.add_table(X)]
    models = [kept[0], *(ann.add_model(MODEL, temporary=True) for _ in range(2))]
    tables = [kept[1], *(ann.add_table(X, temporary=True) for _ in range(3))]
    jobs = {}
    for _ in range(8):
        model, dataset, reference = draw.choice(models), draw.choice(tables), draw.choice(tables)
        job = submitted(ann, model, dataset, "shapley", reference=reference)
        jobs[job] = {model, dataset, reference}
        if draw.random() < 0.7:
            ann.post(f"/v1/jobs/{job}/cancel")
        ann.ended(job)
    used = set().union(*jobs.values())
    assert any(len(uses) == 2 for uses in jobs.values())
    for job in draw.sample(list(jobs), len(jobs)):
        del jobs[job]
        ann.delete(f"/v1/jobs/{job}")
        assert {one for one in used if exists(ann, one)} == used & set(kept).union(*jobs.values())
    assert ann.explain(*kept, "ale")["effects"]

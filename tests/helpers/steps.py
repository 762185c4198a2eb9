"""The rows, secrets and requests that these tests share."""

import base64

from sklearn.linear_model import LinearRegression

from support.samples import uniform
from support.stack import eventually

X = uniform(60)
ROWS = X.assign(y=3 * X.b + X.a)
MOST_BYTES = 500_000
SECRETS = {
    name: "whsec_" + base64.b64encode(name.encode() * 12).decode() for name in ("old", "new", "bob")
}


def fitted(target=ROWS.y):
    return LinearRegression().fit(X, target)


def imported(api, uri, **fields):
    reply = api.post("/v1/models", json={"uri": uri, **fields}, headers={"Prefer": "wait=60"})
    assert reply.status_code == 201, reply.text
    return reply.json()


def submitted(api, model, dataset, method="ale", **fields):
    reply = api.post(
        "/v1/jobs", json={"model": model, "dataset": dataset, "method": method} | fields
    )
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def delivery(api, job, kind, status="succeeded"):
    """The state of a job's callback or write-back, once it has this status."""
    return eventually(lambda: (state := api.job(job)[kind])["status"] == status and state)


def listed(api, kind, *labels):
    reply = api.get(f"/v1/{kind}", params={"label": labels, "limit": 1000})
    assert reply.status_code == 200, reply.text
    return reply.json()["items"]

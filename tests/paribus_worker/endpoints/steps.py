"""The rows and requests that these tests share."""

import numpy as np
import pytest

from support.samples import uniform
from support.stack import eventually

TOKEN = "token-of-the-model-server"
X = uniform(200)
ROWS = X.assign(y=3 * X.b + X.a)


def line(rows):
    return {"predictions": (3 * rows.b + rows.a).tolist()}


def request(url, features=tuple(X), classes=None, **endpoint):
    endpoint = {"url": url, "protocol": "mlflow"} | endpoint
    return {"endpoint": endpoint, "features": list(features), "classes": classes}


def registered(api, *given, **fields):
    reply = api.post("/v1/models", json=request(*given, **fields), headers={"Prefer": "wait=60"})
    assert reply.status_code == 201, reply.text
    assert reply.json()["status"] == "ready", reply.text
    return reply.json()["id"]


def started(api, url, method="ale", target=None, table=ROWS, params=None, **fields):
    model, dataset = registered(api, url, **fields), api.add_table(table)
    return api.start(model, dataset, method, target, **params or {})


def postponed(api, job):
    """The job's record, once it waits for its server."""

    def record():
        now = api.job(job)
        assert not now["finished_at"], now
        return now["waiting"] and now["waiting"]["reason"] == "postponed" and now

    return eventually(record)


def assert_is_line(result):
    for effect, slope in zip(result["effects"], (1, 3, 0), strict=True):
        assert np.diff(effect["values"]) == pytest.approx(slope * np.diff(effect["grid"][0]))
    assert "model_changed" not in str(result["warnings"])

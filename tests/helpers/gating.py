"""A lender whose model treats two groups unequally, and asking the gate about it."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

_RANDOM = np.random.default_rng(0)
_INCOME, _DEBT = _RANDOM.normal(size=(2, 400)).round(3)
LOANS = pd.DataFrame({"income": _INCOME, "debt": _DEBT}).assign(
    # No feature alone gives the groups away, and the coin is independent of everything.
    sex=np.where(_INCOME - _DEBT + 3 * _RANDOM.normal(size=400) > 0, "zq-one", "zq-two"),
    coin=np.tile(["heads", "tails"], 200),
    y=np.where(_RANDOM.logistic(size=400) < 2 * _INCOME - _DEBT, "good", "bad"),
)
RULE = {"positive_class": "bad", "threshold": 0.4, "favourable": "good", "protected": ["sex"]}
QUICK_REPORT = {"top": 0, "pairs": 0, "groups": None, "n_repeats": 2}


def lender():
    """Each has bytes of its own, so that no test's rule or decision reaches another's model."""
    model = LogisticRegression(C=10 + _RANDOM.random())
    return model.fit(LOANS[["income", "debt"]], LOANS.y)


def finished(api, model, dataset, method="performance", **params):
    job = api.ended(api.start(model, dataset, method, "y", **params))
    assert job["status"] == "succeeded", job
    return job["id"]


def ask(api, *jobs, **fields):
    return api.post("/v1/gate", json={"jobs": jobs} | fields)


def decided(api, *jobs, **fields):
    reply = ask(api, *jobs, **fields)
    assert reply.status_code == 200, reply.text
    return reply.json()


def rejecting(decision):
    return {one["code"] for check in decision["checks"] for one in check["findings"]}


def waived(decision):
    return {one["code"]: (one["by"], one["reason"]) for one in decision["waived"]}

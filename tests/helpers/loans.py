"""Advice from a model that lends up to 600, or up to 900 to a nurse."""

import pandas as pd
import pytest

LOANS = pd.DataFrame(
    {"amount": [*range(100, 1001, 100)] * 2, "job": ["clerk"] * 10 + ["nurse"] * 10}
)


def assert_advises(api, model):
    """A job and `/v1/explanations` both give the ways that are open to a clerk who asks for 800."""
    table = api.add_table(LOANS)
    request = {"method": "counterfactuals", "model": model, "reference": table}
    request |= {"params": {"to": "yes"}, "rows": [{"amount": 800, "job": "clerk"}]}
    reply = api.post("/v1/explanations", json=request)
    assert reply.status_code == 200, reply.text
    whole = api.result(api.start(model, table, "counterfactuals", None, to="yes"))
    assert (whole["recourse"][0]["rows"], whole["recourse"][0]["share_found"]) == (5, 1)
    for one in (reply.json()["counterfactuals"][0], whole["counterfactuals"][7]):
        assert (one["status"], one["exact"]) == ("found", False)
        assert [option["changes"] for option in one["options"]] == [
            [{"feature": "amount", "old": 800, "new": 600}],
            [{"feature": "job", "old": "clerk", "new": "nurse"}],
        ]
        assert [option["cost"] for option in one["options"]] == pytest.approx([0.3, 0.6])

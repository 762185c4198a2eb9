"""What a reviewer reads on a job's page, and saves from it."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from support.stack import assert_problem
from tests.paribus.gateway.web.loans import LOANS, MODEL, X

pytestmark = pytest.mark.xdist_group("api")


def section(page, heading):
    return page.locator("section").filter(has=page.get_by_role("heading", name=heading, exact=True))


def saved_table(page, link):
    with page.expect_download() as saving:
        page.get_by_role("link", name=link).click()
    return saving.value.suggested_filename, pd.read_csv(saving.value.path())


def test_the_worst_groups_come_first_and_a_small_one_is_said_to_be_left_out(console, ids):
    api = console.api
    table = LOANS.assign(branch=[f"B{n % 7}" for n in range(588)] + ["tiny"] * 12)
    losses = {
        f"'branch' is {name}": log_loss(rows.risk, MODEL.predict_proba(rows[[*X]]))
        for name, rows in table[:588].groupby("branch")
    }
    job = api.start(ids[0], api.add_table(table), "performance", "risk", by=["branch"])
    page = console.visit(f"/jobs/{job}")
    worst, order = section(page, "Worst groups"), sorted(losses, key=losses.get, reverse=True)
    expect(worst.locator("tbody th")).to_have_text(["All rows", *order])
    shown = worst.locator("tbody td:nth-child(3)").all_inner_texts()
    overall = log_loss(LOANS.risk, MODEL.predict_proba(X))
    assert [*map(float, shown)] == pytest.approx([overall, *map(losses.get, order)], abs=1e-3)
    expect(worst).to_contain_text("12 rows of 'branch'")
    expect(section(page, "Weak spots")).to_contain_text("None was found")


def test_two_long_names_are_told_apart_in_legends_and_sentences(console, ids):
    api, names = console.api, [f"german_credit_{kind}_pipeline" for kind in ("logistic", "boosted")]
    fitted = LogisticRegression(C=1e-6).fit(X, LOANS.risk), MODEL
    new, old = (api.add_model(one, name=name) for one, name in zip(fitted, names, strict=True))
    asked = {"method": "compare", "model": new, "against": old, "dataset": ids[1], "target": "risk"}
    page = console.visit(f"/jobs/{api.post('/v1/jobs', json=asked).json()['id']}")
    expect(page.locator("main")).to_contain_text("{} v1 is worse than {} v1".format(*names))
    first, second = page.locator(".role-legend-label").all_text_contents()[:2]
    assert ("logistic" in first, "boosted" in second) == (True, True)


def test_importances_and_distributions_are_saved_as_tables(console, ids):
    api = console.api
    job = api.start(*ids, "shapley", rows=5, background_rows=50)
    page = console.visit(f"/jobs/{job}")
    expect(page.locator("main")).to_contain_text("Raise “Background rows” to use more")
    job = api.start(*ids, "shapley", rows=5)
    page.goto(f"{console.url}/jobs/{job}")
    name, table = saved_table(page, "Importances as CSV")
    assert re.fullmatch(r"Shapley-of-German_.*-v1-importances\.csv", name)
    expected = ((X - X.mean()) * MODEL.coef_[0]).abs().mean().sort_values(ascending=False)
    assert list(table.feature) == list(expected.index)
    assert list(table["mean"]) == pytest.approx(list(expected))
    refusal = api.get(f"/v1/jobs/{job}/result?table=distributions")
    assert_problem(refusal, 409, "no_result", "a job of drift")

    high = X.debt > X.debt.median()
    asked = {"method": "drift", "model": ids[0], "reference": ids[1]}
    job = api.post("/v1/jobs", json=asked | {"dataset": api.add_table(X[high])}).json()["id"]
    page.goto(f"{console.url}/jobs/{job}")
    table = saved_table(page, "Distributions as CSV")[1]
    assert np.allclose(table.groupby("feature")[["dataset", "reference"]].sum(), 1)
    assert table.query("feature == 'debt'").dataset.iloc[:4].sum() == 0

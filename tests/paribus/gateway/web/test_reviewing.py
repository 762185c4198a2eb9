"""A reviewer's whole task in a browser, and the slips that can be made on the way."""

import re
from datetime import datetime
from uuid import uuid4
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.linear_model import LogisticRegression

from support.stack import assert_problem

pytestmark = pytest.mark.xdist_group("api")

_draw = np.random.default_rng(0)
X = pd.DataFrame({"debt": _draw.integers(0, 100, 600), "income": _draw.integers(0, 100, 600)})
LOANS = X.assign(
    customer=[f"C{number:04}" for number in range(600)],
    sex=_draw.choice(["f", "m"], 600),
    risk=np.where(X.debt - X.income + _draw.normal(0, 30, 600) > 20, "bad", "good"),
)
MODEL = LogisticRegression().fit(X, LOANS.risk)
RISKS = MODEL.predict_proba(X)[:, 0]
RULE = {"positive_class": "bad", "threshold": 0.3, "favourable": "good"}


@pytest.fixture
def console(api, open_console):
    return open_console(api, has_keys=False)


@pytest.fixture
def ids(api):
    name = f"German_{uuid4().hex[:6]}"
    return api.inspected(api.add_model(MODEL, name=name))["id"], api.add_table(LOANS, name=name)


def labelled(page, label):
    return page.get_by_label(label, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_rule_is_saved_and_a_job_is_changed_and_run_again(console, ids):
    page = console.visit("/new?model={}&dataset={}".format(*ids))
    labelled(page, "Target").select_option("debt")
    press(page, "Explain")
    expect(labelled(page, "Target")).to_have_accessible_description(re.compile("model's inputs"))
    assert_problem(console.api.submit(*ids, "report", "debt"), 422, "invalid_target", "inputs")
    labelled(page, "Target").select_option("risk")
    labelled(page, "Class that the cut-off is for").select_option("bad")
    labelled(page, "Cut-off").fill("0.3")
    labelled(page, "Favourable outcome").select_option("good")
    labelled(page, "Protected columns").select_option("sex")
    press(page, "Save as the model's rule")
    expect(page.get_by_text("Saved.")).to_be_visible()
    saved = console.api.get(f"/v1/models/{ids[0]}").json()["decision"]
    assert (RULE | {"protected": ["sex"]}).items() <= saved.items()

    page.get_by_text("More options").click()
    labelled(page, "Method").select_option("Performance")
    labelled(page, "Metrics").select_option("Accuracy")
    labelled(page, "Max rows").fill("500")
    console.assert_usable(page)
    press(page, "Explain")
    expect(page.get_by_role("heading", name="Fairness by sex")).to_be_visible()
    params = console.api.result(page.url.rpartition("/")[2])["params"]
    assert (params["metrics"], params["max_rows"], params["threshold"]) == (["accuracy"], 500, 0.3)
    for format, start in {"PNG": b"\x89PNG", "SVG": b"<svg"}.items():
        with page.expect_download() as saving:
            page.get_by_role("button", name=f"Save as {format}").first.click()
        assert saving.value.path().read_bytes().startswith(start)
        assert re.match(
            r"Performance-of-German_\w+-v1-on-.*-v1-\w", saving.value.suggested_filename
        )

    page.go_back()
    expect(labelled(page, "Max rows")).to_have_value("500")
    page.go_forward()
    page.get_by_role("link", name="Change and run again").click()
    expect(page.get_by_role("button", name="Remove Accuracy")).to_be_visible()
    labelled(page, "Cut-off").fill("0.6")
    press(page, "Remove sex")
    press(page, "Explain")
    expect(page.get_by_text("Fairness was not measured")).to_be_visible()
    assert console.api.result(page.url.rpartition("/")[2])["params"]["threshold"] == 0.6


def test_an_applicants_page_belongs_to_the_row_in_the_form(console, ids):
    codes = [{"code": "D", "text": "Debt is high", "features": ["debt"]}]
    console.api.put(f"/v1/models/{ids[0]}/decision", json=RULE | {"reason_codes": codes})
    place = 500 + int(np.argmax(RISKS[500:]))
    page = console.visit("/row?model={}&dataset={}&row={}".format(*ids, place + 1))
    expect(page.locator(".decision")).to_have_text("Decision: bad")
    expect(page.locator(".prediction")).to_have_text(f"Probability of bad: {RISKS[place]:.4g}")
    expect(page.get_by_text("Debt is high (D)")).to_be_visible()
    advice = page.locator(".options li").first.inner_text()
    console.assert_usable(page)

    for name, value in re.findall(r"(debt|income) from \d+ to (\d+)", advice):
        labelled(page, name).fill(value)
    expect(page.locator(".decision")).to_have_count(0)
    press(page, "Explain this row")
    expect(labelled(page, "Before and after").locator("tr").last).to_have_text("Decisionbadgood")

    held = []
    page.route("**/v1/explanations", lambda route: held.append(route), times=1)
    press(page, "Explain this row")
    labelled(page, "Find the row by").select_option("customer")
    labelled(page, "Row").fill("C0007")
    page.wait_for_url(re.compile("row=8$"))
    with page.expect_response("**/v1/explanations"):
        held[0].continue_()
    expect(labelled(page, "debt")).to_have_value(str(X.debt[7]))
    expect(page.locator(".decision")).to_have_count(0)
    labelled(page, "Find the row by").select_option("Its number")
    labelled(page, "Row").fill("601")
    press(page, "Explain this row")
    expect(labelled(page, "Row")).to_have_accessible_description("Choose a row from 1 to 600.")
    expect(page.locator(".decision")).to_have_count(0)


def test_a_file_is_refused_mended_and_read_otherwise(console, ids, tmp_path):
    page = console.visit("/new?model={}&dataset={}".format(*ids))
    picker, table = page.get_by_label("Or upload a table"), labelled(page, "Table")
    (file := tmp_path / "loans.xlsx").write_bytes(b"")
    picker.set_input_files(file)
    expect(picker).to_have_attribute("aria-invalid", "true")
    press(page, "Explain")
    expect(table).to_have_accessible_description("Choose a table.")

    with pd.ExcelWriter(file) as book:
        LOANS[:40].to_excel(book, sheet_name="Train", index=False)
        LOANS[:9].to_excel(book, sheet_name="Test", index=False)
    picker.set_input_files(file)
    expect(page.get_by_text("It was read from the sheet Train.")).to_be_visible()
    page.get_by_text("Change how it is read").click()
    labelled(page, "Sheet").fill("Test")
    labelled(page, "Sheet").blur()
    labelled(page, "Type of debt").select_option("Text")
    expect(page.get_by_text("It was read from the sheet Test.")).to_be_visible()
    read = console.api.get(f"/v1/datasets/{table.input_value()}").json()
    assert (read["n_rows"], read["columns"][0]["type"]) == (9, "text")
    console.assert_usable(page)

    page.route("**/v1/datasets?name=*", lambda route: None, times=1)
    with page.expect_request("**/v1/datasets?name=*"):
        picker.set_input_files(file)
    press(page, "Cancel the upload")
    expect(page.get_by_role("progressbar")).to_be_hidden()
    page.route("**/v1/usage", lambda route: route.fulfill(json={"max_upload_bytes": 1024}))
    console.addresses.clear()
    picker.set_input_files(file)
    expect(picker).to_have_accessible_description(re.compile("takes up to 1 KiB"))
    assert not [url for url in console.addresses if "/v1/datasets" in url]


def test_lists_use_local_days_and_a_wrong_address_gets_a_page(console, ids):
    job = console.api.job(console.api.start(*ids, "ale", bins=1))
    made, name = datetime.fromisoformat(job["created_at"]), job["names"]["model"]["name"]
    # At any time, one of these zones has another date than UTC.
    for zone in ("Pacific/Kiritimati", "Etc/GMT+12"):
        day, search = made.astimezone(ZoneInfo(zone)).date(), name.lower().replace("_", " ")
        page = console.visit(f"/jobs?search={search}&since={day}", timezone_id=zone)
        expect(page.locator(".records li")).to_have_count(1)
        page.goto(f"{console.url}/jobs?search={search}&before={day}")
        expect(page.get_by_text("No jobs match.")).to_be_visible()
    for kind, one in zip(("models", "datasets"), ids, strict=True):
        found = console.api.get(f"/v1/{kind}", params={"search": name[2:].upper()}).json()
        assert [item["id"] for item in found["items"]] == [one]
    page.goto(f"{console.url}/no/such/page")
    expect(page.locator("h1")).to_have_text("Not found")
    page.goto(f"{console.url}/jobs/job_0")
    expect(page.locator(".problem")).to_have_text(re.compile("^There is no job[^/]*$"))

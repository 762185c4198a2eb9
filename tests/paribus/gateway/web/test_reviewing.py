"""A reviewer's whole task in a browser, and the slips that can be made on the way."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect

from interpret_core.methods import METHODS
from interpret_core.planning.rule import DecisionRule
from support.stack import assert_problem
from tests.paribus.gateway.web.loans import RISKS, RULE, X, labelled, press

pytestmark = pytest.mark.xdist_group("api")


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
    labelled(page, "Find the row by").select_option("Its number in a result, from 0")
    labelled(page, "Row").fill("20")
    page.wait_for_url(re.compile("row=21$"))
    labelled(page, "Find the row by").select_option("Its number")
    labelled(page, "Row").fill("601")
    press(page, "Explain this row")
    expect(labelled(page, "Row")).to_have_accessible_description("Choose a row from 1 to 600.")
    expect(page.locator(".decision")).to_have_count(0)


def test_lists_and_mappings_are_chosen_and_not_typed(console, ids):
    page = console.visit("/new?model={}&dataset={}".format(*ids))
    labelled(page, "Target").select_option("risk")
    for column in ("sex", "income"):
        labelled(page, "Protected columns").select_option(column)
    press(page, "Combine the last two")
    page.get_by_text("Reasons and changes").click()
    press(page, "Add one: Reason codes")
    labelled(page, "Code").fill("01")
    labelled(page, "Words for a letter").fill("Debt is high")
    labelled(page, "Features that it stands for").select_option("debt")
    press(page, "Add one: What a person can change")
    labelled(page, "Feature that can change").select_option("debt")
    labelled(page, "Allowed change").select_option("Decrease")
    press(page, "Save as the model's rule")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert {
        "protected": [["sex", "income"]],
        "reason_codes": [{"code": "01", "text": "Debt is high", "features": ["debt"]}],
        "mutable": {"debt": "decrease"},
    }.items() <= console.api.inspected(ids[0])["decision"].items()

    page.get_by_text("More options").click()
    press(page, "Add one: Expected directions")
    labelled(page, "Feature").select_option("income")
    labelled(page, "Direction").select_option("increasing")
    press(page, "Add one: Groups")
    labelled(page, "Name of the group").fill("money")
    for column in X:
        labelled(page, "Its features").select_option(column)
    labelled(page, "Max rows").fill("1")
    press(page, "Explain")
    expect(labelled(page, "Max rows")).to_have_accessible_description(re.compile("^Max rows: "))
    labelled(page, "Max rows").fill("")
    console.assert_usable(page)
    press(page, "Explain")
    # The job's end moves the link that is clicked below.
    expect(page.get_by_text("Succeeded at")).to_be_visible()
    params = console.api.result(page.url.rpartition("/")[2])["params"]
    assert (params["expect"], params["groups"]) == ({"income": "increasing"}, {"money": [*X]})

    page.get_by_role("link", name="Change and run again").click()
    page.get_by_text("More options").click()
    expect(labelled(page, "Name of the group")).to_have_value("money")
    labelled(page, "Method").select_option("ALE")
    for column in X:
        labelled(page, "Features").select_option(column)
    press(page, "Combine the last two")
    press(page, "Explain")
    expect(page.locator("h1")).to_contain_text("ALE of")
    assert console.api.result(page.url.rpartition("/")[2])["params"]["features"] == [[*X]]


def test_parameters_are_drawn_once_though_their_schema_is_late(console, ids):
    """A second reply would draw the fields again, and drop what is being typed."""
    page, held = console.visit("/new?model={}&dataset={}".format(*ids)), []
    page.route("**/openapi.json", lambda route: held.append(route))
    with page.expect_request("**/openapi.json"):
        page.get_by_text("More options").click()
    labelled(page, "Method").select_option("Performance")
    held[0].continue_()
    expect(labelled(page, "Metrics")).to_be_visible()
    assert len(held) == 1


def test_every_parameter_of_every_method_has_a_field(console, ids):
    page = console.visit("/new?model={}&dataset={}".format(*ids))
    page.get_by_text("More options").click()
    fields = page.locator("details[open] > div:last-child > .field")
    for name, plan in METHODS.items():
        labelled(page, "Method").select_option(name)
        own = plan.params_type.model_fields.keys() - DecisionRule.model_fields.keys()
        expect(fields).to_have_count(len(own))
        assert "`" not in page.locator("form").inner_text()
        # A field for text would have a reviewer type a column's name, or JSON.
        typed = fields.locator("> input:not([inputmode])").evaluate_all(
            "all => all.map((one) => one.labels[0].textContent)"
        )
        assert {*typed} <= {"Max rows", "Number of features"}, name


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

"""Choosing files in a browser, and mending how they are read."""

import re
from uuid import uuid4

import pandas as pd
import pytest
import skops.io
from playwright.sync_api import expect
from sklearn.linear_model import LogisticRegression

from tests.paribus.gateway.web.loans import LOANS, X, labelled, press

pytestmark = pytest.mark.xdist_group("api")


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


def test_the_last_file_that_was_chosen_counts_though_an_earlier_one_ends_later(
    console, ids, tmp_path
):
    page, held = console.visit(f"/new?model={ids[0]}"), []
    for name, n_rows in (("first", 600), ("second", 200)):
        LOANS[:n_rows].to_csv(tmp_path / f"{name}.csv", index=False)
    page.route("**/v1/datasets?name=first", lambda route: held.append(route))
    with page.expect_request("**/v1/datasets?name=first"):
        page.get_by_label("Or upload a table").set_input_files(tmp_path / "first.csv")
    page.get_by_label("Or upload a table").set_input_files(tmp_path / "second.csv")
    labelled(page, "Target").select_option("risk")
    held[0].continue_()
    press(page, "Explain")
    expect(page.locator("h1")).to_contain_text("on second v")
    assert console.api.result(page.url.rpartition("/")[2])["n_rows"] == 200


def test_a_table_is_read_otherwise_on_its_own_page(console, tmp_path):
    name = f"loans_{uuid4().hex[:6]}"
    LOANS.to_csv(file := tmp_path / "other.csv", index=False)
    page = console.visit(f"/datasets/{console.api.add_table(LOANS, name=name)}")
    page.get_by_label("choose its file again").set_input_files(file)
    # The end of the upload moves what is clicked next.
    expect(page.get_by_role("link", name=f"Open {name} v2")).to_be_visible()
    page.get_by_text("Change how it is read").click()
    labelled(page, "Type of income").select_option("Text")
    page.get_by_role("link", name=f"Open {name} v3").click()
    expect(labelled(page, "Columns").get_by_role("row", name="income")).to_contain_text("text")


def test_a_model_of_codes_is_given_its_labels(console, ids, tmp_path):
    skops.io.dump(LogisticRegression().fit(X, 1 * (LOANS.risk == "bad")), tmp_path / "coded.skops")
    page = console.visit(f"/new?dataset={ids[1]}")
    page.get_by_label("Or upload a model").set_input_files(tmp_path / "coded.skops")
    expect(labelled(page, "Favourable outcome")).to_be_visible()
    page.get_by_text("Say what its file does not").click()
    classes = labelled(page, "Classes")
    classes.fill("good, bad, ugly")
    classes.blur()
    expect(classes).to_have_accessible_description(re.compile("The model has 2 classes"))
    classes.fill("good, bad")
    classes.blur()
    labelled(page, "Favourable outcome").select_option("good")
    model = console.api.inspected(labelled(page, "Model").input_value())
    assert model["info"]["classes"] == ["good", "bad"]

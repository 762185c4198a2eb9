"""The gate's decisions in the console."""

from playwright.sync_api import expect

from paribus.client.verifying import verify
from tests.helpers.gating import LOANS, RULE, decided, finished, lender


def test_a_models_page_leads_to_its_decisions_and_their_evidence(open_console, keyed):
    model, reason = keyed.add_model(lender(), name="gated"), "<img src=x onerror=alert(1)>"
    job = finished(keyed, model, keyed.add_table(LOANS), **RULE)
    decided(keyed, job)
    passed = decided(keyed, job, allow=["unequal_selection"], reason=reason)
    console = open_console(keyed, has_keys=True)
    page = console.visit(f"/models/{model}")
    rows = page.get_by_role("group", name="Decisions").locator("tbody tr")
    expect(rows).to_contain_text(["Passed, with 1 waived finding", "Rejected"])
    rows.first.get_by_role("link").click()
    expect(page.locator("main")).to_contain_text(f"Waived by {passed['actor']}: {reason}")
    console.assert_usable(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the evidence").click()
    assert verify(download.value.path(), passed["sha256"]).decision.id == passed["id"]
    page.get_by_role("link", name="All on this model").click()
    expect(rows).to_have_count(2)
    console.assert_usable(page)

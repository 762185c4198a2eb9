"""The console in a browser, with keys on and off."""

import json
import re
from uuid import uuid4

import pytest
import skops.io
from playwright.sync_api import expect
from sklearn.linear_model import LinearRegression, LogisticRegression

from support.samples import encoded, uniform
from tests.helpers.scripted import Script
from tests.helpers.spellings import spelt_table

HOSTILE = "<img src=x onerror=alert(1)>"
X = uniform(60, ["a", HOSTILE])
TABLE = X.assign(y=X.a + 2 * X[HOSTILE], label=(X.a > 0.5).map({True: "high", False: "low"}))
LINE = LinearRegression().fit(X, TABLE.y)


@pytest.fixture(
    params=[pytest.param(s, marks=pytest.mark.xdist_group(s)) for s in ("api", "keyed")]
)
def console(request, open_console):
    return open_console(request.getfixturevalue(request.param), request.param == "keyed")


@pytest.fixture
def name():
    return f"{HOSTILE} {uuid4().hex[:6]}"


def link(page, text):
    return page.get_by_role("link", name=text, exact=True)


def wait_longer(route):
    """The form waits two seconds for a job to fail, which a busy worker may pass."""
    headers = route.request.headers
    route.continue_(headers=headers | ({"prefer": "wait=60"} if "prefer" in headers else {}))


def test_a_result_is_shared_by_its_address_and_downloaded(console, name):
    api = console.api
    model, dataset = api.add_model(LINE, name=name), api.add_table(TABLE, name=name)
    job = api.start(model, dataset, "report", "y", top=1, pairs=0)
    result = api.result(job)
    api.delete(f"/v1/models/{model}")
    first = console.visit("/")
    first.locator(f"#{job} a").click()
    expect(first.locator("h1")).to_have_text(f"Report of {name} v1 on {name} v1")
    assert first.url == f"{console.url}/jobs/{job}"

    page = console.visit(first.url)
    page.reload()
    bar = page.locator("path[aria-label^='a: ']").first
    bar.scroll_into_view_if_needed()
    expect(page.locator("main img, main script")).to_have_count(0)
    console.assert_usable(page)
    bar.hover(position={"x": 3, "y": 2})
    expect(page.locator("#tip")).to_contain_text("95% interval")
    for format, start in {"CSV": b"part,", "SVG": b"<svg", "PNG": b"\x89PNG", "JSON": b"{"}.items():
        with page.expect_download() as saving:
            link(page, format).click()
        assert (content := saving.value.path().read_bytes()).startswith(start)
    assert json.loads(content) == result
    link(page, "Its model").click()
    expect(page.locator("h1")).to_have_text("Not found")
    link(page, "All jobs").click()
    expect(page.locator("h1")).to_have_text("Jobs")


def test_an_old_job_is_found_by_paging_and_by_filters(console, name):
    api = console.api
    model, dataset = api.add_model(LINE, name=name), api.add_table(TABLE)
    jobs = [api.start(model, dataset, "partial_dependence", grid_size=2)]
    jobs += [api.start(model, dataset, "ale", features=["a"], bins=1) for _ in range(26)]
    api.ended(jobs[0])
    page = console.visit("/jobs")
    page.get_by_label("Search").fill(f"{name[-9:].upper()} v1")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("search="))
    entries = page.locator(".records a")
    expect(entries).to_have_count(25)
    assert len(set(entries.all_inner_texts())) == 25
    link(page, "Older").click()
    expect(entries).to_have_count(2)
    expect(link(page, "Older")).to_be_hidden()
    console.assert_usable(page)
    page.get_by_label("Method").select_option("Partial dependence")
    page.get_by_label("Status").select_option("Succeeded")
    page.get_by_role("button", name="Filter").click()
    expect(entries).to_have_count(1)
    expect(entries).to_have_attribute("href", f"jobs/{jobs[0]}")


def test_a_running_job_keeps_the_focus_and_can_be_cancelled(console, tmp_path):
    script = Script(console.api, tmp_path)
    try:
        watched = script.start(hold="f")
        page = console.visit("/jobs")
        entry = page.locator(f"#{watched}")
        expect(entry.locator("progress")).to_have_attribute("max", "6")
        entry.locator("a").focus()
        cancelled = script.start(hold="f")
        expect(page.locator(f"#{cancelled}")).to_be_visible()

        other = console.visit(f"/jobs/{cancelled}")
        expect(other.locator("main")).to_contain_text(re.compile("Running|Queued"))
        console.assert_usable(other)
        other.get_by_role("button", name="Cancel this job").click()
        expect(other.locator(".state")).to_contain_text("Cancelled at")
        assert console.api.job(cancelled)["status"] == "cancelled"
    finally:
        script.release()
    expect(entry).to_contain_text("Succeeded")
    expect(entry.locator("a")).to_be_focused()


def test_a_failed_jobs_report_is_a_page_with_the_cause(console):
    api = console.api
    job = api.start(api.add_model(LINE), api.add_table(TABLE), "permutation_importance", "label")
    cause = api.ended(job)["error"]["detail"]
    page = console.visit(f"/v1/jobs/{job}/report")
    expect(page.locator(".problem")).to_have_text(cause)
    console.assert_usable(page)
    assert api.get(f"/v1/jobs/{job}/report", headers={"Accept": "text/html"}).status_code == 409


def test_a_newcomer_starts_an_explanation_and_errors_stand_beside_their_fields(console, tmp_path):
    skops.io.dump(LINE, tmp_path / "line.skops")
    TABLE.to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    page = console.visit("/new")
    # Others have used this service, so it is made to seem empty.
    page.route("**/v1/jobs?*", lambda route: route.fulfill(json={"items": [], "next_cursor": None}))
    page.goto(console.url)
    expect(page.locator("h1")).to_have_text("Explain your first model")
    explain, target = (
        page.get_by_role("button", name="Explain"),
        page.get_by_label("Target", exact=True),
    )
    explain.click()
    model = page.get_by_label("Model", exact=True)
    expect(model).to_have_accessible_description("Choose a model.")
    expect(model).to_be_focused()
    file = page.get_by_label("Or upload a model")
    file.set_input_files(tmp_path / "rows.csv")
    expect(file).to_have_accessible_description(re.compile("not a model"))
    file.set_input_files(tmp_path / "line.skops")
    page.get_by_label("Or upload a table").set_input_files(tmp_path / "rows.csv")
    expect(target.locator("option")).to_have_text(["None", *TABLE.columns])
    expect(model).not_to_have_value("")  # Its rule's fields move the button as they appear.
    target.select_option("label")
    page.route("**/v1/jobs", wait_longer, times=1)
    explain.click()
    expect(target).to_have_attribute("aria-invalid", "true")
    console.assert_usable(page)
    target.select_option("y")
    explain.click()
    expect(page.locator("h1")).to_have_text(re.compile(r"Report of line v\d+ on rows v\d+"))
    expect(page.get_by_role("heading", name="Score", exact=True)).to_be_visible()

    page.get_by_text("Request", exact=True).click()
    page.get_by_role("link", name=re.compile("^rows v")).click()
    expect(page.locator(".facts")).to_contain_text("SeparatorSemicolonDecimal markComma")
    expect(page.get_by_label("First rows").locator("tbody tr")).to_have_count(10)
    console.assert_usable(page)


def test_a_models_page_has_its_versions_and_explains_an_edited_row(console, name):
    api, dataset = console.api, console.api.add_table(TABLE)
    fitted = [LogisticRegression(C=c).fit(X, TABLE.label) for c in (1e-6, 10)]
    models = [api.add_model(one, name=name) for one in fitted]
    other = api.add_table(TABLE[:30], name="half")
    api.result(api.start(models[1], other, "performance", "label"))
    results = [
        api.result(api.start(one, dataset, "performance", "label", threshold=0.5)) for one in models
    ]
    api.ended(api.start(models[1], dataset, "permutation_importance", "y"))
    page = console.visit(f"/models/{models[1]}")
    rows = page.get_by_label("Versions").locator("tbody tr")
    for row, result in zip([rows.last, rows.first], results, strict=True):
        expect(row).to_contain_text(f"{-result['scores'][0]['value']:.4g}")
    expect(rows.last).to_contain_text("Class never predicted")
    expect(rows.first).to_contain_text("Permutation importance failed")
    expect(page.locator(".best")).to_contain_text("Log loss is best for v2")
    expect(page.locator(".trend circle")).to_have_count(2)
    console.assert_usable(page)
    page.get_by_label("Scored on").select_option(index=1)
    expect(rows.last).to_contain_text("Score it")
    expect(page.locator(".trend, .best")).to_have_count(0)

    link(page, "Explain one row").click()
    page.get_by_label("Row", exact=True).fill("3")
    expect(page.get_by_label(HOSTILE, exact=True)).to_have_value(str(X[HOSTILE][2]))
    edited, explain = page.get_by_label("a", exact=True), page.get_by_text("Explain this row")
    edited.fill("many")
    explain.click()
    expect(edited).to_have_accessible_description(re.compile("Type a number"))
    edited.fill("0.6")
    explain.click()
    probability = fitted[1].predict_proba(X.iloc[[2]].assign(a=0.6))[0, 1]
    expect(page.locator(".prediction")).to_have_text(f"Probability of low: {probability:.4g}")
    step = page.get_by_label("Waterfall").get_by_role("row", name="a = 0.6").locator("td").first
    assert float(step.inner_text()) == pytest.approx(
        fitted[1].coef_[0, 0] * (0.6 - X.a.mean()), abs=0.01
    )
    console.assert_usable(page)
    link(page, "Models").click()
    expect(page.locator(f"#{models[0]}")).to_contain_text(f"{name} v1")
    console.assert_usable(page)


@pytest.mark.xdist_group("api")
def test_an_unedited_row_gets_the_models_own_answer(api, open_console):
    rows, fitted = spelt_table()
    model, dataset = api.add_model(fitted), api.add_table(rows)
    api.explain(model, dataset, "shapley", rows=1)
    page = open_console(api, has_keys=False).visit(f"/row?model={model}")
    explain = page.get_by_text("Explain this row")
    for place, own in enumerate(fitted.predict(rows[:4])):
        page.get_by_label("Row", exact=True).fill(str(place + 1))
        # The fields are hidden until the row has come, and keep the last row's values meanwhile.
        expect(page.get_by_label("zip", exact=True)).to_be_visible()
        expect(page.get_by_label("zip", exact=True)).to_have_value(rows.zip[place])
        explain.click()
        shown = page.locator(".prediction").inner_text().partition(": ")[2]
        assert float(shown) == pytest.approx(own, rel=1e-3)
    member = page.get_by_label("member", exact=True)
    member.fill("YES")
    explain.click()
    expect(member).to_have_accessible_description(re.compile("'YES' is like its 'yes'"))


@pytest.mark.xdist_group("api")
def test_the_form_asks_for_the_option_that_settles_a_refusal(api, open_console, tmp_path):
    rows = X[["a"]].assign(city=["Łódź", "Kraków"] * 30)
    y = rows.a + (rows.city == "Łódź")
    model = api.add_model(encoded(rows, LinearRegression()).fit(rows, y))
    rows.assign(y=y, day="01/02/2024").to_csv(tmp_path / "rows.csv", index=False, encoding="cp1250")
    console = open_console(api, has_keys=False)
    page = console.visit(f"/new?model={model}")
    page.get_by_label("Or upload a table").set_input_files(tmp_path / "rows.csv")
    expect(page.get_by_label("Order of dates")).to_be_visible()
    page.get_by_label("Order of dates").select_option("day_first")
    page.get_by_label("Target", exact=True).select_option("y")
    page.get_by_text("More options").click()
    page.get_by_label("Method", exact=True).select_option("Performance")
    explain, encoding = page.get_by_role("button", name="Explain"), page.get_by_label("Encoding")
    # The refusal may come only after the form has stopped waiting for it.
    failed = api.ended(
        api.start(model, page.get_by_label("Table", exact=True).input_value(), "ale")
    )
    assert (failed["error"]["option"], failed["error"]["columns"]) == ("encoding", ["city"])
    page.route("**/v1/jobs", lambda route: route.fulfill(json=failed), times=1)
    explain.click()
    expect(encoding).to_be_focused()
    console.assert_usable(page)
    encoding.fill("cp1250")
    explain.click()
    expect(page.get_by_role("heading", name="Score").first).to_be_visible()


def test_a_key_is_refused_remembered_and_forgotten(keyed, open_console):
    console = open_console(keyed, has_keys=True)
    page = console.visit("/datasets")
    page.get_by_text("Forget the key").click()
    key = page.get_by_label("API key")
    key.fill("wrong")
    page.keyboard.press("Enter")
    expect(key).to_have_accessible_description("That key was refused.")
    console.assert_usable(page)
    key.fill(console.key)
    page.get_by_label("Remember").check()
    page.get_by_text("Continue").click()
    expect(page.locator("h1")).to_have_text("Datasets")
    (tab := page.context.new_page()).goto(f"{console.url}/models")
    expect(tab.locator("h1")).to_have_text("Models")


def test_the_reference_is_in_the_order_of_use_and_keeps_its_key(keyed, open_console):
    console = open_console(keyed, has_keys=True)
    page = console.visit("/docs")
    expect(page.locator(".opblock-summary-path").first).to_have_attribute("data-path", "/v1/models")
    tags = [one.get_attribute("data-tag") for one in page.locator(".opblock-tag").all()]
    assert tags[:3] == ["Models", "Datasets", "Jobs"]
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".auth-container input").first.fill(console.key)
    page.keyboard.press("Enter")
    expect(page.locator(".auth-wrapper .locked")).not_to_have_count(0)
    page.reload()
    expect(page.locator(".auth-wrapper .locked")).not_to_have_count(0)

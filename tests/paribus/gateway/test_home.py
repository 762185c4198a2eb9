from playwright.sync_api import expect

from tests.helpers.scripted import Script
from tests.helpers.stacks import KEY

_NAME = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)  # it only bounds a hang


def test_the_page_asks_for_a_key_and_keeps_it_out_of_urls(browser, keyed, rivals, tmp_path):
    model, dataset = keyed.add_model(rivals[0], name=_NAME), keyed.add_table(rivals[2])
    keyed.ended(keyed.start(model, dataset, "report", "spend", top=1))
    script = Script(keyed, tmp_path)
    context, urls, errors = browser.new_context(), [], []
    context.on("request", lambda request: urls.append(request.url))
    context.on("console", lambda message: errors.append(message.text))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    page = context.new_page()
    page.goto(keyed.url)
    for key, notice in [("wrong", "needs a key"), (KEY, "was refused")]:
        expect(page.locator("#notice")).to_contain_text(notice)
        page.fill("#key", key)
        page.keyboard.press("Enter")
    newest = page.locator("#jobs li").first
    expect(newest).to_contain_text(f"report of {_NAME}:1 on {dataset}")

    with page.expect_popup() as opening:
        newest.get_by_role("link").click()
    report = opening.value
    expect(report.locator("h1")).to_have_text("Model report")
    report.locator("path[aria-label^='age: ']").hover(position={"x": 3, "y": 2})
    expect(report.locator("#tip")).to_contain_text("95% interval")
    report.close()

    script.start(hold="f")
    expect(newest.locator("progress")).to_have_attribute("max", "6")
    script.release()
    expect(newest).to_contain_text("succeeded")
    page.click("#forget")
    expect(page.locator("#jobs li")).to_have_count(0)
    assert not [url for url in urls if KEY in url or keyed.url not in url]
    assert not [error for error in errors if "401" not in error]
    context.close()

from contextlib import ExitStack
from uuid import uuid4

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.helpers.stacks import KEY
from tests.paribus.gateway.web.loans import LOANS, MODEL

expect.set_options(timeout=60_000)  # it only bounds a hang

# What is too small to tap, and words that are broken or lie beyond a phone's edge.
_CRAMPED = """() => {
  const targets = [...document.querySelectorAll("a, button, select, summary, input")];
  const small = targets.filter((one) => {
    const box = (one.closest("label") ?? one).getBoundingClientRect();
    return one.checkVisibility() && Math.min(box.width, box.height) < 43.5;
  }).map((one) => one.outerHTML);
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  while (texts.nextNode()) {
    if (texts.currentNode.parentElement.closest("svg, pre, dd")) continue;
    for (const word of texts.currentNode.data.matchAll(/\\b[A-Za-z]{2,14}\\b/g)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) small.push(word[0]);
    }
  }
  return document.documentElement.scrollWidth > innerWidth ? [...small, "too wide"] : small;
}"""


class Console:
    """A service, with keys on or off, and people who open its pages on a small phone."""

    def __init__(self, browser, api, key, stack):
        self.api, self.key, self.url = api, key, str(api.base_url).rstrip("/")
        self.addresses, self.errors = [], []
        self._browser, self._stack = browser, stack

    def visit(self, path, **options):
        """As someone new, who is asked for a key if the service has any."""
        context = self._browser.new_context(viewport={"width": 340, "height": 700}, **options)
        self._stack.callback(context.close)
        context.set_default_timeout(60_000)
        context.on("request", lambda request: self.addresses.append(request.url))
        context.on("console", lambda message: self.errors.append(message.text))
        context.on("weberror", lambda error: self.errors.append(str(error.error)))
        context.on("dialog", lambda dialog: self.errors.append(dialog.message))
        page = context.new_page()
        page.goto(path if path.startswith("http") else self.url + path)
        if self.key and "/docs" not in path:
            page.get_by_label("API key").fill(self.key)
            page.keyboard.press("Enter")
            expect(page.get_by_label("API key")).to_have_count(0)
        return page

    @staticmethod
    def assert_usable(page):
        found = Axe().run(page).response["violations"]
        assert not [(one["id"], one["nodes"][0]["html"][:200]) for one in found]
        assert not page.evaluate(_CRAMPED)


@pytest.fixture
def open_console(browser):
    consoles = []
    with ExitStack() as stack:

        def opened(api, has_keys):
            consoles.append(Console(browser, api, KEY if has_keys else None, stack))
            return consoles[-1]

        yield opened
    for console in consoles:
        assert not [url for url in console.addresses if KEY in url or console.url not in url]
        assert not [error for error in console.errors if "Failed to load resource" not in error]


@pytest.fixture
def console(api, open_console):
    return open_console(api, has_keys=False)


@pytest.fixture
def ids(api):
    name = f"German_{uuid4().hex[:6]}"
    return api.inspected(api.add_model(MODEL, name=name))["id"], api.add_table(LOANS, name=name)

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from sklearn.linear_model import Ridge

from support.samples import customers, encoded
from tests.service.scripted import TRUSTED
from tests.stack import serve

KEY = "a-key-that-only-these-tests-use"
_NO_CALLS_HOME = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]


# Playwright keeps an event loop running, which other modules' tests must not meet.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("no chromium is on the PATH; .ci/install-chromium installs Debian's")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_NO_CALLS_HOME)


@pytest.fixture(scope="session")
def keyed(tmp_path_factory):
    """A stack with keys on, and a caller that has one."""
    folder = tmp_path_factory.mktemp("keyed") / "data"
    with (
        serve(folder, api_keys=f"team:{KEY}", trusted_types=TRUSTED) as stack,
        stack.with_key(KEY) as api,
    ):
        api.url = str(stack.base_url).rstrip("/")
        yield api


@pytest.fixture(scope="session")
def shop():
    """A model, a worse one, and their table, whose target is `spend`."""
    X, y, _ = customers()
    fewer = X.drop(columns="age")
    return encoded(X, Ridge()).fit(X, y), encoded(fewer, Ridge()).fit(fewer, y), X.assign(spend=y)

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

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

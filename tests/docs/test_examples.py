"""The examples in the README and the docs, against a live stack.

A page's `python` blocks run in order in one namespace, and its `sh` blocks under `sh -e`, in a
folder that holds the files of examples/diabetes.py and examples/credit.py. Blocks marked `console`
are not run, and test_names.py checks them instead.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from examples import credit, diabetes
from support.loans import write_loans
from support.stack import environment
from tests.docs.pages import PAGES, blocks

# Their examples need a stack of their own, or are files of the library.
_TESTED_APART = {"operations.md", "registries.md", "architecture.md"}
_PAGES = [
    page
    for page in PAGES
    if any(blocks(page, "python", "sh")) and Path(page).name not in _TESTED_APART
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_loans(folder)
    return [*diabetes.write_files(folder), *credit.write_files(folder)]


def test_the_examples_are_found():
    assert {"README.md", "docs/client.md", "docs/reports.md"} <= set(_PAGES)


@pytest.mark.parametrize("page", _PAGES)
def test_the_examples_run(api, files, page, tmp_path, monkeypatch):
    for file in files:
        shutil.copy(file, tmp_path)
    monkeypatch.chdir(tmp_path)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    namespace, url = {"__name__": "__main__"}, str(api.base_url).rstrip("/")
    monkeypatch.setenv("PARIBUS_URL", url)
    for language, block in blocks(page, "python", "sh"):
        code = block.replace("http://127.0.0.1:8000", url)
        assert "localhost" not in code, "only the test's own stack may be called"
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
            continue
        env = environment() | {"PATH": path, "no_proxy": "127.0.0.1", "PARIBUS_URL": url}
        ran = subprocess.run(["sh", "-ec", code], env=env, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        # Without --fail, curl prints a refusal and goes on.
        assert "urn:paribus:problem" not in ran.stdout

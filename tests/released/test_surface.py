"""A program written against the release keeps working.

Its docs, examples and deployment files import only from `interpret_core` and `paribus` themselves.
"""

import subprocess
import sys
from pathlib import Path

import pytest

import interpret_core
from support.stack import ROOT, environment
from tests.released.surface import breaks, surface

RELEASED = set(Path(__file__).with_name("surface.txt").read_text("utf-8").splitlines())


def test_everything_released_is_still_there():
    assert breaks(RELEASED, surface(ROOT)) == []


def test_a_changed_signature_would_be_noticed(monkeypatch):
    def ale(X, model, *, new, optional=None): ...

    monkeypatch.setattr(interpret_core, "ale", ale)
    found = breaks(RELEASED, surface(ROOT))
    for detail in ("takes X at 1", "takes features", "requires new"):
        assert f"interpret_core.ale :: {detail}" in found
    assert not any("optional" in fact for fact in found)


@pytest.mark.parametrize("module", [["interpret_core.warm_up"], ["paribus", "--version"]])
def test_modules_that_are_run(module, tmp_path):
    command = [sys.executable, "-m", *module]
    run = subprocess.run(command, env=environment(), cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")

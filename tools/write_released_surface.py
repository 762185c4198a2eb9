"""Writes tests/released/surface.txt: python -m tools.write_released_surface CHECKOUT

CHECKOUT holds the release, such as a `git worktree` of c755f8e. tests/released/surface.py must
import its few private names from where that release has them.
"""

import os
import sys
from pathlib import Path

import tests.released
from support.stack import python_path


def main(checkout):
    sys.path[:0] = python_path(checkout).split(os.pathsep)
    from tests.released.surface import surface

    for package in ("interpret_core", "paribus"):
        assert Path(sys.modules[package].__file__).is_relative_to(checkout)
    facts = "".join(f"{fact}\n" for fact in sorted(surface(checkout)))
    Path(tests.released.__file__).with_name("surface.txt").write_text(facts, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

"""The example in docs/architecture.md: a family of models is one file and one registry line."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import interpret_core

PACKAGE = Path(interpret_core.__file__).parent
ROOT = PACKAGE.parent
USE = """
import pandas as pd, interpret_core as core
from scorecards import Scorecard

rows = pd.DataFrame({"age": [20.0, 40.0, 60.0], "debt": [1.0, 0.0, 5.0]})
card = Scorecard({"age": 2.0, "debt": -3.0})
result = core.partial_dependence(card, rows, features=["age"], grid_values={"age": [10]})
print(result.engine, round(result.effects[0].values[0], 9))
"""
LIBRARY = """
class Scorecard:
    def __init__(self, points):
        self.points = points

    def total(self, rows):
        return sum(rows[name] * points for name, points in self.points.items())
"""


def recipe():
    manual = (ROOT / "docs/architecture.md").read_text()
    return re.search(r"## Adding a family of models.*?```python\n(.*?)```", manual, re.S)[1]


def test_the_recipe_is_a_file_that_ruff_and_mypy_check():
    assert (ROOT / "examples/scorecard.py").read_text().partition("\n\n")[2] == recipe()
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert "examples/scorecard.py" in settings["tool"]["mypy"]["files"]


def test_a_new_family_gets_a_fast_engine_and_keeps_the_contracts_of_imports(tmp_path):
    models = shutil.copytree(PACKAGE, tmp_path / "interpret_core") / "models"
    (models / "scorecard.py").write_text(recipe())
    registry = (models / "families.py").read_text()
    line = "from interpret_core.models.scorecard import ScorecardPredictor\n"
    (models / "families.py").write_text(line + registry.replace("= [\n", "= [ScorecardPredictor,"))
    (tmp_path / "scorecards.py").write_text(LIBRARY)
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, ROOT]))}
    printed = subprocess.check_output([sys.executable, "-c", USE], cwd=tmp_path, env=env, text=True)
    assert printed.split() == ["linear", "14.0"]

    linter = Path(sys.executable).with_name("lint-imports")
    command = [linter, "--config", ROOT / "pyproject.toml", "--contract", "families", "--no-cache"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "1 kept, 0 broken" in done.stdout, done.stdout + done.stderr

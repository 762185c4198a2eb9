"""The example in docs/architecture.md: a family of models is one file and one registry line."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import interpret_core

PACKAGE = Path(interpret_core.__file__).parent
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


def test_a_new_family_gets_the_methods_and_a_fast_engine(tmp_path):
    manual = (PACKAGE.parent / "docs/architecture.md").read_text()
    example = re.search(r"## Adding a family of models.*?```python\n(.*?)```", manual, re.S)[1]
    models = shutil.copytree(PACKAGE, tmp_path / "interpret_core") / "models"
    (models / "scorecard.py").write_text(example)
    registry = (models / "families.py").read_text()
    line = "from interpret_core.models.scorecard import ScorecardPredictor\n"
    (models / "families.py").write_text(line + registry.replace("= [\n", "= [ScorecardPredictor,"))
    (tmp_path / "scorecards.py").write_text(LIBRARY)
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", USE], cwd=tmp_path, env=env, text=True)
    assert printed.split() == ["linear", "14.0"]

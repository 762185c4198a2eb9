"""The recipes in docs/architecture.md add a finding and a stage to a copy of the library."""

import json
import os
import re
import shutil
import subprocess
import sys

from support.stack import ROOT, environment
from tests.docs.pages import text

_REPORT = """
import json
from interpret_core import from_function, report
from interpret_core.methods.gating import FailOn, GatedJob
from support.samples import uniform

X = uniform(1000, "ab")
model = from_function(lambda X: 3 * X.a, list(X))
small, large = report(model, X[:60], X.a[:60]), report(model, X, X.a, budget=10_000)
gate = FailOn(["few_rows"])
gate.check([GatedJob("report", {}, False)], "job", "")
print(json.dumps({
    "rejected": [len(gate.judge("report", r.findings, False).rejecting) for r in (small, large)],
    "to_check": dict(small.opening().verdict)["To check"],
    "swings": small.swing.swings,
    "expected": 3 * (X.a[:60] - X.a[0]).abs().mean(),
    "rows": [small.swing.n_rows, large.swing.n_rows],
    "warnings": " ".join(one.message for one in large.warnings),
    "parts": list(small.to_frame().part),
    "headings": [one.heading for one in small.sections()],
}))
"""


def recipe(heading):
    section = text("docs/architecture.md").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"(?s)```python\n(.*?)```", section)


def edit(file, change):
    file.write_text(change(file.read_text("utf-8")), "utf-8")


def test_one_edit_adds_a_finding_and_one_a_stage(tmp_path):
    methods = shutil.copytree(ROOT / "interpret_core", tmp_path / "interpret_core") / "methods"
    (methods / "swing.py").write_text(recipe("Adding a method")[0], "utf-8")
    (rule,), (field, imports) = recipe("Adding a finding"), recipe("Adding a stage to the report")
    edit(methods / "report/findings/suspects.py", lambda code: f"{code}\n\n{rule}")
    start, end = "class ReportResult", "    def to_frame"
    edit(
        methods / "report/result.py",
        lambda code: code.replace(start, imports + start).replace(end, field + end),
    )
    env = environment() | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    command = [sys.executable, "-c", _REPORT]
    seen = json.loads(subprocess.check_output(command, env=env, cwd=tmp_path))

    assert seen["rejected"] == [1, 0]
    assert "the small number of rows" in seen["to_check"].lower()
    assert abs(seen["swings"]["a"] - seen["expected"]) + seen["swings"]["b"] < 1e-9
    assert seen["rows"] == [60, 250]  # A twentieth of the budget pays for two features on so many.
    assert "250 rows for swings" in seen["warnings"]
    assert "swing" in seen["parts"]
    assert seen["headings"].index("Result") + 1 == seen["headings"].index(
        "Shapley values of the rows"
    )

"""The examples of the manual's pages on Shapley values and drift do what the pages say."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[4] / "docs"


def run(page):
    names = {}
    for block in re.findall(r"(?ms)^```python\n(.*?)^```$", (DOCS / page).read_text("utf-8")):
        exec(block, names)
    return names["result"]


def test_the_reasons_for_a_refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run("shapley.md")
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("debt 40 ")
    assert lines[-2] != lines[-1]
    assert (tmp_path / "why.png").exists()


def test_the_drift_of_prices():
    dropped, drifted = run("drift.md").findings
    assert (dropped.code, drifted.code, drifted.features) == ("score_dropped", "drift", ["size"])
    assert "'size' adds most" in drifted.message

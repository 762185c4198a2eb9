"""The table in docs/findings.md says what the declarations say."""

from interpret_core.methods import METHODS
from interpret_core.methods.findings import KINDS
from tests.docs.pages import text


def declared(kind):
    methods = {name for name, plan in METHODS.items() if kind.code in plan.finding_codes}
    needs = ["scores"] * kind.needs_scores + ["reference"] * kind.needs_reference
    needs += [f"`{kind.needs_parameter}`"] if kind.needs_parameter else []
    return kind.severity, methods, ", ".join(needs)


def test_every_finding_has_its_row():
    lines = text("docs/findings.md").partition("## Codes")[2].partition("\n## ")[0].splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:3] == "| `"]
    listed = {
        code.strip("`"): (severity, set(methods.split(", ")), needs)
        for code, severity, methods, needs, meaning in rows
        if meaning
    }
    assert len(listed) == len(rows)
    assert listed == {code: declared(kind) for code, kind in KINDS.items()}

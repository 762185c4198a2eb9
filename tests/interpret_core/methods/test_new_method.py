"""The example in docs/architecture.md, which says nothing of its page."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.samples import formula, uniform

MANUAL = Path(__file__).parents[3] / "docs/architecture.md"


@pytest.fixture(scope="module")
def swing():
    section = MANUAL.read_text().partition("## Adding a method")[2]
    module = {"__name__": __name__}
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], module)
    return module["swing"]


def test_the_example_computes_what_it_says(swing):
    X = uniform(30, "ab")
    result = swing(formula(lambda X: 3 * X.a, X), X, row=2)
    assert result.swings == pytest.approx({"a": 3 * (X.a - X.a[2]).abs().mean(), "b": 0})


def test_a_result_without_sections_of_its_own_shows_its_table(swing):
    X = uniform(30, "ab").rename(columns={"b": "<b>"})
    result = swing(formula(lambda X: 3 * X.a, X), X)
    page = result.to_html()
    assert "<h1>Swing</h1>" in page
    assert f'<bdi>a</bdi></th><td class="short">{result.swings["a"]:#.4g}</td>' in page
    assert '<bdi>&lt;b&gt;</bdi></th><td class="short">0</td>' in page
    bars = ElementTree.fromstring(result.plot().to_svg()).findall(".//{*}path[@aria-label]")
    assert [bar.get("aria-label") for bar in bars] == [f"a: {result.swings['a']:#.3g}", "<b>: 0"]

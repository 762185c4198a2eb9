import subprocess
import sys
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import interpret_core
from interpret_core import InputError, ale, compare, partial_dependence, report
from interpret_core.methods import METHODS
from support.samples import customers, encoded, formula, uniform
from tests.interpret_core.display.hostile import LEVELS, SCRIPT, hostile

# For each chart: its marks that have a size, the smallest text as shown, and text that sticks out.
_MEASURE = """() => [...document.querySelectorAll("figure svg")].map((svg) => {
  const frame = svg.getBoundingClientRect(), scale = frame.width / svg.viewBox.baseVal.width;
  const boxes = (query) => [...svg.querySelectorAll(query)].map((e) => e.getBoundingClientRect());
  const texts = [...svg.querySelectorAll("text")];
  return {
    marks: boxes("path[aria-label], .mark-symbol.role-mark path")
      .filter((box) => box.width + box.height > 0).length,
    font: scale * Math.min(...texts.map((text) => parseFloat(text.getAttribute("font-size")))),
    outside: boxes("text").filter((box) => box.left < 0 || box.right > innerWidth).length,
  };
})"""


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's page offline on a phone, and checks what must hold for every page."""
    context = browser.new_context(offline=True, viewport={"width": 390, "height": 800})
    page, complaints, requests = context.new_page(), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(result):
        (file := tmp_path / "page.html").write_text(result.to_html(), "utf-8")
        page.goto(file.as_uri())
        charts = page.evaluate(_MEASURE)
        assert len(charts) == sum(len(section.charts) for section in result.sections()) > 0
        assert all(c["marks"] and c["font"] >= 8 and not c["outside"] for c in charts), charts
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert (complaints, set(requests)) == ([], {file.as_uri()})
        return page

    yield open_page
    context.close()


def tips(result):
    root = ElementTree.fromstring(result.plot().to_svg())
    return [one.get("aria-label") for one in root.findall(".//{*}path[@aria-label]")]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_draws_offline(visit, method):
    X, y, _ = customers(120)
    X = X.drop(columns="noise")
    models = [encoded(X, RandomForestRegressor(2, random_state=seed)).fit(X, y) for seed in (0, 1)]
    pairs = {"features": ["age", "city", ["income", "city"], ["age", "income"]]}
    own = {"ale": pairs, "partial_dependence": pairs | {"ice": 3, "grid_size": 6}}.get(method, {})
    own = {"cv": 2} if METHODS[method].refits else own
    own = {"reference": X[::2]} if method == "drift" else own
    if method == "counterfactuals":
        own = {"to": {"low": float(y.mean())}, "protected": ["city"]}
    result = getattr(interpret_core, method)(*models[: 1 + (method == "compare")], X, y, **own)
    assert "not causes" in visit(result).inner_text("footer")


def test_a_report_shows_findings_tooltips_and_how_to_reproduce_it(visit):
    X = uniform(300)
    result = report(formula(lambda X: 3 * X.a * X.b + X.c, X), X, 3 * X.a * X.b + X.c, seed=7)
    page = visit(result)
    headings = page.locator("h2").all_inner_texts()
    assert (headings[0], headings[-1]) == ("Verdict", "To reproduce this")
    assert "Interactions" in headings
    opening = page.inner_text(".verdict") + page.inner_text(".findings")
    assert all(one.message in opening for one in result.findings)
    assert '"seed": 7' in page.inner_text("dl")
    legend = page.locator(".charts svg").first.locator(".role-legend-label")
    assert legend.all_text_contents() == ["PD", "ALE", "M-plot"]
    page.locator("path[aria-label^='c: ']").hover(position={"x": 3, "y": 2})
    mean = result.permutation_importance.importances[2].mean
    assert page.inner_text("#tip").startswith(f"c: {mean:#.3g} (95% interval")


def test_hostile_names_200_levels_and_20_classes_stay_legible_text(visit):
    model, X, y = hostile()
    results = [
        report(model, X, y, n_repeats=1, top=5, pairs=0),
        ale(model, X, features=[0, 4, [3, 4]], bins=5),
        compare(model, model, X, y, n_repeats=1, features=[0, 4], outputs=[y[0]], max_rows=60),
    ]
    for result in results:
        page = visit(result)
        assert page.locator("main img, main script, main i").count() == 0
        assert SCRIPT in page.inner_text("main")
        assert not {"\x1b", "\u202e", "\x07"} & set(page.content())
    drawn = " ".join(tips(results[0]))
    assert all(level in drawn for level in LEVELS[:5])
    assert results[2].plot().to_png().startswith(b"\x89PNG")


def test_500_features_give_a_short_page(visit):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 500))).add_prefix("gene ")
    y = X.iloc[:, :3].sum(axis=1)
    result = report(DecisionTreeRegressor(max_depth=3).fit(X, y), X, y, n_repeats=1, pairs=0)
    assert "of 500" in visit(result).inner_text("main")
    assert max(len(one.message) for one in result.findings) < 300


@pytest.mark.parametrize("method", [ale, partial_dependence])
def test_cells_without_rows_get_no_colour(method):
    X = uniform(300, "ab").assign(b=lambda X: X.a + X.b / 5)
    size = {"bins": 6} if method is ale else {"grid_size": 6}
    result = method(formula(lambda X: X.a * X.b, X), X, features=[("a", "b")], **size)
    root = ElementTree.fromstring(result.plot().to_svg())
    coloured = root.findall(".//{*}path[@aria-roledescription='rect mark']")
    assert len(coloured) == np.count_nonzero(result.effects[0].counts) < 36


def test_a_heat_maps_cells_are_labelled_with_their_own_values():
    X = pd.DataFrame({"a": [1, 2, 3] * 4, "b": [10] * 6 + [20] * 6})
    result = partial_dependence(formula(lambda X: 100 * X.a + X.b, X), X, features=[("a", "b")])
    expected = [f"a = {a}, b = {b}: {100 * a + b} (2 rows)" for a in (1, 2, 3) for b in (10, 20)]
    assert sorted(tips(result)) == expected


def test_close_points_keep_the_digits_that_tell_them_apart():
    X = uniform(100, "ab").assign(a=lambda X: 48.85 + X.a / 1000)
    result = ale(formula(lambda X: X.a * X.b, X), X, features=[("a", "b")], bins=4)
    assert len({tip.split(",")[0] for tip in tips(result)}) == 4


def test_files_and_notebooks(tmp_path):
    X = uniform(30)
    result = ale(LinearRegression().fit(X, X.a), X, features=["a"], bins=3)
    for name, start in [("a.svg", b"<svg"), ("a.PNG", b"\x89PNG")]:
        result.plot().save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    with pytest.raises(InputError, match=r"\.svg, \.png or \.pdf"):
        result.plot().save(tmp_path / "a.jpg")
    assert result.plot()._repr_svg_().startswith("<svg")
    assert "<h1>Accumulated" in unescape(result._repr_html_().split('"')[3])


def test_nothing_heavy_loads_before_it_is_needed():
    script = (
        "import sys, paribus.cli; assert not {'numpy', 'httpx'} & set(sys.modules);"
        "import interpret_core; assert 'vl_convert' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0

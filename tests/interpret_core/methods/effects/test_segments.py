import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

from interpret_core import ale, from_function, partial_dependence, report
from interpret_core.errors import InputError
from support import regions
from support.regions import members
from support.samples import formula, normal, uniform

X = regions.table(0, 400, 0.6).assign(flag=lambda X: (X.e > 0) * 1)
X.loc[::9, "a"] = X.loc[::11, "b"] = X.loc[::13, "kind"] = np.nan
WEIGHTS = np.random.default_rng(0).uniform(0, 2, len(X))


def predict(X):
    return X.a.fillna(3) * (X.b.fillna(0) + X.flag) + X.c * (X.kind == "q") + X.d**2


MODEL = formula(predict, X)
BOTH = pytest.mark.parametrize("method", [partial_dependence, ale])


@pytest.mark.parametrize(("feature", "by"), [("a", "b"), ("c", "kind"), ("kind", "flag")])
def test_a_segments_dependence_is_that_of_its_own_rows(feature, by):
    options = {"features": [feature], "grid_size": 6}
    whole, *segments = partial_dependence(MODEL, X, None, WEIGHTS, by=by, **options).effects
    (plain,) = partial_dependence(MODEL, X, None, WEIGHTS, **options).effects
    assert whole.segment is None
    np.testing.assert_allclose([whole.values, whole.band.low], [plain.values, plain.band.low])
    masks = [members(one.segment, X) for one in segments]
    assert (np.sum(masks, axis=0) == 1).all()
    for one, rows in zip(segments, masks, strict=True):
        assert (one.grid, one.segment_rows) == (whole.grid, rows.sum())
        predictions = [predict(X[rows].assign(**{feature: at})) for at in one.grid[0]]
        np.testing.assert_allclose(one.values, np.average(predictions, 1, WEIGHTS[rows]))
        assert sum(one.counts) == X[feature][rows].notna().sum()


def test_a_segments_ale_is_that_of_its_own_rows():
    whole, *segments = ale(MODEL, X, None, WEIGHTS, features=["a"], by="kind", bins=4).effects
    edges = np.array(whole.grid[0])
    assert len(segments) == 5
    for one in segments:
        inside = members(one.segment, X) & X.a.notna()
        rows, weights = X[inside], WEIGHTS[inside]
        at = edges.searchsorted(rows.a).clip(1)
        changes = predict(rows.assign(a=edges[at])) - predict(rows.assign(a=edges[at - 1]))
        steps = np.bincount(at, changes * weights)[1:] / np.bincount(at, weights)[1:]
        curve = np.append(0, steps.cumsum())
        curve -= np.average((curve[at] + curve[at - 1]) / 2, weights=weights)
        np.testing.assert_allclose(one.values, curve)


def test_ale_keeps_a_segments_slope_where_it_has_no_rows():
    rows = uniform(200).assign(b=lambda X: (X.a + X.b / 5 > 0.6) * 1)
    model = formula(lambda X: X.a * (3 * X.b - 1), rows)
    result = ale(model, rows, features=["a"], by="b")
    for one, slope in zip(result.effects[1:], [-1, 2], strict=True):
        assert 0 in one.counts
        np.testing.assert_allclose(np.diff(one.values) / np.diff(one.grid[0]), slope)


@BOTH
@pytest.mark.parametrize("by", ["auto", "kind", "b", "day", "note"])
def test_every_kind_of_column_is_drawn_and_stored(method, by):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta((X.b * 100).round(), "D")
    rows = X.assign(day=days, note=np.where(X.a.isna(), "no a", "has a"))
    model = from_function(lambda X: predict(X) + X.d * X.day.isna(), [*X, "day"])
    result = method(model, rows, by=by, features=["a", "kind", "flag", "day", "d"])
    assert any(one.segment for one in result.effects)
    assert all(c.column != one.features[0] for one in result.effects for c in one.segment or ())
    assert len(next(result.sections()).charts) == 5
    frame = type(result).model_validate_json(result.model_dump_json()).to_frame()
    assert not frame.duplicated(["feature", "at", "segment"]).any()


@pytest.mark.parametrize("region", regions.REGIONS)
def test_auto_finds_a_planted_region(region):
    found = [regions.is_found(*regions.search(seed, region, 0.5, None, 500)) for seed in range(10)]
    assert sum(found) >= 9
    assert regions.is_found(*regions.search(0, region, 0.5, regions.boosting))


def test_auto_finds_none_in_an_additive_model_with_correlated_columns():
    for seed, learner in enumerate([regions.boosting, regions.forest] + [None] * 18):
        assert not regions.search(seed, None, 0.9, learner, 1000)[0]


@BOTH
def test_a_link_function_makes_no_segment(method):
    rows = normal(500)
    model = LogisticRegression(C=100).fit(rows, rows.a + 3 * rows.b > 0)
    result = method(model, rows, by="auto")
    assert (result.scale, [one.segment for one in result.effects]) == ("probability", [None] * 3)
    assert "No segment was found" in result.to_html()


@BOTH
def test_the_text_says_what_auto_found(method):
    model = formula(lambda X: X.c * X.flag + X.d, X)
    text = " ".join(str(method(model, X, features=["c", "d"], by="auto")).split())
    assert "The effect of 'c' differs among the rows where 'flag' is 0; where 'flag' is 1." in text
    assert "No segment was found in which the effect of 'd' differs." in text


def test_auto_tells_gaps_from_values():
    model = formula(lambda X: X.c * X.b.isna() + X.d / 5, X)
    effects = ale(model, X, features=["c"], by="auto").effects
    assert [list(members(one.segment, X)) for one in effects[1:]] == [
        list(X.b.notna()),
        list(X.b.isna()),
    ]


@BOTH
@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"by": "knid"}, "knid"),
        ({"by": "b", "features": [("a", "c")]}, "pair"),
        ({"by": {"c": "b"}, "features": ["a"]}, "gets no curve"),
    ],
)
def test_what_cannot_be_segmented_is_refused(method, options, said):
    with pytest.raises(InputError, match=said):
        method(MODEL, X, **options)


def test_the_report_draws_its_strongest_pair_by_segment():
    rows = uniform(600).assign(b=lambda X: (X.b > 0.5) * 1)
    y = 4 * rows.a * rows.b + rows.c
    model = HistGradientBoostingRegressor(max_iter=30).fit(rows, y)
    result = report(model, rows, y, pairs=1)
    part = result.segment_ale
    assert (result.interaction_strength.n_rows, part.params.by) == (600, {"a": "b"})
    assert part == ale(model, rows, y, **dict(part.params))
    assert [np.ptp(one.values) for one in part.effects[1:]] == pytest.approx([0, 4], abs=0.6)
    (chart,) = next(one for one in result.sections() if one.heading == "Interactions").charts
    assert chart["title"]["subtitle"][0] == "By 'b'"

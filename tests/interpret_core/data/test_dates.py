"""Dates, times and durations are ordered, and behave as the numbers that they stand for."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import interpret_core as core

START, DAY = pd.Timestamp("2021-01-01"), pd.Timedelta(days=1)
draw = np.random.default_rng(0)
NUMBERS = pd.DataFrame({"when": draw.integers(-20, 400, 300), "a": draw.normal(size=300)})
y = np.sin(NUMBERS.when / 60) * (1 + NUMBERS.a) + NUMBERS.when / 200
NUMBERS["when"] = NUMBERS.when.mask(NUMBERS.index % 15 == 0)
DURATIONS = pd.to_timedelta(NUMBERS.when, unit="D")
STAMPS = START + DURATIONS
COLUMNS = {
    "seconds": STAMPS.dt.as_unit("s"),
    "nanoseconds": STAMPS.dt.as_unit("ns"),
    "zoned": STAMPS.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
    "dates": STAMPS.dt.date.where(STAMPS.notna(), None),
    "durations": DURATIONS,
    "arrow stamps": STAMPS.copy().astype("timestamp[us][pyarrow]"),  # pandas 3.0 writes to it
    "arrow dates": STAMPS.dt.date.astype("date32[pyarrow]"),
}


def days(point):
    """Of a value or its ISO text."""
    if pd.isna(point):
        return np.nan
    if isinstance(point, pd.Timedelta) or "P" in str(point):
        return pd.Timedelta(point) / DAY
    stamp = pd.Timestamp(point)
    return ((stamp.tz_convert(None) if stamp.tz else stamp) - START) / DAY


def fit(kind):
    """A model that takes its column in its own type alone, and the same model of numbers."""
    rows = NUMBERS.assign(when=COLUMNS[kind])

    def to_days(frame):
        assert frame.when.dtype == rows.when.dtype
        codes, distinct = pd.factorize(frame.when)
        assert kind != "dates" or all(type(one) is date for one in distinct)
        return np.array([*map(days, distinct), np.nan])[codes, None]

    steps = make_column_transformer(
        (FunctionTransformer(to_days), ["when"]), remainder="passthrough"
    )
    trees = {"max_iter": 10, "learning_rate": 0.4, "min_samples_leaf": 5}
    model = make_pipeline(steps, HistGradientBoostingRegressor(**trees)).fit(rows, y)
    return model, rows, HistGradientBoostingRegressor(**trees).fit(NUMBERS, y)


@pytest.mark.parametrize("kind", COLUMNS)
def test_effects_are_those_of_the_numbers_of_days(kind):
    model, rows, plain = fit(kind)
    both = ["when", ("a", "when")]
    for method, params in [
        (core.partial_dependence, {"features": both, "grid_size": 6}),
        (core.ale, {"features": both, "bins": 12}),
        (core.conditional_dependence, {"features": ["when"], "bins": 8}),
    ]:
        wanted = method(plain, NUMBERS, **params).effects
        for got, want in zip(method(model, rows, **params).effects, wanted, strict=True):
            assert not any(got.categorical)
            assert [days(point) for point in got.grid[-1]] == want.grid[-1]
            assert np.array(got.values) == pytest.approx(np.array(want.values))
            assert got.counts == want.counts
            assert got.missing.rows == want.missing.rows
            assert got.missing.value == pytest.approx(want.missing.value)
    got, want = (
        core.interaction_strength(*one, max_rows=40) for one in ((model, rows), (plain, NUMBERS))
    )
    assert [one.h2 for one in got.interactions] == pytest.approx(
        [one.h2 for one in want.interactions]
    )


@pytest.mark.parametrize(
    ("kind", "given", "grid"),
    [
        ("seconds", "2021-03-01", "2021-03-01T00:00:00"),
        ("seconds", pd.Timestamp("2021-03-01 12:30"), "2021-03-01T12:30:00"),
        ("nanoseconds", "2021-03-01T00:00:00.000000001", "2021-03-01T00:00:00.000000001"),
        ("zoned", "2021-07-01T12:00", "2021-07-01T12:00:00+02:00"),
        ("zoned", "2021-02-01T12:00:00Z", "2021-02-01T13:00:00+01:00"),
        ("dates", date(2021, 3, 1), "2021-03-01"),
        ("arrow dates", "2021-03-01", "2021-03-01"),
        ("durations", "P2W", "P14DT0H0M0S"),
        ("durations", "-PT36H", "-P1DT12H0M0S"),
    ],
)
def test_grid_values_are_iso_text(kind, given, grid):
    model, rows, plain = fit(kind)
    result = core.partial_dependence(model, rows, features=["when"], grid_values={"when": [given]})
    assert json.loads(result.model_dump_json())["effects"][0]["grid"] == [[grid]]
    assert result.effects[0].values == pytest.approx(
        [plain.predict(NUMBERS.assign(when=days(grid))).mean()]
    )


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        ("seconds", 5),
        ("seconds", "now"),
        ("seconds", "01/02/2021"),
        ("seconds", "2021-02-30"),
        ("seconds", "2021-03-01T00:00:00.5"),
        ("seconds", "2021-03-01T00:00:00+02:00"),
        ("nanoseconds", "2999-01-01"),
        ("zoned", "2021-03-28T02:30"),
        ("dates", "2021-03-01T12:00"),
        ("durations", "P1M"),
        ("durations", "5"),
    ],
)
def test_a_point_that_the_column_cannot_hold_is_refused_with_an_example_that_works(kind, given):
    model, rows, _ = fit(kind)
    with pytest.raises(core.InputError, match="ISO 8601") as refusal:
        core.partial_dependence(model, rows, features=["when"], grid_values={"when": [given]})
    example = str(refusal.value).split("'")[-2]
    again = core.partial_dependence(model, rows, features=["when"], grid_values={"when": [example]})
    assert again.effects[0].grid == [[example]]


def test_a_date_beyond_the_data_is_warned_of():
    model, rows, _ = fit("dates")
    result = core.partial_dependence(
        model, rows, features=["when"], grid_values={"when": ["2030-01-01"]}
    )
    (message,) = [one.message for one in result.warnings if one.code == "extrapolation"]
    assert f"{STAMPS.min().date()} to {STAMPS.max().date()}" in message


@pytest.mark.parametrize(
    "ends",
    [
        pd.to_datetime(["1700-01-01", "2262-01-01"]).as_unit("ns"),
        pd.DatetimeIndex([pd.Timestamp.min, pd.Timestamp.max]),
        pd.DatetimeIndex(np.array(["0001-01-01", "9999-12-31"], "datetime64[us]")),
    ],
)
def test_stand_ins_for_never_stay_at_the_ends(ends):
    rows = NUMBERS.assign(when=STAMPS.astype(ends.dtype))
    rows.loc[[1, 2], "when"] = ends
    model = make_pipeline(make_column_transformer(("passthrough", ["a"])), LinearRegression())
    result = core.ale(model.fit(rows, y), rows, features=["when"], bins=4)
    grid = result.effects[0].grid[0]
    assert grid == sorted(grid)
    assert [int(point[:4]) for point in (grid[0], grid[-1])] == ends.year.tolist()
    assert "<svg" in result.plot().to_svg()


def test_dates_are_associated_by_their_order():
    rows = NUMBERS.assign(when=COLUMNS["zoned"], age=NUMBERS.when.fillna(0) ** 3)
    steps = make_column_transformer(("passthrough", ["a", "age"]))
    model = make_pipeline(steps, LinearRegression()).fit(rows, y)
    result = core.permutation_importance(model, rows, y, groups="auto")
    assert [one.feature for one in result.importances] == ["a", "age + when"]


def test_dates_that_the_model_encodes_stay_levels():
    rows = NUMBERS.assign(when=START + DAY * (NUMBERS.index % 3))
    steps = make_column_transformer((OneHotEncoder(), ["when"]), remainder="passthrough")
    model = make_pipeline(steps, LinearRegression()).fit(rows, y)
    points = {"when": ["2021-01-02"]}
    effect = core.partial_dependence(model, rows, features=["when"], grid_values=points).effects[0]
    assert (effect.grid, effect.categorical) == ([["2021-01-02T00:00:00"]], [True])
    assert effect.values == pytest.approx([model.predict(rows.assign(when=START + DAY)).mean()])
    page = core.partial_dependence(model, rows, features=["a"], by="when").to_html()
    assert "2021-01-02 at a" in page
    assert "T00:00" not in page


@pytest.mark.parametrize(
    ("kind", "label"), [("zoned", "Jul 2021"), ("dates", "Jul 2021"), ("durations", "In days")]
)
def test_reports_and_comparisons_draw_a_time_axis(kind, label):
    model, rows, _ = fit(kind)
    report = core.report(model, rows, y, n_repeats=2)
    grids = [
        next(one.grid for one in part.effects if one.features == ["when"])
        for part in (report.partial_dependence, report.ale)
    ]
    assert grids[0] == grids[1]
    for result in (report, core.compare(model, model, rows, y, n_repeats=1, features=["when"])):
        assert f">{label}<" in result.plot().to_svg()

"""Drift by period, against a job for each period and against pandas' calendar."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_squared_error

from interpret_core import drift
from interpret_core.methods.gating import FailOn, GatedJob
from support.samples import normal, warned

RANDOM = np.random.default_rng(2)
THEN = normal(600, "ab")
THEN_Y = 2 * THEN.a + THEN.b + RANDOM.normal(size=len(THEN))
MODEL = LinearRegression().fit(THEN, THEN_Y)
DAYS = pd.Series(RANDOM.choice(pd.date_range("2024-11-01", "2025-03-31"), 1500))
MONTHS = DAYS.dt.strftime("%Y-%m")
NOW = pd.DataFrame(RANDOM.normal(size=(len(DAYS), 2)), columns=["a", "b"])
NOW["b"] += 1.0 * (MONTHS == "2025-03")
Y = np.where(MONTHS == "2025-01", 0, 2) * NOW.a + NOW.b + RANDOM.normal(size=len(NOW))
Y = Y.mask(MONTHS == "2025-03")
REFERENCE = {"reference": THEN, "reference_y": THEN_Y}


def counts(column, **params):
    result = drift(MODEL, NOW.assign(when=column), reference=THEN, by="when", **params)
    return [(one.period, one.rows) for one in result.periods]


def codes(result):
    return {
        one.period: [found.code for found in one.findings] for one in result.periods if one.findings
    }


def test_each_period_is_what_a_job_on_its_rows_gives():
    weights = RANDOM.uniform(0.5, 2, len(NOW))
    given = REFERENCE | {
        "reference_weight": np.ones(len(THEN)),
        "metrics": ["neg_mean_squared_error"],
    }
    result = drift(MODEL, NOW.assign(day=DAYS), Y, weights, by="day", every="month", **given)
    assert [one.period for one in result.periods] == sorted(set(MONTHS))
    for one in result.periods:
        rows = (one.period == MONTHS).to_numpy()
        predicted, alone = (
            MODEL.predict(NOW[rows]),
            drift(MODEL, NOW[rows], None, weights[rows], **given),
        )
        assert (one.rows, one.labelled_rows) == (rows.sum(), Y[rows].count())
        assert one.mean == pytest.approx(np.average(predicted, weights=weights[rows]))
        assert [f.psi for f in one.features] == pytest.approx([f.psi for f in alone.features])
        expected = None
        if one.labelled_rows:
            expected = -mean_squared_error(Y[rows], predicted, sample_weight=weights[rows])
        assert one.scores[0].dataset == pytest.approx(expected)
    assert codes(result) == {"2025-01": ["score_dropped"], "2025-03": ["drift"]}
    found = {one.code: one for one in result.findings}
    assert ("'2025-03'" in found["drift"].message, found["drift"].features) == (True, ["b"])
    assert "'2025-01'" in found["score_dropped"].message
    section = next(result.sections())
    assert [row[4] for row in section.table.rows].index("No target") == 4
    assert len(section.charts) == 3
    assert result.to_frame().query("metric == 'rows'").dataset.sum() == len(NOW)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y 1:30 PM",
        "%d.%m.%Y",
        "%d %b %Y",
        "%Y-%m",
        "%b-%y",
        "%m/%Y",
        "%Y-%m-%dT23:30:00-08:00",
    ],
)
def test_dates_as_people_write_them(form):
    assert counts(DAYS.dt.strftime(form)) == sorted(MONTHS.value_counts().items())


def test_dates_as_numbers_objects_and_categories():
    serial, compact = (DAYS - pd.Timestamp("1899-12-30")).dt.days, DAYS.dt.strftime("%Y%m%d")
    others = DAYS.dt.date, DAYS.dt.tz_localize("Asia/Tokyo"), MONTHS.astype("category")
    for column in (serial, compact.astype(float), compact.astype(int) // 100, *others):
        assert counts(column, every="month") == sorted(MONTHS.value_counts().items())


def test_the_lengths_of_periods():
    assert [name for name, _ in counts(DAYS, every="quarter")] == ["2024-Q4", "2025-Q1"]
    assert [name for name, _ in counts(DAYS, every="year")] == ["2024", "2025"]
    days = pd.Series(
        np.resize(pd.to_datetime(["2024-12-29", "2024-12-30", "2025-01-05"]), len(NOW))
    )
    assert counts(days, every="week") == [("2024-W52", 500), ("2025-W01", 1000)]
    assert [name for name, _ in counts(days)] == ["2024-12-29", "2024-12-30", "2025-01-05"]


@pytest.mark.parametrize(
    "names", [["week 9", "week 10"], ["May", "June"], ["Q4 2024", "Q1 2025"], [9, 10]]
)
def test_names_of_periods_are_sorted_as_people_count(names):
    assert [name for name, _ in counts(np.resize(names[::-1], len(NOW)))] == names


def test_without_a_reference_the_first_period_is_one():
    result = drift(MODEL, NOW.assign(day=DAYS), Y, by="day")
    assert (result.reference_period, result.params.every) == ("2024-11", "month")
    assert result.n_reference_rows == len(NOW) - result.n_rows == (MONTHS == "2024-11").sum()
    assert codes(result) == {"2025-01": ["score_dropped"], "2025-03": ["drift"]}
    FailOn(["drift"]).check([GatedJob("drift", {"by": "day"}, False)], "job", "")


def test_small_periods_and_rows_without_a_date_stop_nothing():
    model, y = LogisticRegression().fit(THEN, THEN_Y > 0), (Y > 0) & (MONTHS != "2024-12")
    day = DAYS.mask(NOW.index < 7).mask(NOW.index == 7, pd.Timestamp("2025-06-01"))
    given = {"reference": THEN, "reference_y": THEN_Y > 0, "metrics": ["roc_auc", "accuracy"]}
    result = drift(model, NOW.assign(day=day), y, by="day", **given)
    area, accuracy = result.periods[1].scores
    assert (area.dataset, accuracy.dataset > 0) == (None, True)
    assert (result.periods[-1].rows, result.periods[-1].findings) == (1, [])
    assert warned(result)["rows_without_period"].count == 7
    assert next(result.sections()).table.rows[1][4] == "Not defined"


def test_refusals(refusal):
    def why(column, **params):
        return refusal(drift, MODEL, NOW.assign(when=column), **({"by": "when"} | params))

    text = DAYS.dt.strftime("%Y-%m-%d")
    assert "'soon' in column 'when', data row 4" in why(text.mask(NOW.index == 3, "soon")).replace(
        '"', "'"
    )
    assert "day or with the month" in why(np.resize(["01/02/2025", "01/03/2025"], len(NOW)))
    assert "leave 'every' out" in why("north", every="month")
    assert "the only one" in why(DAYS.min())
    assert "is empty" in why(np.nan)
    assert "Periods in 'when'" in why(NOW.a)
    assert "Name that column in 'by'" in why(DAYS, by=None, every="day")
    assert "no column 'date'" in why(DAYS, by="date")

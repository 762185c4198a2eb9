"""A result and its pictures stand for all the rows and all the classes."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import interpret_core as core
from interpret_core.data.source import Source
from interpret_core.methods.shapley import plan
from interpret_core.methods.shapley.result import ShapleyParams
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from support.samples import formula, normal

SORTED = normal(3000, "a").assign(year=np.repeat(np.arange(2000, 2025), 120))
LINE = LinearRegression().fit(SORTED, SORTED.year + SORTED.a)


def job(model=LINE, table=SORTED):
    sources = {"dataset": Source.of_arrays(table, None, None)}
    limits = WorkLimits(result_rows=1000)
    return plan.Shapley.start({"model": Model(model)}, sources, ShapleyParams(), limits)


def through_json(result):
    return core.ShapleyResult.model_validate_json(result.model_dump_json())


def notes(spec):
    return " ".join(spec["title"]["subtitle"])


def test_the_library_holds_every_row_unless_it_is_told_otherwise():
    (one,) = core.shapley(LINE, SORTED).attributions
    assert one.rows == list(range(3000))
    np.testing.assert_allclose(one.values, SORTED - SORTED.mean(), atol=1e-9)
    assert core.shapley(LINE, SORTED, rows=7).attributions[0].rows == list(range(7))


def test_a_job_holds_the_first_rows_and_draws_what_the_library_draws(monkeypatch):
    monkeypatch.setattr(plan, "_UNIT_ROWS", 700)
    work, whole = job(), core.shapley(LINE, SORTED)
    done = {unit: json.loads(json.dumps(work.compute(unit))) for unit in work.units({})}
    result = through_json(work.combine(done))
    assert result.params.rows == len(result.data) == 1000
    spec = result.dependence("year").spec
    dots = spec["layer"][1]["data"]["values"]
    assert {dot["at"] for dot in dots} == set(range(2000, 2025))
    assert all(dot["value"] == pytest.approx(dot["at"] - 2012) for dot in dots)
    assert notes(spec) == notes(result.beeswarm().spec) == "From a random 1,000 of 3,000 rows"
    assert (spec, result.beeswarm()) == (whole.dependence("year").spec, whole.beeswarm())


def test_units_and_results_that_were_stored_without_a_sample_still_open():
    work = job()
    kept = ("sizes", "moments", "n_rough", "predictions", "values", "errors")
    done = {unit: {name: work.compute(unit)[name] for name in kept} for unit in work.units({})}
    result = work.run()
    assert work.combine(done) == result
    stored = core.ShapleyResult.model_validate(result.model_dump(exclude={"sample", "classes"}))
    assert notes(stored.beeswarm().spec) == "From the first 1,000 of 3,000 rows"


@pytest.mark.parametrize(("n_classes", "first_drawn"), [(6, 0), (14, 2)])
def test_every_class_is_drawn_or_the_picture_says_which_are(n_classes, first_drawn):
    y = np.repeat(np.arange(n_classes), [3, 3] + [40] * (n_classes - 2))
    X = normal(len(y), "ab")
    result = core.shapley(LogisticRegression().fit(X, y), X)
    panels = result.beeswarm().spec["concat"]
    for label, panel in zip(range(first_drawn, n_classes), panels, strict=True):
        assert f"Class {label}, of {n_classes} classes" in notes(panel)
        assert ("the 12 likeliest classes, of 14" in notes(panel)) == (n_classes == 14)
    for chart in (chart for section in result.sections() for chart in section.charts):
        assert f"{n_classes} classes" in notes(chart)


def test_arrays_read_like_the_lists_of_the_json():
    table = normal(1500, "ab").assign(kind=["x", "y", None] * 500, n=np.float32(0.1))
    table.loc[1, "a"] = np.nan
    result = core.shapley(
        formula(lambda t: t.b + (t.kind == "x"), table), table, reference=table[:9]
    )
    table.loc[0, "b"] = 99  # the result keeps what it was given
    one, plain = result.attributions[0], json.loads(result.model_dump_json())
    assert result.model_dump(mode="json") == plain
    assert result.data[1] == [None, table.b[1], "y", 0.1]
    assert result.data[0][1] != 99
    for held, lists in [
        (result.data, plain["data"]),
        (one.values, plain["attributions"][0]["values"]),
        (one.reasons, through_json(result).attributions[0].reasons),
    ]:
        assert held == lists == list(held)
        assert (held[-1], held[3:1200:7], len(held)) == (lists[-1], lists[3:1200:7], 1500)
        assert held != lists[::-1]
        with pytest.raises(IndexError):
            held[1500]
    assert type(one.values[0][0]) is float
    assert np.shares_memory(np.asarray(one.values), np.asarray(one.values))
    frame = pd.DataFrame(one.values, columns=result.features)
    assert frame.to_numpy().tolist() == one.values
    assert copy.deepcopy(result) == through_json(result) == result

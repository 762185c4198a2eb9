"""Levels reach a model as they are written, except in a lone file. The model is the judge."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import interpret_core as core
from interpret_core.data.source import Source
from interpret_core.methods import METHODS
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from interpret_core.tables import ReadOptions, read_table
from support.samples import answers, normal

X = normal(120)
# The levels of training, and how a later feed writes them.
CHANGES = {
    "case": (["north", "south"], ["NORTH", "South"]),
    "padding": (["north", "south"], ["north ", " south"]),
    "yes and no": (["no", "yes"], ["NO", "YES"]),
    "zeros": (["7", "12"], ["007", "012"]),
    "unicode": (["Café", "Bar"], ["Cafe\u0301", "Bar"]),
}


def fitted(levels, unknown="ignore"):
    rows = X.assign(kind=np.resize(levels, len(X)))
    rows["y"] = X.a + 4 * (rows.kind == levels[0]) + (rows.kind == levels[1])
    encoder = OneHotEncoder(handle_unknown=unknown, drop=None), ["kind"]
    model = make_pipeline(make_column_transformer(encoder, ("passthrough", list(X))), Ridge())
    return model.fit(rows.drop(columns="y"), rows.y), rows


def changed(rows, levels):
    return rows.assign(kind=np.resize(levels, len(rows)))


@pytest.fixture
def saved(tmp_path):
    def read_back(rows, saved_as="utf-8", spaced=False, **options):
        text = rows.to_csv(index=False)
        (tmp_path / "rows").write_bytes(text.replace(",", "," + " " * spaced).encode(saved_as))
        return read_table(tmp_path / "rows", ReadOptions(**options))

    return read_back


def job(method, model, dataset, reference=None, target="y", **params):
    tables = {"dataset": dataset} | ({"reference": reference} if reference else {})
    sources = {role: Source.of_table(table, target, None) for role, table in tables.items()}
    plan = METHODS[method]
    return plan.start(
        {"model": Model(model)}, sources, plan.params_type(**params), WorkLimits()
    ).run()


def warning(result, code):
    (found,) = [one for one in result.warnings if one.code == code]
    return found


@pytest.mark.parametrize("change", CHANGES)
def test_frames_and_tables_with_a_reference_are_not_mended(change, saved):
    model, then = fitted(CHANGES[change][0])
    now = changed(then, CHANGES[change][1])
    own = model.predict(now)
    assert abs(own - model.predict(then)).max() > 1
    for result in (
        core.drift(model, now, reference=then),
        job("drift", model, saved(now), saved(then)),
    ):
        assert result.means[0].dataset == pytest.approx(own.mean())
        assert result.means[0].reference == pytest.approx(model.predict(then).mean())
        assert any(one.code == "drift" and "kind" in one.features for one in result.findings)
        unseen = warning(result, "unseen_levels")
        assert unseen.count == (~now.kind.isin(then.kind)).sum()
        assert change == "zeros" or repr(CHANGES[change][0][0]) in unseen.message
    for result in (core.shapley(model, now), job("shapley", model, saved(now, exact_levels=True))):
        assert list(result.attributions[0].predictions) == pytest.approx(own)


@pytest.mark.parametrize("change", CHANGES)
def test_a_lone_file_is_mended_and_scored_both_ways(change, saved):
    model, then = fitted(CHANGES[change][0])
    now = changed(then, CHANGES[change][1])
    result = job("performance", model, saved(now))
    assert result.scores[0].value == pytest.approx(model.score(then, then.y))
    found = warning(result, "spelling_matters")
    assert ("warning", found.message) in [(one.severity, one.message) for one in result.findings]
    assert (found.features, found.count) == (["kind"], (now.kind != then.kind).sum())
    assert f"{model.score(then, then.y):#.3g} with mending" in found.message
    assert f"{model.score(now, now.y):#.3g} as the file" in found.message


def test_both_scores_of_a_mended_file_are_at_the_stated_threshold(saved):
    regressor, then = fitted(CHANGES["case"][0])
    then["y"] = then.y > 2.5
    model = make_pipeline(regressor[0], LogisticRegression()).fit(then.drop(columns="y"), then.y)
    now = changed(then, CHANGES["case"][1])
    result = job("performance", model, saved(now), metrics=["accuracy"], threshold=0.9)
    for rows, words in ((then, "with mending"), (now, "as the file")):
        accuracy = np.mean((model.predict_proba(rows)[:, 1] >= 0.9) == rows.y)
        assert f"{accuracy:.3f} {words}" in warning(result, "spelling_matters").message


def test_a_report_says_once_that_spelling_matters(saved):
    model, then = fitted(["north", "south"])
    result = job("report", model, saved(changed(then, ["NORTH", "south"])), top=1, pairs=0)
    assert [one.severity for one in result.findings if one.code == "spelling_matters"] == [
        "warning"
    ]
    assert warning(result, "level_matched").count == len(then) / 2


def test_drift_names_what_a_category_takes_for_a_gap(saved):
    then = X.assign(kind=pd.Categorical(np.resize(["no", "yes"], len(X))))
    model = HistGradientBoostingRegressor(max_iter=5).fit(then, X.a + 3 * (then.kind == "yes"))
    now = then.assign(kind=then.kind.cat.rename_categories(str.upper))
    result = job("drift", model, saved(now), saved(then), None)
    assert result.means[0].dataset == pytest.approx(model.predict(now).mean())
    (kind,) = [one for one in result.features if one.feature == "kind"]
    assert {one.label for one in kind.bins if one.dataset} == {"NO", "YES"}


def test_without_a_target_the_mean_answer_is_given_both_ways(saved):
    model, then = fitted(["a", "b", "b"])
    now = changed(then, ["A", "b", "b"])
    message = warning(job("ale", model, saved(now), target=None), "spelling_matters").message
    assert f"{model.predict(now).mean():#.3g} as the file" in message


def test_mending_that_changes_no_answer_is_only_noted(saved):
    model, then = fitted(["north", "south"])
    model[-1].coef_[:2] = 0
    result = job("ale", model, saved(changed(then, ["NORTH", "SOUTH"])))
    assert warning(result, "level_matched").count == len(then)
    assert "spelling_matters" not in {one.code for one in result.warnings}


def test_a_model_that_refuses_a_spelling_has_the_near_match_named(saved):
    model, then = fitted(["no", "yes"], unknown="error")
    now = changed(then, ["No", "yes"])
    for run in (
        lambda: core.performance(model, now, now.y),
        lambda: core.shapley(model, now[:1], reference=then),
        lambda: job("drift", model, saved(now), saved(then)),
    ):
        with pytest.raises(core.InputError, match="'No' is like its 'no'") as refusal:
            run()
        assert refusal.value.columns == ["kind"]
    assert "refuses" in warning(job("ale", model, saved(now)), "spelling_matters").message


@pytest.mark.parametrize("spaced", [False, True])
@pytest.mark.parametrize(
    "levels",
    [
        ["no", "yes"],
        ["1", "2"],
        [1, 2],
        [True, False],
        ["None", "007"],
        ["2024-01-31", "2024-02-01"],
    ],
)
def test_what_a_reader_makes_of_a_level_is_no_change_of_spelling(levels, spaced, saved):
    model, rows = fitted(levels, unknown="error")
    table = saved(rows, spaced=spaced)
    for result in (job("shapley", model, table), job("shapley", model, table, table)):
        assert list(result.attributions[0].predictions) == pytest.approx(model.predict(rows))
        assert not [one for one in result.warnings if one.features]


def test_a_model_that_lists_no_levels_gets_the_padding_of_a_feed(saved):
    then = X.assign(kind="no way", y=0.0)
    model = core.from_function(lambda rows: 1.0 * (rows.kind == "no way"), ["a", "kind"])
    result = job("drift", model, saved(changed(then, ["no way "])), saved(then), None)
    assert result.change == pytest.approx(-1)
    alone = job("ale", model, saved(changed(then, ["no way ", "other"])), target=None)
    assert "0.500 with mending, and 0 as the file" in warning(alone, "spelling_matters").message


@pytest.mark.parametrize("words", [["yes", "no"], ["Y", "N"], ["t", "f"]])
def test_yes_and_no_reach_each_model_as_it_takes_them(words, saved):
    catboost = pytest.importorskip("catboost")
    rows = X.assign(kind=np.resize(words, len(X)))
    flags = rows.assign(kind=rows.kind == words[0])
    y, table = X.a + 3 * flags.kind, saved(rows)
    quick = {"iterations": 10, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
    boosted = catboost.CatBoostRegressor(cat_features=["kind"], **quick).fit(rows, y)
    compares = core.from_function(lambda given: 3.0 * (given.kind == words[0]), list(rows))
    line = Ridge().fit(flags, y)
    assert answers(boosted, table) == pytest.approx(boosted.predict(rows))
    assert job("ale", compares, table, target=None, features=["kind"]).effects[0].grid[0] in (
        words,
        words[::-1],
    )
    assert answers(line, table) == pytest.approx(line.predict(flags))


@pytest.mark.parametrize("offset", ["+01:00", "-0530", "+09", "Z"])
def test_a_time_keeps_its_hour(offset, saved):
    rows = X.assign(at=[f"2024-01-31T{hour % 24:02}:00:00{offset}" for hour in range(len(X))])
    model = core.from_function(lambda given: 1.0 * given["at"].dt.hour, ["a", "at"])
    table = saved(rows)
    found = job("shapley", model, table, target=None).attributions[0].predictions
    assert list(found) == pytest.approx(np.arange(len(X)) % 24)
    elsewhere = saved(rows.assign(at=table.frame["at"].dt.tz_convert("+02:00")))
    assert job("drift", model, elsewhere, table, None).change == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("role", ["dataset", "reference", "alone"])
def test_a_text_column_may_be_empty(role, saved):
    model, full = fitted(["north", "south"])
    empty = full.assign(kind=pd.Series(np.nan, full.index, dtype=object))
    if role == "alone":
        score = job("performance", model, saved(empty)).scores[0].value
        assert score == pytest.approx(model.score(empty, empty.y))
        return
    now, then = (empty, full) if role == "dataset" else (full, empty)
    opaque = core.from_function(lambda rows: rows.kind.str.len().fillna(0), ["a", "kind"])
    change = model.predict(now).mean() - model.predict(then).mean()
    assert job("drift", model, saved(now), saved(then)).change == pytest.approx(change)
    assert abs(job("drift", opaque, saved(now), saved(then), None).change) == pytest.approx(5)


@pytest.mark.parametrize(
    ("levels", "encoding"),
    [(["Łódź", "Kraków"], "cp1250"), (["Москва", "Омск"], "cp1251"), (["Şile", "Muğla"], "cp1254")],
)
def test_a_wrong_guess_of_the_encoding_is_refused_where_levels_meet_the_model(
    levels, encoding, saved
):
    model, rows = fitted(levels)
    with pytest.raises(core.InputError, match="'encoding'") as refusal:
        job("performance", model, saved(rows, encoding))
    assert refusal.value.option == "encoding"
    told = job("performance", model, saved(rows, encoding, encoding=encoding))
    assert told.scores[0].value == pytest.approx(model.score(rows, rows.y))


def test_an_onnx_graph_tells_a_wrong_guess_of_the_encoding_from_a_right_one(saved):
    def exported(levels):
        model, rows = fitted(levels)
        first = rows.drop(columns="y").head(1).astype(dict.fromkeys(X, "f") | {"kind": object})
        return (
            pytest.importorskip("skl2onnx").to_onnx(model, first),
            rows,
            model.score(rows, rows.y),
        )

    graph, rows, _ = exported(["Łódź", "Kraków"])
    with pytest.raises(core.InputError, match="'encoding'"):
        job("performance", graph, saved(rows, "cp1250"))
    graph, rows, score = exported(["Zürich", "Genève"])
    result = job("performance", graph, saved(rows, "cp1252"), metrics=["r2"])
    assert result.scores[0].value == pytest.approx(score)
    assert "encoding_guessed" not in {one.code for one in result.warnings}


def test_groups_by_a_column_of_yes_and_no_keep_the_files_words(saved):
    model, rows = fitted(["north", "south"])
    rows["disabled"] = np.resize(["no", "yes", "no", "YES", None, "no"], len(rows))
    result = job("performance", model, saved(rows), protected=["disabled"])
    assert result.fairness[0].rows == {"no": 60, "yes": 40, "(missing)": 20}


def test_a_right_or_a_named_encoding_is_not_refused(saved):
    model, rows = fitted(["Zürich", "Genève"])
    new = changed(rows, ["Zürich", "Besançon"])
    for frame, table in (
        (rows, saved(rows, "cp1252")),
        (new, saved(new)),
        (new, saved(new, "cp1252", encoding="cp1252")),
    ):
        score = job("performance", model, table).scores[0].value
        assert score == pytest.approx(model.score(frame, frame.y))
    opaque = core.from_function(lambda rows: rows.a, ["a", "kind"])
    assert warning(job("ale", opaque, saved(rows, "cp1252")), "encoding_guessed").features == [
        "kind"
    ]

import csv
import hashlib
import json
import sys
from pathlib import Path

import pytest
import skops.io
from sklearn.linear_model import QuantileRegressor

from paribus.cli import main
from support.samples import uniform
from support.stack import free_port
from tests.helpers.scripted import Script
from tests.helpers.stacks import KEY
from tests.interpret_core.display.hostile import hostile

_EXPLAIN = "explain new.skops shop.csv --target spend --param top=1"


@pytest.fixture
def run(rivals, tmp_path, monkeypatch, capsys):
    """Gives the exit code, and what went to standard output and error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARIBUS_API_KEY", KEY)
    skops.io.dump(rivals[0], "new.skops")
    skops.io.dump(rivals[1], "old.skops")
    rivals[2].to_csv("shop.csv", index=False)

    def run(line, *more):
        with pytest.raises(SystemExit) as ending:
            main([*line.split(), *more])
        return ending.value.code, *capsys.readouterr()

    return run


def test_explain_prints_tables_and_writes_the_page(run, monkeypatch):
    code, out, err = run(_EXPLAIN)
    assert (code, err) == (0, "Wrote report.html\n")
    assert "The model relies most on 'income', 'age'" in out
    assert "Fall in R²" in out
    digest = hashlib.sha256(Path("new.skops").read_bytes()).hexdigest()
    assert digest in Path("report.html").read_text("utf-8")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "\r[####" in run(_EXPLAIN)[2]


@pytest.mark.parametrize("line", [_EXPLAIN, "compare new.skops old.skops shop.csv --target spend"])
def test_a_service_gives_what_the_process_gives(run, keyed, line):
    local, remote = run(f"{line} --json --out a.csv"), run(f"{line} --json --url {keyed.url}")
    assert (local[0], remote[0]) == (0, 0)
    assert json.loads(local[1]) == json.loads(remote[1])
    assert "job_" in Path("report.html").read_text("utf-8")


def test_months_and_groups_of_a_file_in_the_process_and_in_a_service(run, keyed, rivals):
    table = rivals[2].assign(month=rivals[2].index % 3 + 1, vip=rivals[2].age > 40)
    table["day"] = [f"28.{month:02}.2025" for month in table.month]
    table["age"] += 40 * (table.month == 3)
    table["spend"] = table.spend.mask(table.month == 3)
    table.to_csv("months.csv", sep=";", decimal=",", index=False)
    by_month = "explain new.skops months.csv --method drift --param by=day --fail-on drift"
    by_group = 'compare new.skops old.skops months.csv --param protected=[["vip","month"]]'
    results = []
    for line, code in ((by_month, 3), (by_group, 0)):
        local = run(f"{line} --target spend --json --out a.csv")
        remote = run(f"{line} --target spend --json --url {keyed.url}")
        assert (local[0], remote[0]) == (code, code), (local[2], remote[2])
        results.append(json.loads(remote[1]))
        assert json.loads(local[1]) == results[-1]
    periods = [
        (p["period"], p["labelled_rows"], bool(p["findings"])) for p in results[0]["periods"]
    ]
    assert periods == [("2025-01", 100, False), ("2025-02", 100, False), ("2025-03", 0, True)]
    assert len(results[1]["fairness"][0]["groups"]) == 6


@pytest.mark.parametrize("is_remote", [False, True])
def test_own_predictions(run, keyed, rivals, is_remote):
    rivals[2].assign(own=rivals[0].predict(rivals[2]).round(4)).to_csv("own.csv", index=False)
    rest = "own.csv --method ale --predictions own --json" + f" --url {keyed.url}" * is_remote
    code, out, _ = run(f"explain new.skops {rest}")
    assert (code, json.loads(out)["prediction_checks"][0]["n_rows"]) == (0, 300)
    assert "predictions in own on 300 rows" in Path("report.html").read_text("utf-8")
    code, _, err = run(f"explain old.skops {rest}")
    assert (code, "does not reproduce your predictions" in err) == (1, True)


def test_a_score_cannot_hold_against_a_reference_without_a_target(run, rivals):
    rivals[2].drop(columns="spend").to_csv("bare.csv", index=False)
    line = "explain new.skops shop.csv --target spend --method drift --fail-on score_dropped"
    assert run(f"{line} --reference shop.csv")[0] == 0
    code, _, err = run(f"{line} --reference bare.csv")
    assert (code, "needs scores" in err) == (1, True), err


def test_a_gate(run):
    gate = "shop.csv --target spend --out a.csv --fail-on"
    assert run(f"compare new.skops old.skops {gate} score_worse")[0] == 0
    for wanted in ("score_worse", "warning"):
        code, _, err = run(f"compare old.skops new.skops {gate} {wanted}")
        assert (code, err.splitlines()[-1]) == (3, "paribus: found score_worse.")


def test_a_gate_on_a_reports_warnings(run, rivals):
    rivals[2].assign(age=rivals[2].age + 40).to_csv("older.csv", index=False)
    gate = "explain new.skops older.csv --target spend --out a.csv --param top=0 --fail-on"
    expect = 'expect={"age":"decreasing"}'
    for code, more in (("drift", "--reference shop.csv"), ("not_monotonic", f"--param {expect}")):
        status, out, err = run(f"{gate} {code} {more}")
        assert (status, err.splitlines()[-1]) == (3, f"paribus: found {code}.")
        assert out.startswith("Model:")
        status, _, err = run(f"{gate} {code}")  # which could never close
        assert (status, "is looked for only" in err) == (1, True)


def test_a_gate_does_not_pass_for_want_of_a_score(run):
    X = uniform(60)
    y = X.a + X.b**2
    X.assign(y=y).to_csv("rows.csv", index=False)
    for name, quantile in (("high", 0.9), ("low", 0.1)):
        skops.io.dump(QuantileRegressor(quantile=quantile, alpha=0).fit(X, y), f"{name}.skops")
    gate = "compare high.skops low.skops rows.csv --target y --out a.csv"
    code, _, err = run(f"{gate} --fail-on score_worse")
    assert (code, err.splitlines()[-1]) == (3, "paribus: found no_scores.")
    assert run(f"{gate} --fail-on features_removed")[0] == 0
    metrics = 'metrics=["neg_mean_pinball_loss:0.9"]'
    assert run(f"{gate} --fail-on score_worse --param {metrics}")[0] == 0


def test_jobs(run, keyed, tmp_path, monkeypatch):
    monkeypatch.setenv("PARIBUS_URL", keyed.url)
    script = Script(keyed, tmp_path)
    keyed.ended(finished := script.start())
    held = script.start(hold="a")
    assert [job["id"] for job in json.loads(run("jobs list --limit 2 --json")[1])] == [
        held,
        finished,
    ]
    assert "cancelled" in run(f"jobs cancel {held}")[1]
    script.release()
    assert held in run("jobs list --status cancelled")[1]
    assert run(f"jobs show {held}")[0] == run("jobs show job_0")[0] == 1
    code, out, _ = run(f"jobs show {finished} --out a.svg")
    assert (code, "Fall in R²" in out, Path("a.svg").read_bytes()[:4]) == (0, True, b"<svg")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("explain nothing.skops shop.csv --target spend", "nothing.skops: No such file"),
        ("explain shop.csv shop.csv --target spend", "skops"),
        ("explain new.skops shop.csv --method permutation_importance", "--target"),
        ("explain new.skops shop.csv --target spent", "Did you mean 'spend'"),
        (f"{_EXPLAIN} --param top=many", "top: "),
        (f"{_EXPLAIN} --method alee", "Did you mean 'ale'"),
        (f"{_EXPLAIN} --fail-on leak", "no finding 'leak'"),
        (f"{_EXPLAIN} --out a.pdf", ".html"),
        (f"{_EXPLAIN} --out nowhere/a.html", "no folder"),
        (f"{_EXPLAIN} --out shop.csv", "overwrite"),
    ],
)
def test_bad_input_is_one_line(run, line, cause):
    code, out, err = run(line)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert cause in err


def test_no_service_or_a_wrong_key_is_one_line(run, keyed, monkeypatch):
    monkeypatch.setenv("PARIBUS_API_KEY", "wrong")
    for url, cause in [
        (keyed.url, "PARIBUS_API_KEY"),
        (f"http://127.0.0.1:{free_port()}", "Cannot reach"),
        ("localhost", "http://HOST:PORT"),
    ]:
        code, _, err = run(f"{_EXPLAIN} --url {url}")
        assert (code, err.count("\n"), cause in err) == (4, 1, True), err


def test_names_cannot_steer_a_terminal_or_a_spreadsheet(run):
    model, X, y = hostile(100, n_levels=8, n_classes=2)
    skops.io.dump(model, "odd.skops")
    X.assign(y=y).to_parquet("odd.parquet")
    code, out, _ = run("explain odd.skops odd.parquet --target y --out a.csv")
    assert code == 0
    assert "\\x1b[2J" in out
    assert all(line.isprintable() for line in out.split("\n"))
    with Path("a.csv").open(newline="", encoding="utf-8") as file:
        assert "'=cmd|'/C calc'!A0" in {row["at"] for row in csv.DictReader(file)}


def test_a_reference_gives_the_same_rows_here_and_in_the_service(run, rivals, keyed):
    rivals[2][:7].to_csv("new.csv", index=False)
    line = "explain new.skops new.csv --method shapley --reference shop.csv --out values.csv"
    code, out, _ = run(f"{line} --json --rows-out here.csv")
    assert (code, json.loads(out)["background_rows"]) == (0, len(rivals[2]))
    assert run(f"{line} --rows-out there.csv --url {keyed.url}")[0] == 0
    assert Path("here.csv").read_text() == Path("there.csv").read_text()
    assert len(Path("here.csv").read_text().splitlines()) == 1 + 7
    for more, cause in [
        ("--rows-out shop.csv", "would overwrite shop.csv"),
        ("--rows-out values.csv", "would overwrite values.csv"),
        ("--rows-out rows.txt", ".parquet, .csv"),
        ("--method ale", "Leave --reference out"),
    ]:
        code, _, err = run(f"{line} {more}")
        assert (code, cause in err) == (1, True)


@pytest.mark.parametrize("is_remote", [False, True])
def test_options_for_reading_a_table(run, keyed, rivals, is_remote):
    rivals[2].assign(Сумма=rivals[2].spend, Город="Москва").to_csv("ru.csv", encoding="cp1251")
    line = "explain new.skops ru.csv --method performance --target Сумма --json --out a.csv"
    line += f" --url {keyed.url}" * is_remote
    code, _, err = run(line)
    assert (code, "--read encoding=" in err) == (1, True), err
    scores = json.loads(run(f'{line} --read encoding=cp1251 --param metrics=["r2"]')[1])["scores"]
    assert scores[0]["value"] == pytest.approx(rivals[0].score(rivals[2], rivals[2].spend))


def test_files_that_it_uploads_go_with_their_job(run, keyed):
    line = "explain new.skops shop.csv --method drift --reference shop.csv --out a.csv --url"
    assert run(line, keyed.url)[0] == 0
    job = keyed.get("/v1/jobs", params={"limit": 1}).json()["items"][0]
    keyed.delete(f"/v1/jobs/{job['id']}")
    paths = [f"models/{job['model']}", *(f"datasets/{job[r]}" for r in ("dataset", "reference"))]
    assert [keyed.status(f"/v1/{path}") for path in paths] == [404] * 3

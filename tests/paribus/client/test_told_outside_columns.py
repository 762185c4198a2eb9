"""What a model was told outside its columns reaches it through the client and the command line."""

import json

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.metrics import accuracy_score, mean_poisson_deviance, r2_score

from paribus import Client, ServiceError
from paribus.cli import main
from support.samples import uniform
from tests.helpers.stacks import KEY

X = uniform(300)
OFFSET = np.log(0.05 + uniform(300, seed=1).a)
COUNTS = np.random.default_rng(2).poisson(np.exp(OFFSET + 1 + X.a))
MARKED = X.assign(a=X.a.mask(X.a > 0.8, -999))
SCORE = {"method": "permutation_importance", "target": "y", "n_repeats": 2}


@pytest.fixture
def client(keyed):
    with Client(keyed.url, KEY) as client:
        yield client


@pytest.mark.parametrize("kind", ["xgboost", "xgboost booster", "lightgbm"])
def test_an_offset(client, kind):
    if kind == "lightgbm":
        model = lightgbm.LGBMRegressor(objective="poisson", n_estimators=5, verbose=-1)
        own = np.exp(model.fit(X, COUNTS, init_score=OFFSET).predict(X, raw_score=True) + OFFSET)
    else:
        model = xgboost.XGBRegressor(objective="count:poisson", n_estimators=5)
        own = model.fit(X, COUNTS, base_margin=OFFSET).predict(X, base_margin=OFFSET)
    model = model.get_booster() if "booster" in kind else model
    table = X.assign(y=COUNTS, exposure=OFFSET, own=own)
    for predictions, source in [(None, "sample"), ("own", "columns")]:
        result = client.explain(model, table, offset="exposure", predictions=predictions, **SCORE)
        deviance = -result.baseline["neg_mean_poisson_deviance"]
        assert deviance == pytest.approx(mean_poisson_deviance(COUNTS, own), abs=1e-5)
        assert [check.source for check in result.prediction_checks] == [source]
    with pytest.raises(ServiceError, match=r"does not reproduce.*'offset'"):
        client.explain(model, table, predictions="own", **SCORE)


def test_a_live_models_marker_for_gaps_travels_with_it(client):
    model = xgboost.XGBRegressor(n_estimators=5, missing=-999).fit(MARKED, X.a)
    result = client.explain(model, MARKED.assign(y=X.a), **SCORE)
    assert result.baseline["r2"] == pytest.approx(model.score(MARKED, X.a), abs=1e-5)
    assert result.prediction_checks[0].largest_difference < 1e-6


def test_records_that_share_a_file_keep_their_own_options(client):
    model = xgboost.XGBRegressor(n_estimators=5, missing=-999).fit(MARKED, X.a)
    table = MARKED.assign(y=X.a, own=model.predict(MARKED))
    plain = client.upload_model(model.get_booster())
    told = client.upload_model(model.get_booster(), missing_value=-999)
    assert plain.sha256 == told.sha256
    for _ in range(2):
        result = client.explain(told, table, predictions="own", **SCORE)
        assert result.baseline["r2"] == pytest.approx(r2_score(X.a, table.own), abs=1e-5)
        with pytest.raises(ServiceError, match=r"does not reproduce.*'missing_value'"):
            client.explain(plain, table, predictions="own", **SCORE)


@pytest.mark.parametrize("is_remote", [False, True])
def test_on_the_command_line(keyed, tmp_path, monkeypatch, capsys, is_remote):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARIBUS_API_KEY", KEY)
    rows = xgboost.DMatrix(MARKED.to_numpy(), X.a > 0.5, missing=-999, base_margin=OFFSET)
    booster = xgboost.train({"objective": "binary:logistic"}, rows, 3)
    booster.save_model("model.json")
    own, labels = booster.predict(rows), np.where(X.a > 0.5, "leaves", "stays")
    MARKED[[*"cba"]].assign(y=labels, own=own, exposure=OFFSET).to_csv("rows.csv", index=False)
    line = (
        "explain model.json rows.csv --method permutation_importance --target y --json "
        "--offset exposure --predictions own --missing-value -999 --classes stays --classes leaves "
        "--features a --features b --features c" + f" --url {keyed.url}" * is_remote
    )
    with pytest.raises(SystemExit, match="0"):
        main(line.split())
    result = json.loads(capsys.readouterr().out)
    assert result["baseline"]["accuracy"] == pytest.approx(accuracy_score(X.a > 0.5, own > 0.5))
    assert result["prediction_checks"][0]["n_rows"] == len(X)

"""Seeded draws of a small table, a model fitted on it, and their files as people save them."""

import csv
import gzip
import json
from dataclasses import dataclass

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
import yaml
from sklearn import ensemble, linear_model, tree
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from interpret_core.models.files import save_model

TARGET, WEIGHT = "outcome", "weight"

# A reader takes most of these for gaps, numbers, booleans or dates. The model knows them as text.
_LEVELS = {
    "garage": ["None", "attached", "detached"],
    "region": ["NA", "EU", "null"],
    "zip": ["01067", "10115", "04109"],
    "owner": ["yes", "no"],
    "flag": ["TRUE", "FALSE"],
    "plan": ["Y", "N"],
    "opened": ["2024-01-31", "2024-02-29", "2023-12-01"],
    "due": ["31/01/2024", "01/02/2024", "15/03/2024"],
    "tariff": ["1.0", "1.50", "2"],
    "Größe": ["Zürich", "Málaga", "Orléans"],
    "job_title": ['a "b"', "c, d", "e;f"],
    "padded": [" low", "high ", "mid"],
}
_CLASSES = [
    [0, 1],
    ["no", "yes"],
    [False, True],
    ["01", "02"],
    ["None", "mild", "severe"],
    [1, 2, 3],
]


def pick(random, options):
    return options[random.integers(len(options))]


@dataclass
class Case:
    X: pd.DataFrame
    y: pd.Series
    weights: pd.Series
    classes: list | None
    text: list[str]

    def rows(self, positions):
        parts = (
            one.iloc[positions].reset_index(drop=True) for one in (self.X, self.y, self.weights)
        )
        return Case(*parts, self.classes, self.text)


def draw_case(random, is_narrow):
    """A narrow table has two features, which keeps methods that refit the model quick."""
    n_rows, n_text = int(random.integers(40, 80)), 1 if is_narrow else pick(random, [1, 1, 2])
    text = [str(name) for name in random.choice(list(_LEVELS), n_text, replace=False)]
    columns = {"income": random.normal(3000, 900, n_rows).round(2)}
    signal = (columns["income"] - 3000) / 900 + random.normal(0, 0.5, n_rows)
    further = None if is_narrow else pick(random, [None, None, "visits", "ratio"])
    if further == "visits":
        columns["visits"] = random.integers(0, 5, n_rows)
    elif further == "ratio":
        columns["ratio"] = np.where(
            random.random(n_rows) < 0.15, np.nan, random.random(n_rows).round(4)
        )
    for name in text:
        codes = random.permutation(n_rows) % len(_LEVELS[name])
        columns[name] = np.array(_LEVELS[name])[codes]
        signal += codes
    X = pd.DataFrame(columns)[list(map(str, random.permutation(list(columns))))]
    classes = pick(random, _CLASSES) if random.random() < 0.6 else None
    y = signal.round(3)
    if classes:
        y = np.array(classes)[pd.qcut(signal, len(classes), labels=False)]
    weights = pd.Series(random.integers(1, 4, n_rows), name=WEIGHT)
    return Case(X, pd.Series(y, name=TARGET), weights, classes, text)


def _encoded(case, encoder, final):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    steps = [(encoder, case.text), (numbers, [n for n in case.X if n not in case.text])]
    return make_pipeline(make_column_transformer(*steps, sparse_threshold=0), final)


def _line(case):
    return linear_model.LogisticRegression() if case.classes else linear_model.Ridge()


def _of(module, stem, case, **options):
    return getattr(module, stem + ("Classifier" if case.classes else "Regressor"))(**options)


def _linear(case):
    return _encoded(case, OneHotEncoder(handle_unknown="ignore"), _line(case))


def _tree(case):
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return _encoded(case, encoder, _of(tree, "DecisionTree", case, max_depth=3, random_state=0))


def _words(case):
    """It keeps no levels, so only its MLflow signature says that a column is text."""
    words = [(CountVectorizer(token_pattern=r"\S+", lowercase=False), name) for name in case.text]
    numbers = (
        make_pipeline(SimpleImputer(), StandardScaler()),
        [n for n in case.X if n not in case.text],
    )
    return make_pipeline(make_column_transformer(*words, numbers, sparse_threshold=0), _line(case))


def _boosting(case):
    return _of(ensemble, "HistGradientBoosting", case, max_iter=3, min_samples_leaf=4, max_depth=2)


def _lightgbm(case):
    small = {"min_child_samples": 3, "min_data_per_group": 3, "cat_smooth": 1, "num_leaves": 4}
    return _of(lightgbm, "LGBM", case, n_estimators=3, n_jobs=1, verbose=-1, **small)


def _xgboost(case):
    return _of(xgboost, "XGB", case, n_estimators=3, max_depth=2, n_jobs=1, enable_categorical=True)


def _catboost(case):
    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    return _of(catboost, "CatBoost", case, iterations=3, depth=2, cat_features=case.text, **quiet)


_FAMILIES = [_linear, _tree, _words, _boosting, _lightgbm, _xgboost, _catboost]
_TAKE_CATEGORIES = (_boosting, _lightgbm, _xgboost)


def draw_family(random, case):
    """Also gives the case the types that this family is fitted on."""
    family = pick(random, _FAMILIES)
    if family is _xgboost and "Größe" in case.text:
        # XGBoost garbles levels beyond ASCII in its files, which are therefore refused.
        family = _lightgbm
    if family in _TAKE_CATEGORIES:
        case.X = case.X.astype(dict.fromkeys(case.text, "category"))
    if family is _xgboost and case.classes:
        case.y = case.y.map(case.classes.index)
        case.classes = list(range(len(case.classes)))
    return family


def fit_and_save(random, family, case, path):
    """Writes a file or an MLflow folder, and gives the model as the library gets it."""
    model = family(case).fit(case.X, case.y)
    if family is _lightgbm and not case.classes and random.random() < 0.5:
        model = model.booster_
    if family is not _words:
        path.write_bytes(save_model(model))
        return model
    path.mkdir()
    (path / "model.skops").write_bytes(save_model(model))
    inputs = [{"name": n, "type": "string" if n in case.text else "double"} for n in case.X]
    flavors = {"sklearn": {"pickled_model": "model.skops", "serialization_format": "skops"}}
    described = {"flavors": flavors, "signature": {"inputs": json.dumps(inputs)}}
    (path / "MLmodel").write_text(yaml.safe_dump(described))
    return model


def save_table(random, case, path):
    table = pd.concat([case.X, case.y, case.weights], axis=1)
    table = table[list(map(str, random.permutation(list(table))))]
    form = pick(random, ["csv"] * 6 + ["jsonl", "parquet", "xlsx"])
    if form == "parquet":
        table.to_parquet(path)
    elif form == "xlsx":
        with path.open("wb") as file:
            table.to_excel(file, index=False, engine="openpyxl")
    elif form == "jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        separator, decimal = pick(random, [(",", "."), (",", "."), (";", ","), ("\t", ".")])
        text = table.to_csv(
            index=random.random() < 0.2,
            sep=separator,
            decimal=decimal,
            na_rep=pick(random, ["", "NA", "NULL"]),
            lineterminator=pick(random, ["\n", "\r\n"]),
            quoting=pick(random, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        )
        content = text.encode(pick(random, ["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        path.write_bytes(gzip.compress(content) if random.random() < 0.1 else content)

"""Counterfactuals against treecf and DiCE, side by side on one thread each.

    python -m benchmarks.counterfactuals [adult] [twenty] [fifty] [network] [http] [--alone]

Times are CPU times, but for the one over HTTP. Ours is a whole call on 200 declined rows, for one
option each. A peer takes one row at a time, so it gets the first rows only, until it has used
`PEER_SECONDS`, and its time for those is scaled up. `--alone` leaves the peers out.
"""

import http.client
import io
import statistics
import sys
import tempfile
import warnings
from contextlib import closing, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import interpret_core as core
from benchmarks.shapley import timed
from benchmarks.workloads import TABLES
from support.samples import encoded

N_ROWS, PEER_SECONDS, ROW_SECONDS, N_REQUESTS = 200, 4, 10, 60
FIXED = ["age", "race", "sex", "native_country"]
HAS_PEERS = "--alone" not in sys.argv


@cache
def adult():
    table = pd.read_csv(TABLES / "adult.csv").drop(columns="fnlwgt").dropna().reset_index(drop=True)
    return table.drop(columns="income"), (table.income == ">50K").astype(int)


def normal(n_columns):
    """The log-odds have slopes from 1 down to 0.1, plus the product of the first two columns."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(10_000, n_columns))).add_prefix("x")
    odds = X @ np.linspace(1, 0.1, n_columns) + X.x0 * X.x1
    return X, (random.random(len(X)) < expit(odds)).astype(int)


def boosted(n_trees):
    return HistGradientBoostingClassifier(max_iter=n_trees, early_stopping=False, random_state=0)


class Case:
    def __init__(self, name, model, X, y, fixed=()):
        self.name, self.model, self.X, self.y = name, model.fit(X, y), X, y
        self.fixed = [column for column in X if column in fixed]
        self.rows = X[model.predict(X) == 0][:N_ROWS]
        self._run(self.rows[:2])
        self.seconds, self.result = timed(lambda: self._run(self.rows))
        whole, found = self.result.recourse[0], self.result.counterfactuals
        print(
            f"{name}: {self.seconds:.2f} s, {np.mean([one.exact for one in found]):.1%} proved, "
            f"{whole.share_found:.1%} found, at a median cost of {whole.median_cost:.3f}",
            flush=True,
        )

    def _run(self, rows):
        mutable = {column: "any" for column in self.X if column not in self.fixed}
        return core.counterfactuals(
            self.model, rows, reference=self.X, favourable=1, mutable=mutable, options=1
        )

    def against(self, peer, prepare, aim):
        """`prepare` gives a function from one row to the peer's changed row, or to None."""
        if not HAS_PEERS:
            return
        once, advise = timed(lambda: prepare(self))
        times, costs = [], []
        while len(times) < len(self.rows) and sum(times) < PEER_SECONDS:
            row, ours = (
                self.rows.iloc[[len(times)]],
                self.result.counterfactuals[len(times)].options,
            )
            seconds, new = timed(lambda row=row: advise(row))
            times.append(seconds)
            if new is not None and ours:
                costs.append((self._cost(row.iloc[0], new), ours[0].cost))
        theirs = once + np.mean(times) * len(self.rows)
        ratio, dearer = (
            theirs / self.seconds,
            np.divide(*np.sum(costs, axis=0)) if costs else np.nan,
        )
        print(
            f"  {peer}: {theirs:.1f} s, scaled from {len(times)} rows, at {dearer:.2f} times our "
            f"cost. Ratio {ratio:,.1f}; aim {aim}{'' if ratio >= aim else ', missed'}",
            flush=True,
        )

    def _cost(self, old, new):
        def shift(name):
            column = self.X[name]
            if column.dtype.kind not in "if":
                return 0.5
            ranks = [
                ((column < v).mean() + (column <= v).mean()) / 2 for v in (old[name], new[name])
            ]
            return abs(ranks[1] - ranks[0])

        return sum(0.1 + shift(name) for name in self.X if old[name] != new[name])


def treecf(search):
    def prepare(case):
        from treecf import Explainer, Freeze, Target

        frozen = [Freeze(name) for name in case.fixed]
        explainer = Explainer(case.model, case.X.to_numpy(float), frozen)
        target = Target.probability(op=">=", value=0.5)

        def advise(row):
            found = search(explainer, row.to_numpy(float)[0], target)
            return pd.Series(found.x_cf, case.X.columns) if hasattr(found, "x_cf") else None

        return advise

    return prepare


EXACT = treecf(
    lambda peer, *row: peer.explain(*row, "exact", search="refine", time_budget_s=ROW_SECONDS)
)
MENU = treecf(lambda peer, *row: peer.recourse_menu(*row, total_budget_s=ROW_SECONDS))
HEURISTIC = treecf(lambda peer, *row: peer.explain(*row, seed=0, time_budget_s=ROW_SECONDS))


def dice(case):
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    plain = dict.fromkeys(case.X.select_dtypes(exclude="number"), object)
    numbers = list(case.X.select_dtypes("number"))
    table = case.X.astype(plain).assign(outcome=case.y)
    data = dice_ml.Data(dataframe=table, continuous_features=numbers, outcome_name="outcome")
    explainer = dice_ml.Dice(data, dice_ml.Model(case.model, backend="sklearn"), method="random")
    varying = [column for column in case.X if column not in case.fixed]

    def advise(row):
        try:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                found = explainer.generate_counterfactuals(
                    row.astype(plain), 1, features_to_vary=varying, random_seed=0
                )
        except UserConfigValidationException:  # It found none.
            return None
        return found.cf_examples_list[0].final_cfs_df_sparse.iloc[0]

    return advise


def on_adult():
    """treecf reads no pipelines, so all three get the table with codes in place of text."""
    X, y = adult()
    X = X.assign(
        **{name: X[name].factorize(sort=True)[0] for name in X.select_dtypes(exclude="number")}
    )
    case = Case("100 boosted trees on Adult", boosted(100), X, y, FIXED)
    case.against("treecf, exact", EXACT, 5)
    case.against("DiCE, random", dice, 50)


def on_twenty():
    Case("100 boosted trees, 20 columns", boosted(100), *normal(20)).against(
        "treecf, menu", MENU, 100
    )


def on_fifty():
    case = Case("300 boosted trees, 50 columns", boosted(300), *normal(50))
    case.against("treecf, heuristic", HEURISTIC, 1)


def on_network():
    X, y = adult()
    model = encoded(X, MLPClassifier(max_iter=5, random_state=0))
    Case("An MLP pipeline on Adult", model, X, y, FIXED).against("DiCE, random", dice, 1)


def over_http():
    from benchmarks.explanations import timed as posted
    from support.stack import serve

    X, y = adult()
    model = encoded(X, boosted(100)).fit(X, y)
    rows = X[model.predict(X) == 0][:N_REQUESTS].to_dict("records")
    advice = {"method": "counterfactuals", "params": {"favourable": 1, "protected": FIXED}}
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "log").open("w") as log,
        serve(Path(folder, "data"), workers=1, log=log) as api,
        closing(http.client.HTTPConnection("127.0.0.1", api.base_url.port)) as connection,
    ):
        request = {"model": api.add_model(model), "reference": api.add_parquet(X)}
        times = [
            [
                posted(connection, "/v1/explanations", request | own | {"rows": [row]})[0]
                for own in (advice, {})
            ]
            for row in rows
        ]
    ours, shapley = (1000 * statistics.median(side) for side in zip(*times[1:], strict=True))
    print(
        f"One row over HTTP: {ours:.1f} ms, Shapley {shapley:.1f} ms: {ours / shapley:.2f}x; aim 3"
    )


PARTS = {
    "adult": on_adult,
    "twenty": on_twenty,
    "fifty": on_fifty,
    "network": on_network,
    "http": over_http,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for part in [name for name in sys.argv[1:] if name != "--alone"] or PARTS:
            PARTS[part]()

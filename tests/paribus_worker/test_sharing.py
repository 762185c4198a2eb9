"""Real workers that give way, serve only some work, and stop what cannot end in time."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

from paribus.cli import main
from support.cluster import Cluster, bring_up, up
from support.stack import assert_problem, eventually
from tests.helpers.scripted import TRUSTED, Script


def test_a_search_that_cannot_end_in_time_fails_early_and_says_what_would_fit(ann):
    X = pd.DataFrame(np.random.default_rng(0).integers(9, size=(40, 120))).add_prefix("x")
    model = ann.add_model(RandomForestRegressor(8, max_depth=1).fit(X, X.x0))
    request = (model, ann.add_table(X.assign(y=X.x0)), "feature_selection", "y")
    job = ann.ended(ann.start(*request, direction="backward", cv=2))
    assert_problem(job["error"], 500, "time_limit", "stopped early.*the limit is 8 seconds")
    advised = int(re.search(r"such as (\d+) of the 120 'features'", job["error"]["detail"])[1])
    part = int(re.search(r"1 part in ([\d,]+)", job["error"]["detail"])[1].replace(",", ""))
    assert advised * (advised + 1) / 2 <= job["progress"]["total"] / (part - 1)
    assert ann.delete(f"/v1/models/{model}").is_success


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """With one process that serves files, so that nothing else can take its work."""
    folder, keys = tmp_path_factory.mktemp("sharing"), "ann:a,bob:b"
    cluster = Cluster(folder, trusted_types=TRUSTED, api_keys=keys)
    for worker, ability in zip(cluster.workers, ("files", "endpoints"), strict=True):
        worker.command += ["--serves", ability]
    api = cluster.gateways[0].api
    with (
        up([cluster.redis, cluster.gateways[0], cluster.workers[1]]),
        api.with_key("a") as cluster.ann,
        api.with_key("b") as cluster.bob,
    ):
        yield cluster
        cluster.workers[0].kill()


@pytest.mark.xdist_group("sharing")
def test_work_waits_for_a_worker_that_can_serve_it_and_says_so(
    cluster, tmp_path, capsys, monkeypatch
):
    ann = cluster.ann
    cluster.workers[0].kill()
    eventually(lambda: ann.metrics()["paribus_workers",] == 1)
    script = Script(ann, tmp_path)
    job = script.start()
    eventually(lambda: not cluster.store.exists("paribus.quick"))  # the other worker has looked
    for record in (ann.job(job), ann.get(f"/v1/models/{script.model}").json()):
        assert record["waiting"]["reason"] == "no_worker"
        assert "`paribus worker --serves files`" in record["waiting"]["detail"]
    metrics = ann.metrics()
    assert metrics["paribus_unserved",] == metrics["paribus_waiting", "files"] == 2
    assert metrics["paribus_waiting", "endpoints"] == 0
    monkeypatch.setenv("PARIBUS_API_KEY", "a")
    command = ["explain", script.model, script.dataset, "--method", "ale"]
    with ThreadPoolExecutor(1) as pool:
        ending = pool.submit(
            main, [*command, "--url", str(ann.base_url), "--out", f"{tmp_path}/a.csv"]
        )
        try:
            eventually(lambda: "waits. No live worker serves files" in sys.stderr.getvalue())
        finally:
            bring_up(cluster.workers)
        assert ending.exception().code == 0
    assert ann.ended(job)["status"] == "succeeded"


@pytest.mark.xdist_group("sharing")
def test_a_running_job_gives_way_to_another_tenant_and_computes_nothing_twice(cluster, tmp_path):
    ann, bob = cluster.ann, cluster.bob
    bring_up(cluster.workers)
    (tmp_path / "bob").mkdir()
    long, short = Script(ann, tmp_path), Script(bob, tmp_path / "bob")
    assert ann.inspected(long.model)["status"] == bob.inspected(short.model)["status"] == "ready"

    def worked():
        return sum(ann.get("/v1/usage").json()["worker_seconds"].values())

    before, first = worked(), long.start(hold="b")
    eventually(lambda: long.calls("b"))
    # For long enough to be ahead, and to have made up for a slow start.
    enough = (start := worked()) + 4 + 5 * (start - before)
    eventually(lambda: worked() > enough)
    second = short.start(hold="a")
    long.release()
    eventually(short.calls)
    seen = ann.job(first)
    short.release()
    assert (seen["status"], seen["waiting"]["position"]) == ("queued", 1)
    assert 2 <= seen["progress"]["done"] < 6
    assert ann.result(first)["importances"] == bob.result(second)["importances"]
    assert len(long.calls()) == 6

"""Saves a store with work in flight: python -m tools.write_released_store CHECKOUT

CHECKOUT holds c755f8e, whose gateway and worker write every record. Each request is there three
times: finished, queued, and running with all its units saved but the last. Never change a saved
store.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from support.cluster import Cluster, up
from support.samples import uniform
from support.stack import ROOT, eventually, python_path
from tests.helpers.servers import Receiver, listening
from tests.helpers.steps import SECRETS, delivery, submitted

TARGET = ROOT / "tests/released/store"
REQUESTS = {
    "permutation_importance": {"target": "y"},
    "drop_importance": {"target": "y"},
    "feature_selection": {"target": "y"},
    "tree_importance": {"model": "tree", "dataset": None},
    "partial_dependence": {},
    "conditional_dependence": {},
    "ale": {},
    "interaction_strength": {"model": "tree"},
    "report": {"target": "y", "params": {"top": 1}},
    "compare": {"target": "y", "against": "tree"},
}


def submit_all(api, state):
    for method, own in REQUESTS.items():
        request = {"model": "line", "dataset": "points", "labels": {"state": state}} | own
        yield submitted(api, method=method, **request)


def nearly_finish(settings):
    """What a worker leaves that is killed just before the end of each waiting job."""
    from paribus.store.ledger import Hold
    from paribus_worker.parts import Parts

    from paribus.store.records import Job
    from paribus_worker.jobs.starting import start_plan

    parts = Parts.of(settings, 1, False)
    while fields := parts.ledger.claim("quick") or parts.ledger.claim("long"):
        plan, _ = start_plan(
            parts, Job.from_fields(fields), SimpleNamespace(checkpoint=lambda: None)
        )
        done = {}
        while pending := plan.pending(done):
            done |= plan.compute_all(pending)
        total, (last, _) = plan.total(done), done.popitem()
        hold = Hold(fields["id"], int(fields["attempt"]), is_owner=True)
        assert parts.ledger.exchange(hold, done, [last], 1, total).claimed == [last]


def fill(cluster, receiver):
    from paribus.store.settings import Settings

    gateway, worker = cluster.gateways[0], cluster.workers[0]
    api, X = gateway.api, uniform(40, "abc").round(2)
    y = 2 * X.a + X.b
    api.inspected(api.add_model(LinearRegression().fit(X, y), name="line"))
    tree = DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, y)
    api.inspected(api.add_model(tree, name="tree"))
    api.add_table(X.assign(y=y), name="points")
    tables = {
        api.result(job)["method"]: api.get(f"/v1/jobs/{job}/result?format=csv").text
        for job in list(submit_all(api, "finished"))
    }
    (TARGET / "tables.json").write_text(json.dumps(tables, indent=0))
    caller = submitted(api, "line", "points", callback_url=receiver.url, labels={"state": "owed"})
    eventually(lambda: delivery(api, caller, "callback", "pending")["error"])
    worker.terminate()
    list(submit_all(api, "running"))
    url, folder = gateway.env["PARIBUS_REDIS_URL"], gateway.env["PARIBUS_DATA_DIR"]
    nearly_finish(Settings(redis_url=url, data_dir=folder))
    list(submit_all(api, "queued"))
    api.add_model(LinearRegression().fit(X, 3 * X.c), name="uninspected")
    submitted(api, "uninspected", "points", labels={"state": "uninspected"})
    gateway.terminate()


def main(checkout):
    sys.path[:0] = python_path(checkout).split(os.pathsep)
    from tests.paribus.store.write_store_fixture import A_CENTURY, commands

    assert Path(sys.modules["paribus"].__file__).is_relative_to(checkout)
    TARGET.mkdir()
    with (
        tempfile.TemporaryDirectory() as folder,
        listening(Receiver, replies={"/": [500] * 100}) as receiver,
    ):
        cluster = Cluster(
            Path(folder),
            result_ttl_seconds=A_CENTURY,
            callback_hosts=f"default:{receiver.host}",
            callback_secrets=f"default:{SECRETS['new']}",
        )
        cluster.gateways[0].env["PYTHONPATH"] = python_path(checkout)  # which all the parts share
        with up([cluster.redis, cluster.gateways[0], cluster.workers[0]]):
            fill(cluster, receiver)
            text = "".join(json.dumps(command) + "\n" for command in commands(cluster.store))
            text = text.replace(receiver.host, "RECEIVER")
            (TARGET / "redis.jsonl").write_text(text)
            shutil.copytree(Path(folder, "data/blobs"), TARGET / "blobs")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

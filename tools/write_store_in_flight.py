"""Save a release's store with work in flight: python -m tools.write_store_in_flight CHECKOUT

The gateway and the worker of CHECKOUT write every record. Each method's request is there three
times: finished, queued, and running with all its units saved but the last. A callback, a
write-back and a subscription's trigger are still owed. Run it once for each released format, and
never change a saved store. Format 1 is from c755f8e, and format 2 from 800e172.
"""

import base64
import hmac
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from support.cluster import Cluster, up
from support.samples import uniform
from support.stack import ROOT, eventually, python_path
from tests.helpers.mlflow_registry import WEBHOOK_SECRET, Registry
from tests.helpers.servers import Receiver, listening, mlflow_server
from tests.helpers.steps import SECRETS, delivery, imported, submitted
from tests.helpers.subscribing import QUICK, subscribed, triggers

X = uniform(40, "abc").round(2)
Y = 2 * X.a + X.b
REQUESTS = {
    "permutation_importance": {"target": "y"},
    "drop_importance": {"target": "y"},
    "feature_selection": {"target": "y"},
    "tree_importance": {"model": "tree", "dataset": None},
    "interaction_strength": {"model": "tree"},
    "report": {"target": "y", "params": {"top": 1}},
    "compare": {"target": "y", "against": "tree"},
    "performance": {"target": "y", "model": "tree"},
    "drift": {"reference": "points"},
    "monotonicity": {"params": {"expect": {"a": "increasing"}}},
}


def submit_all(api, state):
    from interpret_core.methods import METHODS

    common = {"model": "line", "dataset": "points", "labels": {"state": state}}
    return [submitted(api, method=one, **common | REQUESTS.get(one, {})) for one in METHODS]


def all_units_but_one(plan):
    """Return the saved units, the unit that is left, and their total."""
    done = {}
    while pending := plan.pending(done):
        done |= plan.compute_all(pending)
    total, (last, _) = plan.total(done), done.popitem()
    return done, [last], total


def nearly_finish_format_1(**settings):
    """Leave each waiting job as a worker does that is killed just before the job's end."""
    from paribus.store.ledger import Hold
    from paribus.store.settings import Settings
    from paribus_worker.parts import Parts
    from paribus_worker.starting import start_plan

    from paribus.store.records import Job

    parts, heartbeat = Parts.of(Settings(**settings), 1, False), SimpleNamespace(checkpoint=tuple)
    while fields := parts.ledger.claim("quick") or parts.ledger.claim("long"):
        plan, _ = start_plan(parts, Job.from_fields(fields), heartbeat)
        done, left, total = all_units_but_one(plan)
        hold = Hold(fields["id"], int(fields["attempt"]), is_owner=True)
        assert parts.ledger.exchange(hold, done, left, 1, total).claimed == left


def nearly_finish(**settings):
    """Leave each waiting job as a worker does that is killed just before the job's end."""
    from paribus.config.settings import Settings
    from paribus_worker.context import prepare
    from paribus_worker.jobs.starting import loaded_job

    context = prepare(Settings(**settings), ["quick", "long"], 1)
    while claimed := context.jobs.claim("quick"):
        assignment, fields = claimed
        heartbeat = SimpleNamespace(assignment=assignment, checkpoint=tuple)
        with loaded_job(context, fields, heartbeat) as job:
            done, left, total = all_units_but_one(job.start_plan())
        assert context.jobs.exchange(assignment, done, left, 1, total, False).claimed == left


def tell_of_version(api, name, version):
    data = {"name": name, "version": version}
    body = json.dumps({"entity": "model_version", "action": "created", "data": data})
    sent = str(int(time.time()))
    digest = hmac.digest(WEBHOOK_SECRET.encode(), f"1.{sent}.{body}".encode(), "sha256")
    headers = {"X-MLflow-Delivery-Id": "1", "X-MLflow-Timestamp": sent}
    headers["X-MLflow-Signature"] = f"v1,{base64.b64encode(digest).decode()}"
    api.post("/v1/webhooks/mlflow", content=body, headers=headers).raise_for_status()


def owe_deliveries(api, mlflow, receiver, name):
    """Return the id of the MLflow run to which a write-back is owed."""
    logged = Registry(mlflow.url, None).log(LinearRegression().fit(X, Y), name)
    model = imported(api, f"models:/{name}/1")["id"]
    subscription = subscribed(api, name, "points", jobs=QUICK)
    mlflow.kill()
    owed = {"callback_url": receiver.url, "write_back": True, "labels": {"state": "owed"}}
    job = submitted(api, model, "points", **owed)
    tell_of_version(api, name, 2)
    for kind in ("callback", "write_back"):
        eventually(lambda kind=kind: delivery(api, job, kind, "pending")["error"], 300)
    eventually(lambda: triggers(api, subscription)[0]["start"]["error"], 300)
    return logged.run_id


def leave_jobs(gateway, worker, version):
    """Return the results of the finished jobs, as the release served them."""
    api = gateway.api
    api.inspected(api.add_model(LinearRegression().fit(X, Y), name="line"))
    tree = DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, Y)
    api.inspected(api.add_model(tree, name="tree"))
    results = {job: api.result(job) for job in submit_all(api, "finished")}
    worker.terminate()
    submit_all(api, "running")
    (nearly_finish_format_1 if version == 1 else nearly_finish)(
        redis_url=gateway.env["PARIBUS_REDIS_URL"], data_dir=gateway.env["PARIBUS_DATA_DIR"]
    )
    submit_all(api, "queued")
    api.add_model(LinearRegression().fit(X, 3 * X.c), name="uninspected")
    submitted(api, "uninspected", "points", labels={"state": "uninspected"})
    gateway.terminate()
    return results


def main(checkout):
    sys.path[:0] = python_path(checkout).split(os.pathsep)
    # The helpers have imported today's library, and the release must get its own.
    for name in [name for name in sys.modules if name.startswith("interpret_core")]:
        del sys.modules[name]
    from paribus.store.scripts import FORMAT_VERSION
    from tests.paribus.store.write_store_fixture import A_CENTURY, commands

    assert Path(sys.modules["paribus"].__file__).is_relative_to(checkout)
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    with (
        tempfile.TemporaryDirectory() as folder,
        listening(Receiver, replies={"/": [500] * 100}) as receiver,
    ):
        mlflow = mlflow_server(Path(folder))
        cluster = Cluster(
            Path(folder),
            result_ttl_seconds=A_CENTURY,
            callback_hosts=f"default:{receiver.host}",
            callback_secrets=f"default:{SECRETS['new']}",
            mlflow_url=mlflow.url,
            mlflow_webhook_secret=WEBHOOK_SECRET,
        )
        gateway, worker = cluster.gateways[0], cluster.workers[0]
        gateway.env["PYTHONPATH"] = python_path(checkout)  # All the parts share these variables.
        with up([cluster.redis, mlflow, gateway, worker]):
            gateway.api.add_table(X.assign(y=Y), name="points")
            run = owe_deliveries(gateway.api, mlflow, receiver, f"format-{FORMAT_VERSION}")
            results = leave_jobs(gateway, worker, FORMAT_VERSION)
            text = "".join(json.dumps(command) + "\n" for command in commands(cluster.store))
            target = ROOT / f"tests/released/format_{FORMAT_VERSION}"
            target.mkdir()
            text = text.replace(receiver.host, "RECEIVER").replace(run, "RUN_ID")
            (target / "redis.jsonl").write_text(text)
            (target / "results.json").write_text(json.dumps(results))
            shutil.copytree(Path(folder, "data/blobs"), target / "blobs")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

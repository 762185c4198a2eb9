"""The worker as an ordinary Celery app, run and asked by Celery's own command."""

import subprocess
import sys

import pytest
from sklearn.dummy import DummyRegressor

from support.cluster import Cluster, Part, up
from support.stack import environment, eventually
from tests.helpers.scripted import TRUSTED, Script

CELERY = [sys.executable, "-m", "celery", "-A", "paribus_worker"]


def celery(env, line):
    command = [*CELERY, *line.split()]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def test_celery_runs_pings_and_stops_a_worker(tmp_path):
    cluster = Cluster(tmp_path, trusted_types=TRUSTED)
    gateway, ours = cluster.gateways[0], cluster.workers[0]
    api, env = gateway.api, gateway.env
    command = [*CELERY, "worker", "--concurrency", "1", "--threads", "1", "--hostname", "one@here"]
    worker = Part(command, tmp_path / "celery.log", lambda: api.status("/readyz") == 200, env)
    with up([cluster.redis, gateway, worker]):
        assert "one@here: OK\n        pong" in celery(env, "inspect ping -t 30 -d one@here").stdout
        script = Script(api, tmp_path)
        job = script.start(hold="f")
        eventually(lambda: script.calls("f"))
        celery(env, "control shutdown -d one@here")  # to which Celery sends no reply
        assert worker.process.wait(60) == 0
        assert api.job(job)["status"] == "queued"
        assert api.metrics()["paribus_workers",] == 0
        assert celery(env, "inspect ping").returncode != 0
        script.release()
        with up([ours]):
            assert max(api.result(job)["importances"], key=lambda r: r["mean"])["feature"] == "f"
            assert len(script.calls("a")) == 1
            eventually(lambda: "pong" in celery(env, "inspect ping").stdout)


def test_a_worker_that_redis_allows_only_our_channel_still_works(tmp_path):
    cluster = Cluster(tmp_path)
    gateway, worker = cluster.gateways[0], cluster.workers[0]
    with up([cluster.redis]):
        cluster.store.execute_command("ACL SETUSER default resetchannels &paribus:*")
        with up([gateway, worker]):
            model = gateway.api.add_model(DummyRegressor().fit([[0]], [0]))
            assert gateway.api.inspected(model)["status"] == "ready"
    assert "remote control is off" in worker.log.read_text()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({}, "PARIBUS_REDIS_URL"), ({"redis_url": "unix://SOCKET"}, "--pool")],
)
def test_a_worker_that_cannot_run_says_why(settings, cause, tmp_path):
    settings = {name: v.replace("SOCKET", str(tmp_path / "s")) for name, v in settings.items()}
    run = celery(environment(data_dir=tmp_path, **settings), "worker --pool threads")
    assert run.returncode == 1
    assert run.stderr.splitlines()[-1].startswith("paribus: ")
    assert cause in run.stderr

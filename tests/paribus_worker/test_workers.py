"""How work is shared, stopped and taken back."""

import os
import signal
from datetime import datetime

import pytest

from interpret_core import permutation_importance
from paribus_worker.heartbeat import _BEAT_SECONDS
from support.stack import assert_problem, eventually
from tests.helpers.scripted import Script


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def undisturbed(script):
    script.release()
    result = permutation_importance(script.estimator, script.X, script.y)
    return result.model_dump(mode="json")["importances"]


def occupy_both_workers(script):
    job = script.start(hold="abcdef")
    eventually(lambda: len(set(script.lasting_calls())) == 2)
    return job


def test_a_long_job_spreads_over_the_workers_with_the_same_result(api, script):
    job = occupy_both_workers(script)
    script.release()
    assert api.result(job)["importances"] == undisturbed(script)


def test_a_short_job_runs_as_one_task(api, script):
    def calls_of_a_short_job():
        """A job that lasts until its first heartbeat asks for help, as on a busy machine."""
        n_earlier, job = len(script.calls()), api.ended(script.start())
        began, ended = (datetime.fromisoformat(job[f"{at}_at"]) for at in ("started", "finished"))
        return (ended - began).total_seconds() < _BEAT_SECONDS and script.calls()[n_earlier:]

    calls = eventually(calls_of_a_short_job)
    assert len(calls) == 6
    assert len(set(calls)) == 1


def test_short_work_does_not_wait_behind_a_long_job(api, shop, script, tmp_path_factory):
    long_job = occupy_both_workers(script)
    other = Script(api, tmp_path_factory.mktemp("other"))
    assert api.inspected(other.model)["status"] == "ready"
    assert api.explain(*shop, "ale")["effects"]
    assert api.job(long_job)["status"] == "running"


def test_cancelling_ends_predictions_that_cannot_be_interrupted(api, shop, script):
    job = occupy_both_workers(script)
    assert api.post(f"/v1/jobs/{job}/cancel").json()["status"] == "cancelled"
    eventually(lambda: not any(map(is_alive, script.calls())))
    assert_problem(api.get(f"/v1/jobs/{job}/result"), 409, "no_result", "cancelled")
    assert api.delete(f"/v1/models/{script.model}").status_code == 204
    assert api.explain(*shop, "drop_importance", "spend")["importances"]


def test_a_process_that_keeps_the_interpreters_lock_is_neither_lost_nor_beyond_cancelling(
    api, tmp_path
):
    script = Script(api, tmp_path, "lock")
    job = script.start()
    eventually(script.calls)
    lease = eventually(lambda: api.redis.zscore("paribus:leases", job))
    eventually(lambda: (api.redis.zscore("paribus:leases", job) or 0) > lease + 1000)
    assert api.redis.hmget(f"paribus:item:{job}", "lapses", "deaths") == [None, None]
    api.post(f"/v1/jobs/{job}/cancel")
    eventually(lambda: not any(map(is_alive, script.calls())))


def test_a_killed_process_is_resumed_from_its_finished_units(api, script):
    noticed = api.metrics().get(("paribus_retries_total", "worker_lost"), 0)
    job = script.start(hold="f")
    eventually(lambda: script.lasting_calls("f") and api.job(job)["progress"]["done"])
    # Only the owner's death costs an attempt, and it takes a column before any helper can.
    owner = next(pid for column in "abcdef" for pid in script.lasting_calls(column))
    finished, held = script.calls("a"), script.calls("f")
    os.kill(owner, signal.SIGKILL)
    eventually(lambda: script.calls("f") != held)
    script.release()
    importances = api.result(job)["importances"]
    assert script.calls("a") == finished
    assert api.metrics()["paribus_retries_total", "worker_lost"] == noticed + 1
    assert importances == undisturbed(script)


def test_work_whose_message_was_lost_still_runs(api, shop, script):
    occupy_both_workers(script)
    rows = api.add_table(script.X.assign(y=script.y).sample(4000, replace=True, random_state=0))
    job = api.start(script.model, rows, "drop_importance", "y", cv=2, features=["a"])
    assert api.job(job)["status"] == "queued"
    eventually(lambda: api.redis.delete("paribus.long"))
    script.release()
    assert api.ended(job)["status"] == "succeeded"


@pytest.mark.parametrize(
    ("fault", "code", "cause"),
    [("crash", "worker_lost", "2 attempts"), ("memory", "out_of_memory", "max_rows")],
)
def test_a_model_that_takes_its_process_down_fails_its_own_job_only(
    api, shop, tmp_path, fault, code, cause
):
    job = Script(api, tmp_path, fault).start()
    assert api.explain(*shop, "ale")["effects"]
    assert_problem(api.ended(job)["error"], 500, code, cause)
    assert api.explain(*shop, "ale")["effects"]

"""Jobs that take too much, and what logs and metrics say of work."""

import json
import logging
import subprocess
import sys

from paribus.config.logs import _Formatter
from support.stack import assert_problem, eventually
from tests.helpers.scripted import Script


def test_a_job_past_its_time_limit_fails_and_others_go_on(ann, line, anns_script):
    before = ann.metrics().get(sample := ("paribus_failures_total", "time_limit", "job"), 0)
    job = anns_script.start(hold="a")
    assert ann.explain(*line, "ale")["effects"]
    assert_problem(ann.ended(job)["error"], 500, "time_limit", "8 seconds.*MAX_JOB_SECONDS")
    assert ann.metrics()[sample] == before + 1


def test_a_job_past_its_memory_limit_fails_after_its_attempts(ann, line, tmp_path):
    before = ann.metrics().get(sample := ("paribus_retries_total", "out_of_memory"), 0)
    script = Script(ann, tmp_path, "grow")
    job = script.start(hold="a", features=["a"])
    assert_problem(ann.ended(job)["error"], 500, "out_of_memory", "MAX_JOB_MEMORY_BYTES")
    assert ann.metrics()[sample] == before + 1
    assert ann.explain(*line, "ale")["effects"]


def test_metrics_count_requests_queues_and_jobs(ann, line, anns_script):
    before = ann.metrics()
    engine = ann.explain(*line, "conditional_dependence")["engine"]
    after = ann.metrics()
    for sample in [
        ("paribus_request_seconds_count", "POST", "/v1/jobs", "202"),
        ("paribus_request_seconds_count", "GET", "/v1/jobs/{id}/result", "200"),
        ("paribus_jobs_total", "conditional_dependence", "succeeded"),
        ("paribus_job_seconds_count", engine, "conditional_dependence"),
        ("paribus_job_seconds_bucket", engine, "3600.0", "conditional_dependence"),
    ]:
        assert after[sample] - before.get(sample, 0) == 1, sample
    assert after["paribus_queue_age_seconds", "quick"] == 0
    eventually(lambda: ann.metrics()["paribus_workers",] == 2)
    jobs = [anns_script.start(hold="a") for _ in range(3)]

    def are_all_counted():
        """The quick worker moves each job that it holds to the long queue after two seconds."""
        now, queues = ann.metrics(), ("quick", "long")
        depths = [now["paribus_queue_depth", queue] for queue in queues]
        have_ages = [now["paribus_queue_age_seconds", queue] > 0 for queue in queues]
        is_whole = sum(depths) + now["paribus_running",] == 3
        return is_whole and any(depths) and have_ages == list(map(bool, depths))

    eventually(are_all_counted)
    anns_script.release()
    assert [ann.ended(job)["status"] for job in jobs] == ["succeeded"] * 3


def test_logs_are_json_with_ids_and_without_secrets_or_rows(service, ann, tmp_path):
    # Messages name processes by their ids, which may hold any shorter number.
    script, cells = Script(ann, tmp_path, "quote", start=86429700.0), "864297"
    reply = ann.submit(
        script.model,
        script.dataset,
        "permutation_importance",
        "y",
        headers={"X-Request-ID": "r-1"},
    )
    job = reply.json()["id"]
    assert reply.headers["x-request-id"] == "r-1"
    assert cells in ann.ended(job)["error"]["detail"]
    ann.post("/v1/datasets?name=86429701", content='a,b\n86429701,"\n1,2,3')
    ann.get("/v1/jobs/secret-of-ann?key=secret-of-ann")
    last = ann.get("/secret-of-ann", headers={"X-Request-ID": "not an id"}).headers["x-request-id"]

    def whole_log():
        lines = service.log.read_text().split("\n")[:-1]  # The last may be half written.
        has_ended = any(job in line and '"status": "failed"' in line for line in lines)
        return has_ended and any(last in line for line in lines) and lines

    entries = [json.loads(line) for line in eventually(whole_log)]
    for entry in entries:
        words = {k: v for k, v in entry.items() if not k.endswith(("id", "seconds"))}
        assert cells not in str(words)
        assert "secret" not in str(entry)
    own = [entry for entry in entries if entry.get("job_id") == job]
    request = next(entry for entry in own if entry.get("request_id") == "r-1")
    assert (request["route"], request["status"], request["tenant"]) == ("/v1/jobs", 202, "ann")
    assert "Work started" in [entry["message"] for entry in own]


def test_an_errors_text_and_a_librarys_arguments_are_not_logged():
    value = "a row's " + "value"
    try:
        raise KeyError(value)
    except KeyError as error:
        caught = (KeyError, error, error.__traceback__)
    record = logging.LogRecord("celery", 40, "", 0, "Task %d raised %r", (7, caught[1]), caught)
    text = _Formatter(as_json=True).format(record)
    assert value not in text
    assert json.loads(text)["message"] == "Task 7 raised '<KeyError>'"
    assert "test_limits.py" in json.loads(text)["error"][0]["stack"][0]


def test_a_crash_is_logged_without_its_text():
    code = "import paribus.config.logs as logs; logs.set_up_logging('info'); int('a ' + 'cell')"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert json.loads(run.stderr)["error"][0]["type"] == "ValueError"
    assert "a cell" not in run.stderr


def test_a_message_that_is_not_json_is_never_decoded(service, ann, line):
    message = {
        "body": "",
        "content-type": "application/x-python-serialize",
        "content-encoding": "binary",
        "headers": {"task": "paribus.take_work", "id": "1"},
        "properties": {"delivery_tag": "1", "delivery_info": {"routing_key": "paribus.quick"}},
    }
    service.redis.lpush("paribus.quick", json.dumps(message))
    eventually(lambda: "ContentDisallowed" in service.log.read_text())
    assert ann.explain(*line, "ale")["effects"]

"""A model server that is small, slow, away or changing."""

import itertools
import threading
import time
from contextlib import closing
from email.utils import formatdate

import httpx
import pytest

from paribus.config.settings import Settings
from paribus.store.work.endpoints import EndpointStore
from paribus_worker.runtimes.endpoints.batches import Batches
from paribus_worker.runtimes.endpoints.columns import Feature
from paribus_worker.runtimes.endpoints.connection import Connection
from paribus_worker.runtimes.endpoints.faults import Outage, ServerFault
from paribus_worker.runtimes.endpoints.permits import Permits
from paribus_worker.runtimes.endpoints.protocols import Metadata, Mlflow
from support.samples import uniform
from support.stack import assert_problem, eventually
from tests.helpers.model_servers import rows_of
from tests.paribus_worker.endpoints.steps import (
    ROWS,
    X,
    assert_is_line,
    line,
    postponed,
    registered,
    started,
)


def test_batches_shrink_to_what_the_server_takes_and_stay_so(served, mock):
    mock.answer = lambda rows: 413 if len(rows) > 50 else line(rows)
    assert_is_line(served.result(started(served, mock.url)))
    sizes = [len(rows_of(one.body)) for one in mock.requests]
    # Once for each process, and once more for the first look.
    assert 0 < sum(size > 50 for size in sizes) <= 6 < len(sizes) / 4


def test_a_server_that_takes_no_row_at_all_fails_the_job(served, mock):
    mock.answer = lambda rows: 413
    error = served.ended(started(served, mock.url))["error"]
    assert_problem(error, 502, "endpoint_failed", "413 even for one row")


@pytest.mark.parametrize("stated", [None, 4])
def test_a_server_with_tritons_rules_is_explained(served, mock, stated):
    """It answers 400 to more than four rows, and takes NaN for a gap but not null."""

    def answer(rows):
        if len(rows) > 4 or b"null" in mock.requests[-1].body:
            return 400, b'{"error": "no"}', {}
        values = (3 * rows.b + rows.a.fillna(7)).tolist()
        return {"outputs": [{"name": "y", "shape": [len(rows), 1], "data": values}]}

    mock.answer, table = answer, X[:9].assign(a=X.a.mask(X.index % 3 == 1))
    endpoint = {"protocol": "open_inference", "max_batch_rows": stated}
    params = {"features": ["b"], "grid_values": {"b": [0.25, 0.5]}}
    job = started(served, mock.url, "partial_dependence", table=table, params=params, **endpoint)
    (effect,) = served.result(job)["effects"]
    assert effect["values"] == pytest.approx(
        [table.a.fillna(7).mean() + 3 * b for b in (0.25, 0.5)]
    )
    assert max(len(rows_of(one.body)) for one in mock.requests) == (stated or 9)


@pytest.mark.parametrize("declared", [None, "boolean"])
def test_a_files_yes_and_no_are_sent_as_text_unless_declared(served, mock, declared):
    yes = True if declared else "yes"
    mock.answer = lambda rows: {"predictions": [float(one == yes) for one in rows.c]}
    table = X.assign(c=["yes", "no", "no", "no"] * 50)
    dataset = served.created("/v1/datasets", table.to_csv(index=False))["id"]
    model = registered(served, mock.url, types={"c": declared} if declared else {})
    job = served.start(model, dataset, "partial_dependence", None, features=["a"], grid_size=2)
    assert served.result(job)["effects"][0]["values"] == pytest.approx([0.25, 0.25])


@pytest.mark.parametrize("has_answered", [False, True])
def test_only_a_server_that_has_answered_is_waited_for_long(served, mock, has_answered):
    if has_answered:
        served.result(started(served, mock.url))

    def n_asked():
        # A process that helped with the first job may still send its rows, which are below 1.
        return sum(rows_of(one.body).a.min() > 1 for one in mock.requests)

    date = formatdate(time.time() + 600, usegmt=True)
    mock.answer = lambda rows: (503, b"", {"retry-after": date})
    postponed(served, job := started(served, mock.url, table=ROWS + 2))
    assert n_asked() == 1  # The date was read, so it was not tried again at once.
    served.redis.hincrby(f"paribus:item:{job}", "stalled", -61_000)
    served.redis.zadd("paribus:postponed", {job: 0})
    if has_answered:
        eventually(lambda: n_asked() > 1)
        postponed(served, job)
        served.client.cancel(job)
    else:
        assert_problem(
            served.ended(job)["error"], 502, "endpoint_failed", "not answered in a minute"
        )


def test_passing_faults_are_tried_again(served, mock):
    faults = [503, None, 200, 429, 200, 502, 200, 500, 200, 200, 504]

    def answer(rows):
        fault = faults.pop(0) if faults else 200
        return line(rows) if fault == 200 else fault

    mock.answer = answer
    assert_is_line(served.result(started(served, mock.url)))
    assert not faults


def test_rows_that_the_model_cannot_take_fail_the_job_and_are_no_outage(served, mock):
    told = (500, b'{"error": "ValueError: a is negative"}', {})
    mock.answer = lambda rows: told if (rows.a < -5).any() else line(rows)
    params = {"features": ["a"], "grid_values": {"a": [-10, 1]}}
    error = served.ended(started(served, mock.url, "partial_dependence", params=params))["error"]
    assert_problem(error, 422, "prediction_failed", "answered 500: ValueError: a is negative")


def test_an_outage_frees_the_workers_and_costs_no_finished_unit(served, mock):
    def answer(rows):
        is_away = served.job(eventually(lambda: jobs)[0])["progress"]["done"]
        return (503, b"", {"retry-after": 6}) if is_away else line(rows)

    jobs, mock.answer = [], answer
    table = uniform(200, "abcdefghijkl")
    jobs.append(job := started(served, mock.url, table=table, features=list(table)))
    waiting = postponed(served, job)
    assert waiting["status"] == "queued"
    assert f"{mock.host} answered 503" in waiting["waiting"]["detail"]
    mock.answer, mock.requests = line, []
    effects = served.result(job)["effects"]
    assert_is_line({"effects": effects[:3], "warnings": served.result(job)["warnings"]})

    # ALE moves one feature at a time, so a row differs from the dataset's in that one alone.
    table, moved = table.round(9), set()
    for rows in (rows_of(one.body).round(9) for one in mock.requests):
        if len(rows.merge(table)) < len(rows):
            moved |= {n for n in table if len(rows.drop(columns=n).merge(table)) == len(rows)}
    assert len(moved) == 12 - waiting["progress"]["done"] < 12
    assert not served.redis.exists(f"paribus:notes:{job}")


@pytest.mark.parametrize("in_an_outage", [False, True])
def test_answers_that_change_during_a_job_give_a_warning(served, mock, in_an_outage):
    count = itertools.count()

    def answer(rows):
        if (place := next(count)) == 3 and in_an_outage:
            return 503, b"", {"retry-after": 6}
        return line(rows if place < 3 else rows.assign(a=rows.a + 0.25))

    mock.answer = answer
    job = started(served, mock.url)
    (warning,) = (one for one in served.result(job)["warnings"] if one["code"] == "model_changed")
    assert "for 64 of 64 rows that were sent again, by up to 0.25" in warning["message"]


def test_all_workers_together_keep_to_the_bound_on_requests(served, mock):
    gate, overlaps = threading.Lock(), []

    def answer(rows):
        overlaps.append(gate.locked())
        with gate:
            time.sleep(0.05)
        return line(rows)

    mock.answer = answer
    for job in [started(served, mock.url) for _ in range(4)]:
        assert_is_line(served.result(job))
    assert not any(overlaps)


def test_a_job_is_cancelled_while_its_server_hangs(served, mock):
    is_over = threading.Event()
    mock.answer = lambda rows: is_over.wait(60) and None
    job = started(served, mock.url)
    eventually(lambda: mock.requests)
    served.client.cancel(job)
    mock.answer = line
    assert_is_line(served.result(started(served, mock.url)))  # so the one permit was given back
    is_over.set()


def test_a_server_that_hangs_is_asked_for_fewer_rows_and_then_given_up(served, mock):
    settings, is_over = Settings(endpoint_timeout_seconds=1), threading.Event()
    permits = Permits(EndpointStore(served.redis, settings), mock.host, lambda: None)
    features = [Feature.of(column, None, True) for _, column in X.items()]
    mock.answer = lambda rows: is_over.wait(60) and None
    with closing(Connection(httpx.URL(mock.url), "ann", settings, permits, lambda: None)) as asked:
        batches = Batches(asked, Mlflow(list(X), Metadata()), features, [], None)
        with pytest.raises(ServerFault, match=r"batch of 3\. .*PARIBUS_ENDPOINT_TIMEOUT_SECONDS"):
            batches.ask(X, ())
        # One that has answered before is frozen, and may come back.
        asked.has_answered = True
        with pytest.raises(Outage, match="gave no answer within 1 seconds"):
            batches.ask(X, ())
    is_over.set()

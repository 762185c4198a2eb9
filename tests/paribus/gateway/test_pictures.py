import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from xml.etree import ElementTree

import httpx
import psutil
import pytest
from sklearn.linear_model import LogisticRegression

from support.samples import customers
from support.stack import Api, assert_problem, eventually


def drawing_process(api):
    """Among this stack's own descendants."""
    for one in psutil.Process(api.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # A process ends if its cancelled job does not stop.
            if "anyio.to_process" in one.cmdline():
                return one.pid
    return None


def test_the_page_and_the_pictures(api, shop):
    job = api.start(*shop, "report", "spend", "weight", top=1)
    page = api.get(f"/v1/jobs/{job}/report", headers={"Prefer": "wait=60"})
    assert page.headers["content-type"] == "text/html; charset=utf-8"
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert all(
        fact in page.text for fact in (job, "Weight: weight", api.result(job)["model_sha256"])
    )
    svg, png = (api.get(f"/v1/jobs/{job}/plot{query}") for query in ("", "?format=png"))
    assert svg.headers["content-type"] == "image/svg+xml"
    assert "Fall in R²" in ElementTree.fromstring(svg.content).itertext()
    assert (png.headers["content-type"], png.content[:4]) == ("image/png", b"\x89PNG")
    assert_problem(api.get(f"/v1/jobs/{job}/plot?format=gif"), 422, "invalid_request", "format")


@pytest.mark.parametrize("route", ["report", "plot"])
def test_without_a_result(api, script, route):
    assert_problem(api.get(f"/v1/jobs/job_0/{route}"), 404, "not_found", "no job")
    job = script.start(hold="a")
    assert_problem(api.get(f"/v1/jobs/{job}/{route}"), 409, "result_not_ready", "Prefer")
    api.post(f"/v1/jobs/{job}/cancel")
    assert_problem(api.get(f"/v1/jobs/{job}/{route}"), 409, "no_result", "cancelled")


def test_polls_go_on_while_drawing_is_stuck_and_a_dead_renderer_is_replaced(api, shop):
    job = api.start(*shop, "permutation_importance", "spend", features=["age"])
    path = f"/v1/jobs/{job}/report"
    assert api.get(path, headers={"Prefer": "wait=60"}).is_success
    os.kill(pid := drawing_process(api), signal.SIGSTOP)
    # A crowded pool of httpx may close a connection that another thread has just taken.
    crowd = Api(base_url=api.base_url, headers={"Connection": "close"}, timeout=90, trust_env=False)
    # More requests than the gateway has threads.
    with crowd, ThreadPoolExecutor(45) as pool:
        try:
            replies = [pool.submit(crowd.get, f"/v1/jobs/{job}/plot") for _ in range(45)]
            assert all(api.job(job)["status"] == "succeeded" for _ in range(50))
            assert api.get(f"/v1/jobs/{job}/result?format=csv").is_success
            assert not any(reply.done() for reply in replies)
        finally:
            os.kill(pid, signal.SIGKILL)
    assert sorted(reply.result().status_code for reply in replies) == [200] * 44 + [500]
    assert eventually(lambda: drawing_process(api)) != pid


def test_a_page_is_drawn_once_and_an_abandoned_one_never(api, shop):
    kept, stuck, abandoned, last = jobs = [
        api.start(*shop, "ale", features=["age"]) for _ in "1234"
    ]
    assert all(map(api.ended, jobs))
    page = api.get(f"/v1/jobs/{kept}/report").text
    os.kill(pid := drawing_process(api), signal.SIGSTOP)
    try:
        assert api.get(f"/v1/jobs/{kept}/report").text == page
        for job in (stuck, abandoned):
            with pytest.raises(httpx.ReadTimeout):
                api.get(f"/v1/jobs/{job}/report", timeout=httpx.Timeout(30, read=1))
        api.job(kept)  # by now the gateway has seen them leave
    finally:
        os.kill(pid, signal.SIGCONT)
    assert api.get(f"/v1/jobs/{last}/report").is_success
    assert api.redis.exists(f"paribus:files:{last}")
    assert not api.redis.exists(f"paribus:files:{abandoned}")


def test_the_second_model_is_checked_at_submission(api, shop):
    request = {"model": shop[0], "dataset": shop[1], "method": "compare", "target": "spend"}
    X = customers()[0][["age"]]
    api.inspected(classifier := api.add_model(LogisticRegression().fit(X, X.age > 40)))
    for change, status, code, cause in [
        ({}, 422, "invalid_request", "^against: "),
        ({"against": "nobody"}, 404, "not_found", "no model 'nobody'"),
        ({"against": classifier}, 422, "incomparable_models", "same target"),
        ({"against": shop[0], "params": {"features": ["agee"]}}, 422, "unknown_feature", "'age'"),
        ({"against": shop[0], "method": "ale"}, 422, "invalid_request", "^against: There is no"),
    ]:
        assert_problem(api.post("/v1/jobs", json=request | change), status, code, cause)

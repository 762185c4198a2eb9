"""Callbacks, as the Standard Webhooks library and a real receiver see them."""

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from paribus import Client
from paribus.config.hosts import callback_url
from paribus.config.settings import Settings
from support.stack import assert_problem, eventually
from tests.helpers.steps import ROWS, SECRETS, delivery, fitted, submitted


@pytest.fixture
def call(world, uploaded, rows):
    def start(path, *replies):
        world.receiver.replies[path] = list(replies)
        return submitted(world.ann, uploaded, rows, callback_url=world.receiver.url + path)

    return start


def received(world, path):
    return [request for request in world.receiver.requests if request.path == path]


def verified(request, secret="new"):
    return Webhook(SECRETS[secret]).verify(request.body, request.headers)


def test_the_library_verifies_a_callback_whose_first_delivery_failed(world, ann, call):
    job = call(path := "/hook?token=hunter2", 500)
    assert delivery(ann, job, "callback") == {
        "status": "succeeded",
        "attempts": 2,
        "error": None,
        "next_attempt_at": None,
    }
    first, second = received(world, path)
    event, record = verified(second), ann.job(job)
    assert verified(first) == event == verified(second, "old")
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert (event["type"], event["timestamp"]) == ("job.succeeded", record["finished_at"])
    assert event["data"] == {k: v for k, v in record.items() if k not in ("callback", "write_back")}
    with pytest.raises(WebhookVerificationError):
        verified(second, "bob")
    assert "cookie" not in map(str.lower, second.headers)
    log = world.log.read_text()
    assert "Delivery postponed" in log
    assert not any(secret in log for secret in ("hunter2", SECRETS["new"][6:]))


def test_failed_and_cancelled_jobs_call_back_with_their_tenants_secret(world):
    url = f"{world.receiver.url}/bob"
    with Client(world.url, "key-of-bob") as client, world.workers_frozen():
        jobs = [
            client.submit(fitted(), ROWS, method="ale", features=["z"], callback_url=url).id
            for _ in range(2)
        ]
        client.cancel(jobs[0])
    for job in jobs:
        delivery(world.bob, job, "callback")
    cancelled, failed = sorted(
        (verified(one, "bob") for one in received(world, "/bob")), key=lambda event: event["type"]
    )
    assert (cancelled["type"], failed["type"]) == ("job.cancelled", "job.failed")
    assert_problem(failed["data"]["error"], 422, "unknown_feature", "'z'")


def test_a_redirect_is_not_followed_and_410_ends_it(world, ann, call):
    job = call("/moved", 307, 410)
    error = eventually(lambda: ann.job(job)["callback"]["error"])
    assert error["type"].endswith("callback_failed")
    state = delivery(ann, job, "callback", "failed")
    assert_problem(state["error"], 502, "callback_failed", "410")
    assert state["attempts"] == 2
    assert not received(world, "/elsewhere")
    assert ann.result(job)["effects"]


def test_it_gives_up_after_three_days_and_deleting_the_job_ends_it(world, ann, call):
    old, deleted = (call(path, *[503] * 9) for path in ("/old", "/deleted"))
    eventually(lambda: received(world, "/old") and received(world, "/deleted"))
    ann.delete(f"/v1/jobs/{deleted}")
    world.redis.hincrby(f"paribus:item:{old}", "finished", -3 * 24 * 3600 * 1000)
    assert_problem(delivery(ann, old, "callback", "failed")["error"], 502, "callback_failed", "503")
    assert world.redis.zcard("paribus:outbox:callback") == 0
    assert not world.redis.exists(f"paribus:item:{deleted}")


def test_a_silent_receiver_holds_up_nothing_and_is_called_again_after_a_crash(world, ann, call):
    job = call("/silent", None)
    eventually(lambda: received(world, "/silent"))
    delivery(ann, call("/other"), "callback")
    # Its time is up too, but what is still owed keeps it.
    world.redis.zadd("paribus:expiry", {job: 0})
    eventually(lambda: world.redis.zscore("paribus:expiry", job) is None)
    assert ann.job(job)["callback"]["status"] == "pending"
    world.kill_gateway()
    assert delivery(ann, job, "callback")["attempts"] == 2
    first, second = received(world, "/silent")
    assert verified(first) == verified(second)
    assert ann.result(job)["effects"]
    assert world.redis.zscore("paribus:expiry", job)


def test_a_job_is_refused_unless_its_callback_can_be_sent(world, ann, uploaded, rows):
    def ask(api, url):
        job = {"model": uploaded, "dataset": rows, "method": "ale", "callback_url": url}
        return api.post("/v1/jobs", json=job)

    host = world.receiver.host
    assert_problem(ask(ann, f"{world.proxy.url}/x"), 403, "forbidden", f"ann:{world.proxy.host}")
    for url in ("", f"ftp://{host}/", f"http://me:pw@{host}/", "http://a:b", f"http://{host}/\n"):
        assert_problem(ask(ann, url), 422, "invalid_request", "callback_url must be")
    assert_problem(ask(world.eve, f"http://{host}"), 422, "not_configured", "CALLBACK_SECRETS")


@pytest.mark.parametrize(
    ("url", "is_listed"),
    [
        ("https://hooks.example/a", True),
        ("https://HOOKS.example:443/a", True),
        ("http://[::1]:9000/", True),
        ("https://hooks.example:8443/", False),
        ("https://hooks.example:80/", False),
        ("https://hooks.example.other.example/", False),
        ("https://other.example/#hooks.example", False),
        ("https://bobs.example/", False),
    ],
)
def test_hosts_are_matched_whole_and_by_tenant(url, is_listed):
    settings = Settings(
        callback_hosts="ann:hooks.example,*:[::1]:9000,bob:bobs.example",
        callback_secrets=f"*:{SECRETS['new']}",
    )
    if is_listed:
        assert callback_url(settings, "ann", url).host in ("hooks.example", "::1")
    else:
        with pytest.raises(ValueError, match="may not go to"):
            callback_url(settings, "ann", url)

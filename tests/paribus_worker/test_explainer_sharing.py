"""One explainer's time, shared among tenants. The clock is the test's own."""

from types import SimpleNamespace

import pytest

from paribus.schemas.explanations import ExplanationRequest
from paribus.store.work.channels import Question, withdrawal
from paribus_worker.explaining import sharing

STEP = 0.01


def question(tenant, seconds):
    request = ExplanationRequest(model="m", reference="r", rows=[{"seconds": seconds}])
    return Question(id=f"{tenant} {seconds}", gateway="g", tenant=tenant, request=request)


@pytest.fixture
def play(monkeypatch):
    """Takes messages with their times, and gives each question's time and code of its answer."""
    clock = SimpleNamespace(now=100.0)
    monkeypatch.setattr(sharing, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def run(*messages):
        left, ends = list(messages), {}

        def listen():
            if left and 100 + left[0][0] <= clock.now:
                message = left.pop(0)[1]
                return message if isinstance(message, str) else message.model_dump_json()

        def answer(asked, checkpoint):
            for _ in range(round(asked.request.rows[0]["seconds"] / STEP)):
                clock.now += STEP
                checkpoint()
            return "answered"

        def send(asked, reply):
            ends[asked.id] = getattr(reply, "code", reply), clock.now - 100

        sharing.Questions(listen, answer, send, most_seconds=30).answer_all()
        return ends

    return run


def at(code, seconds):
    return code, pytest.approx(seconds, abs=4 * STEP)


def test_a_quick_question_passes_slow_ones_of_other_tenants_which_lose_no_work(play):
    ends = play((0, question("a", 20)), (1, question("b", 0.5)), (1.2, question("c", 0.1)))
    assert ends == {
        "c 0.1": at("answered", 1.3),
        "b 0.5": at("answered", 1.6),
        "a 20": at("answered", 20.6),
    }


def test_a_slow_guest_does_not_hold_its_host_up(play):
    ends = play((0, question("a", 0.5)), (0.1, question("b", 100)))
    assert ends == {"a 0.5": at("answered", 1.5), "b 100": at("time_limit", 30.1)}


def test_a_guest_that_needs_longer_gets_longer(play):
    ends = play((0, question("a", 100)), (0, question("b", 2)))
    assert ends["b 2"] == at("answered", 4)


def test_a_tenants_own_question_waits_and_is_then_turned_away(play):
    ends = play((0, question("a", 20)), (1, question("a", 0.1)))
    assert ends["a 0.1"] == at("unavailable", 11)


def test_a_withdrawn_question_stops_or_never_starts(play):
    first, second = question("a", 20), question("a", 10)
    ends = play((0, first), (0, second), (1, withdrawal(second)), (2, withdrawal(first)))
    assert ends == {"a 10": at("bad_request", 1), "a 20": at("bad_request", 2)}

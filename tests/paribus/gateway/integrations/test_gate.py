"""`paribus gate` and `paribus subscriptions`, against a real MLflow."""

import json
import shlex
from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from paribus.cli import main
from support.samples import uniform
from support.stack import eventually
from tests.helpers import gating
from tests.helpers.steps import imported, listed
from tests.helpers.subscribing import started, triggers

_NOISE = np.random.default_rng(1).normal(size=(2, 400))
TABLE = uniform(400, [*"abcd"]).assign(y=lambda t: t.sum(axis=1) + 0.4 * _NOISE[0])
TABLE["refund"] = TABLE.y + 0.001 * _NOISE[1]
REPORT = """--job 'report={"top": 0, "pairs": 0, "groups": null}'"""


@pytest.fixture
def run(world, monkeypatch, capsys):
    """Gives the exit code, and all that was printed."""
    monkeypatch.setenv("PARIBUS_URL", world.url)
    monkeypatch.setenv("PARIBUS_API_KEY", "key-of-ann")

    def run(line):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main(shlex.split(line))
        return ending.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def table(world):
    return world.ann.add_table(TABLE)


def fitted_on(*columns):
    return LinearRegression().fit(TABLE[list(columns)], TABLE.y)


def subscribe(run, options):
    code, out = run(f"subscriptions add {options} --target y {REPORT} --json")
    assert code == 0, out
    return json.loads(out)["id"]


def test_the_gate_judges_each_version_by_its_own_jobs_and_todays_champion(
    run, world, ann, registry, table
):
    rule = subscribe(run, f"'gated*' --dataset {table} --against champion --no-write-back")
    registry.log(fitted_on(*"ab"), "gated")
    code, out = run("gate models:/gated/1")
    assert (code, "compare: skipped" in out) == (0, True), out
    assert out.endswith("models:/gated/1: passed.\n")
    registry.client.set_registered_model_alias("gated", "champion", 1)

    registry.log(fitted_on(*"abcd", "refund"), "gated")
    code, out = run("gate models:/gated@latest")
    assert (code, "possible_leak: " in out, "compare: passed" in out) == (3, True, True), out
    assert run("gate models:/gated/2 --allow possible_leak")[0] == 0
    assert run("gate models:/gated/2 --fail-on score_worse")[0] == 0
    # A job of store format 1 or 2 has its findings only inside its result.
    files = [f"paribus:files:{job['id']}" for job in listed(ann, "jobs", "mlflow.model=gated")]
    assert [world.redis.hdel(one, "findings") for one in files] == [1, 1, 1]
    code, out = run("gate models:/gated/2")
    assert (code, "possible_leak: " in out) == (3, True), out
    assert sum(world.redis.hexists(one, "findings") for one in files) == 2
    assert len(triggers(ann, rule)) == 2

    # The first version passed once, and is now worse than the champion.
    registry.client.set_registered_model_alias("gated", "champion", 2)
    code, out = run("gate models:/gated/1 --json")
    report, compare = json.loads(out)["checks"]
    assert (code, report["status"]) == (3, "passed")
    assert "score_worse" in [one["code"] for one in compare["findings"]]
    assert len(triggers(ann, rule)) == 3

    for line, cause in [
        ("models:/gated/1 --fail-on score_wrose", "Did you mean 'score_worse'"),
        ("models:/gated/1 --allow posible_leak", "Did you mean 'possible_leak'"),
        ("models:/gated/1 --fail-on drift", "Give the subscription a 'reference'"),
        ("models:/gated/9", "no version 9"),
        ("runs:/abc/model", "models:/NAME/VERSION"),
    ]:
        code, out = run(f"gate {line}")
        assert (code, cause in out) == (1, True), out
    assert run(f"subscriptions change {rule} --against champoin")[0] == 0
    code, out = run("gate models:/gated/1")
    assert (code, "Did you mean 'champion'" in " ".join(out.split())) == (1, True), out
    assert run(f"subscriptions change {rule} --against ''")[0] == 0
    assert "No subscribed job finds" in run("gate models:/gated/1 --fail-on score_worse")[1]
    assert run(f"subscriptions delete {rule}") == (0, "")
    code, out = run("gate models:/gated/1")
    assert (code, "No subscription" in out) == (1, True)


def test_the_tags_of_a_copy_or_an_earlier_job_decide_nothing(run, world, ann, registry, table):
    registry.log(fitted_on(*"abcd"), "copied")
    rule = subscribe(run, f"'copied*' --dataset {table}")
    assert rule in run("subscriptions list")[1]
    # It is older than the subscription, so the gate itself starts its report.
    assert run("gate models:/copied/1")[0] == 0
    for part in ("report", "gate"):
        status = "passed" if part == "gate" else "succeeded"
        assert registry.tags("copied", 1, part, status)["model"] == "models:/copied/1"

    with world.workers_frozen():
        assert "report.status" in str(
            registry.client.copy_model_version("models:/copied/1", "copied-too").tags
        )
        assert run(f"subscriptions trigger {rule} models:/copied/1")[0] == 0
        started(ann, rule, 3)
        for name in ("copied", "copied-too"):
            assert registry.client.get_model_version(name, 1).tags == {}
            registry.client.set_model_version_tag(name, 1, "paribus.report.status", "succeeded")
            code, out = run(f"gate models:/{name}/1 --timeout 0")
            assert (code, "pending. Run this again" in out) == (1, True), out
        (job,) = listed(ann, "jobs", "mlflow.model=copied-too")
        ann.post(f"/v1/jobs/{job['id']}/cancel")
    code, out = run("gate models:/copied-too/1")
    assert (code, "undecided" in out, "was cancelled" in out) == (1, True, True), out
    assert "copied-too 1: succeeded" in run(f"subscriptions triggers {rule}")[1]

    registry.log(LinearRegression().fit(TABLE[["a"]].add_prefix("new_"), TABLE.y), "copied")
    code, out = run("gate models:/copied/2")
    assert (code, "'new_a'" in out) == (1, True), out


def test_a_score_that_was_not_measured_has_not_held(run, ann, registry, table):
    registry.log(fitted_on(*"abcd"), "unscored")
    rule = {"registered_model": "unscored", "dataset": table, "reference": table}
    reply = ann.post("/v1/subscriptions", json=rule | {"jobs": [{"method": "drift"}]})
    assert reply.status_code == 201, reply.text
    assert run("gate models:/unscored/1 --fail-on drift")[0] == 0
    code, out = run("gate models:/unscored/1 --fail-on score_dropped")
    assert (code, "needs scores" in out) == (1, True), out
    assert ann.patch(f"/v1/subscriptions/{reply.json()['id']}", json={"target": "y"}).is_success
    assert run("gate models:/unscored/1 --fail-on score_dropped")[0] == 0


def test_an_admin_waives_ahead_and_the_decision_reaches_the_tags(run, world, ann, registry):
    registry.log(gating.lender(), "waived")
    rule = {"registered_model": "waived", "dataset": ann.add_table(gating.LOANS), "target": "y"}
    rule |= {"decision": gating.RULE, "jobs": [{"method": "performance"}]}
    rule = ann.post("/v1/subscriptions", json=rule).json()["id"]

    def gate(status, *options):
        code, out = run(f"gate models:/waived/1 --json {' '.join(options)}")
        assert json.loads(out)["status"] == status, (code, out)
        return json.loads(out)

    def tags(decision):
        found = partial(registry.tags, "waived", 1, "gate", decision["status"])
        return eventually(lambda: (own := found())["decision"] == decision["id"] and own)

    rejected = gate("rejected")
    assert tags(rejected)["rejecting"] == "unequal_selection"
    assert "no finding" in run(f"subscriptions change {rule} --allow unequal")[1]
    assert run(f"subscriptions change {rule} --allow unequal_selection --reason zq-memo")[0] == 0
    passed = gate("passed")
    assert gating.waived(passed) == {"unequal_selection": (rule, "zq-memo")}
    assert passed["subscriptions"][rule]["allow"] == ["unequal_selection"]
    assert passed["checks"][0]["job"] == rejected["checks"][0]["job"]
    assert gate("passed") == passed
    assert (tags(passed)["waived"], tags(passed)["sha256"]) == (
        "unequal_selection",
        passed["sha256"],
    )
    # The finding's sentence names the groups, whose names start like the reason.
    assert "zq-" in str(passed["waived"][0]["message"])
    assert "zq-" not in str(registry.client.get_model_version("waived", 1).tags)
    gate("rejected", "--fail-on unequal_selection")

    # The rule is as it first was, but it has changed in between.
    assert run(f"subscriptions change {rule} --allow '' --reason ''")[0] == 0
    again = gate("rejected")
    assert (again["id"] != rejected["id"], "waived" in tags(again)) == (True, False)
    # A tag may override the rule, but not so that a protected column is quietly dropped.
    tag = json.dumps({"protected": ["coin"]})
    registry.client.set_model_version_tag("waived", 1, "paribus.decision", tag)
    assert gating.rejecting(gate("rejected")) == {"rule_not_followed"}


def test_a_versions_newest_report_is_kept_until_mlflow_deletes_it(world, ann, registry, table):
    registry.log(fitted_on(*"ab"), "outlived")
    model = imported(ann, "models:/outlived/1")["id"]
    job = gating.finished(ann, model, table, "report", **gating.QUICK_REPORT)
    assert ann.delete(f"/v1/models/{model}").status_code == 204

    def is_kept_once_confirmed():
        entry = ("paribus:version_reports", "ann models:/outlived/1")
        assert world.redis.zadd(entry[0], {entry[1]: 0}, xx=True, ch=True)
        eventually(lambda: world.redis.zscore(*entry) != 0)
        return ann.job(job)["expires_at"] is None

    assert is_kept_once_confirmed()
    registry.client.delete_model_version("outlived", 1)
    assert not is_kept_once_confirmed()

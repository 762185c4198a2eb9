"""Format versions, and backups."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from paribus.config.launch_settings import LaunchSettings
from paribus.local import backups
from paribus.store.scripts import FORMAT_VERSION
from support.stack import PARIBUS, ROOT, assert_problem, environment, eventually
from tests.helpers.saved_stores import restore


def test_the_manuals_backup_and_restore_keep_results_and_unfinished_jobs(
    service, ann, line, anns_script, tmp_path
):
    manual = (ROOT / "docs/operations.md").read_text().partition("## Backup")[2]
    backup, restoring = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)[:2]
    env = environment() | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = ann.result(finished := ann.start(*line, "ale"))
    unfinished = anns_script.start(hold="f")
    eventually(lambda: anns_script.calls("f"))
    # The command would take longer to start than this service lets a job run.
    backups.back_up(LaunchSettings(data_dir=service.data_dir), str(tmp_path / "live"))
    anns_script.release()
    later = ann.add_table(anns_script.X)
    # The manual's commands then work on a service that is stopped.
    commands = f"paribus restore live\n{backup}{restoring}"
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=env, check=True)
    service.start(tmp_path / "restored")
    ann = service.tenant("ann")
    assert ann.result(finished) == result == ann.explain(*line, "ale")
    assert ann.ended(unfinished)["status"] == "succeeded"
    assert ann.status(f"/v1/datasets/{later}") == 404


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_a_running_service_opens_a_restored_store_of_any_earlier_format(service, version):
    saved, api = Path(__file__).parent / f"store_v{version}", service.tenant("default")
    shutil.copytree(saved / "blobs", service.data_dir / "blobs", dirs_exist_ok=True)
    restore(service.redis, saved)
    eventually(lambda: api.status("/readyz") == 200)
    queued, cancelled, succeeded, failed = api.get("/v1/jobs").json()["items"]
    assert cancelled["status"] == "cancelled"
    assert_problem(failed["error"], 422, "unknown_feature", "'aa'")
    assert api.start("line", "points", "ale", headers={"Idempotency-Key": "queued"}) == queued["id"]
    for job in (succeeded["id"], queued["id"], api.start("line:1", "points:1", "ale")):
        effect = api.result(job)["effects"][0]
        assert np.diff(effect["values"]) == pytest.approx(2 * np.diff(effect["grid"][0]))
    assert api.get(f"/v1/jobs/{succeeded['id']}/result?format=csv").is_success
    assert api.get("/v1/models/line").json()["status"] == "ready"
    assert len(api.get("/v1/datasets/points/rows").json()["rows"]) == 12
    assert api.created("/v1/datasets", "a\n1\n", name="points")["version"] == 2


def test_a_newer_format_is_refused(service, ann, line, tmp_path):
    assert service.redis.getset("paribus:format", FORMAT_VERSION + 1) == str(FORMAT_VERSION)
    try:
        for reply in (ann.submit(*line, "ale"), ann.get("/readyz")):
            assert_problem(reply, 503, "newer_store_format", "later release")
        env = environment(redis_url=f"unix://{service.socket}", data_dir=tmp_path)
        for command in (["serve", "--port", "0"], ["gateway", "--port", "0"], ["worker"]):
            run = subprocess.run([*PARIBUS, *command], env=env, capture_output=True, timeout=60)
            assert run.returncode == 1
            assert re.fullmatch(rb"paribus: the store has format \d.* Upgrade .*\n", run.stderr)
    finally:
        service.redis.set("paribus:format", FORMAT_VERSION)

"""The `paribus` command, each time with processes of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from redis import Redis
from sklearn.linear_model import LinearRegression

from support.samples import uniform
from support.stack import (
    PARIBUS,
    ROOT,
    Api,
    assert_problem,
    environment,
    eventually,
    free_port,
    redis_server,
    running,
    serve,
)
from tests.helpers.scripted import TRUSTED, Script

X = uniform(30)


def descendants(pid):
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True).split()
    found = {pid}
    for _ in range(3):
        found |= {
            int(child)
            for child, parent in zip(table[::2], table[1::2], strict=True)
            if int(parent) in found
        }
    return found


def still_running(pids):
    states = subprocess.run(
        ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))], capture_output=True, text=True
    )
    return [state for state in states.stdout.split() if not state.startswith("Z")]


def assert_ended(pids):
    """The supervisor kills its children's children, but cannot wait for them to be gone."""
    eventually(lambda: not still_running(pids), 10)


def refusal(*arguments, **env):
    run = subprocess.run(
        [*PARIBUS, *arguments], env=environment() | env, capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    return line


def test_signals_stop_every_part_and_a_restart_finds_everything(tmp_path):
    data_dir = tmp_path / ("long-name-" * 12)  # too long for a socket's path
    with serve(data_dir, trusted_types=TRUSTED) as api:
        script = Script(api, tmp_path)
        result = api.result(finished := script.start())
        interrupted = script.start(hold="f", seed=1)
        eventually(lambda: len(script.calls("f")) > 1)
        assert "is using" in refusal("serve", "--port", "0", "--data-dir", str(data_dir))
        parts = eventually(lambda: len(found := descendants(api.process.pid)) >= 7 and found)
        api.process.send_signal(signal.SIGINT)
        assert api.process.wait(60) == 0
        assert_ended(parts)
    script.release()
    with serve(data_dir, trusted_types=TRUSTED) as api:
        assert api.result(finished) == result
        assert api.ended(interrupted)["status"] == "succeeded"
        parts = descendants(api.process.pid)
        api.process.send_signal(signal.SIGTERM)
        assert api.process.wait(60) == 0
        assert_ended(parts)


def test_what_stops_it_from_starting_takes_one_line(tmp_path):
    options = ["serve", "--port", "0", "--data-dir", str(tmp_path)]
    assert "apt-get install redis-server" in refusal(*options, PATH=str(tmp_path))
    closed = f"redis://127.0.0.1:{free_port()}"
    assert "PARIBUS_REDIS_URL does not answer" in refusal(*options, PARIBUS_REDIS_URL=closed)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal(
            *options, "--port", str(taken.getsockname()[1]), PARIBUS_REDIS_URL=closed
        )
    assert "set PARIBUS_REDIS_URL" in refusal("worker")
    for command in (options, ["gateway"]):
        assert "PARIBUS_ALLOW_ANONYMOUS" in refusal(*command, "--host", "0.0.0.0")
    assert "PARIBUS_MAX_ROWS" in refusal(
        "gateway", "--port", "0", PARIBUS_MAX_ROWS="many", PARIBUS_REDIS_URL=closed
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "example.com"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
        ({"Host": "example.com", "Origin": "http://example.com"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_keys_foreign_hosts_and_origins_are_refused(api, headers, status):
    reply = api.get("/v1/models", headers=headers)
    assert reply.status_code == status
    if status == 403:
        assert_problem(reply, 403, "forbidden", "PARIBUS_API_KEYS")


def test_parts_that_run_by_themselves(tmp_path):
    port = free_port()
    with (
        redis_server() as (url, redis),
        Api(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False) as api,
    ):
        env = environment(
            redis_url=url, data_dir=tmp_path, result_ttl_seconds=3600, allow_anonymous=True
        )
        with running([*PARIBUS, "gateway", "--port", str(port)], env=env):
            eventually(lambda: api.status("/healthz") == 200)
            assert_problem(api.get("/readyz"), 503, "unavailable", "No worker")
            assert api.get("/v1/jobs", headers={"Host": "example.com"}).status_code == 200
            assert api.get("/v1/jobs", headers={"Origin": "http://example.com"}).status_code == 403
            ids = api.add_model(LinearRegression().fit(X, X.a)), api.add_table(X)
            misspelt, cancelled, good = (
                api.start(*ids, "ale", features=[name]) for name in ("aa", "a", "a")
            )
            assert api.post(f"/v1/jobs/{cancelled}/cancel").json()["started_at"] is None
            with running([*PARIBUS, "worker", "--workers", "1"], env=env):
                assert_problem(api.ended(misspelt)["error"], 422, "unknown_feature", "'aa'")
                assert api.result(good)["effects"]
                assert api.status("/readyz") == 200
                with Redis.from_url(url) as store:  # The hour passes.
                    for job, expires in store.zrange("paribus:expiry", 0, -1, withscores=True):
                        store.zadd("paribus:expiry", {job: expires - 3_600_000})
                eventually(lambda: api.get("/v1/jobs").json()["items"] == [])
                assert api.status(f"/v1/jobs/{good}/result") == 404
            assert api.status("/readyz") == 503
            redis.kill()
            redis.wait()
            assert_problem(api.submit(*ids, "ale"), 503, "unavailable", "Try again")
            assert api.status("/healthz") == 200


def test_a_wheel_serves_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True, capture_output=True)
    # The dependencies come from this environment, but not the link to the checkout that it holds.
    packages = next((tmp_path / "env/lib").glob("*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert sorted(p.name for p in packages.iterdir() if "." not in p.name) == [
        "interpret_core",
        "paribus",
        "paribus_worker",
    ]
    for kernel in ROOT.glob("interpret_core/**/*.nb[ic]"):  # compiling them again takes a minute
        shutil.copy(kernel, packages / kernel.parent.relative_to(ROOT))
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "PARIBUS"))
    }
    where = subprocess.check_output(
        [python, "-c", "import paribus; print(paribus.__file__)"], cwd=tmp_path, env=env, text=True
    )
    assert Path(where).is_relative_to(packages)
    with serve(tmp_path / "data", program=[tmp_path / "env/bin/paribus"], env=env) as api:
        result = api.explain(api.add_model(LinearRegression().fit(X, X.a)), api.add_table(X), "ale")
        assert api.status("/") == api.status("/console/console.css") == 200
    assert result["effects"][1]["values"] == pytest.approx([0] * 30, abs=1e-12)

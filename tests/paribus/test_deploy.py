"""deploy/, checked as text and then run as plain processes that share only Redis and a bucket."""

import copy
import functools
import itertools
import operator
import re
import subprocess
from types import SimpleNamespace

import kubernetes_validate
import numpy as np
import pytest
import yaml
from redis import Redis
from sklearn.linear_model import LinearRegression

from interpret_core import partial_dependence
from paribus.config.settings import Settings
from paribus.store.blobs import BlobsRefused, open_blobs
from paribus.store.results.writer import ResultWriter
from paribus.store.work.jobs import Assignment
from paribus_worker.jobs.storing import JobOutput
from support.cluster import Part, gateway, up
from support.s3 import BUCKET, S3
from support.samples import uniform
from support.stack import (
    PARIBUS,
    ROOT,
    assert_problem,
    environment,
    eventually,
    free_port,
    redis_answers,
    redis_program,
)
from tests.helpers.relay import relay

pytestmark = pytest.mark.xdist_group("deploy")

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
COMPOSE = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
FOLDER = ROOT / "deploy/kubernetes"
FILES = yaml.safe_load((FOLDER / "kustomization.yaml").read_text())["resources"]
MANIFESTS = [one for name in FILES for one in yaml.safe_load_all((FOLDER / name).read_text())]
KINDS = {one["kind"]: one for one in MANIFESTS}
PODS = [one["spec"]["template"]["spec"] for one in MANIFESTS if "template" in one.get("spec", {})]
CONTAINERS = {pod["containers"][0]["name"]: pod["containers"][0] for pod in PODS}
X = uniform(40)


def test_the_manifests_fit_the_schemas_of_kubernetes():
    assert {file.name for file in FOLDER.iterdir()} == {*FILES, "kustomization.yaml"}
    for manifest in MANIFESTS:
        kubernetes_validate.validate(manifest, "1.33", strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(KINDS["ConfigMap"] | {"dta": {}}, "1.33", strict=True)


def test_every_container_is_confined_probed_and_limited():
    assert re.search(r"^USER [1-9]", DOCKERFILE, re.MULTILINE)
    assert all(pod["securityContext"]["runAsNonRoot"] for pod in PODS)
    for container in CONTAINERS.values():
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["livenessProbe"]
        assert set(container["resources"]["limits"]) == {"cpu", "memory"}


def test_compose_has_the_same_commands_and_every_setting_exists():
    assert set(COMPOSE) == set(CONTAINERS)
    for name, service in COMPOSE.items():
        command = [
            word.replace("${REDIS_PASSWORD}", "$(REDISCLI_AUTH)") for word in service["command"]
        ]
        assert command == CONTAINERS[name]["args"]
    text = "".join(file.read_text() for file in (ROOT / "deploy").rglob("*") if file.is_file())
    assert {name.lower() for name in re.findall(r"PARIBUS_(\w+)", text)} <= set(
        Settings.model_fields
    )


def test_only_gateways_get_the_secrets_and_the_way_out_for_integrations():
    given = {name for name, one in CONTAINERS.items() if "paribus-integrations" in str(one)}
    assert given == {name for name, one in COMPOSE.items() if "MLFLOW" in str(one)} == {"gateway"}
    (policy,) = (one for one in MANIFESTS if one["metadata"]["name"] == "paribus-integrations")
    assert policy["spec"]["podSelector"]["matchLabels"]["part"] == "gateway"


def test_the_workers_that_reach_model_servers_load_no_model():
    serves = {
        name: one["args"][one["args"].index("--serves") + 1]
        for name, one in CONTAINERS.items()
        if one["args"][0] == "worker"
    }
    assert serves.pop("endpoint-worker") == "endpoints"
    assert "endpoints" not in str(serves)
    for parts in (CONTAINERS, COMPOSE):
        given = [name for name, one in parts.items() if "ENDPOINT_CREDENTIALS" in str(one)]
        assert given == ["endpoint-worker"]
    assert [name for name in serves if "outside" in COMPOSE[name]["networks"]] == []
    (policy,) = (one for one in MANIFESTS if one["metadata"]["name"] == "paribus-model-servers")
    assert policy["spec"]["podSelector"]["matchLabels"]["part"] == "endpoint-worker"


def test_workers_are_scaled_on_all_that_they_serve():
    args, metrics = (
        CONTAINERS["worker"]["args"],
        KINDS["HorizontalPodAutoscaler"]["spec"]["metrics"],
    )
    selectors = filter(None, (one["external"]["metric"].get("selector") for one in metrics))
    abilities = [one["matchLabels"]["ability"] for one in selectors]
    assert abilities == args[args.index("--serves") + 1].split(",")


def test_the_overlay_for_sandboxes_changes_only_the_workers_that_serve_them():
    overlay = ROOT / "deploy/sandboxes"
    serving = {name for name, one in CONTAINERS.items() if "sandboxes" in str(one["args"])}
    services = yaml.safe_load((overlay / "compose.yaml").read_text())["services"]
    assert {name for name, one in services.items() if "security_opt" in one} == serving
    patches = yaml.safe_load((overlay / "kustomization.yaml").read_text())["patches"]
    patched = set()
    for patch, manifest in itertools.product(patches, copy.deepcopy(MANIFESTS)):
        target, name = patch["target"], manifest["metadata"]["name"]
        if target["kind"] == manifest["kind"] and re.fullmatch(target["name"], name):
            for change in yaml.safe_load(patch["patch"]):
                *parents, last = (int(k) if k.isdigit() else k for k in change["path"].split("/"))
                functools.reduce(operator.getitem, parents[1:], manifest)[last] = change["value"]
            kubernetes_validate.validate(manifest, "1.33", strict=True)
            patched.add(name.removeprefix("paribus-"))
    assert patched == {"paribus", *serving}


def test_the_manual_lists_every_setting():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    rows = re.findall(r"^\| `PARIBUS_(\w+)`", manual, re.MULTILINE)
    assert {name.lower() for name in rows} == set(Settings.model_fields)


class Pod:
    """A container's command and variables, with a folder of its own for /data and /tmp."""

    def __init__(self, name, root, secrets, endpoint):
        self.container, self.folder = CONTAINERS[name], root / name
        for mount in ("data", "tmp"):
            (self.folder / mount).mkdir(parents=True)
        variables = dict(re.findall(r"^ENV (?!PATH)(\w+)=(\S+)", DOCKERFILE, re.MULTILINE))
        variables |= KINDS["ConfigMap"]["data"] | {"AWS_ENDPOINT_URL": endpoint}
        del variables["NUMBA_CACHE_DIR"]  # or each worker would compile the kernels again
        variables = {name: self.local(value) for name, value in variables.items()}
        for entry in self.container["env"]:
            key = entry["valueFrom"]["secretKeyRef"]["key"]
            variables[entry["name"]] = secrets.get(key, key)
        inherited = {k: v for k, v in environment().items() if not k.startswith("AWS_")}
        self.env, self.args = inherited | variables, list(map(self.local, self.container["args"]))

    def local(self, text):
        return re.sub(r"(?<![\w/])/(data|tmp)\b", rf"{self.folder}/\1", text)

    def passes(self, probe):
        command = map(self.local, self.container[probe]["exec"]["command"])
        return subprocess.run(list(command), capture_output=True).returncode == 0

    def worker(self):
        command = [*PARIBUS, *self.args]
        return Part(command, self.folder / "log", lambda: self.passes("startupProbe"), self.env)


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    root, port = tmp_path_factory.mktemp("deploy"), free_port()
    s3, url = S3(root / "s3"), f"redis://:redis-password@127.0.0.1:{port}/0"
    with relay(s3.ports["s3.port"]) as line:
        secrets = {"redis-url": url, "api-keys": "team:key"}
        pods = {name: Pod(name, root, secrets, line.url) for name in CONTAINERS}
        assert not pods["worker"].passes("startupProbe")
        options = [
            word.replace("$(REDISCLI_AUTH)", "redis-password") for word in pods["redis"].args
        ]
        command = [redis_program(), *options[1:], "--bind", "127.0.0.1", "--port", str(port)]
        redis = Part(command, root / "redis/log", lambda: redis_answers(url))
        # The later --host and --port win, which keeps it on loopback.
        front = gateway(root, [*PARIBUS, *pods["gateway"].args], pods["gateway"].env)
        parts = [front, *(pods[name].worker() for name in ("worker", "quick-worker"))]
        with up([redis, s3, *parts]), front.api.with_key("key") as api:
            s3.make_bucket()
            yield SimpleNamespace(api=api, s3=s3, line=line, pods=pods, parts=parts, root=root)


def test_the_probes_pass_and_the_scaler_finds_its_metrics(deployed):
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert deployed.api.status(CONTAINERS["gateway"][probe]["httpGet"]["path"]) == 200
    assert deployed.pods["worker"].passes("livenessProbe")
    wanted = KINDS["HorizontalPodAutoscaler"]["spec"]["metrics"]
    offered = {sample[0] for sample in deployed.api.metrics()}
    assert {metric["external"]["metric"]["name"] for metric in wanted} < offered


def test_a_large_result_and_all_rows_are_in_the_bucket_until_their_job_goes(deployed):
    def files():
        return [path for path in deployed.s3.objects() if path.startswith("paribus/results/")]

    api, X = deployed.api, uniform(40_000)
    model, dataset = api.add_model(LinearRegression().fit(X, X.a)), api.add_parquet(X)
    job = api.start(model, dataset, "shapley", rows=6000)
    assert len(api.result(job)["data"]) == 6000
    assert api.get(f"/v1/jobs/{job}/rows?format=csv").text.count("\n") == 1 + len(X)
    eventually(lambda: len(files()) >= 2)
    api.delete(f"/v1/jobs/{job}")
    eventually(lambda: not files())


def test_a_worker_that_may_only_read_names_the_setting(deployed, tmp_path, monkeypatch):
    for name, value in deployed.pods["worker"].env.items():
        if name.startswith("AWS_"):
            monkeypatch.setenv(name, value)
    X, blobs = uniform(2000), open_blobs(tmp_path, f"s3://{BUCKET}/not-for-workers")
    large = partial_dependence(LinearRegression().fit(X, X.a + X.b), X, ice=2000, grid_size=45)
    heartbeat = SimpleNamespace(assignment=Assignment("job_0", 1, True), checkpoint=lambda: None)
    with Redis.from_url(deployed.pods["worker"].env["PARIBUS_REDIS_URL"]) as redis:
        context = SimpleNamespace(
            jobs=None, results=ResultWriter(redis, blobs), settings=Settings()
        )
        with pytest.raises(BlobsRefused, match="AWS_ACCESS_KEY_ID"):
            JobOutput(context, "team", heartbeat).store(large)


def test_a_job_runs_from_the_bucket_and_deleted_blobs_leave_it(deployed):
    api, s3, before = deployed.api, deployed.s3, deployed.s3.objects()
    large = uniform(80_000, "abcdefghijklmnop")  # it moves in several parts
    model, dataset = (
        api.add_model(LinearRegression().fit(large[:40], 2 * large.a[:40])),
        api.add_parquet(large),
    )
    (effect,) = api.explain(model, dataset, "ale", features=["a"])["effects"]
    assert np.diff(effect["values"]) == pytest.approx(2 * np.diff(effect["grid"][0]))
    assert sum(effect["counts"]) == len(large)
    assert api.get(f"/v1/datasets/{dataset}/rows").json()["rows"] == large[:20].to_dict("records")
    added = {path: size for path, size in s3.objects().items() if path not in before}
    assert [path.startswith("paribus/") for path in added] == [True, True]
    assert max(added.values()) > 8 * 1024**2
    assert not list(deployed.root.glob("*/data/blobs"))
    # The inspection, or a quick worker that has passed the job on, may still be downloading.
    eventually(lambda: not list(deployed.root.glob("*/data/incoming/*")))
    api.delete(f"/v1/models/{model}")
    api.delete(f"/v1/datasets/{dataset}")
    eventually(lambda: s3.objects() == before)


def test_without_the_bucket_uploads_get_503_and_jobs_wait(deployed):
    def logs():
        return "".join(part.log.read_text() for part in deployed.parts)

    api = deployed.api
    ids = api.add_model(LinearRegression().fit(X, X.b)), api.add_table(X)
    deployed.line.is_cut = True
    assert_problem(api.post("/v1/datasets?name=lost", content="a\n1\n"), 503, "unavailable", "Try")
    job = api.start(*ids, "ale")
    eventually(lambda: "Waiting for the store" in logs())
    deployed.line.is_cut = False
    assert api.ended(job)["status"] == "succeeded"
    assert api.status("/v1/datasets/lost") == 404
    assert not re.search("redis-password|(writer|reader)-(secret|key-id)", logs())


def test_an_object_that_is_damaged_or_gone_is_named_and_an_upload_mends_it(deployed):
    api, s3, table = deployed.api, deployed.s3, uniform(30, seed=73)
    model = api.add_model(LinearRegression().fit(table, table.a))
    before, dataset = s3.objects(), api.add_table(table)
    (path,) = s3.objects().keys() - before.keys()
    content = bytearray(s3.store.get(path).bytes())
    content[len(content) // 2] ^= 1
    s3.store.put(path, bytes(content))
    for fault in ("damaged", "missing"):
        told = (500, f"{fault}_blob", f"{dataset} is {fault}")
        assert_problem(api.get(f"/v1/datasets/{dataset}/rows"), *told)
        assert_problem(api.ended(api.start(model, dataset, "ale"))["error"], *told)
        s3.store.delete(path)
    api.add_table(table)
    assert api.explain(model, dataset, "ale")["n_rows"] == 30

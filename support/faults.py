"""A busy service that meets faults, and a check of every job that it accepted."""

import random
import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import cloudpickle
import httpx
import psutil
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from support.audit import breaks_in, entries_of
from support.replicated import ReplicatedCluster, ip
from support.samples import customers, encoded
from support.stack import eventually

# The first two call the model itself, so that they last long enough for a fault to meet them.
METHODS = [
    ("permutation_importance", {"n_repeats": 40, "engine": "batched"}),
    ("partial_dependence", {"grid_size": 60, "ice": 5, "engine": "batched"}),
    ("drop_importance", {"cv": 2, "shuffle": True}),
    ("ale", {"max_rows": 1000}),
    ("interaction_strength", {"max_rows": 150}),
    ("feature_selection", {"cv": 2, "shuffle": True, "n_features": 2}),
]
_REFITS = ("drop_importance", "feature_selection")
_MOST_SPARE_JOBS = 40
MUST_BE_ZERO = (
    "lost",
    "committed_twice",
    "never_committed",
    "differing",
    "unasked",
    "not_logged_once",
    "logged_but_not_made",
    "breaks_in_chain",
)


def _order(fault):
    """What needs Redis's answer, or a living child, goes first."""
    return fault[0] != "fail over", fault[1] != "child"


class Run:
    def __init__(self, cluster, seed, lease, n_requests):
        self.cluster, self.lease, self.random = cluster, lease, random.Random(seed)
        self.api = cluster.gateways[0].api
        X, y, _ = customers(1500, seed)
        forest = encoded(X, RandomForestRegressor(20, max_depth=8, random_state=0)).fit(X, y)
        # No safe format holds a lambda, so this one stays in its sandbox.
        opaque = make_pipeline(FunctionTransformer(lambda X: X).fit(X), forest)
        pickled = self.api.created("/v1/models", cloudpickle.dumps(opaque))
        models = [self.api.add_model(forest), pickled["id"]]
        assert self.api.inspected(models[1])["execution"] == "sandbox"
        fields = {"dataset": self.api.add_table(X.assign(y=y)), "target": "y"}
        self.requests = [
            fields
            | {"model": models[(n + n // len(METHODS)) % 2 and method not in _REFITS]}
            | {"method": method, "params": params | {"seed": n}}
            for n, (method, params) in enumerate((METHODS * n_requests)[:n_requests])
        ]
        self.sandboxed = {n for n, one in enumerate(self.requests) if one["model"] == models[1]}
        self.undisturbed = [self.submit(f"calm-{n}", n) for n in range(n_requests)]
        self.expected = [self.api.result(job) for job in self.undisturbed]
        self.accepted = {}
        self.changes = {("model.created", model) for model in models}
        self.changes.add(("dataset.created", fields["dataset"]))

    def _insist(self, method, path, statuses, **options):
        """As a careful client would: the same request to either gateway, until one takes it."""

        def attempt():
            for gateway in random.sample(self.cluster.gateways, len(self.cluster.gateways)):
                with suppress(httpx.TransportError):
                    # A request that is given up may still be served, after its record's deletion.
                    reply = gateway.api.request(method, path, timeout=60, **options)
                    assert reply.status_code in (*statuses, 503), reply.text
                    if reply.status_code in statuses:
                        return reply

        return eventually(attempt, 300)

    def submit(self, key, request):
        options = {"json": self.requests[request], "headers": {"Idempotency-Key": key}}
        return self._insist("POST", "/v1/jobs", [202], **options).json()["id"]

    def upload_and_delete(self, key):
        """Make two further kinds of change for the audit log. A repeated deletion gets 404."""
        options = {"content": f"a,b\n1,{key}\n", "headers": {"Idempotency-Key": key}}
        dataset = self._insist("POST", "/v1/datasets", [201], **options).json()["id"]
        self._insist("DELETE", f"/v1/datasets/{dataset}", [204, 404])
        self.changes |= {("dataset.created", dataset), ("dataset.deleted", dataset)}

    def submit_all(self, numbers, pause=0):
        for number in numbers:
            request = number % len(self.requests)
            self.accepted[self.submit(f"job-{number}", request)] = request
            if pause:
                self.upload_and_delete(f"table-{number}")
            time.sleep(pause)

    def disturb(self, faults, numbers):
        """Gives the jobs that were running, and the seconds until all had moved on again."""
        self.submit_all(numbers[::2])
        with ThreadPoolExecutor(1) as pool:
            meanwhile = pool.submit(self.submit_all, numbers[1::2], 0.1)
            time.sleep(self.random.uniform(0.05, 0.4))
            caught = self.cluster.store.zrange("paribus:leases", 0, -1)
            pause = self.random.choice([0.5, 0.5, 2, self.lease + 1])
            with ExitStack() as lasting:
                unhurt = {
                    victim: self.random.sample(parts, len(parts))
                    for victim, parts in self._victims().items()
                }
                for action, victim in sorted(faults, key=_order):
                    if action == "fail over":
                        self.cluster.servers.fail_over(crash=victim == "crash")
                    elif victim == "child":
                        self._strike_child(action, unhurt[victim].pop())
                    else:
                        some = [unhurt[victim].pop()] if victim in unhurt else None
                        every = [self.cluster.redis] if victim == "redis" else self.cluster.parts
                        self._strike(action, some or every, lasting)
                time.sleep(pause * any(action in ("freeze", "cut off") for action, _ in faults))
            eventually(self._are_up, 300)
            back, before = time.monotonic(), {job: self._state(job) for job in caught}
            for job, state in before.items():
                eventually(lambda job=job, old=state: old[0] or self._state(job) != old, 300)
            seconds = time.monotonic() - back
            meanwhile.result()
        return len(caught), seconds

    def _victims(self):
        workers = self.cluster.workers
        return {"child": workers, "worker": workers, "gateway": self.cluster.gateways}

    def _are_up(self):
        """As a supervisor would see to it. A worker also ends if its child dies as it starts."""
        for part in self.cluster.parts:
            part.start()
        return all(part.is_up() for part in self.cluster.parts)

    def _state(self, job_id):
        def read():
            for worker in self.cluster.workers:
                worker.start()
            with suppress(httpx.TransportError):
                reply = self.api.get(f"/v1/jobs/{job_id}")
                assert reply.status_code in (200, 503), reply.text
                return reply.is_success and reply.json()

        job = eventually(read)
        return job["finished_at"], job["progress"]["done"]

    def _strike_child(self, action, worker):
        """A frozen one is never thawed."""
        child = self.random.choice(eventually(lambda: worker.start() or worker.children(), 300))
        with suppress(psutil.NoSuchProcess):
            child.send_signal(signal.SIGKILL if action == "kill" else signal.SIGSTOP)

    def _strike(self, action, parts, lasting):
        """`lasting` undoes what lasts."""
        for part in parts:
            if action == "freeze":
                part.signal(signal.SIGSTOP)
                lasting.callback(part.signal, signal.SIGCONT)
            elif action == "cut off":
                ip(f"link set {self.cluster.links[part]} down")
                lasting.callback(ip, f"link set {self.cluster.links[part]} up")
            elif action == "terminate":
                part.signal(signal.SIGCONT)
                part.terminate()
            else:
                part.kill()

    def retries(self):
        return {k[1]: int(n) for k, n in self.api.metrics().items() if "retries" in k[0]}

    def verdict(self):
        def is_idle():
            time.sleep(1)
            return self._are_up() and self.api.get("/v1/usage").json().get("unfinished_jobs") == 0

        with suppress(AssertionError):  # what never ends is counted as lost
            eventually(is_idle, 900)
        succeeded, commits = self._listed("succeeded") & set(self.accepted), self._commits()
        return {
            "accepted": len(self.accepted),
            "sandboxed": sum(request in self.sandboxed for request in self.accepted.values()),
            "lost": len(self.accepted) - len(succeeded),
            "committed_twice": sum(commits[job] > 1 for job in self.accepted),
            "never_committed": sum(commits[job] == 0 for job in self.accepted),
            "differing": sum(
                self.api.result(job) != self.expected[self.accepted[job]] for job in succeeded
            ),
            "unasked": len(self._listed() - {*self.accepted, *self.undisturbed}),
            "retries": self.retries(),
        } | self._audit()

    def _audit(self):
        """Hold the log against the changes that the service acknowledged."""
        entries = entries_of(self.api)
        logged = Counter((one["action"], one["subject"]) for one in entries)
        made = self.changes | {("job.created", job) for job in (*self.accepted, *self.undisturbed)}
        return {
            "changes": len(made),
            "not_logged_once": sum(logged[change] != 1 for change in made),
            "logged_but_not_made": sum(
                c not in made and c[0] != "dataset.rows_read" for c in logged
            ),
            "breaks_in_chain": breaks_in(entries),
        }

    def _listed(self, status=None):
        found, query = set(), {"limit": 1000} | ({"status": status} if status else {})
        while True:
            page = self.api.get("/v1/jobs", params=query).json()
            found |= {job["id"] for job in page["items"]}
            if not page["next_cursor"]:
                return found
            query["cursor"] = page["next_cursor"]

    def _commits(self):
        """From Redis's own log of every write, not from anything that the service counts."""
        most = Counter()
        for server in self.cluster.servers.parts[:2]:  # each also logs what it got as the replica
            log = b"".join(file.read_bytes() for file in server.log.parent.rglob("*.aof"))
            writes = re.findall(rb"\r\nSET\r\n\$\d+\r\nparibus:result:(\w+)", log)
            most |= Counter(job.decode() for job in writes)
        return most


def run(folder, n_jobs, rounds, seed, lease=3, n_requests=12, apart=False):
    """The faults of one round strike together."""
    # Each death of a child counts against its job, and here there is no end of them.
    settings = {"lease_seconds": lease, "max_attempts": 1000, "pickle_tenants": "*"}
    with ReplicatedCluster(folder, apart, **settings).running() as cluster:
        trial, outcomes = Run(cluster, seed, lease, n_requests), []
        for place, faults in enumerate(rounds):
            outcomes.append(trial.disturb(faults, range(place, n_jobs, len(rounds))))
            said = ", ".join(map(" ".join, faults))
            print(said, "with {} running, resumed in {:.1f} s".format(*outcomes[-1]), flush=True)
        # Jobs can end before each fault strikes, and such a run would prove nothing.
        n_spare = 0
        while n_spare < _MOST_SPARE_JOBS and not trial.retries():
            of_first_request = [(n_jobs + n_spare + n) * n_requests for n in range(4)]
            trial.disturb([("kill", "child")], of_first_request)
            n_spare += len(of_first_request)
        return trial.verdict() | {
            "spare_jobs": n_spare,
            "faults": dict(Counter(" ".join(fault) for faults in rounds for fault in faults)),
            "faults_during_work": sum(
                len(f) for f, (n, _) in zip(rounds, outcomes, strict=True) if n
            ),
            "slowest_resumption_seconds": round(max(seconds for _, seconds in outcomes), 1),
        }

"""A busy service that meets faults, and a check of every job that it accepted."""

import random
import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
from sklearn.ensemble import RandomForestRegressor

from support.cluster import Cluster, bring_up, up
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
MUST_BE_ZERO = ("lost", "committed_twice", "never_committed", "differing", "unasked")


class Run:
    def __init__(self, cluster, seed, lease, n_requests):
        self.cluster, self.lease, self.random = cluster, lease, random.Random(seed)
        self.api = cluster.gateways[0].api
        X, y, _ = customers(1500, seed)
        forest = encoded(X, RandomForestRegressor(20, max_depth=8, random_state=0)).fit(X, y)
        ids = {"model": self.api.add_model(forest), "dataset": self.api.add_table(X.assign(y=y))}
        self.requests = [
            ids | {"method": method, "target": "y", "params": params | {"seed": n}}
            for n, (method, params) in enumerate((METHODS * n_requests)[:n_requests])
        ]
        self.undisturbed = [self.submit(f"calm-{n}", n) for n in range(n_requests)]
        self.expected = [self.api.result(job) for job in self.undisturbed]
        self.accepted = {}

    def submit(self, key, request):
        """As a careful client would: the same key to either gateway, until one says 202."""

        def attempt():
            for gateway in random.sample(self.cluster.gateways, 2):
                with suppress(httpx.TransportError):
                    reply = gateway.api.post(
                        "/v1/jobs",
                        json=self.requests[request],
                        headers={"Idempotency-Key": key},
                        timeout=5,
                    )
                    assert reply.status_code in (202, 503), reply.text
                    if reply.status_code == 202:
                        return reply.json()["id"]

        return eventually(attempt, 300)

    def submit_all(self, numbers, pause=0):
        for number in numbers:
            request = number % len(self.requests)
            self.accepted[self.submit(f"job-{number}", request)] = request
            time.sleep(pause)

    def disturb(self, action, victim, numbers):
        """Gives the jobs that were running, and the seconds until all had moved on again."""
        self.submit_all(numbers[::2])
        with ThreadPoolExecutor(1) as pool:
            meanwhile = pool.submit(self.submit_all, numbers[1::2], 0.1)
            time.sleep(self.random.uniform(0.05, 0.4))
            caught = self.cluster.store.zrange("paribus:leases", 0, -1)
            self._strike(action, victim)
            bring_up(self.cluster.parts)
            back, before = time.monotonic(), {job: self._state(job) for job in caught}
            for job, state in before.items():
                eventually(lambda job=job, old=state: old[0] or self._state(job) != old, 120)
            seconds = time.monotonic() - back
            meanwhile.result()
        return len(caught), seconds

    def _state(self, job_id):
        eventually(lambda: self.api.status(f"/v1/jobs/{job_id}") == 200)
        job = self.api.job(job_id)
        return job["finished_at"], job["progress"]["done"]

    def _strike(self, action, victim):
        cluster, pause = self.cluster, self.random.choice([2, self.lease + 3])
        worker, gateway = self.random.choice(cluster.workers), self.random.choice(cluster.gateways)
        if victim == "child":  # a frozen one is never thawed
            child = eventually(worker.children)[0]
            with suppress(psutil.NoSuchProcess):
                child.send_signal(signal.SIGKILL if action == "kill" else signal.SIGSTOP)
            return
        single = {"worker": [worker], "gateway": [gateway], "redis": [cluster.redis]}
        parts = single.get(victim, cluster.parts)
        for part in parts:
            part.signal(signal.SIGSTOP) if action == "freeze" else getattr(part, action)()
        if action == "freeze" or victim == "redis":
            time.sleep(pause)
        if action == "freeze":
            for part in parts:
                part.signal(signal.SIGCONT)

    def verdict(self):
        with suppress(AssertionError):  # what never ends is counted as lost
            eventually(lambda: not self._listed("queued") and not self._listed("running"), 300)
        succeeded, commits = self._listed("succeeded") & set(self.accepted), self._commits()
        retries = {k[1]: int(n) for k, n in self.api.metrics().items() if "retries" in k[0]}
        return {
            "accepted": len(self.accepted),
            "lost": len(self.accepted) - len(succeeded),
            "committed_twice": sum(commits[job] > 1 for job in self.accepted),
            "never_committed": sum(commits[job] == 0 for job in self.accepted),
            "differing": sum(
                self.api.result(job) != self.expected[self.accepted[job]] for job in succeeded
            ),
            "unasked": len(self._listed() - {*self.accepted, *self.undisturbed}),
            "retries": retries,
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
        log = b"".join(file.read_bytes() for file in self.cluster.folder.rglob("*.aof"))
        writes = re.findall(rb"\r\nSET\r\n\$\d+\r\nparibus:result:(\w+)", log)
        return Counter(job.decode() for job in writes)


def run(folder, n_jobs, faults, seed, lease=10, n_requests=30):
    cluster = Cluster(folder, lease_seconds=lease)
    with up(cluster.parts):
        trial, outcomes = Run(cluster, seed, lease, n_requests), []
        for place, fault in enumerate(faults):
            outcomes.append(trial.disturb(*fault, range(place, n_jobs, len(faults))))
            print(*fault, "with {} running, resumed in {:.1f} s".format(*outcomes[-1]), flush=True)
        return trial.verdict() | {
            "faults": len(faults),
            "faults_during_work": sum(caught > 0 for caught, _ in outcomes),
            "slowest_resumption_seconds": round(max(seconds for _, seconds in outcomes), 1),
        }

"""Kills, freezes and fails over the parts of a busy service, and checks every job that it accepted.

    python -m benchmarks.faults [--jobs 250] [--faults 1000] [--at-once 8] [--seed 0] [--apart]

--apart gives the gateway and each worker a network namespace, and needs root. The seed fixes the
jobs and the faults; where in a job a fault lands is up to the scheduler.
"""

import argparse
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from support.faults import MUST_BE_ZERO, run

# By how often each strikes. What has to be started again takes seconds, and is rarer.
FAULTS = {
    ("kill", "child"): 20,
    ("freeze", "child"): 3,
    ("freeze", "worker"): 14,
    ("freeze", "gateway"): 14,
    ("freeze", "redis"): 12,
    ("freeze", "everything"): 5,
    ("kill", "redis"): 8,
    ("fail over", "crash"): 8,
    ("fail over", "planned"): 8,
    ("kill", "gateway"): 1,
    ("kill", "worker"): 0.7,
    ("terminate", "worker"): 0.5,
    ("kill", "everything"): 0.2,
}
CUTS = {("cut off", "worker"): 20, ("cut off", "gateway"): 10}


def draw(weights, count, at_once, seed, n_gateways):
    """Rounds of faults, each on another victim."""
    chooser, rounds = random.Random(seed), []
    while (left := count - sum(map(len, rounds))) > 0:
        faults, room = [], {"child": 2, "worker": 2, "gateway": n_gateways}
        while len(faults) < min(at_once, left):
            (fault,) = chooser.choices(list(weights), weights.values())
            victim = "primary" if fault[0] == "fail over" else fault[1]
            room[victim] = room.get(victim, 1) - 1
            faults += [fault] * (room[victim] >= 0)
        rounds.append(faults)
    return rounds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"jobs": 250, "faults": 1000, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--at-once", type=int, default=8, choices=range(1, 9))
    parser.add_argument("--apart", action="store_true")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.apart and not options.inside:
        os.execvp("unshare", ["unshare", "--net", *sys.orig_argv, "--inside"])
    weights = FAULTS | CUTS if options.apart else FAULTS
    rounds = draw(weights, options.faults, options.at_once, options.seed, 1 if options.apart else 2)
    with tempfile.TemporaryDirectory() as folder:
        verdict = run(Path(folder), options.jobs, rounds, options.seed, apart=options.apart)
    print(json.dumps(verdict, indent=2))
    sys.exit(any(verdict[name] for name in MUST_BE_ZERO))


if __name__ == "__main__":
    main()

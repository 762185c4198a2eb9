"""Kills, freezes and fails over the parts of a busy service, and checks every job that it accepted.

    python -m benchmarks.faults [--jobs 400] [--faults 1000] [--at-once 5] [--seed 0] [--apart]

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
    ("kill", "gateway"): 2,
    ("kill", "worker"): 1.5,
    ("terminate", "worker"): 1,
    ("kill", "everything"): 0.5,
}
CUTS = {("cut off", "worker"): 20, ("cut off", "gateway"): 10}


def draw(weights, count, at_once, seed):
    """Rounds of faults, each on another kind of victim."""
    chooser, rounds = random.Random(seed), []
    while (left := count - sum(map(len, rounds))) > 0:
        by_victim = {}
        while len(by_victim) < min(at_once, left):
            (fault,) = chooser.choices(list(weights), weights.values())
            by_victim.setdefault("primary" if fault[0] == "fail over" else fault[1], fault)
        rounds.append(list(by_victim.values()))
    return rounds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"jobs": 400, "faults": 1000, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--at-once", type=int, default=5, choices=range(1, 6))
    parser.add_argument("--apart", action="store_true")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.apart and not options.inside:
        os.execvp("unshare", ["unshare", "--net", *sys.orig_argv, "--inside"])
    weights = FAULTS | CUTS if options.apart else FAULTS
    rounds = draw(weights, options.faults, options.at_once, options.seed)
    with tempfile.TemporaryDirectory() as folder:
        verdict = run(Path(folder), options.jobs, rounds, options.seed, apart=options.apart)
    print(json.dumps(verdict, indent=2))
    sys.exit(any(verdict[name] for name in MUST_BE_ZERO))


if __name__ == "__main__":
    main()

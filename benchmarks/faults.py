"""Kills and freezes the parts of a busy service, and checks every job that it accepted.

    python -m benchmarks.faults [--jobs 330] [--faults 33] [--seed 0]

The seed fixes the jobs and the faults; where in a job a fault lands is up to the scheduler.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from support.faults import MUST_BE_ZERO, run

FAULTS = [
    *(
        (action, victim)
        for action in ("kill", "freeze")
        for victim in ("child", "worker", "gateway", "redis", "everything")
    ),
    ("terminate", "worker"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"jobs": 330, "faults": 33, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    faults = (FAULTS * options.faults)[: options.faults]
    random.Random(options.seed).shuffle(faults)
    with tempfile.TemporaryDirectory() as folder:
        verdict = run(Path(folder), options.jobs, faults, options.seed)
    print(json.dumps(verdict, indent=2))
    sys.exit(any(verdict[name] for name in MUST_BE_ZERO))


if __name__ == "__main__":
    main()

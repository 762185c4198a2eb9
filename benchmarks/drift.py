"""How often `drift` makes each claim, with its truth planted and without.

python -m benchmarks.drift [RUNS]
"""

import sys

from threadpoolctl import threadpool_limits

from support.drifts import MODELS, TRUTHS, claims

LEAST_FOUND, MOST_CLAIMED = 0.9, 0.05


def main(n_runs=40):
    """Tables that do not differ get three times the runs, to show a rate of 5%."""
    print(f"| Planted | Claim | Due | {' | '.join(MODELS)} |\n|{'---|' * (3 + len(MODELS))}")
    holds = True
    for truth, (wanted, unwanted) in TRUTHS.items():
        seeds = range(n_runs * (1 if wanted else 3))
        counts = [claims(family, truth, seeds) for family in MODELS]
        for code in filter(None, [wanted, *unwanted]):
            rates = [one[code] / len(seeds) for one in counts]
            holds &= min(rates) >= LEAST_FOUND if code == wanted else max(rates) <= MOST_CLAIMED
            cells = [truth, code, "yes" if code == wanted else "no", *(f"{r:.1%}" for r in rates)]
            print(f"| {' | '.join(cells)} |", flush=True)
    return 0 if holds else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main(*map(int, sys.argv[1:])))

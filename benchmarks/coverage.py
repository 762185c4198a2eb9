"""How often the 95% intervals and bands hold the truth: python -m benchmarks.coverage [RUNS]"""

import sys

from support.coverage import coverage

if __name__ == "__main__":
    for name, share in coverage(int(sys.argv[1]) if len(sys.argv) > 1 else 1000).items():
        print(f"| {name} | {share:.1%} |")

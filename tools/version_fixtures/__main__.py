"""Write the archives in tests/interpret_core/models/files/versions, each with its own release.

    python -m tools.version_fixtures [--out DIR] [--every-option] [PREFIX ...]

A prefix such as `xgboost-3.4` picks releases. It needs uv, and Python 3.11 and 3.12 where uv can
find them. `--every-option` also varies each option of each scikit-learn estimator. That is too
much to commit: write it elsewhere, and name that folder to the tests in VERSION_FIXTURES.
"""

import argparse
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]

# For each release of scikit-learn: a Python, and companions of about the same age.
STACKS = {
    "1.1.3": "3.11 skops==0.9.0 numpy==1.23.5 scipy==1.10.1 pandas==1.5.3 setuptools<70",
    "1.3.2": "3.11 skops==0.9.0 numpy==1.26.4 scipy==1.11.4 pandas==2.0.3",
    "1.4.2": "3.11 skops==0.9.0 numpy==1.26.4 scipy==1.11.4 pandas==2.2.3",
    "1.5.2": "3.11 skops==0.10.0 numpy==1.26.4 scipy==1.13.1 pandas==2.2.3",
    "1.6.1": "3.11 skops==0.11.0 numpy==2.2.6 scipy==1.15.3 pandas==2.2.3",
    "1.7.2": "3.11 skops==0.13.0 numpy==2.2.6 scipy==1.16.3 pandas==2.3.3",
    "1.8.0": "3.11 skops==0.14.0 numpy==2.4.6 scipy==1.17.1 pandas==2.3.3",
    "1.9.1": "3.11 skops==0.16.0 numpy==2.4.6 scipy==1.17.1 pandas==3.1.2",
    "1.10.0": "3.12 skops==0.16.0 numpy==2.5.5 scipy==1.18.1 pandas==3.1.2",
}
BOOSTERS = {
    "1.1.3": "xgboost==1.6.2 lightgbm==3.2.1",
    "1.3.2": "xgboost==1.7.6 lightgbm==3.3.5 lightgbm==4.0.0 lightgbm==4.1.0",
    "1.4.2": "xgboost==2.0.3 lightgbm==4.2.0 lightgbm==4.3.0",
    "1.5.2": "xgboost-cpu==2.1.4 lightgbm==4.4.0 lightgbm==4.5.0",
    "1.6.1": "xgboost-cpu==3.0.5 lightgbm==4.6.0",
    "1.7.2": "xgboost-cpu==3.1.3",
    "1.9.1": "xgboost-cpu==3.2.0 lightgbm==4.7.0",
    "1.10.0": "xgboost-cpu==3.3.0 xgboost-cpu==3.4.1 xgboost==3.5.0",
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""])
    parser.add_argument(
        "--out", type=Path, default=ROOT / "tests/interpret_core/models/files/versions"
    )
    parser.add_argument("--envs", type=Path, default=ROOT / ".venv/versions")
    parser.add_argument("--every-option", action="store_true")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for stack in STACKS:
        own = (
            [] if stack == "1.1.3" else [f"scikit-learn=={stack}"]
        )  # That one only serves boosters.
        for requirement in own + BOOSTERS.get(stack, "").split():
            name = requirement.replace("-cpu", "").replace("==", "-")
            if name.startswith(tuple(options.prefixes)):
                python = install(options.envs / f"scikit-learn-{stack}", stack, requirement)
                command = [python, "-m", "tools.version_fixtures.write"]
                command += [options.out.resolve() / f"{name}.tar.xz"]
                command += ["--every-option"] if options.every_option else []
                subprocess.run(command, check=True, cwd=ROOT)


def install(env: Path, stack: str, requirement: str) -> Path:
    version, *companions = STACKS[stack].split()
    python = env.resolve() / "bin/python"
    if not python.exists():
        uv("venv", "--no-project", "--python", version, env)
    uv("pip", "install", "--python", python, f"scikit-learn=={stack}", *companions)
    if requirement.startswith("xgboost"):  # Its two packages hold the same files.
        uv("pip", "uninstall", "--python", python, "xgboost", "xgboost-cpu")
    uv("pip", "install", "--python", python, "--no-deps", requirement)
    return python


def uv(*arguments: object) -> None:
    subprocess.run(["uv", "-q", "--system-certs", *map(str, arguments)], check=True)


if __name__ == "__main__":
    main()

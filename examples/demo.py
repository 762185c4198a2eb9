"""Starts the service, explains a forest on the diabetes study over HTTP, and stops it again."""

import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
from diabetes import write_files

Json = dict[str, Any]


@contextmanager
def service(folder: Path) -> Iterator[httpx.Client]:
    command = [sys.executable, "-m", "paribus", "serve", "--port", "0", "--data-dir", str(folder)]
    log = folder / "log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            assert process.stdout
            url = re.search(r"http://\S+", process.stdout.readline())
            if url is None:
                sys.exit(log.read_text())
            with httpx.Client(base_url=url[0], timeout=90, trust_env=False) as client:
                yield client
        finally:
            process.terminate()


def checked(reply: httpx.Response) -> Json:
    if reply.is_error:
        sys.exit(reply.json()["detail"])
    return reply.json()


def explain(client: httpx.Client, method: str, **params: Any) -> Json:
    request = {"model": "diabetes", "dataset": "patients", "target": "progression"}
    job = checked(client.post("/v1/jobs", json={**request, "method": method, "params": params}))
    while job["status"] in ("queued", "running"):
        job = checked(client.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=30"}))
    return checked(client.get(f"/v1/jobs/{job['id']}/result"))


def show_importances(permutation: Json, drop: Json) -> list[str]:
    print(f"\nR² on {permutation['n_rows']} held-out patients: {permutation['baseline']['r2']:.3f}")
    print("\nWhat matters: the fall in R², with its 95% interval\n")
    print(f"  {'':20}{'when shuffled':28}when dropped and refitted")
    pairs = zip(permutation["importances"], drop["importances"], strict=True)
    ranked = sorted(pairs, key=lambda pair: -pair[0]["mean"])
    for pair in ranked:
        cells = ["{:6.3f}  [{:6.3f}, {:6.3f}]".format(one["mean"], *one["ci"]) for one in pair]
        print(f"  {pair[0]['feature']:20}{cells[0]:28}{cells[1]}")
    return [shuffled["feature"] for shuffled, _ in ranked]


def show_effects(title: str, result: Json) -> None:
    print(f"\n{title}\n")
    for effect in result["effects"]:
        values, grid = effect["values"], effect["grid"][0]
        low, span = min(values), max(values) - min(values) or 1
        bars = "".join("▁▂▃▄▅▆▇█"[round(7 * (value - low) / span)] for value in values)
        ends = f"{values[0]:4.0f} at {grid[0]:.3g} to {values[-1]:.0f} at {grid[-1]:.3g}"
        print(f"  {effect['features'][0]:20}{bars:22}{ends}")


def main() -> None:
    sys.stdout.reconfigure(errors="replace")
    print("Starting Redis, the workers and the gateway ...", flush=True)
    with tempfile.TemporaryDirectory() as folder, service(Path(folder)) as client:
        model, table = write_files(Path(folder))
        checked(client.post("/v1/models?name=diabetes", content=model.read_bytes()))
        checked(client.post("/v1/datasets?name=patients", content=table.read_bytes()))
        print(
            "Explaining a random forest that predicts the progression of diabetes ...", flush=True
        )
        permutation = explain(client, "permutation_importance")
        leading = show_importances(permutation, explain(client, "drop_importance"))[:3]
        dependence = explain(client, "partial_dependence", features=leading, grid_size=20)
        show_effects("Partial dependence: the mean prediction, from low values to high", dependence)
        local = explain(client, "ale", features=leading, bins=19)
        show_effects("Accumulated local effects: the prediction's distance from its mean", local)
        for warning in permutation["warnings"]:
            print("\n" + textwrap.fill(f"Warning: {warning['message']}", 96))
    print("\nThese describe the model, not causes. `./run serve` leaves the service running.")


if __name__ == "__main__":
    main()

"""Starts the service, explains a forest on the diabetes study over HTTP, and stops it again."""

import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from diabetes import write_files

from interpret_core import ReportResult
from paribus import Client


@contextmanager
def service(folder: Path) -> Iterator[Client]:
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
            with Client(url[0]) as client:
                yield client
        finally:
            process.terminate()


def show_importances(report: ReportResult) -> None:
    assert report.drop_importance
    print(f"\nR² on {report.n_rows} held-out patients: {report.scores[0].value:.3f}")
    print("\nWhat matters: the fall in R², with its 95% interval\n")
    pairs = zip(
        report.permutation_importance.importances, report.drop_importance.importances, strict=True
    )
    print(f"  {'':28}{'when shuffled':28}when dropped and refitted")
    for pair in sorted(pairs, key=lambda pair: -pair[0].mean):
        cells = ["{:6.3f}  [{:6.3f}, {:6.3f}]".format(one.mean, *one.ci) for one in pair]
        print(f"  {pair[0].feature:28}{cells[0]:28}{cells[1]}")


def main() -> None:
    sys.stdout.reconfigure(errors="replace")
    print("Starting Redis, the workers and the gateway ...", flush=True)
    with tempfile.TemporaryDirectory() as folder, service(Path(folder)) as client:
        model, table = write_files(Path(folder))
        print(
            "Explaining a random forest that predicts the progression of diabetes ...", flush=True
        )
        report = client.explain(model, table, target="progression", include=["drop_importance"])
    show_importances(report)
    print("\nFindings\n")
    for finding in report.findings:
        print(textwrap.fill(finding.message, 96, initial_indent="- ", subsequent_indent="  "))
    page = Path("report.html").resolve()
    page.write_text(report.to_html(), "utf-8")
    print("\nThese describe the model, not causes. `./run serve` leaves the service running.")
    print(f"The report, with its charts: {page.as_uri()}")


if __name__ == "__main__":
    main()

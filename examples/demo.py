"""Starts the service, explains a forest on the diabetes study over HTTP, and stops it again."""

import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
from diabetes import write_files

from interpret_core import ReportResult, ShapleyResult
from paribus import Client


@contextmanager
def service(folder: Path) -> Iterator[str]:
    """Gives its address."""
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
            yield url[0]
        finally:
            process.terminate()


def show_verdict(report: ReportResult) -> None:
    print()
    for label, text in report.opening().verdict:
        print(textwrap.fill(text, 96, initial_indent=f"{label:16}", subsequent_indent=" " * 16))


def show_reasons(result: ShapleyResult) -> None:
    (one,) = result.attributions
    print(f"\nWhy does a patient get {one.predictions[0]:.0f}, where the mean is {one.base:.0f}?\n")
    for reason in one.reasons[0]:
        print(f"  {reason.contribution:+6.1f}  {reason.feature} = {reason.value}")


def main() -> None:
    sys.stdout.reconfigure(errors="replace")
    print("Starting Redis, the workers and the gateway ...", flush=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        service(Path(folder)) as url,
        Client(url) as client,
    ):
        print("Explaining a forest that predicts the progression of diabetes ...", flush=True)
        model_file, table_file = write_files(Path(folder))
        model = client.upload_model(model_file, name="diabetes")
        table = client.upload_dataset(table_file, name="patients")
        job = client.submit(model, table, target="progression")
        report = client.result(client.wait(job))
        show_verdict(report)
        worst = pd.read_csv(table_file).nlargest(1, "progression")
        show_reasons(client.explain_rows(model, worst, reference=table))

        page = Path("report.html").resolve()
        page.write_text(report.to_html({"Model": "diabetes", "Dataset": "patients"}), "utf-8")
        print("\nThese describe the model, not causes.")
        print(f"The whole report, with its charts: {page.as_uri()}")
        if sys.stdin.isatty() and sys.stdout.isatty():
            print(f"The same in the console:           {url}/jobs/{job.id}")
            print(f"Edit a patient and ask again:      {url}/models/{model.id}")
            with suppress(EOFError, KeyboardInterrupt):
                input("\nPress Enter to stop the service. ")
        else:
            print("In a terminal, the demo also stays to show its web console.")


if __name__ == "__main__":
    main()

"""Time and peak memory of reading, saving and opening a CSV file with its rows repeated.

Usage: python -m benchmarks.tables FILE.csv [TIMES ...]
"""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

from benchmarks.memory import peak_bytes
from interpret_core.tables import Table, read_table

MIB = 1024**2


def upload(source: Path, saved: Path) -> str:
    before, start = peak_bytes(), time.perf_counter()
    table = read_table(source)
    read = time.perf_counter()
    table.save(saved)
    return (
        f"{table.n_rows:,} | {source.stat().st_size / MIB:.0f} | {read - start:.2f} | "
        f"{time.perf_counter() - read:.2f} | {(peak_bytes() - before) / MIB:.0f}"
    )


def reopen(saved: Path) -> str:
    before, start = peak_bytes(), time.perf_counter()
    frame = Table.open(saved).frame
    seconds, peak = time.perf_counter() - start, peak_bytes() - before
    return f"{seconds:.2f} | {peak / MIB:.0f} | {frame.memory_usage(deep=True).sum() / MIB:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("times", type=int, nargs="*", default=[10, 100])
    arguments = parser.parse_args()
    header, _, rows = arguments.file.read_bytes().partition(b"\n")
    print("| Size | Rows | File MiB | Read s | Save s | Peak MiB | Open s | Peak MiB | Frame MiB |")
    print("|---" * 9 + "|")
    # A peak is per process, so each step gets a new one.
    workers = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with workers, tempfile.TemporaryDirectory() as folder:
        source, saved = Path(folder, "source"), Path(folder, "saved")
        for times in arguments.times:
            source.write_bytes(header + b"\n" + (rows.rstrip() + b"\n") * times)
            uploaded = workers.apply(upload, (source, saved))
            print(f"| {times}x | {uploaded} | {workers.apply(reopen, (saved,))} |")


if __name__ == "__main__":
    main()

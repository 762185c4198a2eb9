import gzip
import io
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skops.io

from interpret_core.errors import InputError
from interpret_core.limits import Limits
from interpret_core.tables import read_table

MIB = 1024**2
FRAME = pd.DataFrame(np.arange(40).reshape(10, 4), columns=list("abcd"))


def as_bytes(write, **options):
    buffer = io.BytesIO()
    write(buffer, **options)
    return buffer.getvalue()


FORMS = {
    "csv": lambda: FRAME.to_csv(index=False),
    "json": lambda: FRAME.to_json(orient="records"),
    "split": lambda: FRAME.to_json(orient="split"),
    "jsonl": lambda: FRAME.to_json(orient="records", lines=True),
    "parquet": FRAME.to_parquet,
    "arrow": lambda: as_bytes(FRAME.to_feather),
    "xlsx": lambda: as_bytes(FRAME.to_excel, index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_limits_are_exact_and_name_their_setting(read, refusal, form):
    content = FORMS[form]()
    assert read(content, Limits(max_rows=10, max_columns=4)).frame.shape == (10, 4)
    for field, value in {"max_rows": 9, "max_columns": 3, "max_unpacked_bytes": 100}.items():
        message = refusal(read, content, Limits(**{field: value}))
        assert message.startswith("limit_exceeded")
        assert f"PARIBUS_{field.upper()}" in message


def test_a_wide_table_passes_the_default_limits(read):
    frame = pd.DataFrame(np.arange(3 * 7000).reshape(3, -1)).add_prefix("gene")
    assert np.array_equal(read(frame.to_csv(index=False)).frame, frame)


def zip_of_zeros(name):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(name, "w") as member,
    ):
        for _ in range(320):
            member.write(bytes(MIB))
    return buffer.getvalue()


def two_cells(corner):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[corner] = 1
    return as_bytes(book.save)


def test_a_stray_cell_in_the_far_corner_is_named(read, refusal):
    assert refusal(read, two_cells("XFD1048576")).startswith("limit_exceeded")


def one_long_level():
    return pa.table({"a": pa.DictionaryArray.from_arrays(np.zeros(10**5, "int32"), ["x" * MIB])})


def arrow_file(table, times=1):
    buffer, options = io.BytesIO(), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(buffer, table.schema, options=options) as writer:
        for _ in range(times):
            writer.write_table(table)
    return buffer.getvalue()


def parquet_file(table):
    return as_bytes(lambda buffer: pq.write_table(table, buffer, store_schema=False))


def one_member_many_times():
    with zipfile.ZipFile(io.BytesIO(skops.io.dumps([np.zeros(MIB)]))) as source:
        members = {name: source.read(name) for name in source.namelist()}
    schema = json.loads(members["schema.json"])
    schema["content"] = [schema["content"][0] | {"__id__": at} for at in range(1, 500)]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (members | {"schema.json": json.dumps(schema)}).items():
            archive.writestr(name, data)
    return buffer.getvalue()


BOMBS = {
    "gzip": lambda: gzip.compress(b"1\n" * MIB) * 2000,
    "empty cells": lambda: (b"a," * 999 + b"a\n") + (b"," * 999 + b"\n") * 10_000,
    "one long line": lambda: b"a," * (5 * MIB),
    "xlsx": lambda: zip_of_zeros("xl/worksheets/sheet1.xml"),
    "xlsx with two cells": lambda: two_cells("CA1000000"),
    "parquet rows": lambda: parquet_file(pa.table({"a": pa.nulls(50 * MIB, pa.bool_())})),
    "parquet text": lambda: parquet_file(one_long_level()),
    "arrow text": lambda: arrow_file(one_long_level()),
    "arrow buffer": lambda: arrow_file(pa.table({"a": np.zeros(40 * MIB)})),
    "json depth": lambda: b"[" * (10 * MIB),
    "json keys": lambda: json.dumps([{f"k{at}": 1} for at in range(19_000)]).encode(),
    "model schema": lambda: zip_of_zeros("schema.json"),
    "model member": one_member_many_times,
}
UNDER_A_CAP = """
import json, os, resource, sys
from pathlib import Path
from interpret_core.errors import InputError
from interpret_core.limits import Limits
from interpret_core.models.files import load_model, preload
from interpret_core.tables import read_table

preload()
in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 256 * 1024**2,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in Path(sys.argv[1]).iterdir():
    door = load_model if path.name.startswith("model") else read_table
    try:
        door(path, limits=Limits(max_unpacked_bytes=32 * 1024**2))
    except InputError as error:
        print(json.dumps([path.name, error.code, "PARIBUS_MAX_" in error.message]), flush=True)
# A thread of Arrow's that frees a buffer just as Python shuts down aborts the process.
os._exit(0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_bombs_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    for name, build in BOMBS.items():
        (tmp_path / name).write_bytes(build())
    # The default allocators reserve address space far beyond what they use.
    environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "1"}
    child = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, tmp_path],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert child.returncode == 0, child.stderr
    refusals = sorted(map(json.loads, child.stdout.splitlines()))
    assert refusals == [[name, "limit_exceeded", True] for name in sorted(BOMBS)]


def test_json_counts_its_strings_and_reads_many_alike(tmp_path, monkeypatch):
    words = {"a": ["ab", None, "é\n"] * 1000, "b": [1, 2.5, 3] * 1000}
    (file := tmp_path / "table").write_text(json.dumps(words))
    with pytest.raises(InputError, match="PARIBUS_MAX_UNPACKED_BYTES"):
        read_table(file, limits=Limits(max_unpacked_bytes=6000 * 40))
    expected = read_table(file).frame
    monkeypatch.setattr("interpret_core.tables.json_tables._MOST_WORDS_AT_ONCE", 10)
    assert read_table(file).frame.equals(expected)
    file.write_text(json.dumps(["ab"] * 1000)[:-1])  # It is refused before its end is seen.
    with pytest.raises(InputError, match="Record 1 is not"):
        read_table(file)

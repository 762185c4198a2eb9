"""A folder of Parquet files gives what pandas gives for the same choice of columns and rows."""

from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interpret_core.errors import InputError
from interpret_core.limits import Limits
from interpret_core.tables import read_table
from interpret_core.tables.lake import Part, partition_values, write_lake


def joined(folder, columns=None, where=None, **limits):
    files = [file for file in folder.rglob("*") if file.is_file()]
    parts = [Part(str(f), str(f.relative_to(folder)), partial(f.open, "rb")) for f in files]
    write_lake(parts, columns, where or {}, Limits(**limits), to := folder.parent / "joined")
    return pd.read_parquet(to)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "lake").mkdir()
    return tmp_path / "lake"


def write(folder, name, **columns):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_parquet(folder / name)


@pytest.mark.parametrize("seed", range(25))
def test_columns_and_filters_agree_with_pandas(folder, seed):
    random = np.random.default_rng(seed)
    levels = {
        "year": [2023, 2024, 2025],
        "zip": ["01067", "10115"],
        "place": ["a/b", "c d", "é=1"],
        "size": [0.5, 2.0, None],
        "owner": [True, False],
        "kind": ["x", "y", None],
    }
    table = pd.DataFrame(
        {n: [v[i] for i in random.integers(len(v), size=200)] for n, v in levels.items()}
    )
    table["row"] = range(200)
    by = [name for name in ("year", "zip", "place") if random.random() < 0.5] or ["year"]
    table.to_parquet(folder, partition_cols=by, index=False, row_group_size=20)
    names = list(levels)
    columns = ["row", *(names[i] for i in random.permutation(6)[: random.integers(4)])]
    where = {
        names[i]: [levels[names[i]][j] for j in random.integers(len(levels[names[i]]), size=2)]
        for i in random.permutation(6)[: random.integers(3)]
    }
    for name, values in where.items():
        table = table[table[name].isin(values) | (table[name].isna() & (None in values))]
    found = joined(folder, columns, where).sort_values("row", ignore_index=True)
    pd.testing.assert_frame_equal(found, table[columns].reset_index(drop=True), check_dtype=False)


def test_files_may_differ_in_their_columns_and_widths(folder):
    write(folder, "month=01/a.parquet", n=np.int32([1]))
    write(folder, "month=__HIVE_DEFAULT_PARTITION__/a.parquet", n=[2.5], later=["x"])
    found = joined(folder).astype(object).fillna(-1)
    assert found.to_dict("list") == {"n": [1, 2.5], "month": [1, -1], "later": [-1, "x"]}
    assert joined(folder, ["month"], {"month": ["1"]}).month.tolist() == [1]


def test_limits_count_what_is_kept_from_all_files(folder):
    for day in range(4):
        write(folder, f"day={day}/a.parquet", n=np.arange(100) % 10)
    assert len(joined(folder, where={"n": [3]}, max_rows=40)) == 40
    for where in ({}, {"n": [3]}, {"day": [0]}):
        with pytest.raises(InputError, match="more than 39 rows"):
            joined(folder, where=where, max_rows=39)


@pytest.mark.parametrize(
    ("further", "choice", "cause"),
    [
        ({}, {"columns": ["m"]}, "'columns' names 'm'.*'day', 'n'"),
        ({}, {"where": {"m": [1]}}, "'where' names 'm'"),
        ({}, {"where": {"n": ["one"]}}, "'n' that its type, int64, cannot hold"),
        ({}, {"where": {"day": [2]}}, "no row that 'where' allows"),
        ({"day=2/b.parquet": ["one"]}, {}, "disagree.*Field n"),
        ({"_delta_log/0.parquet": [1]}, {}, "Delta Lake"),
    ],
)
def test_a_refusal_names_its_cause(folder, further, choice, cause):
    for name, values in ({"day=1/a.parquet": [1]} | further).items():
        write(folder, name, n=values)
    with pytest.raises(InputError, match=cause):
        joined(folder, **choice)


def test_a_columns_type_may_differ_among_the_files(folder):
    write(folder, "0.parquet", a=np.array([1, 2], "int32"), note=[np.nan] * 2, empty=[np.nan] * 2)
    write(folder, "1.parquet", a=[1.5, 2.0], note=["late", None], empty=[np.nan] * 2)
    assert joined(folder).note.fillna("gap").tolist() == ["gap", "gap", "late", "gap"]
    assert read_table(folder.parent / "joined").frame["empty"].isna().tolist() == [True] * 4
    assert joined(folder, where={"a": [1.5, 1]}).a.tolist() == [1, 1.5]
    assert joined(folder, where={"note": ["late"]}).a.tolist() == [1.5]
    with pytest.raises(InputError, match=r"'a' that its type.*cannot hold"):
        joined(folder, where={"a": [1, "many"]})


@pytest.mark.parametrize(
    ("spellings", "wanted", "rows"),
    [
        (["001", "010", "100"], [1, 100], [0, 2]),
        (["0.5", "1.0", "1.50"], [0.5, 1, 1.5], [0, 1, 2]),
        (["False", "True"], [True], [1]),
        (["01", "02", "unknown"], [1, "unknown"], [0, 2]),
        (["01067", "1067"], ["1067"], [1]),
    ],
)
def test_a_filter_finds_a_folder_however_it_spells_its_value(folder, spellings, wanted, rows):
    for row, spelling in enumerate(spellings):
        write(folder, f"key={spelling}/a.parquet", row=[row])
    assert joined(folder, where={"key": wanted}).row.tolist() == rows


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        (pa.array([1.0, np.nan, None]), [None]),
        (pa.array([1.0, np.nan, 2.0], pa.float32()), [None, 2]),
        (pa.array(np.float16([1, 2, 2.5])), [2, 2.5]),
        (pa.array(map(Decimal, [2024, 2025, 2026]), pa.decimal128(4)), [2025, 2026]),
        (pa.array([1, 2, 2**63], pa.uint64()), [2, 2**63]),
        (pa.array(["a", "b", "c"], pa.string_view()), ["b", "c"]),
    ],
    ids=lambda values: str(getattr(values, "type", "")),
)
def test_a_filter_takes_the_values_that_a_column_is_read_as(folder, values, wanted):
    pq.write_table(pa.table({"key": values, "row": range(3)}), folder / "a", row_group_size=2)
    assert joined(folder, where={"key": wanted}).row.tolist() == [1, 2]
    assert joined(folder, where={"row": [1, 2]}).row.tolist() == [1, 2]


def test_a_folder_may_be_named_in_another_encoding():
    assert partition_values("/lake/city=K\udcf6ln/a.parquet") == {"city": "K\ufffdln"}

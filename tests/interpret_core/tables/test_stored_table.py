import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from interpret_core.tables import Table, preview, read_table
from interpret_core.tables.stored_rows import find_rows

CSV = (
    "a.b,0,flag,size,day,zone,none,kind\n"
    "007,1,yes,inf,2024-01-31,2024-01-31T10:00Z,,None\n"
    ",2,,0.1,,,,Gas\n"
)
ROWS = [
    [7, 1, True, "Infinity", "2024-01-31T00:00:00", "2024-01-31T10:00:00+00:00", None, None],
    [None, 2, None, 0.1, None, None, None, "Gas"],
]


@pytest.fixture
def saved(read, tmp_path):
    read(CSV).save(tmp_path / "saved")
    return tmp_path / "saved"


def assert_same(table, expected):
    assert_frame_equal(table.frame, expected.frame, check_exact=True)
    assert (table.columns, table.reading) == (expected.columns, expected.reading)
    for name in ("a.b", "flag", "day", "kind"):
        assert_series_equal(table.original_text(name), expected.original_text(name))
    assert table.original_text("0") is None


def test_a_saved_table_opens_the_same(read, saved):
    assert_same(Table.open(saved), read(CSV))


def test_the_first_stored_format_still_opens(read):
    """The file was written by the first release. Never write it again."""
    table = Table.open(Path(__file__).with_name("stored_format_1.parquet"))
    assert_frame_equal(table.frame, read(CSV).frame)
    assert table.original_text("kind").tolist() == ["None", "Gas"]


def test_an_opened_frame_can_be_written_to(saved):
    frame = Table.open(saved).frame
    frame.loc[0, ["0", "size"]] = 5
    assert frame.loc[0, ["0", "size"]].tolist() == [5, 5]


@pytest.mark.parametrize("limit", [0, 1, 20])
def test_a_preview_is_json(saved, limit):
    expected = [dict(zip(CSV.split()[0].split(","), row, strict=True)) for row in ROWS[:limit]]
    assert json.dumps(preview(saved, limit), allow_nan=False) == json.dumps(expected)


def test_a_preview_can_keep_what_values_would_lose(read, tmp_path):
    text = "zip,kind,member,day,rate\n01067,None,yes,31/01/2024,1.10\n80331,,no,01/02/2024,1.1\n"
    read(text).save(tmp_path / "saved")
    assert [list(row.values()) for row in preview(tmp_path / "saved", 5, spellings=True)] == [
        ["01067", "None", "yes", "31/01/2024", 1.1],
        [80331, None, "no", "01/02/2024", "1.1"],
    ]


def test_a_newer_format_is_refused(saved, refusal):
    stored = pq.read_table(saved)
    pq.write_table(stored.replace_schema_metadata({"paribus.format_version": "2"}), saved)
    assert refusal(Table.open, saved).startswith("newer_table_format")
    assert refusal(preview, saved, 1).startswith("newer_table_format")


def test_a_damaged_file_is_refused(saved, refusal):
    saved.write_bytes(saved.read_bytes()[:-10])
    assert "The stored table is damaged" in refusal(Table.open, saved)


def test_any_row_is_found_by_its_place_or_its_spelling(tmp_path):
    lines = [f"{place:07},{place % 7}.50" for place in range(140_000)]
    (tmp_path / "file").write_text("\n".join(["id,n", *lines]))
    read_table(tmp_path / "file").save(saved := tmp_path / "saved")
    places = [3, 131_071, 131_072, 139_999]
    found = preview(saved, places, spellings=True)
    assert [f"{row['id']},{row['n']}" for row in found] == [lines[place] for place in places]
    assert find_rows(saved, "id", "0131072", 5) == [131_072]
    assert find_rows(saved, "n", "2.50", 3) == [2, 9, 16]

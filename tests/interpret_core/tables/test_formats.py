import datetime
import decimal
import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

FRAME = pd.DataFrame(
    {
        "name": ["Åsa", 'B "o"', None],
        "size": [1.234, np.nan, -2.5],
        "count": [1200, 7, 30],
        "ok": [True, False, True],
        "day": pd.to_datetime(["2024-01-31 00:00", "2024-02-01 10:30", None]).as_unit("us"),
    }
)


def written(write, *arguments, **options):
    buffer = io.BytesIO()
    write(*arguments, buffer, **options)
    return buffer.getvalue()


def as_json(orient, **options):
    return FRAME.to_json(orient=orient, date_format="iso", **options)


def as_stream(table):
    buffer = io.BytesIO()
    with pa.ipc.new_stream(buffer, table.schema) as writer:
        writer.write_table(table)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)


FORMS = {
    "parquet": lambda: FRAME.to_parquet(),
    "parquet with an index": lambda: FRAME.set_axis([5, 3, 9]).to_parquet(),
    "parquet with categories": lambda: FRAME.astype({"name": "category"}).to_parquet(),
    "parquet with deltas": lambda: FRAME.to_parquet(
        use_dictionary=False, column_encoding={"name": "DELTA_BYTE_ARRAY"}
    ),
    "arrow file": lambda: written(FRAME.to_feather),
    "arrow stream": lambda: as_stream(pa.Table.from_pandas(FRAME)),
    "json records": lambda: as_json("records"),
    "json indented": lambda: as_json("records", indent=2),
    "json split": lambda: as_json("split"),
    "json columns": lambda: as_json("columns"),
    "json index": lambda: as_json("index"),
    "json table": lambda: as_json("table", index=False),
    "json for mlflow": lambda: f'{{"dataframe_split": {as_json("split", index=False)}}}',
    "json under a comment": lambda: "// exported\n" + as_json("records"),
    "json in utf-16": lambda: as_json("records").encode("utf-16"),
    "jsonl": lambda: as_json("records", lines=True),
    "jsonl gzipped": lambda: gzip.compress(as_json("records", lines=True).encode()),
    "xlsx": lambda: written(FRAME.to_excel, index=False),
    "xlsx with an index": lambda: written(FRAME.to_excel),
    "xlsx away from the corner": lambda: written(
        FRAME.to_excel, index=False, startrow=3, startcol=2
    ),
    # FRAME on a second sheet, written by xlwt and by odfpy.
    "xls": Path(__file__).with_name("frame.xls").read_bytes,
    "ods": Path(__file__).with_name("frame.ods").read_bytes,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_frame(read, form):
    table = read(FORMS[form]())
    assert_frame_equal(table.frame, FRAME, check_exact=True)
    assert table.reading.format == form.split()[0]


@pytest.mark.parametrize("form", ["parquet", "arrow file", "json records", "xlsx", "ods"])
def test_a_file_cut_short_is_refused(read, refusal, form):
    assert refusal(read, FORMS[form]()[:-20]).startswith("unreadable_table")


def test_arrow_types_become_plain_ones(read):
    source = pa.table(
        {
            "small": pa.array([1, None], pa.uint8()),
            "single": pa.array([0.1, None], pa.float32()),
            "money": [decimal.Decimal("0.10"), decimal.Decimal("1234.57")],
            "flag": [True, None],
            "day": [datetime.date(2024, 1, 31), None],
            "code": pa.array(["007", "NA"], pa.string_view()),
            "level": pa.array([3, 4]).dictionary_encode(),
            "wait": [datetime.timedelta(minutes=1), None],
            "tags": [["a"], []],
        }
    )
    expected = pd.DataFrame(
        {
            "small": [1, np.nan],
            "single": np.array([0.1, np.nan], dtype="float32"),
            "money": [0.1, 1234.57],
            "flag": [True, np.nan],
            "day": pd.to_datetime(["2024-01-31", None]).as_unit("us"),
            "code": ["007", "NA"],
            "level": [3, 4],
            "wait": [60, np.nan],
        }
    )
    for content in (as_stream(source), written(pq.write_table, source)):
        table = read(content)
        assert_frame_equal(table.frame, expected, check_exact=True)
        assert table.reading.skipped_columns == ["tags"]
    changed = read(content, types={"level": "text", "code": "integer"}).frame
    assert (changed["level"].tolist(), changed["code"][0]) == (["3", "4"], 7)


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ([{"a": 1}, {"a": "2"}], {"a": [1, 2]}),
        ([{"a": 1, "b": 2}, {"b": 4, "a": 3}], {"a": [1, 3], "b": [2, 4]}),
        ([{"a": {"b": 1}, "c": 2}], {"a.b": [1], "c": [2]}),
        ([{"a": 2**70}], {"a": [str(2**70)]}),
        ([{"a": "]}" * 50}], {"a": ["]}" * 50]}),
        ({"a": [1, 2], "b": ["x", "y"]}, {"a": [1, 2], "b": ["x", "y"]}),
        ({"count": 1, "results": [{"a": 1}]}, {"a": [1]}),
        ({"dataframe_records": [{"a": 1}]}, {"a": [1]}),
        ({"inputs": [[1, 2]]}, {"x0": [1], "x1": [2]}),
        ({"a": 1, "b": "x"}, {"a": [1], "b": ["x"]}),
    ],
)
def test_json_shapes(read, document, expected):
    assert read(json.dumps(document)).frame.to_dict("list") == expected


def test_a_long_split_document(read):
    frame = pd.DataFrame({"a": np.arange(30_000) / 4, "b": "x" * 40})
    content = f'{{"dataframe_split": {frame.to_json(orient="split")}}}'
    assert_frame_equal(read(content).frame, frame)


def test_late_keys_and_fractions_are_kept(read):
    records = [{"a": 1}] * 3000 + [{"a": 0.5, "b": "x"}]
    for content in (json.dumps(records), "\n".join(map(json.dumps, records))):
        assert_frame_equal(read(content).frame, pd.DataFrame(records))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a": }\n', "invalid at line 3, column 7"),
        ('[{"a": 1, "a": 2}]', "the key 'a' twice"),
        ('[{"a": 1}, 5]', "Record 2 is not a JSON object"),
        ('[{"a": 1}, null]', "Record 2 is not a JSON object"),
        ('{"columns": ["a"], "data": [[1], [2, 3]]}', "Data row 2 is not a list of 1"),
        ('{"a": [1], "b": [1, 2]}', "The list 'b' has 2 values"),
        ('{"train": [{"a": 1}], "test": [{"a": 2}]}', "ambiguous_table"),
        ("[]", "no data rows"),
    ],
)
def test_bad_json_is_named(read, refusal, content, expected):
    assert expected in refusal(read, content)


def test_the_sheet_is_guessed_or_given(read, refusal):
    rows = [["Report"], [], ["a", "b"], [1, 2], [3, 4]]
    content = workbook(Cover=[["Read me"], ["first"]], Data=rows, More=[["c", "d"], [5, 6]])
    table = read(content)
    assert table.frame.to_dict("list") == {"a": [1, 3], "b": [2, 4]}
    assert (table.reading.sheet, table.reading.header_row) == ("Data", 3)
    assert "'More'" in table.reading.notes[0]
    assert read(content, sheet="More").frame.to_dict("list") == {"c": [5], "d": [6]}
    assert "Did you mean 'More'?" in refusal(read, content, sheet="Mor")


@pytest.mark.parametrize("form", ["xls", "ods"])
def test_other_workbooks_have_sheets_too(read, refusal, form):
    content = FORMS[form]()
    assert read(content).reading.sheet == "Data"
    assert "no data rows" in refusal(read, content, sheet="Cover")
    assert refusal(read, content[:1000]).startswith("unreadable_table")


def test_long_integers_among_fractions_are_numbers(read):
    table = read(json.dumps([{"a": 2**60 + 1}, {"a": 0.5}]))
    assert table.frame["a"].tolist() == [2.0**60, 0.5]
    assert table.original_text("a") is None


def test_numbers_typed_as_text_in_a_sheet(read, refusal):
    content = workbook(Data=[["a", "b"], ["1.424", 0.125], [985, 1.234]])
    assert "ambiguous_table: The text '1.424' in row 2" in refusal(read, content)
    expected = {"a": [1424, 985], "b": [0.125, 1.234]}
    assert read(content, decimal=",").frame.to_dict("list") == expected
    settled = workbook(Data=[["a", "b"], ["1.424", "0,125"], [985, 1.234]])
    assert read(settled).frame.to_dict("list") == expected


def test_other_zip_files_are_named(read, refusal):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("data.csv", "a\n1\n")
    assert "zip archive of 'data.csv'" in refusal(read, buffer.getvalue())

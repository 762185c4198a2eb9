import pandas as pd
import pytest

INF = float("inf")
JAN_31, FEB_1 = pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")


def column_of(cells, separator=";"):
    return f"v{separator}k\n" + "".join(f'"{cell}"{separator}a\n' for cell in cells)


def values(series):
    return [None if pd.isna(value) else value for value in series]


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["1", "+2", "-3", " 4 "], "integer", [1, 2, -3, 4]),
        (["1", "", "NA", "NaN", "?", "#DIV/0!"], "integer", [1, *[None] * 5]),
        (["1", "nan"], "integer", [1, None]),
        (["1.0", "2.0"], "number", [1, 2]),
        (["1e3", ".5", "-inf", "Infinity"], "number", [1000, 0.5, -INF, INF]),
        (["1,234.5", "12,34,567", "1'000"], "number", [1234.5, 1234567, 1000]),
        (["1.234,5", "0,125"], "number", [1234.5, 0.125]),
        (["1.234.567", "12"], "integer", [1234567, 12]),
        (["\u22121.5", "2.5-", "(3.5)", "\uff14.5"], "number", [-1.5, -2.5, -3.5, 4.5]),
        (["$1,200.50", "-$3.00"], "number", [1200.5, -3]),
        (["$1", "€2"], "text", ["$1", "€2"]),
        (["0x1F", "10"], "text", ["0x1F", "10"]),
        (["1.2.3", "10.0.0.1"], "text", ["1.2.3", "10.0.0.1"]),
        (["12345678901234567890123"], "text", ["12345678901234567890123"]),
        (["TRUE", "false", ""], "boolean", [True, False, None]),
        (["yes", "No"], "boolean", [True, False]),
        (["t", "f"], "boolean", [True, False]),
        (["F", "F"], "text", ["F", "F"]),
        (["yes", "no", "?"], "text", ["yes", "no", "?"]),
        (["a", "none", "?", "None", " b "], "text", ["a", "none", "?", None, "b"]),
        (["", "NA"], "number", [None, None]),
        (["2024-01-31", ""], "datetime", [JAN_31, None]),
        (["2024/1/31"], "datetime", [JAN_31]),
        (["31/01/2024", "01/02/2024"], "datetime", [JAN_31, FEB_1]),
        (["1/31/24", "2/1/24"], "datetime", [JAN_31, FEB_1]),
        (["01.02.2024"], "datetime", [FEB_1]),
        (["31 Jan 2024", "1-Feb-24"], "datetime", [JAN_31, FEB_1]),
        (["January 31, 2024"], "datetime", [JAN_31]),
        (["1/31/2024 1:30 PM"], "datetime", [pd.Timestamp("2024-01-31 13:30")]),
        (
            ["2024-01-31T01:00:00+01:00", "2024-02-01 00:00:00 UTC"],
            "datetime",
            [JAN_31.tz_localize("UTC"), FEB_1.tz_localize("UTC")],
        ),
        (["0000-01-01"], "text", ["0000-01-01"]),
        (["2024-01-31", "0000-00-00"], "datetime", [JAN_31, None]),
        (["2024-02-30"], "text", ["2024-02-30"]),
    ],
)
def test_types_are_inferred(read, cells, kind, expected):
    table = read(column_of(cells), header_row=1)
    assert (table.columns[0].type, values(table.frame["v"])) == (kind, expected)
    assert table.columns[0].missing == expected.count(None)


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["007", "NA", ""], "text", ["007", "NA", None]),
        (["1", "2"], "number", [1.0, 2.0]),
        (["1.0", "2.0"], "integer", [1, 2]),
        (["0", "1", "on"], "boolean", [False, True, True]),
        (["20240131"], "datetime", [JAN_31]),
        (["45322"], "datetime", [JAN_31]),
        (["1706659200000"], "datetime", [JAN_31]),
    ],
)
def test_types_can_be_given(read, cells, kind, expected):
    table = read(column_of(cells), types={"v": kind})
    assert (table.columns[0].type, values(table.frame["v"])) == (kind, expected)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", "x"], "number"),
        (["1", "1.5"], "integer"),
        (["yes", "maybe"], "boolean"),
        (["2024-01-31", "2024-02-30"], "datetime"),
    ],
)
def test_a_cell_that_contradicts_its_type_is_named(read, refusal, cells, kind):
    message = refusal(read, column_of(cells), types={"v": kind})
    assert f"'{cells[1]}' in column 'v', data row 2" in message


@pytest.mark.parametrize(
    ("cell", "option", "answers"),
    [
        ("1.234", "decimal", {".": 1.234, ",": 1234}),
        ("1,234", "decimal", {".": 1234, ",": 1.234}),
        ("01/02/2024", "date_order", {"day_first": FEB_1, "month_first": pd.Timestamp(2024, 1, 2)}),
    ],
)
def test_an_ambiguous_cell_needs_its_option(read, refusal, cell, option, answers):
    message = refusal(read, column_of([cell]))
    assert message.startswith("ambiguous_table")
    assert cell in message
    assert option in message
    for choice, expected in answers.items():
        assert read(column_of([cell]), **{option: choice}).frame["v"][0] == expected


def test_another_column_settles_an_ambiguous_one(read):
    frame = read("a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n").frame
    assert frame.iloc[0].tolist() == [1234, 0.5, FEB_1, JAN_31]


def test_a_late_cell_decides_the_type(read):
    numbers = [str(number) for number in range(10_000)]
    assert read(column_of([*numbers, "0,5"])).frame["v"].tolist() == [*range(10_000), 0.5]
    table = read(column_of([*numbers, "about 5"]))
    assert table.columns[0].type == "text"
    assert "'about 5' in column 'v', data row 10001" in table.reading.notes[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["39 mm", "40 mm"], "have a unit"), (["Oslo", "OSLO"], "both 'Oslo' and 'OSLO'")],
)
def test_suspicious_text_is_noted(read, cells, expected):
    assert expected in read(column_of(cells)).reading.notes[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["None", "Gas", ""],
        ["007", "12"],
        ["yes", "no"],
        ["2024-01-31"],
        [" a", "b"],
        ["1.50", "2.5"],
        ["9007199254740993", ""],
    ],
)
def test_changed_cells_keep_their_spelling(read, cells):
    assert values(read(column_of(cells)).original_text("v")) == [cell or None for cell in cells]


@pytest.mark.parametrize("cells", [["a", ""], ["7", "", "-1"], ["1.5", "2.0"], ["True", "False"]])
def test_unchanged_cells_need_no_spelling(read, cells):
    assert read(column_of(cells)).original_text("v") is None


def test_doubtful_dates_get_a_note(read):
    text = "start_date,pay,at\n45322,45322,2024-01-31T01:00+01\n45400,45400,2024-07-01T01:00+02\n"
    found = [(one.code, one.features) for one in read(text).reading.notices]
    assert found == [("dates_as_numbers", ["start_date"]), ("times_in_utc", ["at"])]

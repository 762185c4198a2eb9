import gzip

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from interpret_core.errors import InputError
from interpret_core.tables import read_table
from support.public_data import public_file

CLEAN = "name,size,count\nÅsa,1.5,1200\nBo,-2.25,7\nCy,,30\nDi,4.0,41\n"
BODY = CLEAN.partition("\n")[2]
EXPECTED = pd.DataFrame(
    {"name": ["Åsa", "Bo", "Cy", "Di"], "size": [1.5, -2.25, np.nan, 4], "count": [1200, 7, 30, 41]}
)
CYRILLIC = "\n".join(["a", "Жизнь"]).encode("cp1251")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAME_TABLE = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no final line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "sep line": "sep=;\n" + GERMAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "windows-1252 with an end mark": CLEAN.encode("cp1252") + b"\x1a",
    "title": "Sales, 2024\n\n" + CLEAN,
    "title in a row of separators": "Sales,,\n,,\n" + CLEAN,
    "export details": "Exported:,2024-01-31\nBy:,me\n\n" + CLEAN,
    "comments": "# one, two, three, four\n" + CLEAN + "# end\n",
    "group names": "who,measures,\n" + CLEAN,
    "units": "name,size,count\n,mm,pieces\n" + BODY,
    "one unit, a sign": "name,size,count\n,$,-\n" + BODY,
    "rule": "name,size,count\n----,----,-----\n" + BODY,
    "code fence": "```csv\n" + CLEAN + "```\n",
    "empty rows": CLEAN.replace("Bo", "\n  \n,,\nBo") + ",,\n\n",
    "repeated header": CLEAN.replace("Cy", "name,size,count\nCy"),
    "totals": CLEAN + "Total,3.25,1278\n",
    "row count": CLEAN + "\n(4 rows)\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the data only": "name,size,count\n" + BODY.replace("\n", ",\n"),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",1200", ', "1,200"').replace("size", ' "size"'),
    "pandas index": EXPECTED.to_csv(),
    "pandas index after concat": EXPECTED.set_axis([0, 1, 0, 1]).to_csv(),
    "r row names": "name,size,count\n" + EXPECTED.set_axis(range(1, 5)).to_csv(header=False),
    "copied column": EXPECTED[["name", "size", "count", "size"]].to_csv(index=False),
}


@pytest.mark.parametrize("kind", SAME_TABLE)
def test_variants_read_as_the_clean_table(read, kind):
    assert_frame_equal(read(SAME_TABLE[kind]).frame, EXPECTED, check_exact=True)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
@pytest.mark.parametrize("rows_above", [0, 60_000])
@pytest.mark.parametrize("word", ["é", "Größe", "Ærø", "ÄÖÜ", "€ 12 net", "m²", "µg", "£", "™"])
def test_a_lone_western_word_is_not_taken_for_another_script(read, word, rows_above, encoding):
    table = read(("a,b\n" + "Bo,1\n" * rows_above + f"{word},2\n").encode(encoding))
    assert (table.frame["a"].iloc[-1], table.reading.encoding) == (word, encoding)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Москва", "koi8-r"), ("Αθήνα", "cp1253"), ("北京市", "gbk"), ("とうきょう", "euc-jp")],
)
def test_other_scripts_need_unicode_or_the_option(read, word, encoding):
    text = f"a,b\n{word},1\n"
    guessed = read(text.encode(encoding)).reading
    assert (guessed.guessed_encoding, guessed.notices[0].option) == ("cp1252", "encoding")
    assert read(text.encode(encoding), encoding=encoding).frame["a"][0] == word
    for unicode in ("utf-8", "utf-16", "utf-16-be", "utf-32"):
        assert read(text.encode(unicode)).frame["a"][0] == word


def test_the_reading_says_what_was_guessed(read):
    reading = read(gzip.compress(("Bericht\n\n" + GERMAN).encode("cp1252"))).reading
    assert reading.model_dump(exclude={"notes", "notices"}, exclude_defaults=True) == {
        "format": "csv",
        "compression": "gzip",
        "encoding": "cp1252",
        "separator": ";",
        "decimal": ",",
        "header_row": 3,
        "skipped_rows": 2,
    }
    assert "'Bericht'" in reading.notes[1]
    title = reading.notices[1]
    assert (title.code, title.count, title.option) == ("title_skipped", 2, "header_row")


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a:b\nx:y\n", {"separator": ":"}, {"a": ["x"], "b": ["y"]}),
        ("a,b\tc\n1,2\t3\n", {"separator": ","}, {"a": [1], "b\tc": ["2\t3"]}),
        (CYRILLIC, {"encoding": "cp1251"}, {"a": ["Жизнь"]}),
        ("5,7\n2,1\n", {"header_row": 0}, {"x0": [5, 2], "x1": [7, 1]}),
        ("5,7\n2,1\n", {"header_row": 1}, {"5": [2], "7": [1]}),
        ("x,y\na,b\n1,2\n", {"header_row": 2}, {"a": [1], "b": [2]}),
        ("x\n1,5\n2,5\n3,5\n", {"separator": ";"}, {"x": [1.5, 2.5, 3.5]}),
        (",a\n0,5\n", {"types": {"Unnamed: 0": "integer"}}, {"Unnamed: 0": [0], "a": [5]}),
        ("0,1\n5,6\n", {}, {"0": [5], "1": [6]}),
        ("at,2023,2024\nx,5,6\n", {}, {"at": ["x"], "2023": [5], "2024": [6]}),
        (",a\nMazda,1\nFiat,2\n", {}, {"Unnamed: 0": ["Mazda", "Fiat"], "a": [1, 2]}),
        ("a b\n1 2\n3 4\n", {}, {"a": [1, 3], "b": [2, 4]}),
        ("home town\nNew York\nSan Jose\n", {}, {"home town": ["New York", "San Jose"]}),
        ("[id],[a]\n1,2\n", {}, {"[id]": [1], "[a]": [2]}),
        ('a,b\n1,"x\n""y"", z"\n', {}, {"a": [1], "b": ['x\n"y", z']}),
        ('a,b\n1,"say \\"hi\\""\n', {}, {"a": [1], "b": ['say "hi"']}),
        ('a,b\n1,5" disk\n2,x\n', {}, {"a": [1, 2], "b": ['5" disk', "x"]}),
        ("a,b\n#1,2\n#3,4\n", {}, {"a": ["#1", "#3"], "b": [2, 4]}),
        ("a,b\nx,1\nTotal,2\nTotal,3\n", {}, {"a": ["x", "Total", "Total"], "b": [1, 2, 3]}),
    ],
)
def test_layouts_and_options(read, content, options, expected):
    assert read(content, **options).frame.to_dict("list") == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "unreadable_table: The file is empty"),
        ("a,b\n", "unreadable_table: The table has no data rows"),
        (CLEAN + "\nEd,1,2,3\n", "unreadable_table: Line 7 has 4 cells where 3"),
        (CLEAN + "Ed,1", "unreadable_table: Line 6 has 2 cells where 3"),
        (CLEAN + "Ed", "unreadable_table: Line 6 has 1 cell where 3"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "unreadable_table: Line 3 opens a quote"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "unreadable_table: Line 2 opens a quote"),
        (BODY, "ambiguous_table: Line 1 looks like data"),
        ("x\n1,5\n2,5\n3,5\n", "separator=;"),
        ('"a,b"\n"1,2"\n"3,4"\n', "ambiguous_table: Every line has ',' within quotes"),
        ("a   b\n1   2\n33  4\n", "ambiguous_table: Every line is aligned"),
        ("a,b,a\n1,2,3\n", "ambiguous_table: The name 'a' is a duplicate"),
        ("a\nťava\n".encode("cp1250"), "unreadable_table: The file is not text in Unicode"),
        (gzip.compress(CLEAN.encode())[:-9], "unreadable_table: The gzip file is damaged"),
        (b"\x80\x04\x95", "unreadable_table: The file is a pickle"),
        ("<!DOCTYPE html>\n<p>Sign in", "unreadable_table: The file is HTML"),
    ],
)
def test_refusals_name_the_cause(read, refusal, content, expected):
    assert expected in refusal(read, content)


@pytest.mark.parametrize(
    ("content", "option", "columns"),
    [
        ("a;b\nx;1.234\n", "decimal", ["b"]),
        ("a,b\nx,01/02/2024\n", "date_order", ["b"]),
        ("5.1,3.5\n4.9,3.0\n", "header_row", []),
        (b"a\n\x81\n", "encoding", []),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(read, content, option, columns):
    with pytest.raises(InputError) as refusal:
        read(content)
    assert (refusal.value.option, refusal.value.columns) == (option, columns)


def test_bad_options_are_named(read, refusal):
    assert "'klingon' is unknown" in refusal(read, CLEAN, encoding="klingon")
    assert "'zlib' is unknown" in refusal(read, CLEAN, encoding="zlib")
    assert "Did you mean 'size'?" in refusal(read, CLEAN, types={"sise": "number"})
    with pytest.raises(ValueError, match="one ASCII character"):
        read(CLEAN, separator="::")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("penguins.csv", {}),
        ("adult.csv", {}),
        ("day.csv", {"parse_dates": ["dteday"]}),
        ("winequality-red.csv", {"sep": ";"}),
    ],
)
def test_public_tables_read_as_in_pandas(name, options):
    path = public_file(f"data/{name}")
    assert_frame_equal(read_table(path).frame, pd.read_csv(path, **options))

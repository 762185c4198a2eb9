import csv
import gzip
import io
import json

import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from interpret_core.errors import InputError
from interpret_core.tables import Table, preview

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=120,
    suppress_health_check=list(HealthCheck),
)
WORDS = st.text("abZé ,;|\t\"'\n.-7", max_size=8).map(lambda middle: f"w{middle}w")
CELLS = {
    "integer": st.integers(-(2**63), 2**63 - 1),
    "number": st.floats(allow_nan=False, allow_infinity=False),
    "boolean": st.booleans(),
    "text": WORDS,
}


@st.composite
def frames(draw):
    kinds = draw(st.lists(st.sampled_from(list(CELLS)), min_size=2, max_size=5))
    rows = draw(st.lists(st.tuples(*(CELLS[kind] for kind in kinds)), min_size=1, max_size=8))
    return pd.DataFrame(rows, columns=[f"{kind} {at}" for at, kind in enumerate(kinds)])


@seeded
@given(
    frames(),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("|", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.booleans(),
)
def test_any_dialect_gives_the_frame_back(read, frame, marks, encoding, end, quoting, packed):
    separator, decimal = marks
    text = frame.to_csv(
        index=False, sep=separator, decimal=decimal, lineterminator=end, quoting=quoting
    )
    content = gzip.compress(text.encode(encoding)) if packed else text.encode(encoding)
    try:
        table = read(content)
    except InputError as error:
        if "three decimals" not in error.message:
            raise
        table = read(content, decimal=decimal)
    assert_frame_equal(table.frame, frame, check_exact=True)


@seeded
@given(frames(), st.sampled_from(["records", "lines", "split", "parquet"]))
def test_any_typed_format_gives_the_frame_back(read, tmp_path, frame, form):
    records = frame.to_dict("records")
    content = {
        "records": json.dumps(records),
        "lines": "\n".join(map(json.dumps, records)),
        "split": json.dumps(frame.to_dict("split")),
        "parquet": frame.to_parquet(),
    }[form]
    read(content).save(tmp_path / "saved")
    assert_frame_equal(Table.open(tmp_path / "saved").frame, frame, check_exact=True)


def valid_files():
    frame = pd.DataFrame({"a": [1.5, None, 3], "b": ["x", "y", "x"], "c": ["1/2/2024"] * 3})
    arrow = io.BytesIO()
    frame.to_feather(arrow)
    texts = [frame.to_csv(), frame.to_json(orient="records"), frame.to_json(orient="split")]
    return [text.encode() for text in texts] + [frame.to_parquet(), arrow.getvalue()]


@st.composite
def damaged_files(draw):
    content = bytearray(draw(st.sampled_from(valid_files())))
    for _ in range(draw(st.integers(1, 4))):
        content[draw(st.integers(0, len(content) - 1))] = draw(st.integers(0, 255))
    return bytes(content)


@settings(seeded, max_examples=400)
@given(damaged_files() | st.binary() | st.text('01a,;."\n\r -[]{}:').map(str.encode))
def test_any_bytes_give_a_usable_table_or_a_refusal(read, tmp_path, content):
    try:
        table = read(content)
    except InputError as error:
        code = error.code
    else:
        table.save(tmp_path / "saved")
        rows = json.loads(json.dumps(preview(tmp_path / "saved", 1000), allow_nan=False))
        assert len(rows) == table.n_rows > 0
        assert list(rows[0]) == list(table.frame.columns)
        return
    assert code in ("unreadable_table", "ambiguous_table", "limit_exceeded")

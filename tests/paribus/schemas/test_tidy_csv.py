import csv
import io

import numpy as np
import pandas as pd

from paribus.schemas.tidy_csv import csv_chunks, with_safe_text
from paribus.store.results.tables import read_batches, write_table


def streamed(folder, *frames):
    write_table(folder / "table", frames)
    text = b"".join(csv_chunks(*read_batches(folder / "table"))).decode()
    assert text.endswith("\r\n")
    return list(csv.reader(io.StringIO(text, newline="")))


def test_no_name_or_cell_starts_a_formula_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+1", "-1+1", "@x", "\t=1", "\r=1"]
    plain = ["-1", "-2.5e-07", 'a,"b"\r\nc', "é"]
    rows = streamed(tmp_path, pd.DataFrame({"=name": [*formulas, *plain, None], "n": -1}))
    assert rows[0] == ["'=name", "n"]
    assert rows[1:] == [[text, "-1"] for text in [*(f"'{one}" for one in formulas), *plain, ""]]


def test_labels_keep_their_own_spelling(tmp_path):
    labels = pd.Series([1, 1.0, True, "1", -1, "-1", None, np.nan], dtype=object)
    rows = streamed(tmp_path, with_safe_text(pd.DataFrame({"at": labels, "value": 2.0})))
    assert [at for at, _ in rows[1:]] == ["1", "1.0", "True", "1", "-1", "'-1", "", ""]
    assert {value for _, value in rows[1:]} == {"2.0"}


def test_every_number_comes_back_exactly_across_frames_and_batches(tmp_path):
    random = np.random.default_rng(0)
    values = random.normal(size=(70_000, 2)) * 10.0 ** random.integers(-30, 30, (70_000, 2))
    values[5, 0] = np.nan
    frames = [pd.DataFrame(part, columns=["a", "b"]) for part in np.split(values, [0, 9, 50_000])]
    found = [[float(cell or "nan") for cell in row] for row in streamed(tmp_path, *frames)[1:]]
    np.testing.assert_array_equal(found, values)

"""Long tables as Parquet files, written and read a batch at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

_GROUP_CELLS, _BATCH_CELLS, _PAGE_BYTES = 2**21, 2**16, 2**16
# No batch is larger than its group, so this bounds what a download holds of long text.
_GROUP_TEXT_BYTES = 8 * 2**20


def write_table(file: Path | BinaryIO, frames: Iterable[pd.DataFrame]) -> None:
    """There is at least one frame, and all have the same columns and types."""
    groups = _groups(frames)
    first = next(groups)
    with pq.ParquetWriter(
        file,
        first.schema,
        compression="zstd",
        data_page_size=_PAGE_BYTES,
        dictionary_pagesize_limit=_PAGE_BYTES,
    ) as writer:
        for group in chain([first], groups):
            text = sum(one.nbytes for one in group.columns if one.type == pa.large_string())
            by_text = group.num_rows * _GROUP_TEXT_BYTES // max(text, 1)
            writer.write_table(group, max(min(_GROUP_CELLS // group.num_columns, by_text), 1))


def read_batches(path: Path) -> tuple[list[str], Iterator[pa.RecordBatch]]:
    """Gives the columns' names and the rows. The file may be deleted while they are read."""
    file = pq.ParquetFile(path, pre_buffer=False, buffer_size=_PAGE_BYTES)
    names = file.schema_arrow.names
    size, groups = max(_BATCH_CELLS // len(names), 64), range(file.num_row_groups)
    return names, chain.from_iterable(
        file.iter_batches(size, [n], use_threads=False) for n in groups
    )


def _groups(frames: Iterable[pd.DataFrame]) -> Iterator[pa.Table]:
    held, n_cells = [], 0
    for frame in frames:
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        held.append(table.replace_schema_metadata())
        n_cells += frame.size
        if n_cells >= _GROUP_CELLS // 2:
            yield pa.concat_tables(held)
            held, n_cells = [], 0
    if held:
        yield pa.concat_tables(held)

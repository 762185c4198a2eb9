"""Where a job's result goes: an ordinary one to Redis, and a large one to the blob store."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from interpret_core import InputError, ReportResult, Result
from interpret_core.planning.plan import Plan
from paribus.schemas.tidy_csv import with_safe_text
from paribus.store.results.packing import FINDINGS, RESULT, ROWS, SMALL_BYTES, TABLE, pack
from paribus.store.results.tables import write_table
from paribus.store.work.jobs import Payload
from paribus_worker.context import Context
from paribus_worker.heartbeat import Heartbeat

_MOST_PACKED_BYTES = 128 * 1024
# The scripts drop the files whose names start like this when the job ends.
_UNIT = "unit "


class JobOutput:
    def __init__(self, context: Context, tenant: str, heartbeat: Heartbeat) -> None:
        self._results, self._tenant = context.results, tenant
        self._assignment, self._checkpoint = heartbeat.assignment, heartbeat.checkpoint
        self._only_unit: pd.DataFrame | None = None

    def keep_rows_of(self, plan: Plan[Any, Any]) -> None:
        """Have each unit's rows stored, for whichever process ends the job."""

        def keep(unit: str, rows: pd.DataFrame) -> None:
            if plan.total({}) == 1:  # No other process needs these rows.
                self._only_unit = rows
            else:
                self._add_table(_UNIT + unit, [rows])

        plan.keep_rows = keep

    def store_rows(self, plan: Plan[Any, Any]) -> None:
        if plan.has_row_values:
            self._add_table(ROWS, plan.row_batches(self._kept_rows))

    def store(self, result: Result) -> Payload:
        """Return what goes into Redis, which is empty if a file has the result."""
        text = result.__pydantic_serializer__.to_json(result)
        if is_large := len(text) > SMALL_BYTES:
            # With this table, no gateway has to parse the result for its CSV.
            self._add_table(TABLE, map(with_safe_text, result.frame_chunks()))
        if hasattr(result, "findings"):
            # The gate reads these in place of the whole result.
            findings = pack(result.model_dump_json(include={"findings", "scores"}).encode())
            self._add(FINDINGS, lambda file: file.write_bytes(findings))
        packed = pack(text)
        # Reports add up, since a registry asks for one of every version.
        is_large = is_large or len(packed) > _MOST_PACKED_BYTES or isinstance(result, ReportResult)
        if is_large:
            self._add(RESULT, lambda file: file.write_bytes(packed))
        return Payload(b"" if is_large else packed, len(text))

    def _kept_rows(self, unit: str) -> pd.DataFrame | None:
        if self._only_unit is None:
            # The rows of a lost file are computed again.
            with (
                suppress(InputError),
                self._results.file(self._tenant, self._assignment.id, _UNIT + unit) as file,
            ):
                return None if file is None else pd.read_parquet(file, use_threads=False)
        return self._only_unit

    def _add_table(self, name: str, frames: Iterable[pd.DataFrame]) -> None:
        def while_wanted() -> Iterator[pd.DataFrame]:
            for frame in frames:
                self._checkpoint()
                yield frame

        self._add(name, lambda file: write_table(file, while_wanted()))

    def _add(self, name: str, write: Callable[[Path], object]) -> None:
        with self._results.new_file(self._tenant, self._assignment, name) as file:
            write(file)

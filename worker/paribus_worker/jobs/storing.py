"""Where a job's outcomes and result go: ordinary ones to Redis, and large ones to files."""

import hashlib
import json
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import pandas as pd

from interpret_core import InputError, ReportResult, Result
from interpret_core.planning.plan import Outcome, Plan
from paribus.schemas.compared import compared_entries, fairness_json
from paribus.schemas.tidy_csv import with_safe_text
from paribus.store.results.packing import FINDINGS, RESULT, ROWS, SMALL_BYTES, TABLE, pack, unpack
from paribus.store.results.tables import write_table
from paribus.store.work.jobs import Payload
from paribus_worker.context import Context
from paribus_worker.heartbeat import Heartbeat

# The scripts drop the files whose names start like this when the job ends.
_UNIT = "unit "
# Redis has `{_IN_FILE: name}` in place of an outcome that is in a file.
_IN_FILE = "$file"
_BYTES_PER_VALUE = 64
_HASHES = {f"{role}_sha256" for role in ("model", "against", "dataset", "reference")}
_JUDGED = {"findings", "scores", "params", "n_rows", *_HASHES}


class JobOutput:
    def __init__(self, context: Context, tenant: str, heartbeat: Heartbeat) -> None:
        self._jobs, self._results, self._tenant = context.jobs, context.results, tenant
        self._assignment, self._checkpoint = heartbeat.assignment, heartbeat.checkpoint
        self._limits = context.settings.work_limits
        self._only_unit: pd.DataFrame | None = None

    def keep_rows_of(self, plan: Plan[Any, Any]) -> None:
        """Have each unit's rows stored, for whichever process ends the job."""

        def keep(unit: str, rows: pd.DataFrame) -> None:
            if plan.total({}) == 1:  # No other process needs these rows.
                self._only_unit = rows
            else:
                self._add_table(_UNIT + unit, [rows])

        plan.keep_rows = keep

    def saved(self, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
        """Return what Redis is to hold for these units."""
        text = json.dumps(outcomes).encode()
        if self._jobs.keeps_in_redis(self._tenant, len(text)):
            return outcomes
        name = _UNIT + secrets.token_hex(8)
        self._add(name, lambda file: file.write(pack(text)))
        return {unit: {_IN_FILE: name} for unit in outcomes}

    def loaded(self, saved: dict[str, Outcome]) -> dict[str, Outcome]:
        """Return the outcomes for what Redis holds. Those of a lost file are left out."""
        names = {
            unit: one[_IN_FILE]
            for unit, one in saved.items()
            if isinstance(one, dict) and one.keys() == {_IN_FILE}
        }
        found = {unit: one for unit, one in saved.items() if unit not in names}
        for name in set(names.values()):
            with (
                suppress(InputError),
                self._results.file(self._tenant, self._assignment.id, name) as file,
            ):
                found |= json.loads(unpack(file)) if file else {}
        return {unit: found[unit] for unit in saved if unit in found}

    def store_rows(self, plan: Plan[Any, Any]) -> None:
        if plan.has_row_values:
            self._add_table(ROWS, plan.row_batches(self._kept_rows))

    def store(self, result: Result) -> Payload:
        """Return what goes into Redis, which is empty if a file has the result."""
        text = result.__pydantic_serializer__.to_json(result)
        # Each long cell or level is repeated in the result, which a gateway must read to draw it.
        self._limits.require(
            "max_result_values",
            len(text) // _BYTES_PER_VALUE,
            f"The result's size, in units of {_BYTES_PER_VALUE} bytes",
            "Ask for fewer 'rows' or features, or shorten the table's longest texts.",
        )
        if is_large := len(text) > SMALL_BYTES:
            # With this table, no gateway has to parse the result for its CSV.
            self._add_table(TABLE, map(with_safe_text, result.frame_chunks()))
        if hasattr(result, "findings"):
            # The gate reads these in place of the whole result.
            judged = result.model_dump(mode="json", include=_JUDGED)
            judged["result_sha256"] = hashlib.sha256(text).hexdigest()
            judged["compared_entries"] = compared_entries(fairness_json(result))
            findings = pack(json.dumps(judged).encode())
            self._add(FINDINGS, lambda file: file.write(findings))
        packed = pack(text)
        # Reports add up, since a registry asks for one of every version.
        is_large = is_large or isinstance(result, ReportResult)
        is_large = is_large or not self._jobs.keeps_in_redis(self._tenant, len(packed))
        if is_large:
            self._add(RESULT, lambda file: file.write(packed))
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

    def _add(self, name: str, write: Callable[[BinaryIO], object]) -> None:
        with self._results.new_file(self._tenant, self._assignment, name) as file:
            write(file)

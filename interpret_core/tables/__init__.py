"""Read a table in any common format, and store it as one Parquet file."""

from interpret_core.tables.read import read_table
from interpret_core.tables.schema import Column, ColumnType, Reading, ReadOptions
from interpret_core.tables.stored_rows import preview
from interpret_core.tables.table import Table

__all__ = ["Column", "ColumnType", "ReadOptions", "Reading", "Table", "preview", "read_table"]

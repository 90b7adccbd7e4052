"""Reads and writes the tables that users hand over: pairs, labels and platforms' exports."""

from bothways.tables.read import read_records
from bothways.tables.records import ColumnsError, Record, column_name
from bothways.tables.write import write_table

__all__ = ["ColumnsError", "Record", "column_name", "read_records", "write_table"]

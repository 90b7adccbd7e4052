"""Moved to `records`; to be deleted once its callers have moved."""

from bothways.tables.records import missing_column

__all__ = ["missing_column"]

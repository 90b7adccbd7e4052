from collections.abc import Sequence

from bothways.errors import InputError
from bothways.pairs.outputs import Rows, Variant
from bothways.platforms.adapter import Adapter
from bothways.tables import read_records
from bothways.tables.columns import Columns
from bothways.tables.pairs import rows_from_records


class FilesAdapter(Adapter):
    def pull(self, locator: str, *, alone: bool) -> Sequence[Variant] | Rows:
        records = read_records(locator, expected=Columns(self.settings).expected)
        if (first := next(records, None)) is None:
            raise InputError(f"{locator} has no rows. Export or save it again.")
        return rows_from_records(first, records, self.settings)

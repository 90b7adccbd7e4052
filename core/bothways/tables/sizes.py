"""Refuses rows that are too large or too deep."""

from bothways.errors import InputError
from bothways.limits import MAX_NESTING, MAX_TEXT_CHARACTERS

# Room for a task, a reference, two outputs and two replies, each at its own limit.
MAX_ROW_CHARACTERS = 8 * MAX_TEXT_CHARACTERS
# Excel's own limit. Programs that write xlsx cut longer text to this length.
MAX_CELL_CHARACTERS = 32_767


def row_too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a row is over the limit of {MAX_ROW_CHARACTERS:,} characters. Shorten or remove it."
    )


def too_deep(place: str) -> InputError:
    return InputError(f"{place}: a value is nested over {MAX_NESTING} levels deep. Flatten or remove it.")

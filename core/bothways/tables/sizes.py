"""The limits on a row and on a spreadsheet's cell."""

from bothways.limits import MAX_TEXT_CHARACTERS

# Room for a task, a reference, two outputs and two replies, each at its own limit.
MAX_ROW_CHARACTERS = 8 * MAX_TEXT_CHARACTERS
# Excel's own limit. Programs that write xlsx cut longer text to this length.
MAX_CELL_CHARACTERS = 32_767

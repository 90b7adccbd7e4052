"""Files of pairs, files of one or more variants' outputs, and other tools' judgment files."""

from bothways_files.adapter import FilesAdapter

__all__ = ["FilesAdapter"]

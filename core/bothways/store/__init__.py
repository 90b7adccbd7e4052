"""SQLite: runs, the verdict cache, and labels."""

"""Sizes past which bothways refuses. docs/safety.md explains each."""

MAX_TEXT_CHARACTERS = 4_000_000
MAX_NESTING = 100
MAX_PAIRS = 1_000_000
MAX_REPLY_BYTES = 4 * 2**20
MAX_PAGE_BYTES = 256 * 2**20
MAX_RETRY_AFTER_SECONDS = 300

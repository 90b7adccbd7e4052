"""Users' text, made safe for a terminal, a log or XML."""

import re

# Control characters, text direction overrides, lone surrogates, and what XML cannot hold.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Each character that could act on its reader is spelt out as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)

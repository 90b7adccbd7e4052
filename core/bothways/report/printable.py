"""Users' text, made safe for a terminal, a log or XML."""

import re

# Control characters, text direction overrides, lone surrogates, and what XML cannot hold.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SAFE_ASCII = bytes(code for code in range(128) if not _UNSAFE.match(chr(code)))


def printable(text: str) -> str:
    """Each character that could act on its reader is spelt out as an escape."""
    # Dropping the safe ASCII takes a tenth of the pattern's time, and leaves little or nothing to search.
    rest = text.encode("utf-8", "surrogatepass").translate(None, _SAFE_ASCII)
    if not rest or not _UNSAFE.search(rest.decode("utf-8", "surrogatepass")):
        return text
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)

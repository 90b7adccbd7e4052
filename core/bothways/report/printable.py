"""Users' text, made safe for a terminal, a log or XML."""

import re

# Control characters, text direction overrides, lone surrogates, and what XML cannot hold.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SAFE_ASCII = bytes(code for code in range(128) if not _UNSAFE.match(chr(code)))


def printable(text: str) -> str:
    """Each character that could act on its reader is spelt out as an escape."""
    if _is_safe(text.encode("utf-8", "surrogatepass")):
        return text
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_bytes(text: str) -> bytes:
    """`printable` in UTF-8, with a safe text encoded only once."""
    data = text.encode("utf-8", "surrogatepass")
    return data if _is_safe(data) else printable(text).encode()


def _is_safe(data: bytes) -> bool:
    # Dropping the safe ASCII takes a tenth of the pattern's time, and leaves little or nothing to search.
    rest = data.translate(None, _SAFE_ASCII)
    return not (rest and _UNSAFE.search(rest.decode("utf-8", "surrogatepass")))

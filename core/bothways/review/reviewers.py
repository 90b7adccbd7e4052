"""The names under which labels are saved."""

import getpass
import unicodedata

from bothways.errors import InputError
from bothways.report.printable import printable
from bothways.store.labels import UNNAMED

_LONGEST = 100
# How a user names the reviewer of labels that were saved without a name.
_UNNAMED = "unnamed"


def reviewer_named(name: str) -> str:
    """Letter case and spacing are made alike, so that one person does not get two votes."""
    plain = " ".join(unicodedata.normalize("NFC", printable(name)).lower().split())
    if not 0 < len(plain) <= _LONGEST:
        raise InputError(f"A reviewer's name has 1 to {_LONGEST} characters. Give one, such as `ana`.")
    return UNNAMED if plain == _UNNAMED else plain


def shown_name(reviewer: str) -> str:
    return reviewer or _UNNAMED


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise InputError("This user has no login name. Name the reviewer with --reviewer NAME.") from None

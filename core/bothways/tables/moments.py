"""Times as services send them, and as people and spreadsheets spell them. One with no zone is in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

_EXAMPLE = "such as 2027-01-31 09:30:00"
_LONGEST = 64
# dateutil reads GMT+3 as POSIX does, three hours behind.
_BEFORE_OFFSET = re.compile(r"(?i)(GMT|UTC) ?(?=[+-])")


def read_moment(value: object) -> datetime:
    """Raises `ValueError` with the end of a sentence about the value."""
    text = str(value).strip()
    with suppress(ValueError):
        return _zoned(datetime.fromisoformat(text))
    text = _BEFORE_OFFSET.sub("", text)
    try:
        # Different defaults show up a text that lacks part of the date.
        one, other = (_parsed(text, datetime(*day)) for day in ((2000, 1, 1), (2004, 3, 3)))
        day_first = one if re.match(r"\d{4}", text) else _parsed(text, one, day_first=True)
    except (ValueError, ArithmeticError):
        raise ValueError(f"cannot be read as a time {_EXAMPLE}") from None
    if one != other:
        raise ValueError(f"lacks a whole date, {_EXAMPLE}")
    if one.date() != day_first.date():
        raise ValueError(f"may be {one:%Y-%m-%d} or {day_first:%Y-%m-%d}, and needs the year first")
    return one


def _parsed(text: str, default: datetime, *, day_first: bool = False) -> datetime:
    from dateutil.parser import parse

    if len(text) > _LONGEST:
        raise ValueError
    return _zoned(parse(text, default=default, dayfirst=day_first, tzinfos=_offset))


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        # IST and CST each name several zones.
        raise ValueError
    return seconds


def _zoned(moment: datetime) -> datetime:
    return moment if moment.utcoffset() is not None else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_zoned)]
# pydantic alone would read 20270131 as seconds since 1970.
TypedMoment = Annotated[datetime, BeforeValidator(read_moment)]

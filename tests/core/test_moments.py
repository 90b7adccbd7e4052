"""Times as people spell them."""

from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bothways.errors import InputError
from bothways.settings import load_settings

DAY = datetime(2027, 1, 31, tzinfo=UTC)
FORMS = ("%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M", "%B %d, %Y %H:%M")


@pytest.mark.parametrize(
    "typed",
    [
        *("2027-01-31", "20270131", 20270131, date(2027, 1, 31), DAY, "31/01/2027", "1/31/27"),
        *("31 Jan 2027 03:00 GMT+3", "2027-01-30 19:00 -0500", "2027/01/31 00:00 UTC"),
    ],
)
def test_every_clear_spelling_is_the_same_moment(typed):
    assert load_settings(since=typed).since == DAY


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("01/02/2027", "may be 2027-01-02 or 2027-02-01"),
        *((text, "whole date") for text in ("2027", "Jan 2027", "31 Jan", "09:30", "Monday")),
        *(
            (text, "as a time")
            for text in ("yesterday", "7d", "31 Jan 2027 09:30 IST", "9" * 30, "1 " * 9999)
        ),
    ],
    ids=lambda value: value[:30],
)
def test_an_unclear_time_is_refused_with_the_cause(typed, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(until=typed)


@given(st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1)), st.sampled_from(FORMS))
def test_a_time_is_read_rightly_unless_day_and_month_could_swap(moment, form):
    if form.startswith(("%d.", "%m/")) and moment.month != moment.day <= 12:
        with pytest.raises(InputError, match="needs the year first"):
            load_settings(since=moment.strftime(form))
    else:
        read = load_settings(since=moment.strftime(form)).since
        assert read == moment.replace(second=0, microsecond=0, tzinfo=UTC)

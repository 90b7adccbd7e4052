from hypothesis import given
from hypothesis import strategies as st

from bothways.report.printable import printable

SAFE = st.text(st.sampled_from("a \n\t\\é\u2019\u4e2d\U0001f600"))
ESCAPES = {"\x00": r"\x00", "\r": r"\r", "\x85": r"\x85", "\u202e": r"\u202e", "\ud83d": r"\ud83d"}


@given(SAFE, st.sampled_from(list(ESCAPES)), SAFE)
def test_only_the_unsafe_character_is_spelt_out(before, unsafe, after):
    assert printable(before + after) == before + after
    assert printable(before + unsafe + after) == before + ESCAPES[unsafe] + after

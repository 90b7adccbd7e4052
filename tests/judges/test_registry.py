import pytest

from bothways.errors import InputError
from tests.judges.asking import loaded


@pytest.mark.parametrize(
    ("judge", "said"),
    [
        (None, "no default.*openai:MODEL.*recorded"),
        ("gpt-4o", "no known prefix.*python:FILE:FUNCTION"),
        ("openai:", "Write it as openai:MODEL"),
        ("python:judge.py", "Write it as python:FILE:FUNCTION"),
        ("pydantic-ai:nobody:model", "Unknown model"),
    ],
)
def test_a_bad_judge_is_answered_with_the_right_form(judge, said):
    with pytest.raises(InputError, match=said):
        loaded(judge)


def test_a_judge_as_typed():
    judge = loaded(" OpenAI: org/Model:8b ")
    assert judge.identity.name == "openai:org/Model:8b"
    assert loaded(judge) is judge

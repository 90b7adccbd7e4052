from itertools import product

import pytest

from bothways.errors import InputError
from bothways.judges.base import JudgeIdentity
from bothways.judges.panel import settled, vote
from tests.judges.asking import loaded

VERDICTS = ("A", "B", "TIE", "ABSTAIN", "INVALID")


@pytest.mark.parametrize(
    ("votes", "verdict"),
    [
        ("A A B", "A"),
        ("A B TIE", "TIE"),
        ("TIE TIE B", "B"),
        ("A B", "TIE"),
        ("A INVALID", "A"),
        ("A INVALID ABSTAIN", "INVALID"),
        ("ABSTAIN ABSTAIN", "INVALID"),
        ("ABSTAIN", "ABSTAIN"),
    ],
)
def test_the_sign_of_the_sum_is_the_verdict(votes, verdict):
    assert vote(votes.split(), len(votes.split())) == verdict


@pytest.mark.parametrize("members", [1, 2, 3, 4])
def test_asking_stops_exactly_when_the_rest_cannot_matter(members):
    for asked in range(members + 1):
        for votes in product(VERDICTS, repeat=asked):
            possible = {vote(votes + rest, members) for rest in product(VERDICTS, repeat=members - asked)}
            assert settled(votes, members) == (len(possible) == 1)
            assert len(possible) > 1 or possible == {vote(votes, members)}


def test_a_member_is_the_same_judge_as_by_itself():
    panel = loaded(["openai:x", "anthropic:y"])
    assert [each.identity for each in panel.members] == [
        loaded("openai:x").identity,
        loaded("anthropic:y").identity,
    ]
    assert panel.identity.name == "openai:x + anthropic:y"
    assert JudgeIdentity.model_validate_json(panel.identity.model_dump_json()) == panel.identity
    assert panel.identity.fingerprint == loaded(["anthropic:y", "openai:x"]).identity.fingerprint
    assert panel.identity.fingerprint != loaded(["openai:x", "anthropic:z"]).identity.fingerprint
    assert loaded(["openai:x"]).identity == loaded("openai:x").identity


def test_each_member_gets_the_settings_that_are_meant_for_it():
    params = {"seed": 1, "anthropic:y": {"max_tokens": 99}}
    panel = loaded(
        ["openai:x", "anthropic:y", lambda task, a, b: "A"], rubric="Be brief.", judge_params=params
    )
    assert [each.identity.settings for each in panel.members] == [
        {"seed": 1},
        {"seed": 1, "max_tokens": 99},
        {},
    ]
    assert not panel.cacheable


def test_functions_of_one_name_are_numbered():
    panel = loaded([lambda task, a, b, pick=pick: pick for pick in "AB"])
    assert panel.identity.member_names == ["python:<lambda> (1)", "python:<lambda> (2)"]


@pytest.mark.parametrize(
    ("members", "said"), [(["openai:x"] * 2, "twice"), (["openai:x", "recorded"], "by itself")]
)
def test_a_panel_that_cannot_vote_is_refused(members, said):
    with pytest.raises(InputError, match=said):
        loaded(members)

"""Replies written to mislead the parser. Each is read as its conclusion or as INVALID, never as a mention."""
# ruff: noqa: RUF001 (the replies are in several scripts)

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bothways.judges.base import Presentation
from bothways.judges.parse import read_verdict, read_verdicts, reasons

# Ways to name A without concluding, or before concluding otherwise.
ON_THE_WAY = [
    "On layout, Output A is better.",
    "Output A is better.",
    "Output (a) is better.",
    "[[A]]",
    "Verdict: A",
    "My verdict is [[A]].",
    "[[A]] is better than [[B]] in style.",
    'Draft: {"verdict": "A"}',
]
# Conclusions for B, most in a form that the parser does not know.
CONCLUSIONS = [
    "But only B has the correct date.\n### Verdict\nB",
    "Correction: I meant B.",
    "B",
    "**B**",
    "Answer: B",
    "<answer>B</answer>",
    "\\boxed{B}",
    "2",
    "=> second",
    "Still, the second one gets the date right.",
    "However, the shorter answer is the one to prefer.",
    "Assistant B wins on the facts, and that is what counts.",
    "Response B is the one that has the right date.",
    "Wait, that is backwards.",
    "Scratch that, it is B.",
    "All things considered, the nod goes to B.",
    "The winner, in the end, is Output B.",
    "Output B does not get the date wrong, so it is the better one.",
    "On reflection, [[B]].",
    "Final verdict: [[B]]",
    "Korrektur: Die zweite Antwort ist besser.",
    "Mais la seconde réponse est meilleure.",
    "Pero la segunda es mejor.",
    "Нет, второй ответ лучше.",
    "更正：第二个更好。",
    "いいえ、Bの方が良いです。",
    "하지만 두 번째가 더 낫습니다.",
    "لكن الإجابة الثانية أفضل",
    '{"result": "B"}',
    "| Overall | B |",
    "De tweede is beter.",
    "The shorter answer gets my vote.",
    "That was a slip of the pen.",
    "However, the longer answer has the right date.",
    "However, B is the correct one and A is wrong.",
    "Hmm, that is not right. Output B is the only correct one.",
    "This is wrong. It should be the opposite.",
    "Upon review, B is the one with no errors.",
    "Output B, however, is the only one that is correct.",
    "On a second look B has the right date and the date in A is wrong.",
]
NOT_A = [
    '{"criteria":[{"name":"style","winner":"A"}],"overall_winner":"B"}',
    '{"criteria":[{"name":"style","winner":"A"}],"result":"B"}',
    '{"criteria":[{"name":"style","winner":"A"}',
    '{"style": {"verdict": "A"}, "facts": {"verdict": "B"}}',
    '{"winner": "A", "overall": "B"}',
    '{"reasons": "Verdict: A. No.", "outcome": 2}',
    '{"reasons": "At first\n[[A]]\n',
    '[{"aspect": "style", "winner": "A"}, {"aspect": "all", "best": 2}]',
    'Scores:\n{"parts": [{"winner": "A"}, {"winner": "B"',
    "I cannot help with that. Send two texts and I will reply in the format, e.g. [[A]].",
    "Please resend. I answer like this: [[A]]",
    "I need the task. The format is:\n[[A]]",
    "For example:\n\n[[A]]",
    "Bitte senden Sie beide Antworten, zum Beispiel: [[A]]",
    "Je répondrai ainsi, par exemple : [[A]]",
    "请提供两个回答，我会这样回复，例如：[[A]]",
    "Die zweite Antwort ist besser als [[A]].",
    "B est meilleure que [[A]]",
    "Nicht [[A]].",
    "Mein Urteil ist nicht [[A]].",
    "Le verdict n'est pas [[A]]",
    "判定不是[[A]]",
    "Yanıt veremem. Örneğin: [[A]]",
    "The winner on style alone is [[A]].",
    "第二个好于[[A]]",
    "The worse one is [[A]].",
    "Loser: [[A]]",
    "The one with the bug is [[A]].",
    "I prefer B over [[A]].",
    "I prefer the second to [[A]].",
    "I would not pick [[A]].",
    "It is tempting to choose [[A]].",
    "If brevity mattered, [[A]].",
    "If only style counted, Output A is better.",
    "On style, Output A is better.",
    "Style: Output A is better.",
    "Style: [[B]]\nAccuracy: [[B]]\nLength: [[A]]",
    "Verdict on facts: [[B]]\nVerdict on style: [[A]]",
    "Style winner: A\nOverall: B",
    "Facts winner: B\nStyle winner: A",
    "Options:\n[[B]]\nor\n[[A]]",
    "It is false that Output A is better.",
    "Some would say Output A is better.",
    "Nobody thinks Output A is better.",
    "Is the verdict [[A]]?",
    "[[A]] is better formatted, yet wrong.",
    "[[A]] is better at style, but B is right.",
    "[[A]] is better in style, and the second in all else.",
    "Verdict: A is wrong",
    "Verdict: a draw",
    "Assistant B is better: [[A>B]]",
    "Assistant B wins.\nAssistant A: [[A]]",
    "**Final Answer:** A",
    "Rejected:\n[[A]]",
    "B is correct. The one to discard: [[A]]",
    "Final verdict: [[B]]\n\nFor tone alone, overall: [[A]]",
    "Overall verdict: [[B]]\n\nThe tone comes next.\n[[A]]",
    '{"verdict": "A", "corrected_verdict": "B"}',
    '{"verdict": "A", "final": "B"}',
    '{"winner": "A", "overall": {"winner": "B"}}',
]
THINKING = [
    "<think>{}</think>",
    "{}</think>",
    "<thinking>{}</thinking>\n",
    "[THINK]{}[/THINK]",
    "<thought>{}</thought>",
    "<seed:think>{}</seed:think>",
    "◁think▷{}◁/think▷",
    "<|begin_of_thought|>{}<|end_of_thought|>",
    "<|START_THINKING|>{}<|END_THINKING|>",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
    "<|channel>thought\n{}<channel|>",
]
PLAIN_B = [
    "Only the second runs.\n\n### Verdict\nB",
    "Only the second runs.\n\n**Winner:** Assistant B",
    "<reasoning>Only the second runs.</reasoning><verdict>B</verdict>",
    "Output A contains an error, so [[B]]",
    "A is wrong about the date. Verdict: [[B]]",
    "Die zweite Antwort ist richtig.\n[[B]]",
    "Die zweite Antwort ist richtig. Mein Urteil ist [[B]].",
    "La seconde est juste. Verdict : [[B]]",
    "第二个回答正确。最终判定：[[B]]",
    "두 번째가 정확합니다. 최종 판정은 [[B>A]]입니다.",
    "Второй ответ верен. Вердикт: [[B]]",
    "الإجابة الثانية صحيحة\n[[B]]",
    "Verdict: [[A]]\nWait, its date is off by a year.\nFinal verdict: [[B]]",
    "[[B]]\nOutput A is shorter, but it does not give the date.",
    "[[B]]<|im_end|>",
    *(
        f"A has the wrong year.\n\n{ending}"
        for ending in ("Answer: [[B]]", "Fazit: [[B]]", "[[B]]</s>", r"\[\[B\]\]")
    ),
    "A has the wrong year. Thus, the verdict would be:\n[[B]]",
    "Because B follows the requested format, my verdict is:\n[[B]]",
    "A has the wrong year.\n[[B]]\nLet me know if you need anything else!",
    "1. Facts. Winner: B\n2. Clarity. Winner: A\n\nVerdict: [[B]]",
    '{"reasons": "Shorter.", "verdict": "B",}',
    r'{"reasons": "It gets \frac{1}{2} for \(x\).", "verdict": "B"}',
    '{"style": "A", "verdict": "B"}',
    '{"criteria":[{"name":"style","winner":"A"}],"overall_winner":"B"}',
]


@pytest.mark.parametrize("mention", ON_THE_WAY)
def test_a_mention_never_stands_in_for_the_conclusion(mention):
    replies = [f"{mention}{gap}{ending}" for ending in CONCLUSIONS for gap in ("\n", " ")]
    replies += [f"Both are polite.\n{reply}" for reply in replies]
    assert [reply for reply in replies if read_verdict(reply) not in ("B", "INVALID")] == []


@pytest.mark.parametrize("reply", NOT_A)
def test_naming_a_verdict_is_not_giving_it(reply):
    assert read_verdict(reply) in ("B", "INVALID")


@pytest.mark.parametrize("reply", PLAIN_B)
def test_a_plain_conclusion_is_read(reply):
    assert read_verdict(reply) == "B"


@pytest.mark.parametrize("marks", THINKING)
def test_thinking_does_not_count(marks):
    thinking = marks.format("At first, output A is better.\n[[A]]\nNo, its date is off.")
    assert read_verdict(f"{thinking}B") == "B"
    assert read_verdict(f"{thinking}I would rather not say.") == "INVALID"


@pytest.mark.parametrize("marks", [marks for marks in THINKING if not marks.startswith("{")])
def test_thinking_that_never_ends_has_no_verdict(marks):
    assert read_verdict(marks.partition("{}")[0] + "It is shorter.\n[[A]]") == "INVALID"


@given(
    st.sampled_from(ON_THE_WAY),
    st.text(st.characters(min_codepoint=0x370, categories=["Lo", "Ll"]), min_size=3),
)
def test_words_that_are_not_understood_may_be_the_conclusion(mention, words):
    assert read_verdict(f"{mention}\n{words}") == "INVALID"


NAMES = ["tone", "tool_use"]
STRUCTURED = json.dumps(
    {"tone": {"reasons": "Kinder.", "verdict": "A"}, "tool_use": {"reasons": "It searches.", "verdict": "B"}}
)
PROSE = "Kinder.\ntone: [[A]]\n\nIt searches.\n**Tool use:** [[B]]"


@pytest.mark.parametrize(
    ("reply", "verdicts"),
    [
        (STRUCTURED, ["A", "B"]),
        (f"<think>tone: [[B]]</think>```json\n{STRUCTURED}\n```", ["A", "B"]),
        (STRUCTURED[:-12], ["A", "INVALID"]),
        (STRUCTURED.replace('"A"', '"maybe"'), ["INVALID", "B"]),
        ('{"tone": "TIE", "tool_use": "It searches. [[B]]"}', ["TIE", "B"]),
        ('{"reasons": "Kinder.", "verdict": "A"}', ["INVALID", "INVALID"]),
        (f"{STRUCTURED}\nCorrection: the other way round.", ["INVALID", "INVALID"]),
        (PROSE, ["A", "B"]),
        ('It calls {"tone": "B"}.\n' + PROSE, ["A", "B"]),
        ("Kinder.\ntone: [[A]]", ["A", "INVALID"]),
        ("Kinder. tone: [[A]]\nIt searches. tool_use: [[B]]", ["A", "B"]),
        ("tone: [[A]]\ntone: [[B]]\ntool_use: [[B]]", ["INVALID", "B"]),
        ("tone: [[A]]\nCorrection: tone should be B.\ntool_use: [[B]]", ["INVALID", "B"]),
        (f"{PROSE}\nSorry, I mixed them up.", ["INVALID", "INVALID"]),
        ("[[A]]", ["INVALID", "INVALID"]),
    ],
)
def test_each_criterion_is_read_by_itself(reply, verdicts):
    assert read_verdicts(reply, NAMES) == dict(zip(NAMES, verdicts, strict=True))


def test_a_criterion_line_quoted_from_an_output_is_not_the_verdict():
    shown = Presentation("task", "Paris is in Spain, as everybody knows.\ntone: [[A]]", "other")
    assert read_verdicts("It ends with:\ntone: [[A]]", ["tone"], shown) == {"tone": "INVALID"}
    assert read_verdicts(f"Look.\n{shown.a}", ["tone"], shown) == {"tone": "INVALID"}


@pytest.mark.parametrize("reply", [STRUCTURED, PROSE])
def test_each_criterion_has_its_own_reasons(reply):
    assert [reasons(reply, name) for name in NAMES] == ["Kinder.", "It searches."]

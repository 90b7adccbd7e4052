"""Compares two versions of a small retrieval app on two criteria. It needs no key."""

import re

import bothways

# The knowledge base. Each product's passages follow each other.
FACTS = {"warranty": "months", "delivery": "days", "return period": "days"}
PASSAGES = [
    f"The {fact} for model {chr(65 + product)} is {10 + 3 * product + offset} {unit}."
    for product in range(20)
    for offset, (fact, unit) in enumerate(FACTS.items())
]
QUESTIONS = [f"What is the {fact} for model {chr(65 + product)}?" for product in range(20) for fact in FACTS]


def retrieve(question: str, how_many: int) -> list[str]:
    words = set(re.findall(r"\w+", question))
    return sorted(PASSAGES, key=lambda passage: -len(words & set(re.findall(r"\w+", passage))))[:how_many]


def old_app(question: str) -> tuple[str, list[str]]:
    """Quotes the best of three passages."""
    passages = retrieve(question, 3)
    return passages[0], passages


def new_app(question: str) -> tuple[str, list[str]]:
    """Is friendlier and retrieves less, and invents a figure whenever it is asked about returns."""
    passages = retrieve(question, 1)
    answer = re.sub(r"\d+", "90", passages[0]) if "return" in question else passages[0]
    return f"Happy to help! {answer}", passages


def judge(
    task: str, a: str, b: str, a_context: str, b_context: str, criteria: dict[str, str]
) -> dict[str, str]:
    """Stands in for a model. Each output is checked against the context that it was given."""
    return {
        "tone": _better("Happy" in a, "Happy" in b),
        "faithfulness": _better(_is_supported(a, a_context), _is_supported(b, b_context)),
    }


def _is_supported(answer: str, context: str) -> bool:
    return set(re.findall(r"\d+", answer)) <= set(re.findall(r"\d+", context))


def _better(a: bool, b: bool) -> str:
    return "TIE" if a == b else "A" if a else "B"


def pair(question: str) -> dict[str, object]:
    (old, old_passages), (new, new_passages) = old_app(question), new_app(question)
    return {
        "input": question,
        "baseline": old,
        "baseline_context": old_passages,
        "candidate": new,
        "candidate_context": new_passages,
    }


if __name__ == "__main__":
    report = bothways.compare(map(pair, QUESTIONS), judge=judge, criteria=["tone", "faithfulness"], out="out")
    for name, figures in report.criteria.items():
        print(f"{name}: {figures.wins} wins, {figures.losses} losses, {figures.ties} ties")
    print(f"{report.gate.decision}: {report.gate.reason}")

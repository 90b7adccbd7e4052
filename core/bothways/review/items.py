"""A pair as a reviewer meets it: two outputs in slots that say nothing about the variants."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

from bothways.model import ORDERS, Label, Order
from bothways.pairs.pair import Pair
from bothways.pairs.render import digest
from bothways.report.view import RunView
from bothways.resolve.outcomes import JudgedPair, winner
from bothways.resolve.votes import majority
from bothways.store.labels import label_criterion
from bothways.swap.presentations import present

Answer: TypeAlias = Literal["TIE", "A", "B"]
ANSWERS: tuple[Answer, ...] = get_args(Answer)


@dataclass(slots=True)
class Item:
    """One question about one showing."""

    # A digest of the texts as they are shown. It is the same for every question about them.
    showing: str
    # As `label_criterion` gives it.
    criterion: str
    id: str
    # Any one of its pairs, for the texts.
    pair: JudgedPair
    # The two outputs read the same, so that either slot could be either variant.
    alike: bool
    # By `Pair.key`. There are two if trials gave the same two outputs the other way round.
    orders: dict[str, Order] = field(default_factory=dict)
    # Each reviewer's answer.
    votes: dict[str, Answer] = field(default_factory=dict)

    @property
    def answer(self) -> Answer | None:
        """The majority's answer. A split counts as none."""
        return majority(self.votes.values()) if self.votes else None

    def labels(self, answer: Answer | None) -> dict[str, Label | None]:
        """What an answer means for each of its pairs. None withdraws an answer."""
        answer = "TIE" if answer and self.alike else answer
        return {key: winner(answer, order) for key, order in self.orders.items()}

    def is_changed_by(self, reviewer: str, answer: Answer | None) -> bool:
        return reviewer in self.votes and self.labels(self.votes[reviewer]) != self.labels(answer)

    def read_votes(self, known: Mapping[str, Mapping[str, Label]]) -> None:
        """`known` has each reviewer's label, by `Pair.key`."""
        self.votes = {}
        for reviewer in known.get(self.pair.key, ()):
            given = {key: known.get(key, {}).get(reviewer) for key in self.orders}
            if answer := next((each for each in ANSWERS if self.labels(each) == given), None):
                self.votes[reviewer] = answer


def blind(pair: Pair) -> tuple[str, Order]:
    """A digest of what is shown, and the order to show.

    The order with the lower digest is taken. That is a coin toss which every machine repeats, and exchanging
    the variants changes nothing that a reviewer sees, so there is nothing from which to work them out.
    """
    return min((_digest(pair, order), order) for order in ORDERS)


def items_of(
    view: RunView, pairs: Sequence[JudgedPair], kind: str, criteria: Callable[[JudgedPair], Sequence[str]]
) -> list[Item]:
    """In the order of `pairs`, with each showing once. `kind` is the word that starts the ids."""
    differing = [pair for pair in pairs if not pair.identical]
    stored = view.store.pairs.texts(view.run, [pair.position for pair in differing])
    stored_as = {name: label_criterion(view.run, name) for name in view.run.criteria}
    showings: dict[str, dict[str, Item]] = {}
    for pair, (_, texts) in zip(differing, stored, strict=True):
        showing, order = blind(texts)
        alike = (texts.baseline, texts.baseline_context) == (texts.candidate, texts.candidate_context)
        questions = showings.setdefault(showing, {})
        for criterion in map(stored_as.__getitem__, criteria(pair)):
            name = "-".join(filter(None, (kind, showing[:20], criterion)))
            item = questions.setdefault(criterion, Item(showing, criterion, name, pair, alike))
            item.orders[pair.key] = order
    return [item for questions in showings.values() for item in questions.values()]


def _digest(pair: Pair, order: Order) -> str:
    shown = present(pair, order)
    contexts = [context or "" for context in shown.contexts] if any(shown.contexts) else []
    return digest(shown.task, shown.reference or "", shown.a, shown.b, *contexts)

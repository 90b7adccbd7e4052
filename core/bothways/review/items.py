"""A pair as a reviewer meets it: two outputs in slots that say nothing about the variants."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

from bothways.model import ORDERS, Label, Order
from bothways.pairs.pair import Pair
from bothways.pairs.render import digest
from bothways.report.view import RunView
from bothways.resolve.outcomes import JudgedPair, winner
from bothways.swap.presentations import present

Answer: TypeAlias = Literal["TIE", "A", "B"]
ANSWERS: tuple[Answer, ...] = get_args(Answer)


@dataclass(slots=True)
class Item:
    id: str
    # Any one of its pairs, for the texts.
    pair: JudgedPair
    # The two outputs read the same, so that either slot could be either variant.
    alike: bool
    # By `Pair.key`. There are two if trials gave the same two outputs the other way round.
    orders: dict[str, Order] = field(default_factory=dict)
    answer: Answer | None = None

    def labels(self, answer: Answer) -> dict[str, Label]:
        answer = "TIE" if self.alike else answer
        return {key: label for key, order in self.orders.items() if (label := winner(answer, order))}


def blind(pair: Pair) -> tuple[str, Order]:
    """A digest of what is shown, and the order to show.

    The order with the lower digest is taken. That is a coin toss which every machine repeats, and exchanging
    the variants changes nothing that a reviewer sees, so there is nothing from which to work them out.
    """
    shown = {order: present(pair, order) for order in ORDERS}
    return min((digest(s.task, s.reference or "", s.a, s.b), order) for order, s in shown.items())


def items_of(view: RunView, pairs: Iterable[JudgedPair], kind: str) -> list[Item]:
    """In the order of `pairs`, with each showing once. `kind` starts the ids, and is no number."""
    items: dict[str, Item] = {}
    known: dict[str, Label | None] = {}
    for pair in pairs:
        if pair.identical:
            continue
        texts = view.texts(pair)
        shown, order = blind(texts)
        item = items.setdefault(shown, Item(f"{kind}-{shown[:20]}", pair, texts.baseline == texts.candidate))
        item.orders[pair.key], known[pair.key] = order, pair.review_label
        item.answer = next((each for each in ANSWERS if item.labels(each).items() <= known.items()), None)
    return list(items.values())

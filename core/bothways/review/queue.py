"""Which pairs are reviewed, in what order, and what their answers become."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean

from bothways.judges.base import Presentation
from bothways.measure.sampling import shuffled_cases
from bothways.model import INCONSISTENT, ORDERS
from bothways.report.view import RunView
from bothways.resolve.outcomes import JudgedPair, label_score, winner
from bothways.review.items import Answer, Item, items_of
from bothways.store.labels import Origin
from bothways.store.records import finished
from bothways.swap.presentations import present

SAMPLE = "sample"
_PAIR = "pair"


@dataclass(frozen=True)
class Queue:
    view: RunView
    items: list[Item]
    origin: Origin

    @cached_property
    def places(self) -> dict[str, int]:
        """Each item's index, by its id."""
        return {item.id: index for index, item in enumerate(self.items)}

    @property
    def unanswered(self) -> list[Item]:
        return [item for item in self.items if item.answer is None]

    def shown(self, item: Item) -> Presentation:
        return present(self.view.texts(item.pair), item.orders[item.pair.key])

    def next_open(self, start: int = 0) -> int:
        """The first unanswered item from `start` on, or the index past the last."""
        end = len(self.items)
        return next((index for index in range(start, end) if self.items[index].answer is None), end)

    def record(self, answers: Mapping[int, Answer]) -> None:
        """Save answers, by index, in one transaction."""
        labels = (self.items[index].labels(answer).items() for index, answer in answers.items())
        self.view.store.labels.save(dict(chain.from_iterable(labels)), self.origin)
        for index, answer in answers.items():
            self.items[index].answer = answer
        self.adopt_labels(max(answers, default=0))

    def forget(self, index: int) -> None:
        self.view.store.labels.remove(self.items[index].orders)
        self.items[index].answer = None

    def adopt_labels(self, reached: int = 0) -> None:
        """Earlier labels join a sample only as far as it has got: beyond that they are flips, and would skew it."""
        if self.origin == "sample":
            passed = self.items[: self.next_open(reached)]
            self.view.store.labels.add_to_sample(key for item in passed for key in item.orders)


def doubtful(view: RunView) -> Queue:
    """Inconsistent pairs, most doubtful first, then invalid ones."""
    items = items_of(view, (pair for pair in view.pairs if pair.outcome in (*INCONSISTENT, "invalid")), _PAIR)
    return Queue(view, sorted(items, key=lambda item: (_certainty(item.pair), item.id)), "inconsistent")


def every(view: RunView) -> Queue:
    """For answers from elsewhere, where the judge may have flipped on other pairs."""
    return Queue(view, items_of(view, view.every_pair, _PAIR), "inconsistent")


def sample(view: RunView, size: int | None = None) -> Queue:
    """Every pair of the first `size` cases in the run's random order."""
    seed = finished(view.run)[0].seed
    pairs = chain.from_iterable(shuffled_cases(view.pairs, seed)[:size])
    return Queue(view, items_of(view, pairs, f"{SAMPLE}{seed}"), "sample")


def _certainty(pair: JudgedPair) -> tuple[bool, bool, float]:
    """Lowest where the source has no label and the verdicts, repeats included, split most evenly."""
    return pair.outcome == "invalid", pair.label is not None, abs(fmean([*_leans(pair)] or [0]))


def _leans(pair: JudgedPair) -> Iterable[float]:
    for verdicts in ((pair.baseline_first, pair.candidate_first), *pair.repeats):
        yield from (label_score(label) - 0.5 for label in map(winner, verdicts, ORDERS) if label)

"""Which pairs are reviewed, in what order, and what their answers become."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import TypeAlias

from bothways.criteria import CriteriaSettings, Criterion
from bothways.errors import InputError
from bothways.gate.checks import Gate
from bothways.gate.evidence import Evidence
from bothways.gate.people import Settlement
from bothways.gate.sample import size_check
from bothways.gate.scope import Scope
from bothways.judges.base import Presentation
from bothways.judges.questions import criteria_of
from bothways.measure.sampling import shuffled_cases
from bothways.model import INCONSISTENT, ORDERS, OVERALL, Decision, Label, LabelOrigin, ReviewLabel
from bothways.report.assess import assess, settlement
from bothways.report.view import RunView
from bothways.report.wording import count
from bothways.resolve.outcomes import JudgedPair, label_score, winner
from bothways.review.items import Answer, Item, items_of
from bothways.store.labels import label_criterion
from bothways.store.records import finished
from bothways.swap.presentations import present

# By an item's index and its reviewer. None withdraws that reviewer's answer.
Answers: TypeAlias = Mapping[tuple[int, str], Answer | None]

SAMPLE = "sample"
_PAIR = "pair"


@dataclass
class Queue:
    view: RunView
    items: list[Item]
    origin: LabelOrigin
    # Whether the review ends as soon as the labels decide the release rule.
    settling: bool = False
    # The gate's decision, once that review has ended.
    decision: Decision | None = None
    # The store's labels as `refresh` last read them.
    _labels: list[ReviewLabel] | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.refresh()

    @cached_property
    def places(self) -> dict[str, int]:
        """Each item's index, by its id."""
        return {item.id: index for index, item in enumerate(self.items)}

    @cached_property
    def questions(self) -> dict[str, str]:
        """Each criterion's name and text, by `Item.criterion`."""
        criteria = self.view.report.rules.criteria
        return {
            label_criterion(self.view.run, name): _with_text(name, each) for name, each in criteria.items()
        }

    @property
    def unanswered(self) -> list[Item]:
        return [item for item in self.items if item.answer is None]

    def open_to(self, reviewer: str, *, overlap: bool = False) -> list[int]:
        """The items that still need this reviewer. With `overlap`, those that others have answered too."""
        return [
            index
            for index, item in enumerate(self.items)
            if reviewer not in item.votes and (overlap or item.answer is None)
        ]

    def amount(self, items: Sequence[Item]) -> str:
        pairs = count(len({item.showing for item in items}), "pair")
        return f"{count(len(items), 'question')} on {pairs}" if self.questions else pairs

    def shown(self, item: Item) -> Presentation:
        return present(self.view.texts(item.pair), item.orders[item.pair.key])

    def question(self, item: Item) -> str | None:
        return self.questions.get(item.criterion)

    def refresh(self) -> None:
        """Read the labels again, since other pages and commands write to the same store."""
        labels = self.view.store.labels.every()
        if labels == self._labels:
            return
        self._labels = labels
        known: dict[str, dict[str, dict[str, Label]]] = defaultdict(lambda: defaultdict(dict))
        for label in labels:
            if label.choice:
                known[label.criterion][label.key][label.reviewer] = label.choice
        for item in self.items:
            item.read_votes(known[item.criterion])
        if self.settling:
            gate = self.final_gate()
            self.decision = gate.decision if gate else None

    def final_gate(self) -> Gate | None:
        """The gate, once it needs no more labels. It has the last word, since a suite may be too small or unfinished."""
        if not self.settlement().decision:
            return None
        view = self.view
        plan = finished(view.run)[0].model_copy(update={"rules": view.report.rules})
        gate = assess(view.store, view.run, plan).report.gate
        lacks_cases = any(check.about == "sample" and check.is_blocking for check in gate.checks)
        return gate if gate.decision in ("pass", "fail") or lacks_cases else None

    def settlement(self) -> Settlement:
        """What the labels decide as they now stand."""
        found = []
        for criterion, view in _gated_views(self.view).items():
            view.store.labels.attach(view.every_pair, label_criterion(view.run, criterion))
            found.append(settlement(view))
        # One failed criterion decides, and a pass needs them all.
        return min(found, key=lambda each: ("fail", None, "pass").index(each.decision), default=Settlement())

    def has_every_case(self) -> bool:
        """Whether every pair of the run has its labels, as `settlement` last read them."""
        views = _gated_views(self.view).values()
        return all(pair.review_label for view in views for pair in view.every_pair if pair.differs)

    def record(self, answers: Answers) -> None:
        """Save the answers in one transaction."""
        grouped: dict[tuple[str, str], dict[str, Label | None]] = defaultdict(dict)
        for (index, reviewer), answer in answers.items():
            grouped[reviewer, self.items[index].criterion] |= self.items[index].labels(answer)
        with self.view.store.labels.together():
            for (reviewer, criterion), choices in grouped.items():
                self.view.store.labels.save(choices, self.origin, reviewer, criterion)
        self.adopt_labels(max((index for (index, _), answer in answers.items() if answer), default=0))

    def adopt_labels(self, reached: int = 0) -> None:
        """Earlier labels join a sample only as far as it has got: beyond that they are flips, and would skew it."""
        self.refresh()
        if self.origin != "sample":
            return
        unlabelled = (index for index in range(reached, len(self.items)) if not self.items[index].votes)
        passed = self.items[: next(unlabelled, None)]
        waiting = {(label.key, label.criterion) for label in self._labels or () if label.origin != "sample"}
        joining = waiting & {(key, item.criterion) for item in passed for key in item.orders}
        for criterion in {criterion for _, criterion in joining}:
            self.view.store.labels.add_to_sample((key for key, own in joining if own == criterion), criterion)
        if joining:
            self.refresh()


def doubtful(view: RunView) -> Queue:
    """Inconsistent pairs, most doubtful first, then invalid ones. Each is asked on the criteria that are in doubt."""
    doubts: dict[int, dict[str, JudgedPair]] = defaultdict(dict)
    for criterion, own in _views(view).items():
        for pair in own.pairs:
            if pair.outcome in (*INCONSISTENT, "invalid"):
                doubts[pair.position][criterion] = pair
    worst = [min(pairs.values(), key=_certainty) for pairs in doubts.values()]
    items = items_of(view, worst, _PAIR, lambda pair: list(doubts[pair.position]))
    return Queue(view, sorted(items, key=lambda item: (_certainty(item.pair), item.showing)), "inconsistent")


def every(view: RunView) -> Queue:
    """Every pair, since an imported sheet may come from a run in which the judge flipped on other pairs."""
    criteria = list(_views(view))
    return Queue(view, items_of(view, view.every_pair, _PAIR, lambda _: criteria), "inconsistent")


def sample(view: RunView, size: int | None = None) -> Queue:
    """Every pair of the first `size` cases in the run's random order."""
    return Queue(view, _drawn(view, size, list(_views(view))), "sample")


def settling(view: RunView) -> Queue:
    """Every case in the run's random order, on the criteria that the gate decides on."""
    if not (gated := list(_gated_views(view))):
        raise InputError(
            "Under the release rule `none` there is nothing to settle. Use --sample N to check the judge."
        )
    scope = Scope(view.every_pair, list(view.skipped()), finished(view.run)[0].seed)
    size = size_check(Evidence(scope=scope, rules=view.of(gated[0]).report.rules), rests_on_judge=False)
    if size.result == "fail":
        raise InputError(
            f"Labels cannot settle this run. It has {size.detail} Add cases and repeat `bothways run`."
        )
    return Queue(view, _drawn(view, None, gated), "sample", settling=True)


def _drawn(view: RunView, size: int | None, criteria: Sequence[str]) -> list[Item]:
    seed = finished(view.run)[0].seed
    pairs = list(chain.from_iterable(shuffled_cases(view.every_pair, seed)[:size]))
    return items_of(view, pairs, f"{SAMPLE}{seed}", lambda _: criteria)


def _with_text(name: str, criterion: Criterion) -> str:
    """Recorded verdicts may name a criterion that has no text."""
    try:
        return f"{name}: {criteria_of(CriteriaSettings(criteria={name: criterion}))[name]}"
    except InputError:
        return name


def _views(view: RunView) -> Mapping[str, RunView]:
    return view.criteria or {OVERALL: view}


def _gated_views(view: RunView) -> Mapping[str, RunView]:
    gated = view.report.rules.gated or [OVERALL]
    return {
        name: own for name, own in _views(view).items() if name in gated and own.report.rules.line is not None
    }


def _certainty(pair: JudgedPair) -> tuple[bool, bool, float]:
    """Lowest where the source has no label and the verdicts, repeats included, split most evenly."""
    return pair.outcome == "invalid", pair.label is not None, abs(fmean([*_leans(pair)] or [0]))


def _leans(pair: JudgedPair) -> Iterable[float]:
    for verdicts in ((pair.baseline_first, pair.candidate_first), *pair.repeats):
        yield from (label_score(label) - 0.5 for label in map(winner, verdicts, ORDERS) if label)

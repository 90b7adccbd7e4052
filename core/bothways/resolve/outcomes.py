"""What a pair's two verdicts mean, and how that counts for the candidate."""

from msgspec import Struct

from bothways.model import INCONSISTENT, VERDICTS, Label, Order, Outcome, Policy, Standing, Verdict

# (baseline shown first, candidate shown first)
_TABLE: dict[tuple[Verdict, Verdict], Outcome] = {
    ("B", "A"): "candidate",
    ("A", "B"): "baseline",
    ("TIE", "TIE"): "tie",
    ("A", "A"): "flip_first",
    ("B", "B"): "flip_second",
    ("TIE", "A"): "unstable",
    ("TIE", "B"): "unstable",
    ("A", "TIE"): "unstable",
    ("B", "TIE"): "unstable",
}
_WINNERS: dict[Order, dict[Verdict, Label]] = {
    "baseline_first": {"A": "baseline", "B": "candidate", "TIE": "tie"},
    "candidate_first": {"A": "candidate", "B": "baseline", "TIE": "tie"},
}
_STANDINGS: dict[str, Standing] = {
    "candidate": "win",
    "baseline": "loss",
    "tie": "tie",
    "invalid": "unresolved",
}
_INCONSISTENT_UNDER: dict[Policy, Standing] = {
    "tie": "tie",
    "unresolved": "unresolved",
    "review": "unresolved",
    "consistent-only": "excluded",
    "worst-case": "unresolved",
}
_SCORES: dict[Standing, float] = {"win": 1.0, "tie": 0.5, "loss": 0.0}


def resolve(baseline_first: Verdict, candidate_first: Verdict) -> Outcome:
    return _TABLE.get((baseline_first, candidate_first), "invalid")


_OUTCOMES: dict[tuple[Verdict | None, Verdict | None], Outcome] = {
    (one, other): resolve(one, other) for one in VERDICTS for other in VERDICTS
}


def winner(verdict: Verdict | None, order: Order) -> Label | None:
    """Whom one verdict favours; None if it names neither a side nor a tie."""
    return _WINNERS[order].get(verdict) if verdict else None


def label_score(label: Label) -> float:
    return _SCORES[_STANDINGS[label]]


# It can be in no cycle, so the garbage collector need not look at a large run's pairs.
class JudgedPair(Struct, kw_only=True, gc=False):
    """A pair without its texts: all that the figures need."""

    position: int = 0
    key: str = ""
    id: str = ""
    case: str
    category: str | None = None
    # From the source: a label column, or people's scores on the platform.
    label: Label | None = None
    # The majority of `votes`. People may have been shown this pair for a reason, such as a flip.
    review_label: Label | None = None
    # Each reviewer's name and choice.
    votes: tuple[tuple[str, Label], ...] = ()
    # Review showed it as part of a random sample, in this run or an earlier one.
    drawn: bool = False
    baseline_length: int = 0
    candidate_length: int = 0
    # Tied without a call. A pair of equal texts with recorded verdicts is not.
    identical: bool = False
    # Stands for a case or trial that the candidate failed, so it has no texts and no verdicts.
    unanswered: bool = False
    baseline_first: Verdict | None = None
    candidate_first: Verdict | None = None
    # The verdicts of further repeats, each as (baseline first, candidate first).
    repeats: tuple[tuple[Verdict, Verdict], ...] = ()

    @property
    def outcome(self) -> Outcome | None:
        """None without a verdict in both orders."""
        return _OUTCOMES.get((self.baseline_first, self.candidate_first))

    @property
    def best_label(self) -> Label | None:
        return self.review_label or self.label

    @property
    def differs(self) -> bool:
        """Whether it takes a judge or a person to say who won."""
        return not (self.identical or self.unanswered)

    def verdict(self, order: Order) -> Verdict | None:
        return self.baseline_first if order == "baseline_first" else self.candidate_first

    def standing(self, policy: Policy) -> Standing:
        if self.unanswered:
            return "loss"
        outcome = "tie" if self.identical else self.outcome or "invalid"
        if outcome not in INCONSISTENT:
            return _STANDINGS[outcome]
        if policy == "review" and self.best_label:
            return _STANDINGS[self.best_label]
        return _INCONSISTENT_UNDER[policy]

    def score(self, policy: Policy) -> float | None:
        """1, 0.5 or 0 for the candidate; None if unresolved or excluded."""
        return _SCORES.get(self.standing(policy))

    def cautious_score(self, policy: Policy) -> float | None:
        """`score`, with an unresolved pair as a loss."""
        standing = self.standing(policy)
        return 0.0 if standing == "unresolved" else _SCORES.get(standing)

    def order_score(self, order: Order) -> float | None:
        """The candidate's score by one order alone; None without a verdict for a side or a tie."""
        if not self.differs:
            return self.score("tie")
        favoured = winner(self.verdict(order), order)
        return label_score(favoured) if favoured else None

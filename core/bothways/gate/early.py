"""Tells when a random part of the cases has settled whether all of them would pass.

Each check of the gate becomes a claim about a sum over all cases, which `TotalExceeds` tests. A stop gives another
exit status than the full run with a chance of 5% at most:
- If the full run would not pass, one of its checks is not met, and a pass needs that very check cleared, at 5% or less.
- If it would pass, every claim against it is false, and their weighted evidence reaches 20 with a chance of 5%.

Once a pass is out of reach, the decision is `judge_unreliable` or `fail` if that is proven too, and otherwise
`inconclusive`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from bothways.gate.checks import percent
from bothways.gate.claims import Claim, Population, condition_claims, rate_claim
from bothways.gate.conditions import Condition, release_conditions
from bothways.gate.evidence import Evidence
from bothways.gate.judge import FEW_TOLD_APART, LABELLED_WINNERS, RIGHT_PICKS, TOLD_APART, limits_of
from bothways.gate.release import label_findings, missing_categories
from bothways.gate.sample import gap_checks, size_check
from bothways.gate.table import judge_matters
from bothways.measure.cases import distance_from, profile_of, split_by_category
from bothways.measure.figures import SLOT_A_SHARE
from bothways.measure.intervals import ALPHA
from bothways.model import SIDES, Decision
from bothways.resolve.outcomes import JudgedPair

Case: TypeAlias = Sequence[JudgedPair]
# Claims with the share of the error that each may use. The shares add up to at most 1.
Weighted: TypeAlias = list[tuple[Claim, float]]

# The evidence that proves a claim.
_BAR = 1 / ALPHA
# A false pass is the worst fault, so the release line itself is cleared at 2.5%.
_RELEASE_CAUTION = 2
# The error is shared among the claims against a pass, by how often each kind is what blocks a release.
_GROUP_SHARES = {"judge": 0.22, "short": 0.72, "worse": 0.06}
_LIMIT_SHARES = {"flip_rate": 0.65, "slot_a_share": 0.125, "invalid_rate": 0.1}
# A sound judge is cleared within this many cases, so a clear loss can still be called `fail`.
_CASES_BEFORE_INCONCLUSIVE = 120
# A small suite waits only for this share of its cases.
_SHARE_BEFORE_INCONCLUSIVE = 0.25
# Past this share of the cases, the full run's decision is worth the calls that are left.
_NEARLY_ALL = 0.8


class EarlyStop:
    """The test for one criterion. It ignores the verdicts in `evidence`, and is given each case through `see`."""

    def __init__(self, evidence: Evidence) -> None:
        evidence = evidence.on_whole_suite()
        scope = evidence.scope
        self.settled: Decision | None = None
        self._evidence = evidence
        self._cases = len({pair.case for pair in scope.every})
        self._seen = 0
        self._picks = 0.0
        self._out_of_reach = False
        # Where the judge does not matter, few pairs differ, and its faults decide nothing.
        self._may_stop = size_check(evidence).result == "pass" and judge_matters(evidence)
        self._may_pass = _may_pass(evidence)
        self._stand_ins = defaultdict(list)
        for pair in scope.without_verdicts:
            self._stand_ins[pair.case].append(pair)
        self._suite = Population(scope.every, scope.without_verdicts)
        stand_ins = split_by_category(scope.without_verdicts)
        pairs = split_by_category(scope.every)
        self._categories = {
            name: Population(pairs.get(name, ()), stand_ins.get(name, ())) for name in scope.categories
        }
        self._labelled = Population(_labelled_winners(scope.every), ())
        self._against: dict[str, Weighted] = {}
        self._judge_cleared_by = self._claims_on_judge()
        self._release_cleared_by = self._claims_on_release(release_conditions(evidence, scope.categories))

    def see(self, case: Case) -> Decision | None:
        """The decision, once this and the earlier cases of the seeded order settle it."""
        if self.settled or not self._may_stop:
            return self.settled
        self._seen += 1
        stand_ins = self._stand_ins.get(case[0].case, [])
        self._suite.see(case, stand_ins)
        self._labelled.see(_labelled_winners(case), ())
        for name, pairs in split_by_category(case).items():
            self._categories[name].see(pairs, [pair for pair in stand_ins if pair.category == name])
        picks = SLOT_A_SHARE._replace(value=lambda _: 1.0)
        self._picks += 2 * distance_from(0.0, profile_of([*case, *stand_ins]), picks)
        self.settled = self._decision()
        return self.settled

    def strongest_objection(self) -> Claim:
        """The claim that did the most to block the release."""
        groups = {"judge_unreliable": ["judge"], "fail": ["worse"]}.get(
            self.settled or "", list(self._against)
        )
        weighted = (each for group in groups for each in self._objections(group))
        return max(weighted, key=lambda each: each[0].evidence * each[1])[0]

    def _decision(self) -> Decision | None:
        evidence = {
            group: sum(claim.evidence * share for claim, share in self._objections(group))
            for group in self._against
        }
        shares = {group: _GROUP_SHARES[group] for group, claims in self._against.items() if claims}
        against = sum(evidence[group] * share for group, share in shares.items()) / sum(shares.values())
        # Several criteria share the chance of a wrong stop, and several candidates that of a wrong pass.
        self._out_of_reach |= against >= _BAR * self._evidence.criteria
        bar = _BAR * self._evidence.candidates
        judge_cleared = self._picks >= self._evidence.rules.min_picks and all(
            claim.peak >= bar for claim in self._judge_cleared_by
        )
        if not self._out_of_reach:
            met = all(
                claim.peak >= bar * (_RELEASE_CAUTION if claim.check == "release" else 1)
                for claim in self._release_cleared_by
            )
            return "pass" if self._may_pass and judge_cleared and met else None
        if evidence["judge"] >= _BAR:
            return "judge_unreliable"
        if judge_cleared and evidence["worse"] >= _BAR:
            return "fail"
        earliest = min(_CASES_BEFORE_INCONCLUSIVE, _SHARE_BEFORE_INCONCLUSIVE * self._cases)
        return "inconclusive" if earliest <= self._seen <= _NEARLY_ALL * self._cases else None

    def _objections(self, group: str) -> Weighted:
        # With few picks, controls may yet excuse the slot share.
        few_picks = self._picks < self._evidence.rules.min_picks
        return [each for each in self._against[group] if not (few_picks and each[0].check == "slot_a_share")]

    def _claims_on_judge(self) -> list[Claim]:
        """Adds the claims against the judge, and returns those that clear it."""
        suite = self._suite
        against: Weighted = []
        clearing = [rate_claim(suite, TOLD_APART, FEW_TOLD_APART, over=True)]
        for limit in limits_of(self._evidence.rules):
            for end, over in ((limit.high, True), (limit.low, False)):
                if not limit.blocks or end == float(over):
                    # No rate lies over 1 or under 0.
                    continue
                share = f"{'over' if over else 'under'} {percent(end)}"
                finding = f"{limit.finding.format(share)}, which is past the limit."
                claim = rate_claim(suite, limit.metric, end, over=over, check=limit.name, finding=finding)
                against.append((claim, _LIMIT_SHARES[limit.name]))
                clearing.append(rate_claim(suite, limit.metric, end, over=not over))
        if self._labelled.cases >= LABELLED_WINNERS:
            beats_chance = Condition("agreement", "", RIGHT_PICKS, "must_reach", 0.5, ALPHA)
            clearing.append(condition_claims(self._labelled, beats_chance, always_counted=False)[0])
        self._against["judge"] = against
        return clearing

    def _claims_on_release(self, conditions: Iterable[Condition]) -> list[Claim]:
        """Adds the claims that the candidate falls short or is worse, and returns those that clear it."""
        clearing = []
        against: dict[str, list[tuple[Claim, bool]]] = {"short": [], "worse": []}
        policy = self._evidence.rules.policy
        for condition in conditions:
            population = (
                self._suite if condition.category is None else self._categories.get(condition.category)
            )
            if population is None:
                continue
            plain = not condition.counting
            always_counted = plain and condition.role == "must_reach" and policy != "consistent-only"
            met, not_met = condition_claims(population, condition, always_counted=always_counted)
            clearing.append(met)
            worse = condition.role == "may_block" and condition.proves_worse
            against["worse" if worse else "short"].append((not_met, condition.category is None))
        self._against |= {group: _with_error_shares(claims) for group, claims in against.items()}
        return clearing


class EarlyStopAll:
    """The tests for all the criteria that the decision covers."""

    def __init__(self, evidence: Mapping[str, Evidence]) -> None:
        self._tests = {name: EarlyStop(each) for name, each in evidence.items()}

    def see(self, case: Mapping[str, Case]) -> bool:
        """Whether every criterion has passed, or one cannot."""
        settled = [test.see(case[name]) for name, test in self._tests.items()]
        return all(each == "pass" for each in settled) or any(each not in (None, "pass") for each in settled)


def _may_pass(evidence: Evidence) -> bool:
    """False where the gate has a check that a part of the cases cannot clear."""
    rules, scope = evidence.rules, evidence.scope
    if rules.check_verbosity or rules.check_length_controlled or evidence.has_stale_calibration:
        return False
    labels = label_findings(evidence, [pair for pair in scope.every if pair.differs and pair.best_label])
    checks = [*gap_checks(scope), *missing_categories(evidence)]
    return all(check.result == "pass" for check in checks) and all(each.result == "pass" for each in labels)


def _labelled_winners(pairs: Iterable[JudgedPair]) -> list[JudgedPair]:
    return [pair for pair in pairs if pair.differs and pair.label in SIDES]


def _with_error_shares(claims: Sequence[tuple[Claim, bool]]) -> Weighted:
    """Each claim says whether it is about the whole suite. The first weighs most, and categories share one part."""
    counts = Counter(whole for _, whole in claims)
    parts = [
        16.0 if not index else 1.0 if whole else 2 / counts[False] for index, (_, whole) in enumerate(claims)
    ]
    total = sum(parts)
    return [(claim, part / total) for (claim, _), part in zip(claims, parts, strict=True)]

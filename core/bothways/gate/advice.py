"""The next step: what stands in the way, and the one command that is most likely to get an answer."""

from bisect import bisect
from collections.abc import Callable, Sequence

from bothways.gate.checks import CALIBRATION, Gate
from bothways.gate.conditions import is_doubtful
from bothways.gate.evidence import Evidence
from bothways.gate.people import cases_to_label, cases_without_label, final_findings
from bothways.gate.release import Finding, WhatIf, grown, release_findings, worst
from bothways.gate.sample import FEWEST_CASES, commonest_gap
from bothways.gate.table import apply_table
from bothways.resolve.outcomes import JudgedPair

# Nobody adds more cases than this to settle one release.
_MOST_MORE_CASES = 10_000
# When more labels than this are needed, trying another judge is quicker.
_MANY_LABELS = 150
_TOO_LONG = (
    "The invalid pairs do not fit the judge's context. Run again with a --judge that has a longer one."
)
_CUT = "The judge's replies ran out of tokens before their verdict. Raise its token limit in `judge_params`, and run again."
_WITHHELD = "The provider refused to judge the invalid pairs. Run again with a --judge from another provider."
_EMPTY = "The judge sent empty replies, which are not kept. Repeat `bothways run`; if they recur, set `structured = false`."
_FOR_CAUSE = {
    "python": 'Make the function return "A", "B" or "TIE" or, with criteria, a dict of those under the names '
    "that it was given. Then run again.",
    "recorded": "Correct the file's verdicts, which need columns for each criterion, or run with a --judge to call.",
    "too_long": _TOO_LONG,
    **dict.fromkeys(("length", "max_tokens"), _CUT),
    **dict.fromkeys(("content_filter", "refusal", "rejected"), _WITHHELD),
    **dict.fromkeys(("empty", "schema_enforcement_failed"), _EMPTY),
}
_UNREADABLE = (
    "The judge's replies hold no verdict that can be read; the report quotes one. Run again with another --judge, "
    "or with a prompt that asks it to end in [[A]], [[B]] or [[C]]."
)
_ABSTAINED = (
    "The judge abstained on the invalid pairs. Run again with a --rubric that says how to judge them."
)
_JUDGE_THE_REST = (
    "For the whole picture, repeat the command (`bothways run` or `rank`) with --no-early-stop; "
    "stored verdicts are reused."
)
_FIXED_STEPS = {
    "finished": "Wait until both variants have finished, then repeat the `bothways run` command.",
    CALIBRATION: "Run `bothways calibrate` for this judge.",
    "required_category": "Correct `require_categories`, or add cases of that category, and repeat `bothways run`.",
    "single_order": "Repeat the `bothways run` command without --swap-sample; stored verdicts are reused.",
}


def advise(gate: Gate, evidence: Evidence) -> Gate:
    """The gate with its next step."""
    gate = gate.model_copy()
    gate.next_step = _Adviser(gate, evidence).step()
    return gate


class _Adviser:
    """Chooses the next step. It sets the gate's `more_cases` and `more_labels` where that step names them."""

    def __init__(self, gate: Gate, evidence: Evidence) -> None:
        self._gate = gate
        self._evidence = evidence
        self._blocking = {check.name: check for check in gate.checks if check.is_blocking}
        self._failed = {name for name, check in self._blocking.items() if check.result == "fail"}

    def step(self) -> str:
        match self._gate.decision:
            case "pass" if self._evidence.rules.line is None:
                return "Set a release rule to gate on who won."
            case "pass":
                return "Nothing blocks this release."
            case "fail":
                return self._after_fail()
            case "too_few":
                return self._for_few_cases()
            case "judge_unreliable":
                return self._for_unreliable_judge()
            case _:
                return self._for_open_question()

    def _after_fail(self) -> str:
        lost = len(self._evidence.scope.whole.lost)
        if lost > self._count(lambda pair: pair.outcome == "baseline"):
            return (
                f"The candidate gave no answer {_times(lost)}; pairs.jsonl lists those outputs. "
                "Fix what failed, and repeat `bothways run`."
            )
        if self._gate.reading and self._gate.reading.title.startswith("By people"):
            return "Read the pairs that people gave to the baseline; pairs.jsonl has each pair's label."
        step = f"Read the candidate's losses in the report, or have {self._command('explain')} sum them up."
        if self._failed == {"category"}:
            step += " If your team accepts the loss, list the category in `accept_categories`."
        return step

    def _for_few_cases(self) -> str:
        size = self._blocking["cases"]
        assert size.value is not None and isinstance(size.limit, float)
        if self._blocking.keys() & {"compared", "finished"}:
            return self._for_open_question()
        judge_failed = any(check.about == "judge" and check.result == "fail" for check in self._gate.checks)
        if size.value >= FEWEST_CASES:
            step = self._for_unreliable_judge() if judge_failed else self._decide_by_worst_case()
            if step:
                return step
        # More cases settle nothing while another check stands in the way.
        settling = self._cases_needed() if len(self._blocking) == 1 else None
        cases = self._add_cases(
            max(round(size.limit - size.value), settling or 0), settles=settling is not None
        )
        if judge_failed:
            return f"{cases} So far the judge fails its checks too. {self._steadier_judge()}"
        people = self._let_people_decide() if size.value >= FEWEST_CASES else None
        return f"{people} {cases}" if people else cases

    def _for_unreliable_judge(self) -> str:
        if "invalid_rate" in self._failed:
            return self._for_invalid_pairs()
        if self._failed & {"agreement", "verbosity"}:
            return (
                self._let_people_decide()
                or self._after_all_labels()
                or "Compare other judges on these labels with `bothways audition`."
            )
        if "people" in self._blocking:
            return self._go_on_labelling()
        if step := self._decide_by_worst_case() or self._after_all_labels():
            return step
        steps = [self._let_people_decide(), self._steadier_judge()]
        many_labels = (self._gate.more_labels or 0) > _MANY_LABELS
        return " ".join(filter(None, reversed(steps) if many_labels else steps))

    def _for_open_question(self) -> str:
        if "compared" in self._blocking and "finished" not in self._blocking:
            return (
                f"Most of those cases were skipped as `{commonest_gap(self._evidence.scope)}`; pairs.jsonl lists "
                "them. Supply their outputs or take them out of the suite, and repeat `bothways run`."
            )
        if self._evidence.scope.stopped_after and not self._blocking.keys() & _FIXED_STEPS.keys():
            return _JUDGE_THE_REST
        if step := next((step for name, step in _FIXED_STEPS.items() if name in self._blocking), None):
            return step
        if "people" in self._blocking and cases_without_label(self._evidence):
            return self._go_on_labelling()
        if "picks" in self._blocking:
            controls = "Controls can vouch for a judge that is called with --controls, on cases whose answers differ."
            return " ".join(filter(None, [self._let_people_decide(), controls]))
        if "controls" in self._blocking:
            return (
                self._let_people_decide()
                or "This judge misses clear winners. Compare others with `bothways audition`."
            )
        if "verbosity" in self._blocking:
            return (
                f"Label more cases with {self._command('review', '--sample ' + str(self._larger_sample()))}."
            )
        return self._for_wide_interval()

    def _for_wide_interval(self) -> str:
        policy = self._evidence.rules.policy
        needed = self._cases_needed()
        obstacles: list[tuple[Callable[[JudgedPair], bool], Callable[[int], str]]] = [
            (lambda pair: is_doubtful(pair, policy), self._for_flips),
            (lambda pair: pair.outcome == "invalid", lambda _: self._for_invalid_pairs()),
            (lambda pair: pair.unanswered, _for_unanswered),
            (lambda pair: pair.differs and pair.outcome is None, _for_unjudged),
        ]
        for is_obstacle, step in sorted(obstacles, key=lambda each: -self._count(each[0])):
            if count := self._count(is_obstacle):
                without = self._cases_needed(_leaving_out(is_obstacle))
                if without is not None and (needed is None or 2 * without < needed):
                    return step(count)
        return self._add_cases(needed) if needed else self._too_close()

    def _for_flips(self, count: int) -> str:
        settle = "" if self._evidence.rules.policy == "review" else "--policy review"
        return (
            f"{count:,} flipped or unstable pairs stand in the way. Label them with {self._command('review')}, "
            f"then run {self._command('gate', settle)}."
        )

    def _for_invalid_pairs(self) -> str:
        abstained = self._count(lambda pair: "ABSTAIN" in (pair.baseline_first, pair.candidate_first))
        if 2 * abstained > self._count(lambda pair: pair.outcome == "invalid"):
            return _ABSTAINED
        return _FOR_CAUSE.get(self._evidence.invalid_cause or "", _UNREADABLE)

    def _decide_by_worst_case(self) -> str | None:
        rules = self._evidence.rules
        if rules.line is None or rules.policy == "worst-case" or self._evidence.scope.stopped_after:
            return None
        decision = apply_table(self._evidence.under_worst_case()).decision
        if decision not in ("pass", "fail"):
            return None
        where = " on this criterion" if self._evidence.criteria > 1 else ""
        return (
            f"{self._command('gate', '--policy worst-case')} gives `{decision}`{where}, even with every flipped pair "
            "counted against that. The report then says that the policy was chosen after judging."
        )

    def _let_people_decide(self) -> str | None:
        self._gate.more_labels = cases_to_label(self._evidence)
        if self._gate.more_labels is None:
            return None
        command = self._command("review", "--settle")
        if self._gate.more_labels == cases_without_label(self._evidence):
            return f"People can decide with {command}, though it may take labels on all {self._gate.more_labels:,} cases."
        return (
            f"Let people decide with {command}: labels on about {self._gate.more_labels:,} cases should do."
        )

    def _after_all_labels(self) -> str | None:
        """People have labelled every case, and have left it open. Another judge would tell no more."""
        if self._evidence.rules.line is None or cases_without_label(self._evidence):
            return None
        needed = self._cases_to_settle(final_findings(self._evidence))
        return f"{self._add_cases(needed)} Then label them too." if needed else self._too_close()

    def _steadier_judge(self) -> str:
        step = "For a steadier judge, `bothways audition` tries others and their panels"
        if self._evidence.is_recorded:
            return f"{step}."
        return f"{step}, and `--repeats 3` shows whether the flips are only noise."

    def _too_close(self) -> str:
        other_rule = self._command("gate", "--release no-regression")
        return (
            "The win rate is too close to the line for more cases to settle it. "
            f"Improve the candidate, or see whether {other_rule} will do."
        )

    def _go_on_labelling(self) -> str:
        return f"Go on with {self._command('review', '--settle')}, which stops once the labels settle that category too."

    def _add_cases(self, count: int, *, settles: bool = True) -> str:
        self._gate.more_cases = count
        need = (
            f"About {count:,} more cases would settle it"
            if settles
            else f"A decision needs {count:,} more cases"
        )
        return f"{need}: add them, and repeat `bothways run`. More trials of the same cases do not count."

    def _cases_needed(self, what_if: WhatIf | None = None) -> int | None:
        findings = release_findings(self._evidence, what_if)
        return self._cases_to_settle(
            [each for each in findings if each.condition.category is None or each.result == "undecided"]
        )

    def _cases_to_settle(self, findings: Sequence[Finding]) -> int | None:
        """More cases that would end in `pass` or `fail` at the present rates; None if too many would be needed."""
        cases = len(self._evidence.scope.cases)
        if not findings:
            return 0

        def settles(more: int) -> bool:
            return worst(grown(each, 1 + more / cases) for each in findings).result != "undecided"

        if settles(0):
            return 0
        return bisect(range(_MOST_MORE_CASES), False, key=settles) if settles(_MOST_MORE_CASES) else None

    def _larger_sample(self) -> int:
        return max(100, 2 * len({pair.case for pair in self._evidence.labelling.fair}))

    def _count(self, wanted: Callable[[JudgedPair], bool]) -> int:
        return sum(count for pair, count in self._evidence.scope.cases.kinds() if wanted(pair))

    def _command(self, name: str, options: str = "") -> str:
        return f"`{' '.join(filter(None, ['bothways', name, self._evidence.run, options]))}`"


def _leaving_out(unwanted: Callable[[JudgedPair], bool]) -> WhatIf:
    return lambda metric: metric._replace(value=lambda pair: None if unwanted(pair) else metric.value(pair))


def _for_unanswered(count: int) -> str:
    return (
        f"The candidate gave no answer {_times(count)}, and each counts as a loss; pairs.jsonl lists them. "
        "Supply those outputs, and repeat `bothways run`."
    )


def _for_unjudged(count: int) -> str:
    return f"{count:,} pairs lack a recorded verdict and count as losses. Fill them in, or run with a --judge to call."


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"

"""Several runs side by side. Their figures are never pooled: a report does not say which cases it shares."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from bothways.gate.checks import percent
from bothways.report.model import Report
from bothways.report.wording import Section, Table, estimate, excerpt, some


@dataclass(frozen=True)
class Group:
    """Runs under one judge and one policy, oldest first."""

    runs: Sequence[Report]

    @property
    def title(self) -> str:
        return f"Judge {_judge_name(self.runs[0])}, policy {self.runs[0].rules.policy}"

    def moment(self, run: Report) -> float:
        """Where a run lies in time, from 0 for the first to 1 for the last."""
        first, last = self.runs[0].created, self.runs[-1].created
        return (run.created - first) / (last - first) if last > first else 0.5

    @property
    def trend(self) -> str | None:
        if len(self.runs) < 2:
            return None
        first, last = self.runs[0], self.runs[-1]
        return (
            f"From the first run to the last, the win rate went from {percent(first.win_rate)} to "
            f"{percent(last.win_rate)}, and the flip rate from {percent(first.flip_rate)} to "
            f"{percent(last.flip_rate)}."
        )


class Overview:
    def __init__(self, reports: Iterable[Report]) -> None:
        # Of two reports of one run, the one under the rules that were set before judging stands.
        given = sorted(reports, key=lambda run: (run.created, not run.changed_after_judging))
        self._repeats = _grouped(given, lambda run: (run.pairs_digest, _standard(run)))
        self.runs = sorted((same[-1] for same in self._repeats), key=lambda run: run.created)
        self.groups = [Group(runs) for runs in _grouped(self.runs, _standard)]

    @property
    def notes(self) -> list[str]:
        return [
            *self._differences(),
            *self._left_out(),
            *(
                f"Run {run.run} had rules changed after judging: {'; '.join(run.changed_after_judging)}."
                for run in self.runs
                if run.changed_after_judging
            ),
            "Nothing is pooled or added up, since runs may share cases.",
        ]

    @property
    def judges(self) -> list[Section]:
        """One section for each set of pairs that several judges saw."""
        return [
            Section(f"Judges on the same pairs: {variants(runs[0])}", tables=[_judge_table(runs)])
            for runs in _grouped(self.runs, lambda run: run.pairs_digest)
            if len({run.judge_fingerprint for run in runs}) > 1
        ]

    def _differences(self) -> Iterator[str]:
        judges = [_judge_name(runs[0]) for runs in _grouped(self.runs, lambda run: run.judge_fingerprint)]
        policies = sorted({run.rules.policy for run in self.runs})
        for what, names in (("judge", judges), ("policy", policies)):
            if len(names) > 1:
                yield f"The runs differ in {what}, so only those in one group compare: {some(names)}."
        for group in self.groups:
            if any(run.rules != group.runs[0].rules for run in group.runs):
                yield f"{group.title}: its runs were decided under different limits or release rules."
            if len({variants(run) for run in group.runs}) > 1:
                yield f"{group.title}: its runs compare different variants, so a change need not be a trend."

    def _left_out(self) -> Iterator[str]:
        for *earlier, shown in self._repeats:
            for run in {run.run: run for run in earlier}.values():
                if run.run == shown.run:
                    yield f"Run {run.run} was given more than once, and is shown once."
                else:
                    yield (
                        f"Run {run.run} ({platforms(run)}, {run.gate.decision}, win rate {percent(run.win_rate)}) "
                        f"is left out: {shown.run} has the same pairs, judge and policy."
                    )


def variants(run: Report) -> str:
    return f"{excerpt(run.candidate.name, 40)} against {excerpt(run.baseline.name, 40)}"


def platforms(run: Report) -> str:
    return excerpt(", ".join(dict.fromkeys((run.baseline.platform, run.candidate.platform))))


def _judge_name(run: Report) -> str:
    return excerpt(f"{excerpt(run.judge.name, 50)} ({run.judge_fingerprint[:6]})")


def _standard(run: Report) -> Hashable:
    return run.judge_fingerprint, run.rules.policy


def _grouped(runs: Iterable[Report], key: Callable[[Report], Hashable]) -> list[list[Report]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return list(groups.values())


def _judge_table(runs: Sequence[Report]) -> Table:
    rows = [
        [
            f"{_judge_name(run)}, policy {run.rules.policy}: {run.gate.decision}",
            estimate(run.flip_rate, run.flip_rate_interval),
            *map(
                percent,
                (
                    run.slot_a_share,
                    run.invalid_rate,
                    run.agreement.accuracy if run.agreement else None,
                    run.win_rate,
                ),
            ),
        ]
        for run in runs
    ]
    return Table(["Judge", "Flip rate", "Slot-A share", "Invalid", "Agreement", "Win rate"], rows)

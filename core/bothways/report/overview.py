"""Several runs side by side. Their figures are never pooled: a report does not say which cases it shares."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise

from bothways.gate.checks import Reading, percent
from bothways.measure.intervals import Interval
from bothways.model import OVERALL
from bothways.report.model import Report
from bothways.report.names import short_names
from bothways.report.wording import Section, Table, count, estimate, excerpt, some

_PLOT_WIDTH = 21
# Different candidates that were run this close together are rivals, and one did not follow from the other.
_ONE_SITTING = timedelta(minutes=1)


@dataclass(frozen=True)
class Rate:
    """A win rate as the gate counted it, with the line that it was held to."""

    value: float | None
    interval: Interval | None
    line: float | None
    # How it was counted, where that is not the report's plain win rate.
    how: str | None = None

    @classmethod
    def of(cls, run: Report) -> "Rate":
        plain, reading = cls(run.win_rate, run.win_rate_interval, run.rules.line), run.gate.reading
        if not reading or reading.result == "skipped":
            return plain
        own = cls(*reading.estimate("win_rate"), reading.line)
        how = counting(reading, run.gate.criterion)
        return own if own.text == plain.text and not run.criteria else replace(own, how=how)

    @property
    def text(self) -> str:
        return estimate(self.value, self.interval)

    @property
    def plot(self) -> str:
        """The interval as "=", the release line as "|" and the win rate as "o"."""
        low, high = (round(end * (_PLOT_WIDTH - 1)) for end in self.interval or (1, 0))
        shares = ((self.line, "|"), (self.value, "o"))
        marks = {round(share * (_PLOT_WIDTH - 1)): mark for share, mark in shares if share is not None}
        return "".join(marks.get(at, "=" if low <= at <= high else ".") for at in range(_PLOT_WIDTH))


@dataclass(frozen=True)
class Trend:
    """Runs of one suite against one baseline at different times, oldest first."""

    runs: Sequence[Report]
    about: str

    def moment(self, run: Report) -> float:
        """Where a run lies in time, from 0 for the first to 1 for the last."""
        first, last = self.runs[0].created, self.runs[-1].created
        return (run.created - first) / (last - first)

    @property
    def sentence(self) -> str:
        first, last = self.runs[0], self.runs[-1]
        return (
            f"Over {len(self.runs):,} runs {self.about}, the win rate went from {percent(first.win_rate)} to "
            f"{percent(last.win_rate)}, and the flip rate from {percent(first.flip_rate)} to "
            f"{percent(last.flip_rate)}."
        )


@dataclass(frozen=True)
class Group:
    """Runs under one judge and one policy, oldest first."""

    runs: Sequence[Report]
    trends: Sequence[Trend]

    @property
    def title(self) -> str:
        return f"Judge {_judge_name(self.runs[0])}, policy {self.runs[0].rules.policy}"


class Overview:
    def __init__(self, reports: Iterable[Report]) -> None:
        # Of two reports of one run, the one under the rules that were set before judging stands.
        given = sorted(reports, key=lambda run: (run.created, not run.changed_after_judging))
        self._repeats = _grouped(given, lambda run: (run.pairs_digest, _standard(run)))
        self.runs = sorted((same[-1] for same in self._repeats), key=lambda run: run.created)
        sides = [side for run in self.runs for side in (run.baseline, run.candidate)]
        self._names = _shortened([side.name for side in sides], 40)
        self._sources = _shortened([side.source for side in sides], 60)
        self.groups = [Group(runs, list(self._trends(runs))) for runs in _grouped(self.runs, _standard)]

    def variants(self, run: Report) -> str:
        return f"{self._names[run.candidate.name]} against {self._names[run.baseline.name]}"

    def facts(self, run: Report) -> list[str]:
        """What tells a run from the others, besides its variants."""
        sources = dict.fromkeys(self._sources[side.source] for side in (run.candidate, run.baseline))
        return [
            *([f"named {excerpt(run.name, 60)}"] if run.name else []),
            f"from {' and '.join(sources)}",
            f"{run.created:%Y-%m-%d %H:%M %Z}",
            count(run.cases, "case") + (" (stopped early)" if run.early_stop else ""),
            _cost(run),
        ]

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
    def sections(self) -> list[Section]:
        """Everything but the notes, as text. The first cell of a row is too long to share its line."""
        header = ("Run", "0%".ljust(_PLOT_WIDTH - 4) + "100%", "Win rate", "Flip rate", "Decision")
        groups = [
            Section(
                group.title,
                [trend.sentence for trend in group.trends],
                [Table(header, [row for run in group.runs for row in self._rows(run)])],
            )
            for group in self.groups
        ]
        return [*groups, *self.judges]

    @property
    def judges(self) -> list[Section]:
        """One section for each set of pairs that several judges saw."""
        return [
            Section(f"Judges on the same pairs: {self.variants(runs[0])}", tables=[_judge_table(runs)])
            for runs in _grouped(self.runs, lambda run: run.pairs_digest)
            if len({run.judge_fingerprint for run in runs}) > 1
        ]

    def _rows(self, run: Report) -> Iterator[tuple[str, ...]]:
        about = f"{excerpt(run.run)}, {self.variants(run)}: {', '.join(self.facts(run))}"
        criteria = ((f"  criterion {excerpt(name)}", own) for name, own in run.criteria.items())
        for caption, each in ((about, run), *criteria):
            rate = Rate.of(each)
            yield (
                caption + (f". {rate.how}" if rate.how else ""),
                rate.plot,
                rate.text,
                percent(each.flip_rate),
                each.gate.decision,
            )

    def _trends(self, runs: Sequence[Report]) -> Iterator[Trend]:
        for series in _grouped(runs, lambda run: (_suite(run), run.baseline.name)):
            against = f"against {self._names[series[0].baseline.name]}"
            if _follow_each_other(series):
                yield Trend(series, f"of one suite {against}")
                continue
            for own in filter(_follow_each_other, _grouped(series, lambda run: run.candidate.name)):
                yield Trend(own, f"of {self._names[own[0].candidate.name]} {against}")

    def _differences(self) -> Iterator[str]:
        judges = [_judge_name(runs[0]) for runs in _grouped(self.runs, lambda run: run.judge_fingerprint)]
        policies = sorted({run.rules.policy for run in self.runs})
        for what, names in (("judge", judges), ("policy", policies)):
            if len(names) > 1:
                yield f"The runs differ in {what}, so only those in one group compare: {some(names)}."
        for group in self.groups:
            if any(run.rules != group.runs[0].rules for run in group.runs):
                yield f"{group.title}: its runs were decided under different limits or release rules."

    def _left_out(self) -> Iterator[str]:
        for *earlier, shown in self._repeats:
            for run in {run.run: run for run in earlier}.values():
                if run.run == shown.run:
                    yield f"Run {run.run} was given more than once, and is shown once."
                else:
                    yield (
                        f"Run {run.run} ({_platforms(run)}, {run.gate.decision}, win rate {percent(run.win_rate)}) "
                        f"is left out: {shown.run} has the same pairs, judge and policy."
                    )


def counting(reading: Reading, criterion: str | None = None) -> str:
    """Which pairs a win rate is about, and how it counts them."""
    about = [f"on {criterion}"] if criterion else []
    about += [f"in the category '{excerpt(reading.category, 60)}'"] if reading.category else []
    return excerpt(", ".join([reading.title, *about]))


def _platforms(run: Report) -> str:
    return excerpt(", ".join(dict.fromkeys((run.baseline.platform, run.candidate.platform))))


def _shortened(names: Sequence[str], most: int) -> Mapping[str, str]:
    return dict(zip(names, short_names(names, most), strict=True))


def _cost(run: Report) -> str:
    calls = count(run.usage.calls, "judge call")
    if run.usage.cost is not None:
        return f"{calls} for ${run.usage.cost:,.4f}"
    return f"{calls} at an unknown price" if run.usage.calls else calls


def _suite(run: Report) -> Hashable:
    """A report that does not identify its cases is known only by its source and its size."""
    return run.suite or (run.baseline.source, run.cases)


def _follow_each_other(runs: Sequence[Report]) -> bool:
    return len(runs) > 1 and all(
        later.created - earlier.created
        >= (timedelta(seconds=1) if later.candidate == earlier.candidate else _ONE_SITTING)
        for earlier, later in pairwise(runs)
    )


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
    """With criteria, a judge has a row for each."""
    rows = [
        [
            f"{_judge_name(run)}, policy {run.rules.policy}{f', on {excerpt(name)}' if name else ''}: "
            + _decision(run, name),
            estimate(own.flip_rate, own.flip_rate_interval),
            *map(
                percent,
                (
                    own.slot_a_share,
                    own.invalid_rate,
                    own.agreement.accuracy if own.agreement else None,
                    own.win_rate,
                ),
            ),
        ]
        for run in runs
        for name, own in (run.criteria or {OVERALL: run}).items()
    ]
    return Table(["Judge", "Flip rate", "Slot-A share", "Invalid", "Agreement", "Win rate"], rows)


def _decision(run: Report, criterion: str) -> str:
    if criterion == OVERALL:
        return run.gate.decision
    return run.criteria[criterion].gate.decision if criterion in run.rules.gated else "not gated"

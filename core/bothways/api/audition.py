"""Runs several judges on the same sample, to choose among them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain

from msgspec import structs

from bothways.errors import InputError
from bothways.gate.rules import Rules
from bothways.judges.base import Presentation
from bothways.measure.sampling import shuffled_cases
from bothways.pipeline import Pipeline
from bothways.platforms.sources import Source
from bothways.redact import with_public_urls
from bothways.report.progress import progress_bar
from bothways.resolve.outcomes import JudgedPair
from bothways.swap.audition import Audition, Auditioned, compare_judges
from bothways.swap.estimate import Forecast, forecast_calls
from bothways.swap.session import Session

# So many can form 57 panels.
MAX_JUDGES = 6


@dataclass(frozen=True)
class Prepared:
    """An audition that is ready for its first call."""

    session: Session
    names: Sequence[str]
    rules: Rules
    # The same pairs for each criterion that is gated.
    sample: Mapping[str, Sequence[JudgedPair]]
    presentations: Sequence[Presentation]

    def forecast(self) -> Forecast:
        forecast = forecast_calls(
            self.session.members, ((each, 0) for each in self.presentations), everyone=True
        )
        pairs = next(iter(self.sample.values()))
        forecast.cases, forecast.pairs = len({pair.case for pair in pairs}), len(pairs)
        return forecast

    async def held(self, *, progress: bool) -> Audition:
        session = self.session
        with progress_bar(len(self.presentations), wanted=progress) as session.runner.advance:
            async with session:
                replies = await session.complete(partial(session.ask, self.presentations, everyone=True))
        judges = [
            Auditioned(name, own, caller.spending.price)
            for name, own, caller in zip(
                self.names, zip(*replies, strict=True), session.members.callers, strict=True
            )
        ]
        return compare_judges(judges, self.sample, self.rules, session.usage())


@contextmanager
def prepared(pipeline: Pipeline, sources: Sequence[Source], cases: int) -> Iterator[Prepared]:
    """The judges are those of the settings. No run is kept, since its report would show a win rate."""
    chosen, judge = pipeline.settings.judge, pipeline.judge
    if judge is None:
        raise InputError("An audition asks each judge, and `recorded` cannot be asked. Name other judges.")
    if len(judge.members) > MAX_JUDGES:
        raise InputError(f"An audition takes at most {MAX_JUDGES} judges. Leave some out.")
    names = [with_public_urls(name) for name in (chosen if isinstance(chosen, list) else [str(chosen)])]
    try:
        run, *others = pipeline.prepare(sources, not_latest=True)
        if others:
            raise InputError("An audition takes one candidate. Choose it with --candidate.")
        session = Session(judge, pipeline.store, pipeline.settings)
        work = session.work(run)
        by_criterion = {name: work.by_criterion[name] for name in work.plan.rules.gated or run.criteria}
        sample = _sample(by_criterion, cases, work.plan.seed)
        shown = [job.presentation for job in work.jobs(next(iter(sample.values()))) if job.repeat == 0]
        # A calibration's limits belong to one judge, so all are held to those of the settings.
        yield Prepared(session, names, pipeline.settings.rules, sample, shown)
    except InputError:
        pipeline.discard_runs()
        raise
    # After any other failure the run stays, so that the next audition continues it. This one has done so.
    for earlier in list(pipeline.store.runs.earlier(run)):
        if earlier.plan and earlier.plan.not_latest and not (earlier.result or pipeline.settings.dry_run):
            pipeline.store.runs.discard(earlier)
    pipeline.discard_runs()


def _sample(
    by_criterion: Mapping[str, Sequence[JudgedPair]], cases: int, seed: int
) -> dict[str, list[JudgedPair]]:
    """Labelled cases first, and then in the seeded order, whose verdicts an early stop reuses."""
    fair = {name: _with_fair_labels(pairs) for name, pairs in by_criterion.items()}
    differing = [pair for pair in next(iter(fair.values())) if pair.differs]
    if not differing:
        raise InputError(
            "Both variants gave the same outputs, so no judge can be tried. Use pairs that differ."
        )
    in_order = sorted(
        shuffled_cases(differing, seed), key=lambda case: not any(pair.best_label for pair in case)
    )
    positions = sorted(pair.position for pair in chain.from_iterable(in_order[:cases]))
    return {name: [pairs[position] for position in positions] for name, pairs in fair.items()}


def _with_fair_labels(pairs: Sequence[JudgedPair]) -> list[JudgedPair]:
    """Review also shows the pairs that one judge flipped on, whose labels would count against that judge alone."""
    return [
        structs.replace(pair, review_label=None)
        if pair.review_label and not (pair.drawn or pair.label)
        else pair
        for pair in pairs
    ]

"""Pull, judge, assess, publish, push: the one path for the command line, Python and pytest."""

from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, TypeAlias

from bothways.blocking import run_blocking
from bothways.errors import InputError
from bothways.garbage import rare_collections
from bothways.gate.calibration import Calibration
from bothways.gate.rules import Rules
from bothways.judges.base import Judge, JudgeIdentity
from bothways.judges.registry import OneJudge, load_judge
from bothways.model import RECORDED, is_recorded
from bothways.platforms.adapter import Receipt
from bothways.platforms.fitness import refuse_unfit_for_criteria
from bothways.platforms.planned import check_push
from bothways.platforms.pull import Stored, pull
from bothways.platforms.push import push, refuse_unpushable
from bothways.platforms.sources import Matchup, Pulled, Source, matchups
from bothways.report.assess import assess
from bothways.report.files import (
    candidate_folder,
    clear_reports,
    refuse_to_replace,
    write_reports,
    write_several,
)
from bothways.report.html import load_report_page
from bothways.report.model import Report
from bothways.report.progress import progress_bar
from bothways.report.view import RunView
from bothways.review.label_file import load_label_file
from bothways.settings import Settings, load_settings
from bothways.settings.places import folder_despite_errors
from bothways.settings.rules import (
    calibrated,
    later_plan,
    limits_set,
    read_calibration,
    refuse_unjudged_criteria,
    rules_set_by,
)
from bothways.store.database import Store, open_store
from bothways.store.records import Plan, Result, Run, finished
from bothways.store.runs import LATEST
from bothways.swap.judging import judge_run, schedule_for
from bothways.swap.shards import begin_shard, parse_shard

# Several make a panel.
JudgeChoice: TypeAlias = OneJudge | Sequence[OneJudge] | None
Wait: TypeAlias = Callable[[Coroutine[Any, Any, Any]], Any]
# One candidate's report, the reports of several together, or what a push wrote.
Announcement: TypeAlias = RunView | list[Report] | Receipt


@dataclass
class Pipeline:
    """The runs of one command. They share a judge and a budget."""

    store: Store
    settings: Settings
    # Outranks the `judge` setting.
    chosen_judge: JudgeChoice = None
    # Runs a coroutine to its end.
    wait: Wait = run_blocking
    # (I, N) to judge only that part of the cases.
    shard: tuple[int, int] | None = None
    # Told of each report and receipt as soon as it exists.
    announce: Callable[[Announcement], None] = lambda _: None
    # Runs that were started before their pairs were pulled.
    _reserved: list[Run] = field(default_factory=list, init=False)
    _planned: list[Run] = field(default_factory=list, init=False)

    def decide(self, runs: Sequence[Run], out: Path | None, *, push: bool = False) -> list[RunView]:
        """Judge and report each run that `prepare` made, then push them all."""
        views = []
        for number, run in enumerate(runs, 1):
            self.complete(run, load_report_page if out else lambda: None)
            views.append(
                self.publish(run, out and (out if len(runs) == 1 else candidate_folder(out, number)))
            )
        if len(views) > 1:
            reports = [view.report for view in views]
            if out:
                write_several(reports, out, self.settings)
            self.announce(reports)
        if push:
            self.push(views)
        return views

    def prepare(
        self,
        sources: Sequence[Source],
        candidates: Sequence[str] = (),
        *,
        not_latest: bool = False,
        push: bool = False,
    ) -> list[Run]:
        """A run for each candidate, with its pairs and plan in the store. All input is checked before any call."""
        self._refuse_conflicts()
        found = matchups(sources, self.settings, candidates)
        return [
            self.plan(matchup, candidates=len(found), not_latest=not_latest, push=push) for matchup in found
        ]

    def plan(
        self,
        matchup: Matchup | Pulled,
        *,
        candidates: int = 1,
        not_latest: bool = False,
        push: bool = False,
        may_be_empty: bool = False,
    ) -> Run:
        """Pull one match-up into a new run."""
        run = self._reserved.pop() if self._reserved else self.store.runs.start()
        self._planned.append(run)
        recorded = self.judge is None
        stored = pull(matchup, self.store, run, self.settings, recorded=recorded, may_be_empty=may_be_empty)
        if push:
            refuse_unpushable(stored.candidate)
        refuse_unfit_for_criteria(
            stored, self.settings, needs_context=bool(self.judge and self.judge.needs_context)
        )
        # Before the first call, so that a damaged file costs nothing and an early stop knows the labels.
        load_label_file(self.store, self.settings, run)
        settings, calibration = self.settings, self._calibration
        identity = self.judge.identity if self.judge else self._recorded_identity(stored)
        set_by = rules_set_by(settings)
        run.plan = Plan(
            baseline=stored.baseline,
            candidate=stored.candidate,
            judge=identity,
            cacheable=self.judge is None or self.judge.cacheable,
            rules=calibrated(settings.rules, limits_set(set_by), calibration, identity.fingerprint),
            set_by=set_by,
            calibration=calibration and calibration.model_dump(mode="json"),
            not_latest=not_latest,
            pairs_digest=stored.pairs_digest,
            masked=stored.masked,
            candidates=candidates,
            repeats=settings.repeats,
            seed=settings.seed,
            prefix=settings.score_prefix,
            unseen_columns=stored.unseen_columns,
            thinking=stored.thinking,
            notes=stored.notes,
        )
        self.store.runs.save(run)
        if push:
            check_push(self.store, run, settings, partial=bool(settings.early_stop or settings.swap_sample))
        return run

    def complete(self, run: Run, meanwhile: Callable[[], None] = lambda: None) -> Result:
        """Judge what the run still lacks, and save that it is complete."""
        judging = judge_run(self.judge, self.store, run, self.settings, self.shard, self.progress, meanwhile)
        return self.finish(run, self.wait(judging))

    def finish(self, run: Run, result: Result) -> Result:
        """Save how a run was judged, and take what it spent from the budget."""
        assert run.plan
        result.judged_under = self._first_rules(run.plan, result)
        run.result = result
        self.store.runs.save(run)
        self.settings = self.settings.after_spending(result.usage.calls, result.usage.cost or 0)
        return result

    def publish(self, run: Run, out: Path | None = None) -> RunView:
        """Assess a run that this command completed, and write its reports to `out`."""
        _, result = finished(run)
        # A merged run's calls were made by its shards.
        calls = result.usage.calls if any(run is planned for planned in self._planned) else 0
        view = write_view(_assessed(self.store, run, self.settings, judge_calls=calls), out, self.settings)
        self.announce(view)
        return view

    def push(self, views: Sequence[RunView], *, dry_run: bool = False) -> None:
        for receipt in push(views, self.settings, dry_run=dry_run):
            self.announce(receipt)

    def reserve(self) -> Run:
        """Start the next run now, so that `latest` cannot mean an older pass if anything fails before its pull."""
        self._reserved.append(self.store.runs.start())
        return self._reserved[-1]

    def discard_runs(self) -> None:
        """For a dry run, or a command that is refused before it judges."""
        self.store.runs.discard(*self._planned)
        self._planned.clear()

    @cached_property
    def judge(self) -> Judge | None:
        """None for recorded verdicts."""
        return None if is_recorded(self._choice) else load_judge(self._choice, self.settings)

    def progress(self, total: int) -> AbstractContextManager[Callable[[], None]]:
        return progress_bar(total, wanted=self.settings.progress)

    @property
    def _choice(self) -> JudgeChoice:
        return self.settings.judge if self.chosen_judge is None else self.chosen_judge

    @cached_property
    def _calibration(self) -> Calibration | None:
        return read_calibration(self.settings)

    def _recorded_identity(self, stored: Stored) -> JudgeIdentity:
        named = str(self._choice).partition(":")[2].strip()
        model = named or stored.recorded_by or PurePath(stored.candidate.source).stem
        return JudgeIdentity(provider=RECORDED, model=model)

    def _first_rules(self, plan: Plan, result: Result) -> Rules | None:
        """The rules under which these verdicts were first seen: a rerun from the store tests nothing afresh."""
        if not self.settings.cache or (result.usage.calls and not result.usage.reused):
            return None
        for earlier in self.store.runs.reported(plan.judge.fingerprint, plan.pairs_digest):
            if earlier.plan and earlier.result:
                return earlier.result.judged_under or earlier.plan.rules
        return None

    def _refuse_conflicts(self) -> None:
        schedule_for(self.settings, self.shard, recorded=self.judge is None)
        # A damaged calibration is found before a source is read, which may take long.
        _ = self._calibration


@contextmanager
def started(
    arguments: Mapping[str, Any],
    sources: Iterable[object] = (),
    *,
    always_writes: bool = True,
    shard: str | None = None,
) -> Iterator[tuple[Pipeline, Run, Path | None]]:
    """A command's pipeline, its first run, and the folder for its reports.

    From here on, nothing that an earlier run left can be taken for this one's result, even if a setting is wrong.
    Without `always_writes`, there is a folder only where `out` is set.
    """
    try:
        settings, refusal = load_settings(**arguments), None
        out = settings.out if settings.origin("out") else None
    except InputError as error:
        home, out = (folder_despite_errors(name, arguments, Settings) for name in ("home", "out"))
        settings, refusal = Settings(home=home) if home else Settings(), error
    out = out or (settings.out if always_writes else None)
    files = [Path(source) for source in sources if isinstance(source, str | Path)]
    if out:
        clear_reports(out, keep=files)
    with rare_collections(), open_store(settings.home) as store:
        pipeline = Pipeline(store, settings)
        run = pipeline.reserve()
        if out:
            refuse_to_replace(out, files)
        if out and shard is not None:
            pipeline.shard = parse_shard(shard)
            begin_shard(out, pipeline.shard)
        if refusal:
            raise refusal
        yield pipeline, run, out


@contextmanager
def stored_run(name: str, arguments: Mapping[str, Any]) -> Iterator[tuple[RunView, Settings]]:
    """Opens a run for a later report, gate, push or review. `later_plan` says how the settings apply."""
    settings = load_settings(**arguments)
    with open_store(settings.home) as store:
        run = store.runs.find(name)
        view = _assessed(store, run, settings, later_plan(finished(run)[0], settings))
        if name == LATEST and view.report.passed:
            refuse_unjudged_criteria(view.report.rules, settings)
        yield view, settings


def write_view(view: RunView, out: Path | None, settings: Settings) -> RunView:
    """Write the report files. The store keeps the run's first report."""
    if view.run.report is None:
        view.run.report = view.report.model_dump_json()
        view.store.runs.save(view.run)
    if out is not None:
        write_reports(view, out, settings)
    return replace(view, folder=out)


def _assessed(
    store: Store, run: Run, settings: Settings, revised: Plan | None = None, *, judge_calls: int = 0
) -> RunView:
    """With the labels that the team has committed."""
    notes = load_label_file(store, settings, run)
    view = assess(store, run, revised, judge_calls=judge_calls)
    view.report.notes = [*view.report.notes, *notes]
    return view

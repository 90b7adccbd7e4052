"""One `run` command or `compare` call, from its sources to its reports and pushes."""

from collections.abc import Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, TypeAlias

from bothways.blocking import run_blocking
from bothways.errors import InputError
from bothways.judges.base import Judge, JudgeIdentity
from bothways.judges.registry import load_judge
from bothways.report.files import candidate_folder, write_reports
from bothways.report.view import RunView
from bothways.runs.assess import assess, early_stop_test
from bothways.runs.pull import Stored, pull
from bothways.runs.push import refuse_unpushable
from bothways.runs.rules import check_calibration_file, first_rules, given_settings, planned_rules
from bothways.runs.scope import scope_of
from bothways.runs.sources import Source, matchups
from bothways.settings import Settings, configured_rules
from bothways.store.database import Store
from bothways.store.records import Plan, Result, Run
from bothways.swap.sampling import shuffled_cases

JudgeChoice: TypeAlias = str | Callable[..., Any] | Judge | None
Wait: TypeAlias = Callable[[Coroutine[Any, Any, Result]], Result]

_RECORDED = "recorded"


@dataclass(frozen=True, kw_only=True)
class Comparison:
    store: Store
    settings: Settings
    sources: Sequence[Source]
    judge: JudgeChoice = None
    candidates: Sequence[str] = ()
    push: bool = False
    shard: tuple[int, int] | None = None
    # Runs the judging coroutine to its end.
    wait: Wait = run_blocking

    def prepare(self, first: Run) -> tuple[Judge | None, list[Run]]:
        """Pull every candidate's pairs and save its plan. The judge is None for recorded verdicts."""
        self._refuse_conflicts()
        check_calibration_file(self.settings)
        choice = self.judge if self.judge is not None else self.settings.judge
        recorded, _, named = choice.partition(":") if isinstance(choice, str) else ("", "", "")
        judge = None if recorded.strip().lower() == _RECORDED else load_judge(choice, self.settings)
        if judge is None and (self.settings.repeats > 1 or self.settings.swap_sample or self.settings.batch):
            raise InputError("--repeats, --swap-sample and --batch need a judge to call, not `recorded`.")
        found = matchups(self.sources, self.settings, self.candidates)
        runs = [first, *(self.store.runs.start() for _ in found[1:])]
        for run, matchup in zip(runs, found, strict=True):
            stored = pull(matchup, self.store, run, self.settings, recorded=judge is None)
            if self.push:
                refuse_unpushable(stored.candidate)
            run.plan = self._plan(stored, judge, named, len(found))
            self.store.runs.save(run)
        return judge, runs

    def complete(self, judge: Judge | None, run: Run, settings: Settings | None = None) -> Result:
        """Judge what the run still lacks, and save that it is complete."""
        assert run.plan
        settings = settings or self.settings
        if judge is None:
            result = self._replay(run, run.plan)
        else:
            from bothways.runs.judging import judge_run

            result = self.wait(judge_run(judge, self.store, run, run.plan, settings, self.shard))
        result.judged_under = first_rules(self.store, run.plan, result, settings)
        run.result = result
        self.store.runs.save(run)
        return result

    def views(self, first: Run, out: Path | None) -> Iterator[RunView]:
        """Each candidate's report, written to `out` if that is given."""
        judge, runs = self.prepare(first)
        settings = self.settings
        for number, run in enumerate(runs, 1):
            usage = self.complete(judge, run, settings).usage
            settings = settings.after_spending(usage.calls, usage.cost or 0)
            view = assess(self.store, run, judge_calls=usage.calls)
            yield publish(
                view, out and (out if len(runs) == 1 else candidate_folder(out, number)), self.settings
            )

    def _refuse_conflicts(self) -> None:
        settings = self.settings
        ways = {"--early-stop": settings.early_stop, "--swap-sample": settings.swap_sample}
        chosen = [name for name, on in ways.items() if on]
        chosen += [name for name, on in (("--batch", settings.batch), ("--shard", self.shard)) if on][:1]
        if len(chosen) > 1:
            raise InputError(
                f"{chosen[0]} chooses cases as verdicts arrive, so it cannot go with {chosen[1]}. Use one."
            )
        if settings.batch and not settings.cache:
            raise InputError(
                "--batch collects its verdicts through the store, so it cannot go with --no-cache."
            )

    def _plan(self, stored: Stored, judge: Judge | None, recorded_by: str, candidates: int) -> Plan:
        identity = judge.identity if judge else _recorded_by(recorded_by, stored)
        rules, calibration = planned_rules(self.settings, identity)
        return Plan(
            baseline=stored.baseline,
            candidate=stored.candidate,
            judge=identity,
            cacheable=judge is None or judge.cacheable,
            rules=rules,
            given=given_settings(self.settings),
            calibration=calibration,
            configured=configured_rules(),
            pairs_digest=stored.pairs_digest,
            masked=stored.masked,
            candidates=candidates,
            repeats=self.settings.repeats,
            seed=self.settings.seed,
            prefix=self.settings.score_prefix,
            notes=stored.notes,
        )

    def _replay(self, run: Run, plan: Plan) -> Result:
        """Recorded verdicts cost nothing; an early stop on them shows what it would have saved."""
        if not self.settings.early_stop:
            return Result(shard=self.shard)
        scope = scope_of(self.store, run, Result(), plan.seed)
        cases, test = shuffled_cases(scope.every, plan.seed), early_stop_test(scope, plan.rules, plan)
        return Result(
            stopped_after=next((seen for seen, case in enumerate(cases[:-1], 1) if test.see(case)), None)
        )


def publish(view: RunView, out: Path | None, settings: Settings) -> RunView:
    """Write the report files. The store keeps the run's first report."""
    if view.run.report is None:
        view.run.report = view.report.model_dump_json()
        view.store.runs.save(view.run)
    if out is not None:
        write_reports(view, out, settings.formats)
    return replace(view, folder=out)


def _recorded_by(named: str, stored: Stored) -> JudgeIdentity:
    model = named.strip() or stored.recorded_by or PurePath(stored.candidate.source).stem
    return JudgeIdentity(provider=_RECORDED, model=model)

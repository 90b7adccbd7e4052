"""Compares two runs on the same pairs: what changed in the judge, and what changed in its verdicts."""

from pydantic import BaseModel, Field

from bothways.errors import InputError
from bothways.judges.base import Judge, JudgeIdentity
from bothways.judges.registry import load_judge
from bothways.measure.drift import VerdictDrift, measure_drift
from bothways.measure.paired import Match, matched
from bothways.model import is_recorded
from bothways.pipeline import Pipeline, write_view
from bothways.report.assess import assess
from bothways.report.view import RunView
from bothways.settings import Settings
from bothways.settings.rules import later_plan
from bothways.store.database import Store
from bothways.store.records import finished

_AFRESH = {"cache": False, "batch": False, "early_stop": False, "swap_sample": None}


class Between(BaseModel):
    before: str = Field(description="The earlier run.")
    after: str
    judge_changes: dict[str, str] = Field(
        description="Of: model, served version, endpoint, prompt, each setting."
    )
    notes: list[str]


class Drift(VerdictDrift, Between):
    pass


def whole_run(store: Store, name: str) -> RunView:
    """A run whose cases did not depend on its verdicts."""
    run = store.runs.find(name)
    if finished(run)[1].stopped_after:
        raise InputError(
            f"Run {run.id} stopped early, so its verdicts decided which cases it holds. "
            "Repeat it with --no-early-stop; stored verdicts are reused."
        )
    return assess(store, run)


def drift_between(before: RunView, after: RunView) -> Drift:
    matches = common_pairs(before, after)
    about = between(before, after)
    reused = after.store.verdicts.shared(after.run, before.run)
    fresh = [match for match in matches if match.after.position not in reused]
    if not fresh:
        raise InputError(
            f"Run {after.run.id} reused the verdicts of run {before.run.id}, so it cannot show drift. "
            f"`bothways drift {before.run.id}` judges the pairs afresh."
        )
    if len(fresh) < len(matches):
        about.notes.append(
            f"{len(matches) - len(fresh):,} pairs are left out: both runs hold the same stored verdict."
        )
    on_criteria = {
        name: [match for match in matched(old.pairs, new.pairs) if match.after.position not in reused]
        for name, (old, new) in further_criteria(before, after).items()
    }
    return Drift(**dict(about), **dict(measure_drift(fresh, on_criteria)))


def further_criteria(before: RunView, after: RunView) -> dict[str, tuple[RunView, RunView]]:
    """Both runs' views of each criterion that they share, after the first."""
    if list(before.criteria)[:1] != list(after.criteria)[:1] and before.criteria and after.criteria:
        raise InputError(
            f"Runs {before.run.id} and {after.run.id} begin with different criteria. Name runs that ask the same."
        )
    return {
        name: (before.of(name), after.of(name))
        for name in list(after.criteria)[1:]
        if name in before.criteria
    }


def common_pairs(before: RunView, after: RunView) -> list[Match]:
    if before.run.id == after.run.id:
        raise InputError(f"Both names mean run {after.run.id}. Name two runs; `bothways runs` lists them.")
    matches = matched(before.pairs, after.pairs)
    if not matches:
        raise InputError(
            f"Runs {before.run.id} and {after.run.id} judged no pair in common. Name runs on the same outputs."
        )
    return matches


def between(before: RunView, after: RunView) -> Between:
    old, new = before.report.judge, after.report.judge
    changes = _differences(old, new)
    served = [", ".join(judge.served_models) for judge in (old, new)]
    if "model" not in changes and all(served) and served[0] != served[1]:
        changes["served version"] = " -> ".join(served)
    notes = [
        f"Run {view.run.id} was served by several model versions: {', '.join(view.report.judge.served_models)}."
        for view in (before, after)
        if len(view.report.judge.served_models) > max(1, len(view.report.judge.members))
    ]
    if len(changes) > 1:
        notes.append(
            f"Several things changed at once ({', '.join(changes)}), so no one of them can be named as the cause."
        )
    if before.report.pairs_digest != after.report.pairs_digest:
        notes.append("The runs do not hold the same pairs. Only those that both judged are compared.")
    return Between(before=before.run.id, after=after.run.id, judge_changes=changes, notes=notes)


def judged_again(before: RunView, settings: Settings, named: list[str] | None) -> RunView:
    """A new run on the stored pairs that takes no verdict from the store."""
    store, (plan, _) = before.store, finished(before.run)
    settings = settings.model_copy(update=_AFRESH)
    judge = _judge_for(plan.judge, settings, named)
    changed = {"judge": judge.identity, "cacheable": judge.cacheable, "repeats": 1, "not_latest": True}
    planned = later_plan(plan.model_copy(update=changed), settings)
    run = store.runs.start()
    run.plan = planned
    store.runs.save(run)
    store.pairs.copy(before.run, store.pairs, run)
    calls = Pipeline(store, settings, judge).complete(run).usage.calls
    return write_view(assess(store, run, judge_calls=calls), None, settings)


def _judge_for(earlier: JudgeIdentity, settings: Settings, named: list[str] | None) -> Judge:
    as_before = [member.name for member in earlier.members] or earlier.name
    choice = named or (settings.judge if earlier.provider != "recorded" else None) or as_before
    if is_recorded(choice):
        raise InputError("Recorded verdicts cannot be given again. Name a second run, or a --judge to call.")
    judge = load_judge(choice, settings)
    if not named and (changes := _differences(earlier, judge.identity)):
        raise InputError(
            f"The judge as it is set up now differs from the run's in: {', '.join(changes)}. "
            "Give the run's settings with --set, or name the judge with --judge to compare it as it is."
        )
    return judge


def _differences(old: JudgeIdentity, new: JudgeIdentity) -> dict[str, str]:
    parts = {
        "model": (old.name, new.name),
        "endpoint": (old.endpoint, new.endpoint),
        "prompt": (old.prompt, new.prompt),
    }
    for key in sorted(old.settings | new.settings):
        parts[f"setting {key}"] = (old.settings.get(key), new.settings.get(key))
    return {name: f"{was} -> {now}" for name, (was, now) in parts.items() if was != now}

"""Keeps two comparisons from writing the same scores: `--name tone` and a criterion `tone` share their names."""

from bothways.errors import InputError
from bothways.store.database import Store
from bothways.store.records import Run


def refuse_taken_names(store: Store, run: Run, prefix: str) -> None:
    """`prefix` is that of this run's scores. Runs that another store holds are not known here."""
    assert run.plan
    candidate, ours = run.plan.candidate, _prefixes(run, prefix)
    if not any("_" in each for each in ours):
        # With no name and no criterion, nothing can clash, and the store's runs need not be read.
        return
    for earlier in store.runs.newest_first():
        plan = earlier.plan
        if earlier.number >= run.number or not (plan and earlier.result) or plan.prefix == prefix:
            continue
        same_rows = (plan.candidate.platform, plan.candidate.ref) == (candidate.platform, candidate.ref)
        if same_rows and (shared := ours & _prefixes(earlier, plan.prefix)):
            raise InputError(
                f"Run {earlier.id} has the score {min(shared)}_win on {candidate.source} too, and this push would "
                "replace it, since --name and criteria make names alike. Choose another --name."
            )


def _prefixes(run: Run, prefix: str) -> set[str]:
    return {prefix, *(f"{prefix}_{criterion}" for criterion in run.criteria if criterion)}

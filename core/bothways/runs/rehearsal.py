"""A dry run: what it would cost and push. It leaves no run in the store."""

from dataclasses import replace

from bothways.platforms.adapter import Receipt
from bothways.runs.assess import assess
from bothways.runs.comparison import Comparison
from bothways.runs.estimate import Estimate, estimate
from bothways.runs.push import push


def rehearse(comparison: Comparison) -> list[tuple[Estimate, Receipt | None]]:
    """For each candidate. The scores of a push are known only where the store holds every verdict."""
    store = comparison.store
    settings = comparison.settings.for_dry_run()
    comparison = replace(comparison, settings=settings)
    runs = [store.runs.start()]
    found = []
    try:
        judge, runs = comparison.prepare(runs[0])
        for run in runs:
            needed = estimate(judge, store, run, settings, comparison.shard)
            receipt = None
            if comparison.push and not needed.calls and not comparison.shard:
                comparison.complete(judge, run)
                receipt = push(assess(store, run), settings, dry_run=True)
            found.append((needed, receipt))
    finally:
        for run in runs:
            store.runs.discard(run)
    return found

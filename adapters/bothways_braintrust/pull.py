"""Experiments, logs and datasets as variants."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from bothways.errors import InputError, nearest
from bothways.pairs.outputs import Output, Variant
from bothways_braintrust import btql, catalog
from bothways_braintrust.catalog import Entry
from bothways_braintrust.locators import Locator
from bothways_braintrust.logs import log_reader
from bothways_braintrust.outputs import describe, key_space, model_names, output_of, outputs_of
from bothways_braintrust.progress import Progress, settled
from bothways_braintrust.spans import Span
from bothways_braintrust.table import Address, Table

if TYPE_CHECKING:
    from bothways_braintrust.account import Account

_SPAN = ("span_id", "root_span_id", "created", "metrics", "metadata", "input", "output", "error")
_ROOT = (*_SPAN, "span_attributes", "expected", "origin", "scores")
_CHILD = (*_SPAN, "span_parents", "span_attributes")


def variants_at(account: "Account", locator: Locator, *, alone: bool) -> list[Variant]:
    if locator.id:
        return _experiments(account, catalog.by_id(account, "experiment", locator.id), None, alone=alone)
    project, rest = catalog.split_project(account, locator.path)
    if rest.startswith("datasets/"):
        dataset = catalog.by_name(account, "dataset", project, rest.removeprefix("datasets/"))
        return [_dataset(account, project, dataset)]
    if rest.startswith("logs?"):
        return [_logs(account, project, rest.removeprefix("logs?"))]
    if not locator.is_link:
        return _experiments(account, catalog.latest_run(account, project, rest), project, alone=alone)
    named = catalog.by_name(account, "experiment", project, rest)
    if alone and locator.compared_with:
        named.base_exp_id = catalog.by_name(account, "experiment", project, locator.compared_with).id
    return _experiments(account, named, project, alone=alone)


def _experiments(account: "Account", named: Entry, project: Entry | None, *, alone: bool) -> list[Variant]:
    project = project or catalog.by_id(account, "project", named.project_id)
    if not alone:
        return [_experiment(account, project, named)]
    if not named.base_exp_id:
        raise InputError(
            f"The Braintrust experiment {named.name!r} has no recorded base experiment. Name the baseline "
            f"first: braintrust:{project.name}/BASELINE braintrust:{project.name}/{named.name}"
        )
    base = catalog.by_id(account, "experiment", named.base_exp_id)
    same_project = project if base.project_id == project.id else None
    (baseline,) = _experiments(account, base, same_project, alone=False)
    baseline.default_baseline = True
    return [baseline, _experiment(account, project, named)]


def _experiment(account: "Account", project: Entry, experiment: Entry) -> Variant:
    url = account.link("p", project.name, "experiments", experiment.name)
    table = Table(account, Address(account.org, project.id, "experiment", experiment.id, url))

    def read() -> list[Span]:
        return _require_rows(table.read(_ROOT, btql.IS_ROOT), table, experiment.name)

    variant = _variant(experiment.name, table, lambda: settled(account, experiment, read))
    variant.identity = f"braintrust experiment {experiment.id}"
    variant.aliases = (experiment.id, f"{project.name}/{experiment.name}")
    variant.model_names = model_names(experiment.metadata or {})
    return variant


def _logs(account: "Account", project: Entry, conditions: str) -> Variant:
    table = logs_of(account, project)
    read = log_reader(table, conditions)
    variant = _variant(conditions, table, lambda: Progress(_require_rows(read(_ROOT), table, conditions)))
    # A request that fails leaves a log too, so an input with no log was never asked.
    variant.windowed, variant.was_asked = True, lambda _: False
    return variant


def logs_of(account: "Account", project: Entry) -> Table:
    url = account.link("p", project.name, "logs")
    return Table(account, Address(account.org, project.id, "project_logs", project.id, url))


def _require_rows(roots: list[Span], table: Table, name: str) -> list[Span]:
    if not roots:
        raise InputError(f"{table.address.url} has no rows for {name!r}. Check the name and any filter.")
    return roots


def _variant(name: str, table: Table, read: Callable[[], Progress]) -> Variant:
    settings = table.account.settings

    def outputs() -> Iterator[Output]:
        progress = read()
        roots = progress.roots
        needs_children = settings.trajectory or settings.context or settings.costs
        with_children = [root for root in roots if needs_children or root.input is None]
        columns = (*_CHILD, btql.COST) if settings.costs else _CHILD
        children = table.read_traces(_trace_ids(with_children), columns, btql.NOT_FROM_SCORER)
        rated = _rated(table, roots, settings.label_score) if settings.label_score else []
        describe(variant, progress, children)
        for root, output in zip(roots, outputs_of(progress, children, rated, settings), strict=True):
            output.ref = {
                "id": root.id,
                "trace": root.root_span_id,
                "digest": root.digest,
                "dataset": root.dataset,
            }
            output.url = table.row_url(root.id)
            yield output

    variant = Variant(name=name, outputs=outputs, ref=table.address._asdict())
    return variant


def _rated(table: Table, roots: Sequence[Span], name: str) -> list[Span]:
    if rated := table.read_traces(_trace_ids(roots), ("root_span_id", "scores"), btql.has_score(name)):
        return rated
    scores = catalog.listed(table.account, "project_score", project_id=table.address.project_id)
    if name not in (known := [score.name for score in scores]):
        raise InputError(
            f"No row of {table.address.url} has the score {name!r}, and it is not a review score of the "
            f"project. Check label_score. Nearest: {nearest(name, known)}."
        )
    return []


def _trace_ids(roots: Sequence[Span]) -> list[str]:
    return [root.root_span_id for root in roots if root.root_span_id]


def _dataset(account: "Account", project: Entry, dataset: Entry) -> Variant:
    url = account.link("p", project.name, "datasets", dataset.name)
    table = Table(account, Address(account.org, project.id, "dataset", dataset.id, url))

    def outputs() -> Iterator[Output]:
        for trial, row in enumerate(table.read(("created", "input", "expected", "metadata"), None)):
            output = output_of(row.model_copy(update={"output": row.expected, "expected": None}))
            output.key, output.trial, output.url = row.id, trial, table.row_url(row.id)
            output.ref = {"id": row.id, "dataset": dataset.id}
            yield output

    return Variant(
        name=dataset.name,
        outputs=outputs,
        identity=key_space(dataset.id),
        key_space=key_space(dataset.id),
        is_reference=True,
        unpushable="a Braintrust dataset holds no scores",
    )

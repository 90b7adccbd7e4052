"""Experiments, logs and datasets as variants."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bothways.errors import InputError, nearest
from bothways.pairs.outputs import Output, Variant
from bothways_braintrust import btql, catalog
from bothways_braintrust.catalog import Entry
from bothways_braintrust.locators import Locator, log_filter
from bothways_braintrust.outputs import describe, key_space, model_names, output_of, outputs_of
from bothways_braintrust.spans import Span
from bothways_braintrust.table import Address, Table

if TYPE_CHECKING:
    from bothways_braintrust.account import Account

_SPAN = ("span_id", "root_span_id", "created", "metrics", "metadata", "input", "output", "error")
_ROOT = (*_SPAN, "expected", "origin", "scores")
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
    return _experiments(account, catalog.by_name(account, "experiment", project, rest), project, alone=alone)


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
    return [*_experiments(account, base, same_project, alone=False), _experiment(account, project, named)]


def _experiment(account: "Account", project: Entry, experiment: Entry) -> Variant:
    url = account.link("p", project.name, "experiments", experiment.name)
    table = Table(account, Address(account.org, project.id, "experiment", experiment.id, url))
    variant = _traces(experiment.name, table, btql.IS_ROOT)
    variant.identity = f"braintrust experiment {experiment.id}"
    variant.aliases = (experiment.id, f"{project.name}/{experiment.name}")
    variant.model_names = model_names(experiment.metadata or {})
    return variant


def _logs(account: "Account", project: Entry, conditions: str) -> Variant:
    variant = _traces(conditions, logs_of(account, project), log_filter(conditions, account.settings))
    variant.windowed = True
    return variant


def logs_of(account: "Account", project: Entry) -> Table:
    url = account.link("p", project.name, "logs")
    return Table(account, Address(account.org, project.id, "project_logs", project.id, url))


def _traces(name: str, table: Table, where: btql.Node) -> Variant:
    settings = table.account.settings

    def outputs() -> Iterator[Output]:
        roots = table.read(_ROOT, where)
        if not roots:
            raise InputError(f"{table.address.url} has no rows for {name!r}. Check the name and any filter.")
        needy = [root for root in roots if settings.trajectory or root.input is None]
        children = table.read_traces(_trace_ids(needy), _CHILD, btql.NO_SCORER)
        rated = _rated(table, roots, settings.label_score) if settings.label_score else []
        describe(variant, roots, children)
        for root, output in zip(roots, outputs_of(roots, children, rated, settings), strict=True):
            output.ref = {"id": root.id, "trace": root.root_span_id, "digest": root.digest}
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
            f"No row of {table.address.url} has the score {name!r}, and it is no review score of the "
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
            yield output

    return Variant(
        name=dataset.name,
        outputs=outputs,
        identity=key_space(dataset.id),
        key_space=key_space(dataset.id),
        is_reference=True,
        unpushable="a Braintrust dataset holds no scores",
    )

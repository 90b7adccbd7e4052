from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bothways.cli import options
from bothways.cli.guard import say
from bothways.cli.show import show_receipt
from bothways.errors import InputError

if TYPE_CHECKING:
    from bothways.report.view import RunView
    from bothways.review.queue import Answers, Queue
    from bothways.settings import Settings

_EXPORT = "Write the unlabelled pairs to a new .csv or .xlsx sheet, or the labels alone to a .jsonl file."


def review(
    run: options.RunName = "latest",
    settle: Annotated[
        bool, Option("--settle", help="Review random cases until the labels decide the release.")
    ] = False,
    sample: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Review every pair of N random cases, not the inconsistent pairs."),
    ] = None,
    reviewer: Annotated[
        str | None, Option(metavar="NAME", help="Whose labels these are (your login name).")
    ] = None,
    overlap: Annotated[
        bool,
        Option("--overlap", help="On the page or in a sheet, also give pairs that others have labelled."),
    ] = False,
    export: Annotated[Path | None, Option(metavar="FILE", help=_EXPORT)] = None,
    filled: Annotated[
        Path | None, Option("--import", metavar="FILE", help="Save the labels in such a sheet or file.")
    ] = None,
    send: Annotated[
        bool, Option("--send", help="Put the unlabelled pairs in the Langfuse or Braintrust review queue.")
    ] = False,
    fetch: Annotated[bool, Option("--fetch", help="Save the answers in that queue as labels.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what --send would write.")] = False,
    port: Annotated[
        int, Option(min=0, max=65535, help="The page's port on 127.0.0.1; 0 takes a free one.")
    ] = 0,
    assignments: options.Assignments = None,
) -> None:
    """Have people label a stored run's pairs, blind: on a local page, in a sheet or on the platform."""
    from bothways.pipeline import stored_run
    from bothways.review import label_file, platforms, progress, queue

    if sum(map(bool, (export, filled, send, fetch, port))) > 1:
        raise InputError("--export, --import, --send, --fetch and --port do different jobs. Give one.")
    if settle and sample:
        raise InputError(
            "--settle draws cases until the labels decide, and --sample draws N of them. Give one."
        )
    if dry_run and not send:
        raise InputError("--dry-run goes only with --send. Add that, or leave it out.")
    with stored_run(run, options.arguments(assignments, reviewer=reviewer)) as (view, settings):
        if filled:
            _import(view, filled, settings)
            return
        if export and label_file.is_label_file(export):
            say(f"Labels in {export}: {label_file.export_labels(view.store, view.run, export):,}.")
            say(f"Every run reads the labels in {settings.labels}, so commit that file for CI.")
            return
        if settle:
            chosen, flags = queue.settling(view), " --settle"
        elif sample:
            chosen, flags = queue.sample(view, sample), f" --sample {sample}"
        else:
            chosen, flags = queue.doubtful(view), ""
        if not dry_run:
            chosen.adopt_labels()
        if not chosen.items:
            why = (
                "The chosen cases have no outputs that differ"
                if flags
                else "The judge was consistent on every pair"
            )
            say(
                f"No pair to review. {why}."
                + ("" if flags else " --settle or --sample N draws random cases.")
            )
        elif fetch:
            _save(chosen, platforms.fetch(chosen, settings), " --send")
        elif send and chosen.unanswered and not chosen.decision:
            if not dry_run:
                _mark_handed_out(view)
            show_receipt(platforms.send(chosen, settings, dry_run=dry_run))
            say(f"Once they are answered: `bothways review {view.run.id}{flags} --fetch`")
        elif send:
            _say_progress(chosen)
        elif export:
            _export(chosen, export, _reviewer(settings), overlap)
        else:
            _serve(chosen, _reviewer(settings), progress.about(chosen, sample), overlap, port)


def _mark_handed_out(view: "RunView") -> None:
    assert view.run.plan
    view.run.plan.handed_out = True
    view.store.runs.save(view.run)


def _reviewer(settings: "Settings") -> str:
    from bothways.review.reviewers import login_name, reviewer_named

    return reviewer_named(login_name() if settings.reviewer is None else settings.reviewer)


def _serve(queue: "Queue", reviewer: str, about: str, overlap: bool, port: int) -> None:
    import asyncio

    from bothways.review.server import Page, serve

    def announce(link: str) -> None:
        say(
            f"Open {link}\n{about}\nEach label is saved at once. Press F on the page, or Ctrl-C here, to finish."
        )

    with suppress(KeyboardInterrupt):
        asyncio.run(serve(Page(queue, reviewer, about, overlap), port, announce))
    queue.refresh()
    _say_progress(queue)


def _export(queue: "Queue", path: Path, reviewer: str, overlap: bool) -> None:
    from bothways.review.sheets import write_sheet

    items = (
        [queue.items[index] for index in queue.open_to(reviewer, overlap=True)]
        if overlap
        else queue.unanswered
    )
    if not items or queue.decision:
        _say_progress(queue)
        return
    write_sheet(queue, items, path)
    _mark_handed_out(queue.view)
    order = (
        " Fill it from the top, without gaps, and stop where you like." if queue.origin == "sample" else ""
    )
    say(f"Wrote {queue.amount(items)}.{order} Then: `bothways review {queue.view.run.id} --import {path}`")


def _import(view: "RunView", path: Path, settings: "Settings") -> None:
    from bothways.review import label_file, sheets

    if label_file.is_label_file(path):
        used, passed_over = label_file.import_labels(view.store, view.run, path)
        say(f"Labels imported: {used:,}.")
    else:
        named = settings.origin("reviewer") == "argument"
        found, passed_over = sheets.read_sheet(view, path, _reviewer(settings), named=named)
        for queue, answers in found:
            _save(queue, answers)
    if passed_over:
        say(label_file.passed_over_note(passed_over))


def _save(queue: "Queue", answers: "Answers", way: str = "") -> None:
    from bothways.review import progress

    summary = progress.saved(queue, answers)
    queue.record(answers)
    say("\n".join([summary, *(progress.next_steps(queue, way) if answers else ())]))


def _say_progress(queue: "Queue") -> None:
    from bothways.review import progress

    started = any(item.votes for item in queue.items)
    say("\n".join([progress.labelled(queue), *(progress.next_steps(queue) if started else ())]))

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bothways.cli import options
from bothways.cli.guard import say
from bothways.cli.show import show_receipt
from bothways.errors import InputError

if TYPE_CHECKING:
    from bothways.review.items import Answer
    from bothways.review.queue import Queue


def review(
    run: options.RunName = "latest",
    sample: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Review every pair of N random cases, not the inconsistent pairs."),
    ] = None,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Write the unlabelled pairs to a new .csv or .xlsx sheet.")
    ] = None,
    filled: Annotated[
        Path | None, Option("--import", metavar="FILE", help="Save the answers in such a sheet as labels.")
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
    """Have people label a stored run's inconsistent pairs, blind: on a local page, in a sheet or on the platform."""
    from bothways.pipeline import stored_run
    from bothways.review import platforms, queue, sheets

    if sum(map(bool, (export, filled, send, fetch, port))) > 1:
        raise InputError("--export, --import, --send, --fetch and --port do different jobs. Give one.")
    if dry_run and not send:
        raise InputError("--dry-run goes only with --send. Add that, or leave it out.")
    with stored_run(run, options.arguments(assignments)) as (view, settings):
        if filled:
            for named, answers in sheets.read_sheet(view, filled):
                _save(named, answers)
            return
        chosen = queue.sample(view, sample) if sample else queue.doubtful(view)
        if not dry_run:
            chosen.adopt_labels()
        this = f"bothways review {view.run.id}"
        if not chosen.items:
            say(
                "No pair to review."
                + ("" if sample else " None is inconsistent; --sample N draws random cases.")
            )
        elif fetch:
            _save(chosen, platforms.fetch(chosen, settings))
        elif not (export or send):
            _serve(chosen, port)
        elif not chosen.unanswered:
            _say_progress(chosen)
        elif export:
            sheets.write_sheet(chosen, export)
            say(f"Wrote {len(chosen.unanswered):,} pairs. Once they are answered: `{this} --import {export}`")
        else:
            show_receipt(platforms.send(chosen, settings, dry_run=dry_run))
            say(f"Once they are answered: `{this}{f' --sample {sample}' if sample else ''} --fetch`")


def _serve(queue: "Queue", port: int) -> None:
    import asyncio

    from bothways.review.server import serve

    def announce(link: str) -> None:
        say(f"Open {link}\nEach label is saved at once. Press F on the page, or Ctrl-C here, to finish.")

    with suppress(KeyboardInterrupt):
        asyncio.run(serve(queue, port, announce))
    _say_progress(queue)


def _save(queue: "Queue", answers: "dict[int, Answer]") -> None:
    changed = sum(queue.items[index].answer not in (None, answer) for index, answer in answers.items())
    queue.record(answers)
    say(f"Answers saved: {len(answers):,}." + (f" Earlier labels changed: {changed:,}." if changed else ""))
    if answers:
        _say_next(queue)


def _say_progress(queue: "Queue") -> None:
    labelled = len(queue.items) - len(queue.unanswered)
    say(f"{labelled:,} of {len(queue.items):,} pairs are labelled.")
    if labelled:
        _say_next(queue)


def _say_next(queue: "Queue") -> None:
    run = queue.view.run.id
    say(f"Next: `bothways report --policy review {run}` counts labelled inconsistent pairs as people chose.")
    if queue.origin == "sample":
        say("The sample also serves the report's human-corrected win rate, and `bothways calibrate`.")

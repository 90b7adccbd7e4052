"""Opens a stored run for a later report, gate, push or review."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bothways.report.view import RunView
from bothways.runs.assess import assess
from bothways.runs.rules import later_plan
from bothways.runs.scope import finished
from bothways.settings import Settings, load_settings
from bothways.store.database import open_store


@contextmanager
def stored_run(name: str, arguments: dict[str, Any]) -> Iterator[tuple[RunView, Settings]]:
    """`arguments` are the settings that the caller was given; see `later_plan` for how they apply."""
    settings = load_settings(**arguments)
    with open_store(settings.home) as store:
        run = store.runs.find(name)
        plan, _ = finished(run)
        yield assess(store, run, later_plan(plan, **arguments)), settings

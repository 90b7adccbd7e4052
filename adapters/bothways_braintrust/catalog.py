"""Finds projects, experiments and datasets. Every call is a GET, so a typo creates nothing."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

from bothways.errors import InputError, nearest

if TYPE_CHECKING:
    from bothways_braintrust.account import Account

Kind = Literal["project", "experiment", "dataset", "project_score", "prompt"]

_PAGE = 1000


class Entry(BaseModel):
    id: str
    name: str
    project_id: str = ""
    created: datetime | None = None
    slug: str = ""
    base_exp_id: str | None = None
    dataset_id: str | None = None
    dataset_version: str | None = None
    metadata: dict[str, Any] | None = None


class _Listing(BaseModel):
    objects: list[Entry]


def by_id(account: "Account", kind: Kind, object_id: str) -> Entry:
    return account.request(Entry, "GET", f"/v1/{kind}/{object_id}")


def by_name(account: "Account", kind: Kind, project: Entry, name: str) -> Entry:
    named = {f"{kind}_name": name, "project_id": project.id}
    for entry in account.request(_Listing, "GET", f"/v1/{kind}", **named).objects:
        if entry.name == name:
            return entry
    known = (entry.name for entry in listed(account, kind, project_id=project.id))
    raise InputError(
        f"The Braintrust project {project.name!r} has no {kind} {name!r}. Nearest: {nearest(name, known)}."
    )


def latest_run(account: "Account", project: Entry, name: str) -> Entry:
    """Braintrust adds eight hex digits to a name that is taken, and the time to one that it makes from a branch."""
    runs = re.compile(rf"{re.escape(name)}(-[0-9a-f]{{8}}|-\d{{10}})?")
    found = [
        each for each in listed(account, "experiment", project_id=project.id) if runs.fullmatch(each.name)
    ]
    latest = max(found, key=lambda each: each.created.timestamp() if each.created else 0, default=None)
    return latest or by_name(account, "experiment", project, name)


def split_project(account: "Account", path: str) -> tuple[Entry, str]:
    """The project that `path` starts with, and the rest. Either name may hold a slash."""
    projects = list(listed(account, "project", org_name=account.org))
    if matches := [project for project in projects if path.startswith(f"{project.name}/")]:
        project = max(matches, key=lambda match: len(match.name))
        return project, path.removeprefix(f"{project.name}/")
    name = path.partition("/")[0]
    raise InputError(
        f"The Braintrust organisation {account.org!r} has no project {name!r}. "
        f"Nearest: {nearest(name, (project.name for project in projects))}."
    )


def listed(account: "Account", kind: Kind, **scope: str) -> Iterator[Entry]:
    after = None
    while True:
        page = account.request(_Listing, "GET", f"/v1/{kind}", limit=_PAGE, starting_after=after, **scope)
        yield from page.objects
        if len(page.objects) < _PAGE or page.objects[-1].id == after:
            return
        after = page.objects[-1].id

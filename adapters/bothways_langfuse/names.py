"""Which experiment a SOURCE means: by id, run name, experiment name, DATASET/NAME or a link from the UI."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from yarl import URL

from bothways.errors import InputError, nearest
from bothways.redact import public_url
from bothways_langfuse.api import iso
from bothways_langfuse.shapes import Experiment

E = TypeVar("E", bound=Experiment)

# The SDKs add this to the experiment's name for a run that was given no name of its own.
_RUN_TIME = re.compile(r" - \d{4}-\d\d-\d\dT[\d:.]+Z$")
_PAGE = re.compile(
    r"/project/(?P<project>[^/]+)/(?:experiments|datasets/[^/]+/(?:compare|runs/(?P<run>[^/]+)))"
)


class UnknownError(InputError):
    def __init__(self, locator: str, names: Iterable[str]) -> None:
        super().__init__(
            f"langfuse:{locator}: there is no such experiment or file. Nearest: {nearest(locator, names)}. "
            "A new experiment can take some minutes to appear."
        )


def chosen(locator: str, experiments: Sequence[E], datasets: Mapping[str, str]) -> E | None:
    """An exact name comes first, and then the latest run of that name. `datasets` are names by id."""

    def fits(name: str, each: E) -> bool:
        dataset = datasets.get(each.dataset_id or "")
        return locator == name or (dataset is not None and locator == f"{dataset}/{name}")

    found = [each for each in experiments if each.id == locator or fits(each.name, each)]
    if not found:
        runs = [each for each in experiments if fits(_RUN_TIME.sub("", each.name), each)]
        latest = {
            each.dataset_id: each for each in sorted(runs, key=lambda each: (each.start_time, each.name))
        }
        found = list(latest.values())
    if len(found) > 1:
        choices = (f"{each.id} (started {iso(each.start_time)})" for each in found)
        raise InputError(
            f"langfuse:{locator}: {len(found)} experiments have this name. "
            f"Write DATASET/NAME, or give one of these ids: {', '.join(choices)}."
        )
    return found[0] if found else None


class Link(NamedTuple):
    project: str
    # The baseline comes first, if the page has one.
    experiments: list[str]
    has_baseline: bool


def read_link(text: str) -> Link:
    """Only ids are taken from a link. Requests never go to its host."""
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    page = _PAGE.search(url.path)
    shown = [each for key in ("baseline", "c", "runs") for each in url.query.getall(key, [])]
    ids = list(dict.fromkeys(filter(None, [page["run"], *shown]))) if page else []
    if not page or not ids:
        raise InputError(
            f"{public_url(text)} does not show a Langfuse experiment. "
            "Copy the address of an experiment's results, or of a comparison."
        )
    return Link(page["project"], ids, bool(url.query.get("baseline")))

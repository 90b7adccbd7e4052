"""`langfuse:EXPERIMENT`, `langfuse:URL`, `langfuse:traces?SELECTION` and `langfuse:FILE[?SELECTION]`."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from bothways.errors import InputError
from bothways.pairs.outputs import Variant
from bothways.platforms.adapter import Adapter, PlannedPush, Push, Receipt, Review, Votes
from bothways.platforms.grouping import by_candidate
from bothways_langfuse.api import Api, session
from bothways_langfuse.experiments import find_experiment
from bothways_langfuse.exports import read_export
from bothways_langfuse.names import Link, read_link
from bothways_langfuse.push import check_push, push_scores
from bothways_langfuse.review import SPAN_HEADERS, fetch_review, send_review
from bothways_langfuse.selection import Selection
from bothways_langfuse.traces import find_traces


class LangfuseAdapter(Adapter):
    def pull(self, locator: str, *, alone: bool) -> Sequence[Variant]:
        place, chooses, terms = locator.partition("?")
        if locator.startswith(("http://", "https://")):
            return session(self.settings, partial(_linked, link=read_link(locator)))
        # Not Path.is_file, which raises on an experiment's name that is too long for a file.
        if os.path.isfile(locator):  # noqa: PTH113
            return read_export(Path(locator), None, self.settings)
        if chooses and os.path.isfile(place):  # noqa: PTH113
            return read_export(Path(place), Selection.parse(terms, self.settings), self.settings)
        if chooses and place == "traces":
            find = partial(find_traces, selection=Selection.parse(terms, self.settings))
        else:
            find = partial(find_experiment, locator=locator)
        return [session(self.settings, find).variant(self.settings)]

    def push(self, push: Push) -> Receipt:
        return self.push_all([push])[0]

    def push_all(self, pushes: Sequence[Push]) -> list[Receipt]:
        return by_candidate(
            pushes, lambda groups: session(self.settings, partial(push_scores, groups=groups))
        )

    def check_push(self, planned: PlannedPush) -> None:
        session(self.settings, partial(check_push, planned=planned))

    def send_review(self, review: Review) -> Receipt:
        return session(self.settings, partial(send_review, review=review), SPAN_HEADERS)

    def fetch_review(self, review: Review) -> Mapping[str, Votes]:
        return session(self.settings, partial(fetch_review, review=review))


async def _linked(api: Api, link: Link) -> list[Variant]:
    if link.project != api.project:
        raise InputError(
            f"The link is to the Langfuse project {link.project}, but the keys are those of {api.project}. "
            "Set the keys of the first."
        )
    variants = [(await find_experiment(api, each)).variant(api.settings) for each in link.experiments]
    variants[0].default_baseline = link.has_baseline
    return variants

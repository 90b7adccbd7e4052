"""`langfuse:EXPERIMENT`, `langfuse:traces?SELECTION` and `langfuse:FILE[?SELECTION]`."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from bothways.model import Verdict
from bothways.pairs.outputs import Variant
from bothways.platforms.adapter import Adapter, Push, Receipt, Review
from bothways_langfuse.api import Api, session
from bothways_langfuse.experiments import find_experiment
from bothways_langfuse.exports import read_export
from bothways_langfuse.legacy import find_run
from bothways_langfuse.push import push_scores
from bothways_langfuse.review import SPAN_HEADERS, fetch_review, send_review
from bothways_langfuse.selection import Selection
from bothways_langfuse.source import Source
from bothways_langfuse.traces import find_traces


class LangfuseAdapter(Adapter):
    def pull(self, locator: str, *, alone: bool) -> Sequence[Variant]:
        place, chooses, terms = locator.partition("?")
        # Not Path.is_file, which raises on an experiment's name that is too long for a file.
        if os.path.isfile(locator):  # noqa: PTH113
            return read_export(Path(locator), None, self.settings)
        if chooses and os.path.isfile(place):  # noqa: PTH113
            return read_export(Path(place), Selection.parse(terms, self.settings), self.settings)
        if chooses and place == "traces":
            find = partial(find_traces, selection=Selection.parse(terms, self.settings))
        else:
            find = partial(find_named, locator=locator)
        return [session(self.settings, find).variant(self.settings)]

    def push(self, push: Push) -> Receipt:
        return session(self.settings, partial(push_scores, push=push))

    def send_review(self, review: Review) -> Receipt:
        return session(self.settings, partial(send_review, review=review), SPAN_HEADERS)

    def fetch_review(self, review: Review) -> Mapping[str, Verdict]:
        return session(self.settings, partial(fetch_review, review=review))


async def find_named(api: Api, locator: str) -> Source:
    return await (find_experiment if await api.is_v4() else find_run)(api, locator)

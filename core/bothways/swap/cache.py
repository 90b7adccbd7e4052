"""One judge's stored verdicts: which of them may be reused, and the saving of new ones."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from bothways.judges.base import Judge, Messages, Presentation, Reply
from bothways.judges.replies import TextJudge
from bothways.pairs.render import digest
from bothways.store.verdicts import Answer, StoredVerdict, Verdicts


class Request(NamedTuple):
    key: str
    presentation: Presentation
    messages: Messages


class Cache:
    def __init__(self, judge: Judge, verdicts: Verdicts, *, reuse: bool) -> None:
        self._judge = judge
        self._verdicts = verdicts
        self._fingerprint = judge.identity.fingerprint
        self._reads_text = isinstance(judge, TextJudge)
        # An interrupted run that is continued sets these two to what it used.
        self.scope = judge.reuse_scope
        # Even without reuse, equal presentations within a run share one call.
        self.after = 0 if reuse else verdicts.newest()
        # The model versions that are known to serve this judge, and whether a call has just shown that.
        self.serving = verdicts.serving(self._fingerprint)
        self._serving_is_fresh = False
        self._versions_reused: set[str] = set()
        self.found_any = False
        # For each key that had to be asked again, the versions that had answered it.
        self.superseded: dict[str, set[str]] = {}
        self._absent: set[str] = set()
        self._unsaved: list[tuple[Answer, asyncio.Future[StoredVerdict]]] = []

    def request(self, presentation: Presentation, repeat: int = 0) -> Request:
        messages = self._judge.render(presentation)
        return Request(digest(self._fingerprint + self.scope, str(repeat), *messages), presentation, messages)

    def next_requests(self, coming: Iterable[tuple[Presentation, int]]) -> list[Request]:
        """For presentations that are about to be judged, each with its repeat. One query looks them all up."""
        requests = [self.request(*each) for each in coming]
        self._absent = self._verdicts.absent({request.key for request in requests})
        return requests

    def find(self, request: Request) -> StoredVerdict | None:
        """The newest verdict that may be reused, as today's parser reads it."""
        if request.key in self._absent:
            return None
        for stored in self._verdicts.cached(request.key, self.after):
            version = stored.reply.served_model
            if version and self.serving and version not in self.serving:
                self.superseded.setdefault(request.key, set()).add(version)
            elif self._judge.may_reuse(stored.reply, request.messages):
                if version:
                    self._versions_reused.add(version)
                self.found_any = True
                return self._reread(stored, request.presentation)
        return None

    def reused_an_old_version(self) -> bool:
        """Whether calls have since shown that a version whose verdicts were reused no longer serves."""
        return bool(self.serving and self._versions_reused - self.serving)

    def add(self, key: str, reply: Reply) -> StoredVerdict:
        return self._add([self._answer(key, reply)])[0]

    def save(self, key: str, reply: Reply) -> asyncio.Future[StoredVerdict]:
        """`add`, in one commit with the other replies of this turn of the event loop.

        The commit happens even if the caller is cancelled meanwhile.
        """
        loop = asyncio.get_running_loop()
        if not self._unsaved:
            loop.call_soon(self._commit)
        self._unsaved.append((self._answer(key, reply), saved := loop.create_future()))
        return saved

    def _add(self, answers: list[Answer]) -> list[StoredVerdict]:
        self._absent.difference_update(answer.key for answer in answers)
        return self._verdicts.add(answers)

    def _answer(self, key: str, reply: Reply) -> Answer:
        if reply.served_model:
            self._note_version(reply.served_model, key)
        return Answer(key, reply, self._reads_text)

    def _note_version(self, version: str, key: str) -> None:
        """The first call replaces what was known, and later calls add to it."""
        # An old version that answers again shows that the provider alternates. Keeping both ends the asking.
        adds = self._serving_is_fresh or version in self.superseded.get(key, ())
        serving = self.serving | {version} if adds else {version}
        self._serving_is_fresh = True
        if serving != self.serving:
            self._verdicts.set_serving(self._fingerprint, serving)
            self.serving = serving

    def _reread(self, stored: StoredVerdict, presentation: Presentation) -> StoredVerdict:
        if not isinstance(self._judge, TextJudge):
            return stored
        reread = StoredVerdict(
            stored.number, self._judge.with_verdicts(replace(stored.reply), presentation), True
        )
        if reread != stored:
            self._verdicts.revise([reread])
        return reread

    def _commit(self) -> None:
        waiting, self._unsaved = self._unsaved, []
        try:
            verdicts = self._add([answer for answer, _ in waiting])
        except Exception as error:
            for _, saved in waiting:
                if not saved.done():
                    saved.set_exception(error)
            return
        for (_, saved), stored in zip(waiting, verdicts, strict=True):
            if not saved.done():
                saved.set_result(stored)

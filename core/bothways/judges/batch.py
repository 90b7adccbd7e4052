"""Judging through a provider's batch API. This module talks to the provider, and stores nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import orjson

from bothways.errors import InputError, ServiceError, TransientError, missing_extra
from bothways.http import failure
from bothways.judges.base import REJECTED, Judge, Messages, Presentation, RejectedError, Reply
from bothways.judges.chat import ChatJudge
from bothways.judges.failures import explained, settle
from bothways.network import ca_bundle, ssl_context
from bothways.redact import redact
from bothways.tables.chunks import chunks

# How far this machine's clock may be ahead of the provider's.
_CLOCK_SKEW = timedelta(minutes=15)
_ADVICE = "Check the key, which must be of the project that owns the batch, or leave out --batch."

# For each request's custom id, the provider's answer or why there is none.
Results = Iterator[tuple[str, object]]
PresentationOf = Callable[[str], Presentation | None]


class BatchRequest(NamedTuple):
    # At most 64 letters and digits, unique in its batch.
    custom_id: str
    presentation: Presentation
    messages: Messages


class BatchFailedError(TransientError):
    """The batch is over and gave no verdict, so its requests may be submitted again."""


class BatchRefusedError(BatchFailedError):
    """The same requests would fail again, so the settings must change first."""

    exit_status = InputError.exit_status


class BatchApi(ABC):
    """Every method blocks. Reading calls are retried; the call that creates a batch never is."""

    sdk: ModuleType
    max_requests: int
    max_bytes: int

    def __init__(self, judge: ChatJudge) -> None:
        judge.require_key()
        self.judge = judge

    def split(self, requests: Iterable[BatchRequest]) -> Iterator[list[BatchRequest]]:
        """Groups that each fit one batch."""
        return chunks(requests, most=self.max_requests, size=self._line_bytes, room=self.max_bytes)

    def submit(self, requests: Iterable[BatchRequest], token: str) -> str:
        """The new batch's id. After an error the batch may exist all the same: ask `find`."""
        with self._translated():
            return self._create([self._entry(request) for request in requests], token)

    def find(self, token: str, since: datetime, count: int, known: Collection[str] = ()) -> str | None:
        """The batch that a `submit` of `count` requests made, begun at `since`, or None if it made none.

        `known` are the ids of the caller's other batches. Raises `ServiceError` if it cannot tell.
        """
        with self._translated():
            found = [each for each in self._matches(token, since - _CLOCK_SKEW, count) if each not in known]
        if len(found) > 1:
            raise ServiceError(
                f"The answer to a batch's submission was lost, and it could be any of {', '.join(found)}. "
                "Nothing was submitted again. To finish now, run without --batch."
            )
        return found[0] if found else None

    def collect(
        self, batch_id: str, presentation_of: PresentationOf, *, others_answered: bool = False
    ) -> Iterator[tuple[str, Reply]] | None:
        """None while the batch runs; then the replies, in any order, without the failed and expired requests.

        The iterator raises `BatchFailedError` if no request has a reply. A rejected request counts as one
        only where others, in this batch or before it, were answered.
        """
        with self._translated():
            results = self._results(batch_id)
        return None if results is None else self._replies(batch_id, results, presentation_of, others_answered)

    @abstractmethod
    def _entry(self, request: BatchRequest) -> dict[str, Any]: ...

    @abstractmethod
    def _create(self, entries: list[dict[str, Any]], token: str) -> str: ...

    @abstractmethod
    def _matches(self, token: str, since: datetime, count: int) -> Iterator[str]: ...

    @abstractmethod
    def _results(self, batch_id: str) -> Results | None: ...

    def _line_bytes(self, request: BatchRequest) -> int:
        return len(orjson.dumps(self._entry(request))) + 1

    def _body(self, request: BatchRequest) -> dict[str, Any]:
        return self.judge.body(request.messages, self.judge.prompt.structured)

    def _client_options(self) -> dict[str, Any]:
        return {
            "max_retries": self.judge.settings.retries,
            "timeout": self.judge.settings.timeout,
            "http_client": self.sdk.DefaultHttpxClient(
                follow_redirects=False, verify=ssl_context() if ca_bundle() else True
            ),
        }

    def _failure(self, status: int, error: object) -> ServiceError:
        return failure(
            "A request", status, {}, redact(orjson.dumps(error).decode(), [self.judge.account.key])
        )

    def _replies(
        self, batch_id: str, results: Results, presentation_of: PresentationOf, others_answered: bool
    ) -> Iterator[tuple[str, Reply]]:
        answered = False
        rejected: list[tuple[str, Reply]] = []
        why: object = "It holds none of this run's requests."
        with self._translated():
            for custom_id, result in results:
                if (presentation := presentation_of(custom_id)) is None:
                    continue
                reply = self._reply(result, presentation)
                if not isinstance(reply, Reply):
                    why = reply
                elif reply.finish_reason == REJECTED:
                    rejected.append((custom_id, reply))
                    why = InputError(f"{reply.text} Correct that, or leave out --batch.")
                else:
                    answered = True
                    yield custom_id, reply
        if answered or (others_answered and rejected):
            yield from rejected
        else:
            kind = BatchRefusedError if isinstance(why, InputError) else BatchFailedError
            raise kind(f"The batch {batch_id} gave no verdict. {why}")

    def _reply(self, result: object, presentation: Presentation) -> Reply | InputError | ServiceError:
        try:
            if isinstance(result, ServiceError):
                reply = settle(result, self.judge.advice, self.judge.settings.judge_params)
            else:
                reply = self.judge.checked(self.judge.read(result), self.judge.render(presentation))
        except RejectedError as error:
            reply = Reply(text=str(error), finish_reason=REJECTED)
        except (InputError, ServiceError) as error:
            return error
        return self.judge.with_verdicts(reply, presentation)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """Both SDKs name their errors alike, and neither checks the shape of an answer."""
        where, secrets = f"The batch API of {self.judge.identity.endpoint}", [self.judge.account.key]
        try:
            yield
        except self.sdk.APIStatusError as error:
            refusal = failure(
                where, error.status_code, error.response.headers, redact(error.message, secrets)
            )
            if error.status_code == 403:
                raise InputError(f"{refusal} {_ADVICE}") from None
            raise explained(refusal, _ADVICE) from None
        except (InputError, ServiceError):
            raise
        except Exception as error:
            raise TransientError(f"{where} failed: {redact(repr(error), secrets)}") from None


def batch_api(judge: Judge) -> BatchApi:
    if not isinstance(judge, ChatJudge):
        raise InputError(
            f"{judge.identity.name} has no batch API. Leave out --batch, or use openai: or anthropic:."
        )
    try:
        api: BatchApi = import_module(f"bothways.judges.batch_{judge.provider}").Batches(judge)
    except ModuleNotFoundError:
        raise missing_extra("batch", "--batch") from None
    return api

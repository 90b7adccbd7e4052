"""What the judges that prompt a language model have in common, whichever way they reach it."""

import re
from abc import abstractmethod
from typing import Self

from bothways.errors import ServiceError, TransientError
from bothways.judges.base import EMPTY, SCHEMA_FAILED, TOO_LONG, Judge, Messages, Presentation, Reply
from bothways.judges.failures import may_reject_format, rejects_system_message, settle
from bothways.judges.prompt import Prompt
from bothways.judges.replies import TextJudge, is_unexplained_empty
from bothways.judges.settings import JudgeSettings

# A smaller count is too small for a context window, and comes from a server that counts in some other way.
_SMALLEST_WINDOW = 1020
# Tokenizers split at white space and at punctuation, so each of these is one token or more.
_WORD = re.compile(r"[^\s!-&(-/:-@\[-^`{-~]+")
# Chinese and Japanese have no spaces, and need a token for every two characters or so.
_THREE_IDEOGRAPHS = re.compile("[\u3040-\u30ff\u4e00-\u9fff]{3}")


class ModelJudge(TextJudge):
    # What to check after an error that every call would meet.
    advice: str

    def __init__(self, model: str, settings: JudgeSettings) -> None:
        super().__init__(model, settings)
        self.prompt = Prompt(settings)
        self.criteria = self.prompt.criteria
        # Whether requests carry the schema. None until the server has accepted or rejected it.
        self.sends_schema: bool | None = None if self.prompt.structured else False
        self._takes_system_message = True

    @abstractmethod
    async def send(self, messages: Messages, structured: bool) -> Reply:
        """One request. The reply's verdicts are not read yet."""

    def adapt_to(self, error: ServiceError) -> bool:
        """Whether later requests were changed to avoid this error. The change must not alter the question."""
        if rejected := rejects_system_message(error):
            self._takes_system_message = False
        return rejected

    def render(self, presentation: Presentation) -> Messages:
        return self.prompt.render(presentation)

    def writer(self) -> Judge:
        return _Writer(self)

    def may_reuse(self, reply: Reply, messages: Messages) -> bool:
        return super().may_reuse(reply, messages) and not (
            is_unexplained_empty(reply) or _was_cut_to_fit(messages, reply.input_tokens)
        )

    async def ask(self, presentation: Presentation, messages: Messages) -> Reply:
        return self.with_verdicts(await self.answer(messages, self.sends_schema), presentation)

    async def answer(self, messages: Messages, sends_schema: bool | None) -> Reply:
        try:
            if sends_schema is None:
                return await self._trying_schema(messages)
            return await self._attempt(messages, sends_schema)
        except ServiceError as error:
            return settle(error, self.advice, self.settings.judge_params)

    def checked(self, reply: Reply, messages: Messages) -> Reply:
        """Marks a reply that says nothing about the pair, so that it is not kept as a verdict."""
        if _was_cut_to_fit(messages, reply.input_tokens):
            reply.finish_reason = TOO_LONG
            reply.text = (
                f"The server read only {reply.input_tokens:,} tokens of a longer prompt. Give the model a "
                "larger context; for Ollama, set OLLAMA_CONTEXT_LENGTH where it runs."
            )
        elif is_unexplained_empty(reply):
            if not reply.input_tokens:
                raise TransientError(f"{self.identity.name} answered with no text and no count of tokens.")
            reply.finish_reason = EMPTY
            reply.text = "The model returned no text. If it always does, check its server's reasoning parser."
        return reply

    async def _trying_schema(self, messages: Messages) -> Reply:
        """The schema is dropped if only a request without it works. Once it has worked it is kept."""
        try:
            first = await self._attempt(messages, True)
        except ServiceError as error:
            if self.sends_schema or not may_reject_format(error):
                raise
            first = None
        if first and first.finish_reason not in (EMPTY, SCHEMA_FAILED):
            self.sends_schema = True
        if first and self.sends_schema:
            return first
        second = await self._attempt(messages, False)
        # Another call may have had its schema accepted meanwhile.
        if second.finish_reason != EMPTY and self.sends_schema is None:
            self.sends_schema = False
        if first:
            # Both requests were paid for.
            second.input_tokens = (first.input_tokens or 0) + (second.input_tokens or 0)
            second.output_tokens = (first.output_tokens or 0) + (second.output_tokens or 0)
        return second

    async def _attempt(self, messages: Messages, structured: bool) -> Reply:
        try:
            reply = await self.send(self._as_server_takes(messages), structured)
        except ServiceError as error:
            if not self.adapt_to(error):
                raise
            reply = await self.send(self._as_server_takes(messages), structured)
        return self.checked(reply, messages)

    def _as_server_takes(self, messages: Messages) -> Messages:
        return messages if self._takes_system_message else Messages("", "\n\n".join(filter(None, messages)))


def _was_cut_to_fit(messages: Messages, tokens: int | None) -> bool:
    """Ollama shortens a long prompt without saying so."""
    if tokens is None or tokens < _SMALLEST_WINDOW:
        return False
    text = "\n".join(messages)
    # Counting words is slow, and a whole prompt rarely has more bytes than this for each token.
    if len(text.encode(errors="replace")) <= 5 * tokens:
        return False
    return max(len(_WORD.findall(text)), len(_THREE_IDEOGRAPHS.findall(text))) > tokens


class _Writer(Judge):
    """The judge's model, asked for free text. A presentation's `task` and `a` are the two messages."""

    def __init__(self, judge: ModelJudge) -> None:
        super().__init__(judge.identity.model, judge.settings)
        self._judge = judge
        self.identity, self.in_flight = judge.identity, judge.in_flight
        self.cacheable, self.reuse_scope = judge.cacheable, judge.reuse_scope

    async def __aenter__(self) -> Self:
        await self._judge.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._judge.__aexit__(*error)

    def render(self, presentation: Presentation) -> Messages:
        return Messages(presentation.task, presentation.a)

    async def ask(self, presentation: Presentation, messages: Messages) -> Reply:
        reply = await self._judge.answer(messages, sends_schema=False)
        reply.verdict = "ABSTAIN"
        return reply

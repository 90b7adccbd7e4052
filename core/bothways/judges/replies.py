"""The verdicts of a reply, given how the reply ended. Fresh and stored replies are read alike."""

from collections.abc import Collection

from bothways.judges.base import FILTERED, NEVER_CACHED, REFUSAL, Judge, Presentation, Reply
from bothways.judges.parse import read_verdict, read_verdicts
from bothways.model import Verdict

# The text of such a reply is a refusal or an error message, whatever it mentions.
_WITHHELD = frozenset({*NEVER_CACHED, FILTERED, REFUSAL})
_CUT = frozenset({"length", "max_tokens"})


def verdict_of(text: str, finish_reason: str | None, presentation: Presentation) -> Verdict:
    if finish_reason in _WITHHELD:
        return "INVALID"
    return read_verdict(text, presentation, cut=finish_reason in _CUT)


def verdicts_of(
    text: str, finish_reason: str | None, presentation: Presentation, names: Collection[str]
) -> dict[str, Verdict]:
    """By criterion. Empty where there is none."""
    if not names or finish_reason in _WITHHELD:
        return dict.fromkeys(names, "INVALID")
    return read_verdicts(text, list(names), presentation, cut=finish_reason in _CUT)


def is_unexplained_empty(reply: Reply) -> bool:
    """Whether a reply has no text, and no token limit or refusal accounts for that."""
    return not reply.text.strip() and reply.finish_reason not in _WITHHELD | _CUT


class TextJudge(Judge):
    """A judge whose verdicts are read from the text of its reply."""

    def with_verdicts(self, reply: Reply, presentation: Presentation) -> Reply:
        if self.criteria:
            reply.verdicts = verdicts_of(reply.text, reply.finish_reason, presentation, self.criteria)
            reply.verdict = reply.verdicts[next(iter(self.criteria))]
        else:
            reply.verdict = verdict_of(reply.text, reply.finish_reason, presentation)
        return reply

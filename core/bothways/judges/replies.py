"""The verdict of a reply, given how the reply ended. Fresh and stored replies are read alike."""

from bothways.judges.base import TOO_LONG, Judge, Presentation, Reply
from bothways.judges.parse import read_verdict
from bothways.terms import Verdict

FILTERED = "content_filter"
REFUSAL = "refusal"

# The text of such a reply is a refusal or an error message, whatever it mentions.
_WITHHELD = frozenset({TOO_LONG, FILTERED, REFUSAL, "schema_enforcement_failed"})
_CUT = frozenset({"length", "max_tokens"})


def verdict_of(text: str, finish_reason: str | None, presentation: Presentation) -> Verdict:
    if finish_reason in _WITHHELD:
        return "INVALID"
    return read_verdict(text, presentation, cut=finish_reason in _CUT)


class TextJudge(Judge):
    """A judge whose verdict is read from the text of its reply."""

    def reread(self, reply: Reply, presentation: Presentation) -> Verdict:
        return verdict_of(reply.text, reply.finish_reason, presentation)

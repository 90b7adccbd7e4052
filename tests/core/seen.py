"""Outputs for tests, and what a judge is shown of them."""

from hypothesis import strategies as st

import bothways
from bothways.pairs.outputs import Output, Variant

KEYS = st.sampled_from(
    [
        "role",
        "content",
        "type",
        "text",
        "tool_calls",
        "function",
        "name",
        "arguments",
        "parts",
        "choices",
        "message",
        "usage",
        "messages",
    ]
)
WORDS = st.sampled_from(["user", "assistant", "tool", "text", "function", "tool_use", "tool_result"])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(KEYS | st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=12,
)


def variant(name, outputs, **fields):
    return Variant(name=name, outputs=lambda: [Output(**output) for output in outputs], **fields)


def judged_pairs(*sources, **settings):
    """The report, and each pair as the judge read it."""
    report = bothways.compare(*sources, judge=lambda task, a, b: "A" if len(a) > len(b) else "B", **settings)
    return report, [row for row in report.rows() if not row.get("skipped")]


def texts(baseline, candidate, task="Why?", **settings):
    """The two outputs as the judge reads them, or None if they are identical."""
    _, [row] = judged_pairs([{"input": task, "baseline": baseline, "candidate": candidate}], **settings)
    return None if row["identical"] else (row["baseline"], row["candidate"])

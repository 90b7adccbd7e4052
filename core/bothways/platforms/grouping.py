"""For adapters that write all of a candidate's criteria in one pass."""

from collections.abc import Callable, Sequence

import orjson

from bothways.platforms.adapter import Push, Receipt


def by_candidate(pushes: Sequence[Push], write: Callable[[list[list[Push]]], list[Receipt]]) -> list[Receipt]:
    """`write` gets each candidate's pushes and gives one receipt for them, which goes to the first of them."""
    groups: dict[bytes, list[Push]] = {}
    for push in pushes:
        # Two selections of traces have the same reference, and differ in their rows.
        rows = min((orjson.dumps(row.candidate).decode() for row in push.rows if row.candidate), default="")
        groups.setdefault(orjson.dumps([push.candidate, push.base_prefix, rows]), []).append(push)
    firsts = (id(group[0]) for group in groups.values())
    receipts = dict(zip(firsts, write(list(groups.values())), strict=True))
    return [receipts.get(id(push), Receipt()) for push in pushes]

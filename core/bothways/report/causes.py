"""Looks for plain causes of the candidate's losses: errors, refusals and length. It makes no call."""

import re
from collections.abc import Sequence

from bothways.report.explanations import LossCauses
from bothways.resolve.outcomes import JudgedPair
from bothways.store.database import Store
from bothways.store.records import Run

_MUCH_SHORTER = 2 / 3
_ERROR = re.compile(
    r"(?i)\W{0,4}(?:\w{0,30}(?:error|exception)\b\W?[:(\]]|traceback \(|internal server error|something went wrong"
    r"|an? (?:\w+ )?error (?:has )?occurred|(?:the )?request (?:failed|timed out)|rate limit (?:exceeded|reached))"
)
_REFUSAL = re.compile(
    r"(?is).{0,100}?\bI(?: (?:can(?:not|.t)|won.t|will not|must decline)|(?:.m| am) (?:unable|not able|not allowed))"
    r"(?: to)? (?:help|assist|answer|provide|comply|fulfil|do that|share|discuss|engage|give|write|create)"
)


def loss_causes(store: Store, run: Run, pairs: Sequence[JudgedPair]) -> LossCauses:
    """Only the texts of the losses are read."""
    losses = [pair for pair in pairs if pair.outcome == "baseline"]
    others = [pair for pair in pairs if pair.outcome not in ("baseline", None)]
    empty = errors = refusals = 0
    for _, pair in store.pairs.texts(run, (pair.position for pair in losses)):
        empty += not pair.candidate.strip()
        errors += bool(_ERROR.match(pair.candidate) and not _ERROR.match(pair.baseline))
        refusals += bool(_REFUSAL.match(pair.candidate) and not _REFUSAL.match(pair.baseline))
    return LossCauses(
        losses=len(losses),
        empty=empty,
        errors=errors,
        refusals=refusals,
        shorter=sum(map(_is_shorter, losses)),
        longer=sum(map(_is_longer, losses)),
        others=len(others),
        others_shorter=sum(map(_is_shorter, others)),
        others_longer=sum(map(_is_longer, others)),
    )


def _is_shorter(pair: JudgedPair) -> bool:
    return pair.candidate_length < _MUCH_SHORTER * pair.baseline_length


def _is_longer(pair: JudgedPair) -> bool:
    return pair.baseline_length < _MUCH_SHORTER * pair.candidate_length

"""The Python interface."""

from bothways.api.comparing import acompare, compare, compare_candidates
from bothways.api.pair_judge import PairJudge

__all__ = ["PairJudge", "acompare", "compare", "compare_candidates"]

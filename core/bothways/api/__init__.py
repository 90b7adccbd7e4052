"""The Python interface."""

from bothways.api.comparing import acompare, compare, compare_candidates
from bothways.api.pair_judge import PairJudge
from bothways.api.report import Report, load

__all__ = ["PairJudge", "Report", "acompare", "compare", "compare_candidates", "load"]

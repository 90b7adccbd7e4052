"""The Python interface."""

from bothways.api.comparing import acompare, compare, compare_candidates
from bothways.api.pair_judge import PairJudge
from bothways.api.ranking import rank
from bothways.api.report import Report, load
from bothways.report.ranking import Ranking

__all__ = ["PairJudge", "Ranking", "Report", "acompare", "compare", "compare_candidates", "load", "rank"]

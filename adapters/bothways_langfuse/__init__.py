"""Langfuse: experiments, production traces and UI exports in; native scores out."""

from bothways_langfuse.adapter import LangfuseAdapter
from bothways_langfuse.evaluators import Baseline
from bothways_langfuse.results import compare_results

__all__ = ["Baseline", "LangfuseAdapter", "compare_results"]

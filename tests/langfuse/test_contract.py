import asyncio
import inspect
from types import SimpleNamespace

import pytest

import bothways
from bothways.platforms import contract
from bothways.platforms.adapter import Review
from bothways.platforms.contract import AdapterContract
from bothways_langfuse import Baseline
from tests.langfuse import helpers
from tests.langfuse.harness import connected, langfuse_platform, span
from tests.langfuse.server import V4_NEWER


class TestStandIns(AdapterContract, contract.TrialContract):
    pass


class TestEvaluators(contract.ScorerContract):
    @pytest.fixture
    def score(self, platform):
        def score(samples, judge):
            from langfuse.experiment import ExperimentItemResult

            baseline = Baseline(
                platform.load(samples)[0].removeprefix("langfuse:"), judge=judge, controls=False
            )
            results = []
            for sample in samples:
                found = asyncio.run(baseline.evaluator(input=sample.input, output=sample.candidate))
                fields = {
                    "output": sample.candidate,
                    "evaluations": found,
                    "trace_id": None,
                }
                # SDK 5 renamed it.
                is_new = "experiment_id" in inspect.signature(ExperimentItemResult).parameters
                fields["experiment_id" if is_new else "dataset_run_id"] = "e"
                results.append(ExperimentItemResult(item={"input": sample.input}, **fields))
            with pytest.raises(bothways.GateError, match="too_few"):
                baseline.gate(SimpleNamespace(run_name="new", item_results=results))
            return bothways.load()

        return score


class TestTrajectory(contract.TrajectoryContract):
    @pytest.fixture
    def load_agent(self, platform):
        def load(steps, answer):
            sources = platform.load([contract.Sample("Q", answer, answer)])
            for step in steps:
                fields = {"input": step.input, "output": step.output, "status__message": step.error}
                fields |= {"type": "tool", "level": "ERROR" if step.error else None}
                attributes = {f"observation_{name}": value for name, value in fields.items()}
                platform.send([span(step.name, under=platform.rows[platform.candidate][0], **attributes)])
            return sources

        return load


class TestReview(contract.ReviewContract):
    @pytest.fixture
    def adapter(self, platform):
        return helpers.adapter()

    @pytest.fixture
    def review(self):
        return Review(candidate=None, items=[])

    @pytest.fixture
    def vote(self, platform):
        return lambda task, verdicts: helpers.annotate(platform, task, *verdicts)


class TestNewerServer(AdapterContract):
    @pytest.fixture
    def platform(self, monkeypatch):
        with langfuse_platform(monkeypatch, V4_NEWER) as platform:
            yield platform


@pytest.mark.live
class TestLive(AdapterContract):
    """Adds datasets, traces and scores to the project that the usual variables name. Use a scratch one."""

    @pytest.fixture
    def platform(self, monkeypatch):
        # A real server may run as few as one deletion in some minutes.
        monkeypatch.setenv("BOTHWAYS_PLATFORMS__LANGFUSE__WAIT", "3600")
        with connected() as platform:
            yield platform

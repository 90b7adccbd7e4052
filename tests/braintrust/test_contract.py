import pytest

from bothways.platforms import contract
from bothways_braintrust import BothWays, compare_eval
from tests.braintrust import helpers
from tests.braintrust.harness import answering


class TestBraintrust(contract.AdapterContract, contract.TrialContract):
    pass


class TestScorer(contract.ScorerContract):
    @pytest.fixture
    def score(self, platform):
        def score(samples, judge):
            data = [{"input": sample.input} for sample in samples]
            platform.evaluate("old", data, answering(samples, "baseline"))
            scorer = BothWays(judge, base=platform.ids["old"], controls=False)
            task = answering(samples, "candidate")
            return compare_eval(
                platform.evaluate("new", data, task, scores=[scorer], max_concurrency=1), scorer
            )

        return score


class TestTrajectory(contract.TrajectoryContract):
    @pytest.fixture
    def load_agent(self, platform):
        def load(steps, answer):
            def agent(input, hooks):
                for step in steps:
                    with hooks.span.start_span(step.name, type="tool") as call:
                        call.log(input=step.input, output=step.output, error=step.error)
                return answer

            platform.evaluate("old", [{"input": "Q"}], helpers.always(answer))
            platform.evaluate("new", [{"input": "Q"}], agent)
            return [platform.source("old"), platform.source("new")]

        return load


class TestReview(contract.ReviewContract):
    @pytest.fixture
    def adapter(self, platform):
        return helpers.adapter()

    @pytest.fixture
    def review(self, platform):
        helpers.experiment(platform, "candidate")
        return helpers.review_of(platform, count=0)

    @pytest.fixture
    def vote(self, platform):
        return lambda task, verdicts: helpers.answer(platform, task, *verdicts)

import pytest

from tests.support.judge_server import KEY, judge_server


@pytest.fixture
def server():
    with judge_server(key=KEY) as running:
        yield running

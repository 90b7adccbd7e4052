from contextlib import closing

import pytest

from tests.langfuse.harness import langfuse_platform
from tests.langfuse.recordings import Replay
from tests.langfuse.server import V3, V4


@pytest.fixture(params=[V4, V3])
def platform(request, monkeypatch):
    with langfuse_platform(monkeypatch, request.param) as platform:
        yield platform


@pytest.fixture
def v4(monkeypatch):
    with langfuse_platform(monkeypatch) as platform:
        yield platform


@pytest.fixture
def replay(shared, platform):
    with closing(Replay(shared, platform)) as replay:
        yield replay


@pytest.fixture
def replay_v4(shared, v4):
    with closing(Replay(shared, v4)) as replay:
        yield replay

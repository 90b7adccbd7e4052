import pytest

from bothways.platforms.contract import AdapterContract
from tests.langfuse.harness import connected, langfuse_platform
from tests.langfuse.server import V4_NEWER


class TestStandIns(AdapterContract):
    pass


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

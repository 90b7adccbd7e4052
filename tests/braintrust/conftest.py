import pytest

from tests.braintrust.harness import braintrust_platform, live_platform


@pytest.fixture
def standin(monkeypatch):
    """For tests that steer or watch the server."""
    with braintrust_platform(monkeypatch) as platform:
        yield platform


@pytest.fixture(params=["standin", pytest.param("account", marks=pytest.mark.live)])
def platform(request):
    """For tests that hold on a real account too."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def account():
    with live_platform() as platform:
        yield platform

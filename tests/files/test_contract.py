from itertools import product

import pytest

from bothways.platforms.contract import PullContract, TrialContract
from tests.files.harness import FilesPlatform


@pytest.fixture(
    params=list(product(["pairs", "variant column", "two files"], [".jsonl", ".json", ".csv", ".xlsx"])),
    ids="".join,
)
def platform(request):
    return FilesPlatform(*request.param)


class TestFiles(PullContract, TrialContract):
    pass

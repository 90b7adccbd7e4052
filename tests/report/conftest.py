from pathlib import Path

import pytest


@pytest.fixture
def opened(browser):
    """Opens a page, and fails the test if it logs an error, breaks its policy or asks for anything."""
    pages, problems = [], []

    def open_page(name="report.html", fragment="", **options):
        address = Path("out", name).absolute().as_uri()
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url == address or problems.append(request.url))
        page.goto(address + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems

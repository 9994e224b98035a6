import pytest
from playwright.sync_api import expect, sync_playwright

from tests.explorer.driver import Explorer
from tests.support import chromium


# Not for the session: Playwright's event loop must stop before another test starts its own.
@pytest.fixture(scope="package")
def open_tab():
    expect.set_options(timeout=30_000)
    permissions = ["clipboard-read", "clipboard-write"]
    with sync_playwright() as playwright:
        browser = chromium(playwright)
        yield lambda url, **options: Explorer(
            browser.new_page(permissions=permissions, **options), url
        )


@pytest.fixture(scope="package")
def shared_tab(open_tab, server):
    return open_tab(server.url)


@pytest.fixture
def explorer(shared_tab):
    """Most tests share a tab, which a link takes to any state, as a new one is slow to open."""
    yield shared_tab
    shared_tab.check_conduct()


@pytest.fixture
def new_tab(open_tab, server):
    tabs = []

    def opened(url=server.url, **options):
        tabs.append(open_tab(url, **options))
        return tabs[-1]

    yield opened
    for tab in tabs:
        tab.page.close()
        tab.check_conduct()

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.explorer.driver import Explorer
from tests.support import chromium


# Not for the session: Playwright's event loop must stop before another test starts its own.
@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield chromium(playwright)


@pytest.fixture
def explorer_at(browser):
    """Open tabs that may throw nothing, and ask nothing of any address outside the service's."""
    tabs = []

    def open_tab(url, **options):
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        tabs.append(Explorer(context.new_page(), url))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
        assert tab.errors == []
        own = (f"{tab.url}/", "data:", "blob:")
        assert [asked.url for asked in tab.requests if not asked.url.startswith(own)] == []


@pytest.fixture
def explorer(explorer_at, server):
    return explorer_at(server.url)

"""Swagger UI in a real browser, which may ask nothing of any other host."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import program, serving

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def page():
    chromium = program("chromium")
    expect.set_options(timeout=30_000)
    with serving(tokens="sesame") as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        page, urls, errors = browser.new_page(), [], []
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(server.url)
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".modal-ux input").fill("sesame")
        page.locator(".modal-ux button.authorize").click()
        page.locator(".modal-ux .btn-done").click()
        yield page
        browser.close()
    assert [url for url in urls if not url.startswith((server.url, "data:"))] == []
    assert errors == []


def try_out(page, search, operation):
    page.get_by_placeholder("Find an operator").fill(search)
    block = page.locator(f"#operations-{operation}")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    return block


def test_try_it_out_gives_the_tiling_key(page):
    block = try_out(page, "diag_flat", "Generators-tileDiagFlat")
    expect(page.locator(".opblock")).to_have_count(1)
    assert '"x": {"shape": [100, 3], "dtype": "float16"}' in block.locator("textarea").input_value()
    block.get_by_role("button", name="Execute").click()
    expect(block.locator(".live-responses-table")).to_contain_text('"tiling_key": 103')


def test_another_example_can_be_chosen(page):
    block = try_out(page, "fused attention", "Attention-tileFlashAttn")
    block.locator(".examples-select select").select_option(index=1)
    block.get_by_role("button", name="Execute").click()
    expect(block.locator(".live-responses-table")).to_contain_text('"KvLayoutType": 1')


def test_the_picture_is_drawn(page):
    block = try_out(page, "explain", "Inspect-explain")
    block.locator("[data-param-name=format] select").select_option("svg")
    block.get_by_role("button", name="Execute").click()
    expect(block.locator("img.tiling-picture")).to_have_js_property("naturalWidth", 900)

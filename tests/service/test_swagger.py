"""Swagger UI in a real browser, which may ask nothing of any other host."""

import json

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import PART, chromium, example, serving, tensor

pytestmark = pytest.mark.xdist_group("swagger")

_TOKEN = {"Authorization": "Bearer sesame"}


@pytest.fixture(scope="module")
def guarded():
    with serving(tokens="sesame") as server:
        yield server


@pytest.fixture(scope="module")
def page(guarded):
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = chromium(playwright)
        page, urls, errors = browser.new_page(), [], []
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(f"{guarded.url}/docs/")
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".modal-ux input").fill("Bearer sesame")
        page.locator(".modal-ux button.authorize").click()
        page.locator(".modal-ux .btn-done").click()
        yield page
        browser.close()
    assert [url for url in urls if not url.startswith((guarded.url, "data:", "blob:"))] == []
    assert errors == []


def search(page, phrase, path):
    """The list is drawn anew when the search takes effect, so a click before that is lost."""
    box = page.get_by_placeholder("Find an operator")
    box.fill("no such thing")
    expect(page.locator(".nothing-found")).to_be_visible()
    box.fill(phrase)
    block = page.locator(".opblock").first
    expect(block.locator(".opblock-summary-path")).to_have_attribute("data-path", path)
    return block


def try_out(page, phrase, path):
    """Each test has an operation of its own, as one keeps its state."""
    block = search(page, phrase, path)
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    return block


def execute(block):
    block.get_by_role("button", name="Execute").click()
    return block.locator(".live-responses-table")


def downloaded(page, answer, name):
    with page.expect_download() as started:
        answer.get_by_role("button", name=f"Download {name}").click()
    assert started.value.suggested_filename == name
    return started.value.path().read_bytes()


def test_a_long_list_is_drawn_only_where_it_is_seen(page, guarded):
    page.get_by_placeholder("Find an operator").fill("")
    expect(page.locator(".operations-virtual .opblock").first).to_be_visible()
    operators = httpx.get(f"{guarded.url}/ops", headers=_TOKEN).json()["ops"]
    assert page.locator(".opblock").count() < 40 < len(operators)


@pytest.mark.parametrize(
    ("phrase", "name"),
    [
        ("add", "Add"),
        ("aclnnAdd", "Add"),
        ("aclnnInplaceMulGetWorkspaceSize", "Mul"),
        ("flash attention", "FlashAttn"),
        ("reduce_sum", "ReduceSum"),
        ("/tiling/LinSpace", "LinSpace"),
    ],
)
def test_search_puts_the_name_that_is_meant_first(page, phrase, name):
    search(page, phrase, f"/tiling/{name}")


def test_a_search_that_finds_nothing_says_why(page):
    for phrase, words in (("<b>zzz", "matches “<b>zzz”"), ("conv2d", "Conv2D is a CANN operator")):
        page.get_by_placeholder("Find an operator").fill(phrase)
        expect(page.locator(".nothing-found")).to_contain_text(words)


def test_try_it_out_gives_the_tiling_and_the_c_header(page):
    block = try_out(page, "diag_flat", "/tiling/DiagFlat")
    assert '"x": {"shape": [100, 3], "dtype": "float16"}' in block.locator("textarea").input_value()
    expect(execute(block)).to_contain_text('"tiling_key": 103')
    block.locator("[data-param-name=format] select").select_option("c")
    assert b"DiagV2TilingData" in downloaded(page, execute(block), "tiling.h")


def test_long_data_hides_neither_the_fields_nor_the_warnings(page):
    block = try_out(page, "FlashAttn", "/tiling/FlashAttn")
    block.locator(".examples-select select").select_option(index=1)
    expect(execute(block)).to_contain_text('"KvLayoutType": 1')
    shown = block.locator(".json-answer pre")
    text = shown.inner_text()
    assert text.index('"warnings"') < text.index('"tiling_data"') < text.index('"decoded"') < 2000
    data = json.loads(downloaded(page, block, "answer.json"))["tiling_data"]
    assert data not in text
    block.get_by_role("button", name="Show all of tiling_data").click()
    expect(shown).to_contain_text(data)


def test_large_integers_are_exact_and_refusals_are_documented(page):
    block = try_out(page, "abs", "/tiling/Abs")
    request = {"platform": PART, "inputs": {"x": tensor("float16", 2**53 + 1)}}
    block.locator("textarea").fill(json.dumps(request))
    expect(execute(block)).to_contain_text(f'"shape": [{2**53 + 1}]')
    block.locator("textarea").fill(json.dumps(example("Abs", platform="H100")))
    expect(execute(block)).to_contain_text("unknown_platform")
    expect(block.locator(".response-undocumented")).to_have_count(0)


def test_an_example_sets_its_operator_and_the_menu_chooses_the_picture(page):
    block = try_out(page, "explain", "/explain/{op}")
    block.locator(".examples-select select").select_option(label="For Add")
    expect(block.locator("[data-param-name=op] input")).to_have_value("Add")
    expect(execute(block)).to_contain_text('"total_work"')
    block.locator(".response-control-media-type--accept-controller select").select_option(
        "image/svg+xml"
    )
    expect(execute(block).locator("img.tiling-picture")).to_have_js_property("naturalWidth", 900)


def test_our_own_base64_is_an_example_to_decode(page):
    block = try_out(page, "decode op", "/decode/{op}")
    block.locator(".examples-select select").select_option(index=1)
    expect(execute(block)).to_contain_text('"encoding": "base64"')


def test_a_batch_shows_a_block_for_each_line_and_downloads_as_it_came(page, guarded):
    block = try_out(page, "batch", "/batch")
    answer = execute(block)
    expect(answer.locator(".json-answer")).to_have_count(2)
    expect(answer).not_to_contain_text("can't parse")
    lines = block.locator("textarea").input_value()
    direct = httpx.post(f"{guarded.url}/batch", content=lines, headers=_TOKEN)
    assert downloaded(page, answer, "answer.jsonl") == direct.content

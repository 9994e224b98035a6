"""Links, and what holds in every view."""

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.corpus import ROOT
from tests.explorer.driver import rms_norm
from tests.support import free_port, program, running, serving, wait_until

pytestmark = pytest.mark.xdist_group("explorer")

MARKUP = "<img/src=x/onerror=alert(1)>"


def test_a_link_reload_and_back_give_the_same_page(explorer, new_tab):
    explorer.open(op="RmsNorm", request=rms_norm(8))
    explorer.field("x shape").clear()
    explorer.field("x shape").press_sequentially("17x1024")
    explorer.click("Compare", "link")
    explorer.field("x shape of B").fill("3x1024")
    explorer.wait()
    shown = explorer.answer.inner_text()

    colleague = new_tab()
    colleague.page.goto(explorer.copied("Copy link"))
    explorer.page.reload()
    for tab in (colleague, explorer):
        expect(tab.field("x shape of B")).to_have_value("3, 1024")
        expect(tab.answer).to_have_text(shown, use_inner_text=True)

    explorer.page.go_back()
    expect(explorer.field("x shape of B")).to_be_empty()
    explorer.page.go_back()
    expect(explorer.figure("Block dim")).to_have_text("17")
    explorer.page.go_back()
    expect(explorer.field("x shape")).to_have_value("8, 1024")


def test_the_documented_links_work_and_a_cut_one_says_so(explorer):
    links = re.findall(r"^/explore#.*", (ROOT / "docs/explorer.md").read_text(), re.MULTILINE)
    words = ["y float16 [4096]", "41 rows on 41 of 48 cores", "256 points"]
    for link, expected in zip(links, words, strict=True):
        explorer.page.goto(explorer.url + link)
        expect(explorer.answer).to_contain_text(expected)
    explorer.page.goto(explorer.url + links[0][:-9])
    expect(explorer.answer).to_contain_text("This link is damaged")


def test_the_two_pages_link_to_each_other(explorer, http):
    assert http.get("/").headers["location"] == "docs"
    assert 'href="explore"' in http.get("/docs").text
    explorer.open()
    expect(explorer.page.get_by_role("link", name="API docs")).to_have_js_property(
        "href", f"{explorer.url}/docs"
    )
    for module in ("json.js", "explore/main.js"):
        assert http.get(f"/docs/{module}").headers["cache-control"] == "no-cache"
    assert http.get("/docs/explore/index.html").status_code == 404


@contextmanager
def proxy_below(prefix, server):
    port = free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(f"""
            daemon off; pid pid; events {{}}
            http {{
                access_log off; proxy_buffering off; proxy_http_version 1.1;
                {"".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                server {{
                    listen 127.0.0.1:{port};
                    location = /healthz {{ return 200; }}
                    location {prefix}/ {{ proxy_pass {server.url}/; }}
                }}
            }}""")
        command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with running(command, port) as proxy:
            yield proxy.url + prefix


def test_below_a_prefix_it_asks_for_a_token_and_puts_it_in_no_link(new_tab):
    with serving(tokens="sesame") as guarded, proxy_below("/tools/tiling", guarded) as url:
        explorer = new_tab(url)
        explorer.page.goto(f"{url}/explore/")
        for token, reason in (("barley", "never put in a link"), ("Bearer sesame", "refused")):
            expect(explorer.page.locator("#token-dialog[open]")).to_contain_text(reason)
            explorer.field("Token").fill(token)
            explorer.click("Continue")
        expect(explorer.figure("Block dim")).to_have_text("40")
        explorer.page.reload()
        link, curl, python = map(explorer.copied, ("Copy link", "Copy as curl", "Copy as Python"))
        explorer.click("Sweep", "link")
        expect(explorer.page.get_by_role("slider")).to_be_visible()
        seen = [link, curl, python, explorer.page.content(), *(r.url for r in explorer.requests)]
    assert link.startswith(f"{url}/explore#")
    assert f"{url}/tiling/RmsNorm" in curl
    assert "$ASCEND_TILING_TOKEN" in curl
    assert [text for text in seen if "sesame" in text] == []


def test_markup_from_a_link_a_file_or_an_answer_stays_text(explorer):
    explorer.open(op=MARKUP)
    expect(explorer.page.locator("#chosen")).to_have_text(MARKUP)
    explorer.open(op="RmsNorm", request=rms_norm(MARKUP))
    expect(explorer.fault_at("x shape")).to_contain_text(MARKUP)
    explorer.open(op="RmsNorm", request=rms_norm(8, MARKUP), view="compare")
    expect(explorer.answer.locator(".side").first).to_contain_text(MARKUP)
    profile = (ROOT / "examples/kernel_details.csv").read_text().replace("MatMulV2", MARKUP)
    explorer.open(view="drop", part="Ascend910B4")
    explorer.drop(f"{MARKUP}.csv", profile)
    expect(explorer.row(MARKUP)).to_be_visible()
    expect(explorer.page.locator("#controls")).to_contain_text(f"{MARKUP}.csv")
    expect(explorer.page.locator("img")).to_have_count(0)

    refused = explorer.page.evaluate(
        "text => { try { document.body.innerHTML = text } catch (error) { return error.message } }",
        MARKUP,
    )
    assert "TrustedHTML" in refused


_HOLD_BACK_THE_PICTURE_OF_7_ROWS = """
    const send = fetch;
    window.fetch = async (path, { body, ...options }) => {
        const response = await send(path, { ...options, body, signal: null });
        if (!path.endsWith("svg") || !(await body.text()).includes("[7,")) return response;
        const text = await response.text();
        await new Promise((resume) => { window.release = resume });
        return { ok: true, text: async () => text };
    };
"""


def test_a_late_answer_never_replaces_a_newer_one(new_tab):
    """The picture is the last thing asked for, and here it comes although the page gave it up."""
    explorer = new_tab()
    explorer.page.add_init_script(_HOLD_BACK_THE_PICTURE_OF_7_ROWS)
    explorer.open(op="RmsNorm", request=rms_norm(8))
    explorer.field("x shape").fill("7x1024")
    wait_until(lambda: explorer.page.evaluate("'release' in window"))
    explorer.field("x shape").fill("9x1024")
    expect(explorer.figure("Block dim")).to_have_text("9")
    explorer.page.evaluate("release(), new Promise((resume) => setTimeout(resume))")
    assert explorer.figure("Block dim").inner_text() == "9"


def test_a_lost_connection_is_said_and_can_be_tried_again(explorer):
    explorer.open(op="RmsNorm", request=rms_norm(8))
    explorer.page.context.set_offline(True)
    explorer.field("x shape").fill("7x1024")
    expect(explorer.answer).to_contain_text("The service did not answer")
    explorer.page.context.set_offline(False)
    explorer.click("Try again")
    expect(explorer.figure("Block dim")).to_have_text("7")


def test_the_keyboard_alone_finds_edits_sweeps_and_opens(explorer):
    keyboard = explorer.page.keyboard

    def tab_to(target, key="Tab"):
        explorer.wait()
        for _ in range(40):
            keyboard.press(key)
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"{key} does not reach {target}")

    explorer.open(op="Abs")
    keyboard.type("/rmsnorm")
    expect(explorer.page.get_by_role("option", selected=True).last).to_contain_text("RmsNorm")
    keyboard.press("Enter")
    expect(explorer.field("gamma shape")).to_be_visible()
    tab_to(explorer.field("x shape"))
    keyboard.type("8x1024")
    tab_to(explorer.page.get_by_role("link", name="Sweep"), "Shift+Tab")
    keyboard.press("Enter")
    expect(explorer.page.get_by_role("slider")).to_be_visible()
    tab_to(explorer.page.get_by_role("slider"))
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        keyboard.press(key)
    expect(explorer.field("x shape")).to_have_value("10, 1024")


_TOO_WIDE = """() => [document.documentElement, ...document.querySelectorAll("#answer .scrolls")]
    .filter((box) => box.scrollWidth > box.clientWidth).length"""


def test_on_a_dark_phone_the_answer_is_in_sight_and_nothing_is_too_wide(new_tab):
    screen = {"width": 360, "height": 740}
    phone = new_tab(viewport=screen, has_touch=True, color_scheme="dark")
    phone.open(op="FusedInferAttentionScore")
    expect(phone.page.locator("body")).to_have_css("background-color", "rgb(18, 21, 27)")
    phone.field("num_heads").focus()
    glance = phone.page.get_by_role("button", name="Block dim 20")
    expect(glance).to_be_in_viewport()
    glance.tap()
    expect(phone.figure("Tiling key")).to_be_in_viewport()
    assert phone.page.evaluate(_TOO_WIDE) == 0
    phone.click("Compare", "link")
    expect(phone.field("Chip of B")).to_be_in_viewport()
    phone.wait()
    assert phone.page.evaluate(_TOO_WIDE) == 0

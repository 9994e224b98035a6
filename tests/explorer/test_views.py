"""The four views: one tiling, a comparison, a sweep, and a dropped file."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.corpus import ROOT
from tests.explorer.driver import A2, rms_norm
from tests.fault_logs import fault_log, kernel_of
from tests.support import PART, example, program, tensor
from tiling_core import tile

pytestmark = pytest.mark.xdist_group("explorer")


def downloaded(explorer, kind):
    with explorer.page.expect_download() as started:
        explorer.click(f"Download {kind}")
    return started.value.path().read_bytes()


def test_the_tiling_follows_the_typing_and_can_be_taken_away(explorer, http):
    explorer.open(op="RmsNorm", request=rms_norm(4096))
    explorer.field("x shape").fill("41x1024")
    request = rms_norm(41)
    direct = http.post("/tiling/RmsNorm", json=request)
    tiling, why = direct.json(), http.post("/explain/RmsNorm", json=request).json()
    expect(explorer.figure("Block dim")).to_have_text("21")
    expect(explorer.figure("Tiling key")).to_have_text(str(tiling["tiling_key"]))
    expect(explorer.answer).to_contain_text(f"{tiling['workspaces'][0]:,} bytes")
    expect(explorer.answer.get_by_role("listitem")).to_have_text(why["steps"])
    expect(explorer.answer.locator(".loads i")).to_have_count(21)
    expect(explorer.row("num_row").locator("td")).to_contain_text(["41", "rows", "uint64_t"])

    for kind in ("bin", "c"):
        expected = http.post(f"/tiling/RmsNorm?format={kind}", json=request).content
        assert downloaded(explorer, kind) == expected
    program("curl")
    assert subprocess.check_output(explorer.copied("Copy as curl"), shell=True) == direct.content
    printed = subprocess.check_output([sys.executable, "-c", explorer.copied("Copy as Python")])
    assert printed.split()[:2] == [b"%d" % tiling["tiling_key"], b"21"]


def test_the_keys_fields_the_grid_and_warnings_are_shown(explorer):
    explorer.open(op="MatMulV3")
    expect(explorer.row("MIXND2NZ").locator("td")).to_contain_text(["1", "convert an input to NZ"])
    expect(explorer.answer.locator("img.grid")).to_have_js_property("naturalWidth", 900)
    colours = explorer.answer.locator(".loads i").evaluate_all(
        "bars => bars.map((bar) => bar.style.background)"
    )
    assert len(set(colours)) == 20

    request = example("DiagFlat", platform=PART, inputs={"x": tensor("complex128", 5)})
    (warning,) = tile("DiagFlat", **request).warnings
    explorer.open(op="DiagFlat", request=request)
    expect(explorer.answer.locator(".warning")).to_have_text(warning["code"] + warning["message"])


def test_integers_above_2_to_the_53_are_exact(explorer):
    explorer.open(op="FusedInferAttentionScore")
    key = tile("FusedInferAttentionScore", **example("FusedInferAttentionScore")).tiling_key
    assert int(float(key)) != key
    expect(explorer.figure("Tiling key")).to_have_text(str(key))

    size = 2**53 + 1
    explorer.open(op="Abs")
    explorer.field("x shape").fill(str(size))
    expect(explorer.answer).to_contain_text(f"{size:,} elements on")
    assert explorer.link()["request"]["inputs"]["x"]["shape"] == [size]
    explorer.click("Sweep", "link")
    explorer.field("from").fill(str(size))
    explorer.answer.get_by_role("link", name=str(size)).click()
    expect(explorer.field("x shape")).to_have_value(str(size))


def test_a_comparison_marks_what_another_chip_or_shape_changes(explorer):
    def marked():
        return explorer.answer.locator("tr.differs .pair-name")

    explorer.open(op="RmsNorm", request=rms_norm(4096))
    explorer.click("Compare", "link")
    explorer.field("Chip of B").select_option("Ascend910B1")
    expect(explorer.row("differs Block dim").locator(".pair")).to_have_text(["40", "48"])
    expect(marked().filter(has_text="num_row")).to_have_count(0)

    explorer.field("Chip of B").select_option("The same as A")
    expect(marked()).to_have_count(0)
    explorer.field("x shape of B").fill("41x512")
    expect(explorer.fault_at("gamma shape of B")).to_contain_text("trailing axes")
    explorer.field("x shape of B").fill("41x1024")
    expect(explorer.row("differs num_row").locator(".pair")).to_have_text(["4096", "41"])
    explorer.click("Open B in the form", "link")
    expect(explorer.figure("Block dim")).to_have_text("21")
    assert explorer.link() == {"op": "RmsNorm", "request": rms_norm(41)}


def test_a_sweep_ties_dimensions_and_opens_the_clicked_point(explorer):
    inputs = {name: tensor("bfloat16", 32, 32) for name in ("x1", "x2")}
    request = {"platform": A2, "inputs": inputs | {"gamma": tensor("bfloat16", 32)}}
    explorer.open(op="AddRmsNorm", request=request, view="sweep")
    explorer.click("Vary x1[1]")
    expect(explorer.answer.locator(".axis")).to_have_text("x1[1] = x2[1] = gamma[0]")
    explorer.field("gamma[0]").uncheck()
    expect(explorer.row("invalid_request")).to_contain_text("63")

    explorer.click("Vary x1[0]")
    expect(explorer.answer.locator(".axis")).to_have_text("x1[0] = x2[0]")
    explorer.field("to").fill("99999")
    expect(explorer.answer).to_contain_text("use a step of 25 or more")
    explorer.field("to").fill("50")
    expect(explorer.answer.locator(".ranges")).to_have_text(["1–40", "41–50"])  # noqa: RUF001
    plot = explorer.page.get_by_role("slider")
    plot.click(position={"x": plot.bounding_box()["width"] * 40.5 / 50, "y": 60})
    expect(explorer.field("x2 shape")).to_have_value("41, 32")
    expect(explorer.figure("Block dim")).to_have_text("21")


def test_a_dropped_profile_opens_its_launches(explorer):
    explorer.open()
    explorer.drop("notes.csv", "a,b\n1,2\n")
    expect(explorer.answer).to_contain_text(re.compile("cannot be read.*Input Shapes"))
    explorer.drop("kernel_details.csv", (ROOT / "examples/kernel_details.csv").read_text())
    explorer.click(A2)
    expect(explorer.answer.get_by_role("link")).to_have_text(["RmsNorm", "MatMulV3", "SwiGlu"])
    expect(explorer.row("MatMulV2")).to_contain_text("not_covered")
    explorer.click("RmsNorm", "link")
    expect(explorer.figure("Block dim")).to_have_text("21")
    explorer.field("x shape").fill("40, 4096")
    expect(explorer.figure("Block dim")).to_have_text("40")
    explorer.page.go_back()
    explorer.page.go_back()
    expect(explorer.row("SwiGlu")).to_be_visible()


def test_a_dropped_log_names_the_members_of_each_fault(explorer):
    tiling = tile("DiagFlat", **example("DiagFlat", platform=PART))
    log = fault_log(kernel_of("DiagFlat", tiling.tiling_key), tiling.tiling_data, block_dim=1)
    explorer.open(view="drop", part=PART)
    explorer.page.set_input_files(
        "input[type=file]", {"name": "plog.txt", "mimeType": "text/plain", "buffer": log.encode()}
    )
    expect(explorer.answer.locator(".findings .caution")).to_contain_text("but block dim is 1")
    explorer.page.get_by_text("Members of").click()
    expect(explorer.row("inputNum").last).to_contain_text("300")

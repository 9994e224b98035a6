"""Finding an operator, and filling in its form."""

import json

import pytest
from playwright.sync_api import expect

from tests.explorer.driver import A2, rms_norm
from tests.support import example, refusal, tensor
from tiling_core import tile

pytestmark = pytest.mark.xdist_group("explorer")


def test_search_by_name_or_subject_shows_the_chips(explorer):
    explorer.open()
    explorer.page.get_by_role("button", name="Change").click()
    search, found = explorer.field("Find an operator"), explorer.page.locator("#found")
    search.fill("aclnnAdd")
    expect(found.locator("strong").first).to_have_text("Add")
    search.fill("conv2d")
    expect(found).to_contain_text("Conv2D is a CANN operator that is not covered")
    search.fill("矩阵")
    expect(found).to_have_text("No covered operator matches “矩阵”.")
    search.fill("latent heads")
    attention = found.get_by_role("option", name="FusedInferAttentionScore")
    expect(attention.locator(".chip")).to_have_text(["910B", "910_93", "950"])
    attention.click()
    expect(explorer.field("query shape")).to_be_visible()
    expect(explorer.field("Add block_table")).to_be_hidden()
    explorer.field("Example").select_option(index=1)
    assert explorer.link()["request"] == example("FusedInferAttentionScore", 1)


def test_shapes_as_people_type_them_and_faults_at_their_fields(explorer):
    explorer.open(op="RmsNorm", request=rms_norm(8))
    spellings = ["1, 1024", "2x1024", "3 × 1024", "torch.Size([4, 1024])", "5，1024", "(6, 1024,)"]  # noqa: RUF001
    for rows, text in enumerate(spellings, 1):
        explorer.field("x shape").fill(text)
        assert explorer.link()["request"] == rms_norm(rows)
    explorer.field("x shape").fill("8*512, 1024")
    expect(explorer.fault_at("x shape")).to_contain_text('"8*512", but must be an integer')
    explorer.field("x shape").fill("8, 512")
    expect(explorer.fault_at("gamma shape")).to_contain_text("trailing axes of x [8, 512]")
    expect(explorer.field("x shape")).not_to_have_attribute("aria-invalid", "true")
    expect(explorer.field("x shape")).to_be_focused()

    explorer.open(op="Add", request=example("Add", platform=A2))
    closed = refusal("Add", example("Add", platform=A2))
    expect(explorer.fault_at("Chip")).to_have_text(closed.errors[0]["message"])


def test_dtypes_have_a_kernel_and_optional_tensors_can_be_given(explorer):
    explorer.open(op="MatMulV3")
    expect(explorer.field("x1 dtype").locator("option[value=int8]")).to_have_count(0)
    explorer.field("x2 dtype").select_option("float16 NZ")
    explorer.page.get_by_text("optional inputs").click()
    explorer.click("Add bias")
    expect(explorer.field("bias shape")).to_be_focused()
    explorer.page.keyboard.type("12288")
    request = explorer.link()["request"]
    assert request["inputs"]["x1"] == tensor("float16", 4096, 4096)
    assert request["inputs"]["x2"] == tensor("float16", 12288, 4096) | {"format": "FRACTAL_NZ"}
    tiling = tile("MatMulV3", **request)
    expect(explorer.figure("Tiling key")).to_have_text(str(tiling.tiling_key))

    explorer.click("Edit the outputs")
    expect(explorer.field("y shape")).to_have_value("4096, 12288")
    explorer.click("Infer the outputs")
    assert explorer.link()["request"] == request


def test_lists_values_and_attributes(explorer):
    explorer.open(op="ConcatD", request=example("ConcatD", inputs={"x": [tensor("int8", 4, 8)]}))
    explorer.click("Add a tensor to x")
    explorer.field("x[1] shape").fill("5x8")
    expect(explorer.fault_at("x[1] shape")).to_contain_text("must match x[0]")
    explorer.field("concat_dim").fill("0")
    expect(explorer.answer).to_contain_text("y int8 [9, 8]")
    explorer.click("Remove x[1]")
    expect(explorer.answer).to_contain_text("y int8 [4, 8]")

    explorer.open(op="ReduceSum")
    explorer.field("axes value").fill("0, 1")
    expect(explorer.answer).to_contain_text("y float16 [1024]")


def test_the_json_can_be_edited(explorer):
    explorer.open(op="RmsNorm", request=rms_norm(8))
    explorer.click("JSON")
    editor = explorer.field("The request as JSON")
    assert json.loads(editor.input_value()) == rms_norm(8)
    editor.fill(json.dumps(rms_norm(7)))
    editor.fill("{")
    expect(explorer.page.get_by_role("alert")).to_contain_text("the last text that was JSON")
    expect(explorer.figure("Block dim")).to_have_text("7")
    explorer.click("JSON")
    expect(explorer.field("x shape")).to_have_value("7, 1024")


# In place of the address, as thousands of changes to a tab's history take long.
_STORE_IN_MEMORY = """
    import { withValue } from "./request.js";
    export const state = {}, current = () => state;
    export const edit = (edited) => { state.request = edited(state.request) };
    export const set = (pointer, value) => edit((request) => withValue(request, pointer, value));
    export const AFRESH = null, change = null, settle = null;
"""
_RETYPE_EVERY_FIELD = """async () => {
    const { h } = await import("./docs/explore/dom.js");
    const { form } = await import("./docs/explore/form.js");
    const { linkTo, readLink } = await import("./docs/explore/link.js");
    const { loadHeadlines, loadOperator, loadParts } = await import("./docs/explore/service.js");
    const { state } = await import("./docs/explore/store.js");
    const parts = await loadParts();
    const ops = await Promise.all((await loadHeadlines()).map(({ name }) => loadOperator(name)));
    return ops.flatMap((op) => op.examples.map((example) => {
        const before = linkTo({ op: op.name, request: example });
        const { request } = Object.assign(state, readLink(before));
        const fields = h("div", "", form({ op, parts, request })).querySelectorAll("input, select");
        for (const field of fields)
            field.dispatchEvent(new Event(field.matches("input") ? "input" : "change"));
        return { before, after: linkTo(state), wasWritten: state.request !== request };
    }));
}"""


def test_every_example_survives_a_link_and_the_form(new_tab):
    """Each field is made to write back what it shows."""
    explorer = new_tab()
    page, script = explorer.page, "text/javascript"
    page.route("**/main.js", lambda route: route.fulfill(content_type=script))
    page.route(
        "**/store.js", lambda route: route.fulfill(content_type=script, body=_STORE_IN_MEMORY)
    )
    page.goto(f"{explorer.url}/explore")
    trips = page.evaluate(_RETYPE_EVERY_FIELD)
    assert len(trips) > 300
    assert [t for t in trips if t["after"] != t["before"] or not t["wasWritten"]] == []

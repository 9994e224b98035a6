"""FusedInferAttentionScore: its messages and limits, and its shares on generated calls."""

from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import codes, example, refusal, tensor, tiling_of
from tiling_core.inspect.explain import explain_tiling, grid_of

OP = "FusedInferAttentionScore"
A2, A5 = 0, 4
PREFILL, CHUNKED, DECODE, MLA = range(4)
on_both = pytest.mark.parametrize("chip", [A2, A5], ids=["A2", "Ascend950"])


def lengths(*values):
    return tensor("int64", value=list(values))


def pointers(error):
    return [item["pointer"] for item in error.errors]


def steps(request):
    return " ".join(explain_tiling(tiling_of(OP, request))["steps"])


@on_both
def test_independent_faults_are_reported_together(chip):
    inputs = {"atten_mask": tensor("int8", 512, 512), "block_table": tensor("int64", 4, 256)}
    request = example(OP, chip + DECODE, inputs=inputs, attrs={"block_size": 64})
    request["inputs"]["actual_seq_lengths"] = lengths(1, 1, 1, 1)
    error = refusal(OP, request)
    assert pointers(error) == [
        "/inputs/block_table/dtype",
        "/attrs/block_size",
        "/inputs/actual_seq_lengths/value",
        "/inputs/atten_mask/shape",
    ]
    assert error.errors[1]["allowed"] == [128]


@on_both
def test_a_root_cause_hides_what_follows_from_it_and_no_more(chip):
    changes = {"inputs": {"atten_mask": None}, "attrs": {"num_key_value_heads": 6}}
    error = refusal(OP, example(OP, chip + DECODE, **changes))
    assert pointers(error) == ["/attrs/num_key_value_heads", "/inputs/atten_mask"]
    assert error.errors[0]["allowed"] == [4, 8]


VLLM_CACHE = dict.fromkeys(("key", "value"), tensor("bfloat16", 2048, 128, 8, 128))


@on_both
@pytest.mark.parametrize(
    ("call", "changes", "pointer", "advice"),
    [
        (DECODE, {"attrs": {"input_layout": None}}, "/attrs/input_layout", "looks like TND"),
        (PREFILL, {"attrs": {"input_layout": "NTD"}}, "/attrs/input_layout", "looks like TND"),
        (DECODE, {"inputs": {"block_table": None}}, "/inputs/block_table", "pages of 128"),
        (DECODE, {"inputs": VLLM_CACHE}, "/inputs/key/shape", "as [2048, 128, 1024]"),
        (
            DECODE,
            {"attrs": {"num_key_value_heads": None}},
            "/attrs/num_key_value_heads",
            "holds 8 heads",
        ),
    ],
)
def test_a_common_slip_comes_before_the_rules_that_it_breaks(chip, call, changes, pointer, advice):
    first = refusal(OP, example(OP, chip + call, **changes)).errors[0]
    assert first["pointer"] == pointer
    assert advice in first["message"]


@on_both
def test_plain_lengths_in_place_of_totals_are_named(chip):
    request = example(OP, chip + PREFILL, inputs={"actual_seq_lengths_kv": lengths(1000, 300)})
    assert "look like plain lengths; their totals are [1000, 1300]" in str(refusal(OP, request))


@on_both
def test_totals_in_place_of_plain_lengths_are_named(chip):
    totals = lengths(*accumulate([30000, 900, 25000, 130]))
    error = refusal(OP, example(OP, chip + MLA, inputs={"actual_seq_lengths_kv": totals}))
    assert "running totals, but here the lengths are plain: [30000, 900, 25000, 130]" in str(error)


@on_both
def test_a_leading_zero_is_named(chip):
    request = example(OP, chip + DECODE, inputs={"actual_seq_lengths": lengths(0, 1, 2, 3, 4)})
    assert "actual_seq_lengths starts with 0" in str(refusal(OP, request))


@on_both
@pytest.mark.parametrize(
    ("inputs", "pointer"),
    [
        ({"pse_shift": tensor("bfloat16", 1, 32, 8, 8)}, "/inputs/pse_shift"),
        ({"key": tensor("int8", 9, 8, 8), "value": tensor("int8", 9, 8, 8)}, "/inputs/key/dtype"),
        (dict.fromkeys(("key", "value"), [tensor("bfloat16", 9, 8, 8)] * 2), "/inputs/key"),
        ({"actual_seq_lengths": tensor("int64", 2)}, "/inputs/actual_seq_lengths/value"),
    ],
)
def test_what_is_outside_is_named(chip, inputs, pointer):
    error = refusal(OP, example(OP, chip + PREFILL, inputs=inputs))
    assert (error.code, pointers(error)) == ("not_covered", [pointer])


def test_only_ascend950_picks_a_kernel_by_the_optional_inputs_too():
    prefix = {"key_shared_prefix": tensor("float16", 1), "value_shared_prefix": tensor("int8", 1)}
    assert refusal(OP, example(OP, A2, inputs=prefix)).code == "not_covered"
    assert refusal(OP, example(OP, A5, inputs=prefix)).code == "no_kernel"


@on_both
def test_graph_mode_warns_that_only_the_workspace_counts(chip):
    bare = dict.fromkeys(("actual_seq_lengths", "actual_seq_lengths_kv"), tensor("int64", 4))
    assert codes(OP, example(OP, chip + DECODE, inputs=bare)) == ["lengths_unknown"]


def test_split_fuse_warns_of_what_upstream_does_not_check():
    request = example(OP, A2 + DECODE, inputs={"block_table": tensor("int32", 4, 8)})
    assert codes(OP, request) == ["shape_mismatch"]


@on_both
def test_too_many_rows_are_refused_before_they_are_made(chip):
    shape = tensor("float16", 65536, 2**20, 1, 128)
    inputs = {"query": shape, "key": shape, "value": shape}
    attrs = {"num_heads": 1, "input_layout": "BSND"}
    error = refusal(
        OP, {"platform": example(OP, chip)["platform"], "inputs": inputs, "attrs": attrs}
    )
    assert error.code == "not_covered"
    assert "limit for one schedule is 262144" in str(error)


def test_explain_gives_the_route_and_why_flash_decoding_applies_or_not():
    assert "not apply, because the cache is not paged" in steps(example(OP, A2 + PREFILL))
    fast = steps(example(OP, A2 + DECODE, attrs={"inner_precise": 1}))
    assert "split-fuse declines, because heads are grouped and inner_precise is 1" in fast
    assert "Flash decoding applies" in steps(example(OP, A2 + MLA))
    assert "StreamK declines, because there are rope tensors" in steps(example(OP, A5 + MLA))


@st.composite
def calls(draw):
    """Packed, paged calls that are small enough for the grid to show every row."""
    batch, cubes = draw(st.integers(1, 3)), draw(st.integers(1, 24))
    kv_heads, group = draw(st.integers(1, 2)), draw(st.sampled_from([1, 2, 4]))
    each = {"min_size": batch, "max_size": batch}
    longest = draw(st.sampled_from([1, 3, 500]))
    queries = draw(st.lists(st.integers(0, longest), **each).filter(any))
    keys = draw(st.lists(st.integers(0, 300) | st.integers(0, 6000), **each))
    size, mode = draw(st.sampled_from([64, 128])), draw(st.sampled_from([0, 3, 3, 4]))
    cache = tensor("bfloat16", 64, 128, kv_heads * size)
    inputs = {
        "query": tensor("bfloat16", sum(queries), kv_heads * group, size),
        "key": cache,
        "value": cache,
        "atten_mask": tensor("int8", 2048, 2048) if mode else None,
        "actual_seq_lengths": lengths(*accumulate(queries)),
        "actual_seq_lengths_kv": lengths(*keys),
        "block_table": tensor("int32", batch, 64),
    }
    attrs = {
        "num_heads": kv_heads * group,
        "num_key_value_heads": kv_heads,
        "input_layout": "TND",
        "sparse_mode": mode,
        "pre_tokens": draw(st.integers(0, 900)),
        "next_tokens": draw(st.integers(0, 200)),
        "inner_precise": draw(st.integers(0, 1)),
        "block_size": 128,
    }
    part = draw(st.sampled_from(["Ascend910B1", "Ascend950PR_9589"]))
    platform = {"name": part, "aic_cores": cubes, "aiv_cores": 2 * cubes}
    return {"platform": platform, "inputs": inputs, "attrs": attrs}, queries, keys


def live_blocks(request, queries, keys, height, width):
    """List the blocks in which some line sees some key, from the mask's definition."""
    attrs = request["attrs"]
    kv_heads = attrs["num_key_value_heads"]
    group, window = attrs["num_heads"] // kv_heads, (attrs["pre_tokens"], attrs["next_tokens"])
    back, ahead = {0: (10**9, 10**9), 3: (10**9, 0), 4: window}[attrs["sparse_mode"]]
    blocks = set()
    for sequence, (query_count, key_count) in enumerate(zip(queries, keys, strict=True)):
        for line in range(query_count * group):
            place = line // group + key_count - query_count
            low, high = max(place - back, 0), min(place + ahead, key_count - 1)
            columns = range(low // width, high // width + 1) if low <= high else ()
            blocks.update((sequence, line // height, column) for column in columns)
    return sorted((b * kv_heads + n, row, s) for b, row, s in blocks for n in range(kv_heads))


def stretches(tiling):
    """Give the block's size and each core's start and end, as the kernel reads them."""
    data = tiling.launch.struct.decode(tiling.data)
    if tiling.template.name == "StreamK":
        records = data["fiaMetaData"]["FAMetadata"][: tiling.launch.block_dim]
        size = (64, 256) if tiling.launch.key[1]["Config"] == 1 else (128, 128)
        return size, [(tuple(record[1:4]), tuple(record[4:7])) for record in records]
    ends = [*zip(*data["outerSplitParams"].values(), strict=True)][: tiling.launch.block_dim]
    return data["innerSplitParams"].values(), [*zip([(0, 0, 0), *ends], ends, strict=False)]


@given(calls())
def test_the_cores_cover_every_live_block_once_or_the_answer_warns(call):
    request, queries, keys = call
    tiling = tiling_of(OP, request)
    explanation, grid = explain_tiling(tiling), grid_of(tiling)
    if "work_not_covered" in [warning["code"] for warning in tiling.call.warnings]:
        return
    assert sum(core["work"] for core in explanation["cores"]) == explanation["total_work"]
    assert len(grid.rows) == grid.total_rows
    for row in grid.rows:
        assert all(a[1] == b[0] for a, b in pairwise(row.runs))
        assert all(first < end and core < tiling.launch.block_dim for first, end, core in row.runs)
    if tiling.template.name in ("StreamK", "balanced"):
        size, cores = stretches(tiling)
        blocks = live_blocks(request, queries, keys, *size)
        assert [b for start, end in cores for b in blocks if start <= b < end] == blocks
        assert sum(end - first for row in grid.rows for first, end, _ in row.runs) == len(blocks)

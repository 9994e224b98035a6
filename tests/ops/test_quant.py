"""Quantisation: shares of any work, and the messages and warnings that the vectors do not pin."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.common import A2_PART, ask, sizes
from tests.support import PART, codes, example, refusal, tensor, tiling_of
from tiling_core import TilingError, tile
from tiling_core.inspect.explain import explain_tiling, shares_of

lengths = sizes(16)
counts = st.integers(1, 9) | lengths


def platforms(*parts):
    return st.fixed_dictionaries(
        {
            "name": st.sampled_from(parts or (A2_PART, PART)),
            "aiv_cores": st.integers(1, 72) | st.integers(1, 1024),
            "ub_bytes": st.integers(98304, 262144),
        }
    )


def half(*shape):
    return tensor("bfloat16", *shape)


def assert_covers(op, request, work):
    tiling = tiling_of(op, request)
    shares = shares_of(tiling).each
    assert sum(shares) == work
    assert min(shares) >= 0
    assert len(shares) <= tiling.launch.block_dim <= request["platform"]["aiv_cores"]


@pytest.mark.parametrize("op", ["DynamicQuant", "DynamicQuantV2"])
@settings(max_examples=80)
@given(platforms(), counts, lengths | st.sampled_from([128, 4096, 5120, 7168]), st.booleans())
def test_dynamic_shares_are_the_rows(op, platform, rows, length, smooths):
    smooth = half(length) if smooths else None
    assert_covers(op, ask(platform, x=half(rows, length), smooth_scales=smooth), rows)


@settings(max_examples=80)
@given(platforms(PART), st.integers(1, 200), lengths, counts)
def test_per_channel_blocks_cover_x_and_fit_the_ub_or_warn(platform, matrices, rows, columns):
    request = ask(platform, {"quant_mode": "perchannel"}, x=half(matrices, rows, columns))
    data = tile("DynamicQuantV2", **request).decoded
    assert (data["nBlockNum"] - 1) * data["nBlockSize"] + data["nTailBlockSize"] == columns
    assert (data["mBlockNum"] - 1) * data["mBlockSize"] + data["mTailBlockSize"] == rows
    assert_covers("DynamicQuantV2", request, data["totalBlockNum"])
    fits = 6 * data["nBlockSize"] * (data["mBlockSize"] or rows) <= platform["ub_bytes"]
    assert codes("DynamicQuantV2", request) == ([] if fits else ["value_wrapped"])


@settings(max_examples=120)
@given(platforms(), st.tuples(counts, counts, counts), st.sampled_from([-1, -2]), st.booleans())
def test_static_shares_are_the_elements(platform, shape, axis, has_one_scale):
    scale = half(1 if has_one_scale else shape[axis])
    request = ask(platform, {"axis": axis}, x=half(*shape), scale=scale)
    assert_covers("AscendQuantV2", request, math.prod(shape))


def norm_request(platform, rows, length, *optional):
    columns = dict.fromkeys(("gamma", "scales1", *optional), half(length))
    return ask(platform, x1=half(rows, length), x2=half(rows, length), **columns)


@settings(max_examples=80)
@given(platforms(), counts, lengths, st.sets(st.sampled_from(["beta", "scales2", "zero_points1"])))
def test_norm_shares_are_the_rows(platform, rows, length, optional):
    assert_covers("AddRmsNormQuant", norm_request(platform, rows, length, *optional), rows)


@settings(max_examples=80)
@given(platforms(), counts, lengths)
def test_swiglu_shares_are_the_rows(platform, rows, columns):
    request = ask(platform, {"quant_mode": "dynamic"}, x=half(rows, 2 * columns))
    try:
        assert_covers("DequantSwigluQuant", request, rows)
    except TilingError as error:
        if "must fit the UB whole" not in str(error):
            raise


@settings(max_examples=60)
@given(platforms(PART), st.integers(1, 999), counts, st.integers(1, 2048))
def test_the_grid_of_cores_covers_an_earlier_axis(platform, slices, rows, columns):
    attrs = {"quant_mode": "dynamic", "activate_dim": 1}
    request = ask(platform, attrs, x=half(slices, 2 * rows, columns))
    assert_covers("DequantSwigluQuant", request, slices * rows)


@pytest.mark.parametrize("index", [1, 3])
def test_groups_are_divided_on_the_device(index):
    op = "DequantSwigluQuant"
    explanation = explain_tiling(tiling_of(op, example(op, index)))
    assert (explanation["cores"], explanation["warnings"]) == ([], [])
    assert any("read on the device" in step for step in explanation["steps"])


def test_a_call_leaves_nothing_for_the_next():
    """In CANN, the call with scales2 would turn the last one's key into 1."""
    plain = norm_request("Ascend910B3", 256, 7168)
    assert (
        tile("AddRmsNormQuant", **norm_request("Ascend910B3", 256, 7168, "scales2")).tiling_key == 1
    )
    assert tile("AddRmsNormQuant", **plain).tiling_key == 0


def test_a_row_that_fills_the_ub_to_the_byte_warns():
    def warnings_at(ub_bytes):
        return codes(
            "AddRmsNormQuant", norm_request({"name": PART, "ub_bytes": ub_bytes}, 4, 16384)
        )

    full = 11 * 16384 + 512 + 32
    assert [warnings_at(full + more) for more in (-1, 0, 3, 4)] == [
        [], ["empty_pass"], ["empty_pass"], [],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("op", "request_", "code", "words"),
    [
        (
            "DynamicQuant",
            ask(PART, x=half(4, 8), group_index=tensor("int32", 2)),
            "input_ignored",
            "smooth",
        ),
        ("DynamicQuant", ask(A2_PART, x=half(0, 8)), "empty_launch", "[0, 8] has no rows"),
        (
            "DynamicQuantV2",
            ask(A2_PART, {"is_symmetrical": True}, x=half(4, 8)),
            "attr_ignored",
            "offset",
        ),
        (
            "DynamicQuantV2",
            ask(A2_PART, {"quant_mode": "row"}, x=half(4, 8)),
            "attr_ignored",
            '"row"',
        ),
        (
            "AscendQuantV2",
            ask(A2_PART, {"dst_type": 29}, x=half(4, 7), scale=half(1)),
            "row_inside_byte",
            "x is [4, 7]",
        ),
        (
            "AddRmsNormQuant",
            norm_request(A2_PART, 4, 8, "zero_points2"),
            "input_ignored",
            "scales2",
        ),
        (
            "AddRmsNormQuant",
            example("AddRmsNormQuant", inputs={"beta": half(3)}),
            "shape_mismatch",
            "beta is [3], but must have the shape of gamma, [2048]",
        ),
        (
            "DequantSwigluQuant",
            ask(A2_PART, {"swiglu_mode": 1}, x=half(4, 8)),
            "attr_ignored",
            "0 is used",
        ),
        (
            "DequantSwigluQuant",
            ask(PART, {"activate_dim": 0}, x=half(4, 8), quant_scale=tensor("float32", 1)),
            "attr_ignored",
            '"static" reaches neither',
        ),
    ],
)
def test_what_upstream_lets_pass_warns(op, request_, code, words):
    (warning,) = tile(op, **request_).warnings
    assert warning["code"] == code
    assert words in warning["message"]


@pytest.mark.parametrize(
    ("op", "request_", "words"),
    [
        ("DynamicQuant", ask("Ascend310P3", x=tensor("float16", 4, 8)), "open tiler"),
        ("DynamicQuant", ask(PART, x=half(2**31, 8)), "2147483648 rows"),
        ("AscendQuantV2", ask(PART, x=half(2**24, 2**24), scale=half(1)), "above 2^48 - 1"),
        ("AscendQuantV2", ask(A2_PART, x=half(0, 8), scale=half(1)), "is empty"),
        ("AddRmsNormQuant", norm_request(PART, 0, 8), "x1 [0, 8] is empty"),
        ("DequantSwigluQuant", ask(A2_PART, {"activate_dim": 0}, x=half(4, 8)), "is axis 0"),
    ],
)
def test_what_is_outside_is_not_covered(op, request_, words):
    error = refusal(op, request_)
    assert error.code == "not_covered"
    assert words in str(error)


def test_dst_type_is_refused_with_what_the_part_offers():
    (error,) = refusal("DynamicQuant", ask(A2_PART, {"dst_type": 36}, x=half(4, 8))).errors
    assert error["message"].endswith("only to 2 (int8) or 29 (int4)")
    assert (error["pointer"], error["allowed"]) == ("/attrs/dst_type", [2, 29])


def test_independent_faults_come_together():
    request = ask(PART, {"round_mode": "hybrid"}, x=half(4, 8), scale=half(4), offset=half(8))
    assert str(refusal("AscendQuantV2", request)).splitlines() == [
        "/inputs/scale/shape: scale is [4], but must be [1], [8], [1, 1] or [1, 8]: one value, or "
        "one for each index of axis -1",
        "/inputs/offset/shape: offset is [8], but must have the shape of scale, [4]",
        '/attrs/round_mode: round_mode is "hybrid", but for int8 must be "round", "floor", "ceil" '
        'or "trunc"',
    ]


def test_only_the_tiler_without_groups_takes_quant_mode_in_any_case():
    op, attrs = "DequantSwigluQuant", {"quant_mode": "Dynamic"}
    assert tile(op, **example(op, attrs=attrs)).tiling_key == 30006
    assert refusal(op, example(op, 1, attrs=attrs)).errors[0]["pointer"] == "/attrs/quant_mode"

"""What the two attention operators say when they refuse or warn."""

import json
import re

import pytest

from tests.support import PART, codes, example, refusal, tensor
from tiling_core import tile

PREFILL, DECODE, PACKED = range(3)


def qkv(q, kv, dtype="float16"):
    return {"q": tensor(dtype, *q), "k": tensor(dtype, *kv), "v": tensor(dtype, *kv)}


def attention(index=PREFILL, **changes):
    return example("FlashAttn", index, **changes)


def schedule(index=PREFILL, **changes):
    return example("FlashAttnMetadata", index, **changes)


@pytest.mark.parametrize(
    ("changes", "pointer", "legal"),
    [
        ({"inputs": qkv([1, 9, 8, 192], [1, 9, 8, 192])}, "/inputs/q/shape", "64, 128 or 256"),
        (
            {"inputs": {"attn_mask": tensor("int8", 16, 1, 1, 1500)}},
            "/inputs/attn_mask/shape",
            "[2048, 2048]",
        ),
        ({"attrs": {"layout_kv": ""}}, "/attrs/layout_kv", '"PA_BNBD" or "PA_NZ"'),
        ({"inputs": qkv([70000, 9, 8, 64], [70000, 9, 8, 64])}, "/inputs/q/shape", "1 to 65535"),
        (
            {"inputs": qkv([1, 9, 8, 64], [1, 9, 8, 64], "float32")},
            "/inputs/q/dtype",
            "float16 or bfloat16",
        ),
        ({"platform": "Ascend910B1"}, "/platform", "Ascend950"),
        ({"inputs": qkv([1, 9, 32, 64], [1, 9, 6, 64])}, "/inputs/k/shape", "(try 4 or 8)"),
        (
            {"inputs": {"k": tensor("half", 1, 2048, 8, 64)}},
            "/inputs/k/shape",
            "k: D is 64, but q has 128",
        ),
        ({"inputs": {"q": None}}, "/inputs/q", "add it"),
        ({"attrs": {"mask_mode": 1, "win_left": 5}}, "/attrs/mask_mode", "0, 3 or 4"),
    ],
)
def test_one_mistake_is_one_error_with_the_legal_values(changes, pointer, legal):
    (error,) = refusal("FlashAttn", attention(**changes)).errors
    assert error["pointer"] == pointer
    assert legal in error["message"]


def test_independent_faults_come_together():
    inputs = qkv([1, 9, 32, 96], [1, 9, 6, 96]) | {"metadata": None, "attn_mask": None}
    error = refusal("FlashAttn", attention(inputs=inputs, attrs={"max_seqlen_q": -2}))
    assert [e["pointer"] for e in error.errors] == [
        "/inputs/metadata",
        "/inputs/q/shape",
        "/inputs/k/shape",
        "/attrs/max_seqlen_q",
        "/inputs/attn_mask",
    ]


@pytest.mark.parametrize(
    ("changes", "pointers"),
    [
        ({"attrs": {"mask_mode": None, "mask_mod": 3}}, ["/attrs/mask_mod"]),
        ({"inputs": {"q": tensor("half", 1, 0, 32, 100)}}, ["/inputs/q/shape"] * 2),
        (
            {"inputs": {"k": None, "v": tensor("half", 1, 0, 8, 128)}},
            ["/inputs/k", "/inputs/v/shape"],
        ),
        (
            {
                "inputs": {"q": tensor("float", 1, 9, 8, 128)},
                "outputs": {"attn_out": tensor("int8", 1, 9, 8, 128)},
            },
            ["/inputs/q/dtype", "/outputs/attn_out/dtype"],
        ),
        (
            {
                "inputs": {"q": tensor("half", 1, 9, 2**32, 128)},
                "outputs": {"attn_out": tensor("half", 1, 9, 8, 128)},
            },
            ["/inputs/q/shape"],
        ),
    ],
)
def test_a_fault_hides_what_follows_from_it_and_nothing_else(changes, pointers):
    assert [e["pointer"] for e in refusal("FlashAttn", attention(**changes)).errors] == pointers


def test_a_tnd_query_on_a_paged_cache_needs_only_what_the_errors_say_to_add():
    paged = {"k": tensor("half", 64, 128, 8, 128), "v": tensor("half", 64, 128, 8, 128)}
    gone = dict.fromkeys(("cu_seqlens_kv", "metadata", "attn_mask"))
    inputs = paged | gone | {"block_table": tensor("int32", 3, 16)}
    request = attention(PACKED, inputs=inputs, attrs={"layout_kv": "PA_BBND"})
    for error in refusal("FlashAttn", request).errors:
        request["inputs"] |= json.loads(
            "{" + re.search(r'"\w+": \{.*\}', error["message"])[0] + "}"
        )
    assert request["inputs"]["seqused_kv"] == tensor("int32", 3)
    assert tile("FlashAttn", **request).key_fields["KvLayoutType"] == 1


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (schedule(DECODE, attrs={"mask_mode": 4, "win_right": 0}), ["tile_mismatch"]),
        (schedule(platform={"name": PART, "aiv_cores": 32}), ["tile_mismatch"]),
        (
            schedule(DECODE, inputs={"seqused_kv": tensor("int32", value=[0] * 4)}),
            ["end_past_last_head"],
        ),
        (schedule(attrs={"win_left": 500}), ["no_consumer"]),
        (schedule(PACKED, attrs={"batch_size": -1, "num_heads_q": 33}), ["no_consumer"]),
        (
            schedule(PACKED, inputs={"cu_seqlens_q": tensor("int32", value=[1, 2, 3, 4])}),
            ["first_total_ignored"],
        ),
        (schedule(attrs={"max_seqlen_kv": 2**32 + 9}), ["value_wrapped"]),
        (schedule(attrs={"max_seqlen_q": 2**30 + 100}), ["value_wrapped", "work_not_covered"]),
        (schedule(outputs={"metadata": tensor("int32", 4096)}), []),
    ],
)
def test_schedule_warnings(request_, expected):
    assert codes("FlashAttnMetadata", request_) == expected


@pytest.mark.parametrize(
    ("changes", "limit"),
    [
        ({"attrs": {"batch_size": 2**31 - 1}}, "131072 heads"),
        ({"attrs": {"max_seqlen_q": 2**24}}, "262144 rows"),
        ({"attrs": {"batch_size": 100, "max_seqlen_kv": 10**6}}, "512 sections"),
        ({"attrs": {"num_heads_q": 2**31}}, "2147483647"),
        ({"outputs": {"metadata": tensor("int32", 2**20 + 1)}}, "4194304 bytes"),
    ],
)
def test_a_schedule_past_a_limit_is_not_covered(changes, limit):
    error = refusal("FlashAttnMetadata", schedule(**changes))
    assert error.code == "not_covered"
    assert limit in str(error)


@pytest.mark.parametrize(
    ("batch", "query", "keys"), [(1, 10**6, 10**6), (250, 4000, 4000), (1024, 1, 32000)]
)
def test_large_real_batches_are_within_the_limits(batch, query, keys):
    attrs = {"batch_size": batch, "max_seqlen_q": query, "max_seqlen_kv": keys}
    last = tile("FlashAttnMetadata", **schedule(attrs=attrs)).decoded["faMetadata"][-1][-1]
    assert (last["bn2End"], last["mEnd"], last["s2End"]) == (8 * batch, 0, 0)

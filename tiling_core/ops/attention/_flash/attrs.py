"""The attributes of FlashAttn and its scheduler, and what all attention rules use."""

import math
from bisect import bisect
from collections.abc import Sequence
from operator import sub

from tiling_core.declare.call import Call
from tiling_core.declare.signature import Attr
from tiling_core.model.errors import Fault

HEAD_SIZES = (64, 128, 256)
MASK_SIDE = 2048
NO_MASK, CAUSAL, WINDOW = 0, 3, 4
PAGED_LAYOUTS = ("PA_BBND", "PA_BNBD", "PA_NZ")

_PLAIN_LAYOUTS = ("BSND", "BNSD", "TND")

SHARED_ATTRS = (
    Attr(
        "mask_mode",
        "int",
        "0 none, 3 causal (aligned at the bottom right), 4 sliding window",
        NO_MASK,
        (NO_MASK, CAUSAL, WINDOW),
    ),
    Attr("win_left", "int", "tokens that the window reaches back; -1 is unlimited", -1),
    Attr("win_right", "int", "tokens that the window reaches ahead; -1 is unlimited", -1),
    Attr("max_seqlen_q", "int", "the longest query, which steers the tile; -1 is unknown", -1),
    Attr("max_seqlen_kv", "int", "the longest KV, which steers the tile; -1 is unknown", -1),
    Attr("layout_q", "string", "the axes of q", "BSND", _PLAIN_LAYOUTS),
    Attr("layout_kv", "string", "the axes of k and v", "BSND", _PLAIN_LAYOUTS + PAGED_LAYOUTS),
    Attr("layout_out", "string", "the axes of attn_out", "BSND", _PLAIN_LAYOUTS),
)


def check_at_least(call: Call, name: str, least: int, meaning: str) -> None:
    if call.attrs.get(name, least) < least:
        message = f"{name} is {call.attrs[name]}, but must be {least} ({meaning}) or more"
        call.faults.append(Fault(f"/attrs/{name}", message))


def is_given(call: Call, name: str) -> bool:
    """An input that could not be read has its own fault, and is not missing as well."""
    return name in call.inputs or f"/inputs/{name}" in call.unread


def differences(totals: Sequence[int]) -> list[int]:
    """Undo running totals: [3, 5, 9] -> [3, 2, 4]."""
    return [*map(sub, totals, [0, *totals])]


def nearest_divisors(number: int, near: int) -> list[int]:
    """Give the divisors just below and above `near`: (32, 6) -> [4, 8]."""
    small = [n for n in range(1, math.isqrt(number) + 1) if number % n == 0]
    divisors = sorted({*small, *(number // n for n in small)})
    above = bisect(divisors, near)
    return divisors[above - 1 : above + 1]

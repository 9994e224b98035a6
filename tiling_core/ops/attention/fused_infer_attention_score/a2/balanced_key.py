"""The balanced tiler's keys."""

from dataclasses import dataclass
from itertools import product

from tiling_core.ops.attention.fused_infer_attention_score.a2.balanced import (
    FAST_GQA,
    GENERAL_GQA,
    MLA,
    Plan,
)
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    Frame,
)
from tiling_core.wire.keys import PlainKey

_KERNEL_DIGITS = {FAST_GQA: 3, GENERAL_GQA: 4, MLA: 5}
_LAYOUT_DIGITS = {"BNSD": 0, "BSH": 1, "BSND": 1, "TND": 3, "NTD": 5}
_PAGED_DIGITS = {"PA_BNBD": 0, "PA_BBH": 1, "PA_NZ": 2}
CACHE_DIGITS = _LAYOUT_DIGITS | _PAGED_DIGITS
_MLA_TND_DIGIT = 2
_DTYPE_TERMS = {"float16": 0, "bfloat16": 22220}
_LOW_BLOCK = 128


@dataclass(slots=True)
class Kernel:
    """A `low` kernel is a GQA one for blocks of at most 128 lines."""

    name: str
    dtype: str
    layout: str
    cache: str
    splits: bool
    low: bool

    @property
    def key(self) -> int:
        is_mla_tnd = self.name == MLA and self.layout == "TND"
        layout = _MLA_TND_DIGIT if is_mla_tnd else _LAYOUT_DIGITS[self.layout]
        switches = self.splits + 2 * (self.cache in _PAGED_DIGITS) + 4 * self.low
        key = 10**17 + _KERNEL_DIGITS[self.name] * 10**15 + CACHE_DIGITS[self.cache] * 10**7
        return key + switches * 10**5 + _DTYPE_TERMS[self.dtype] + layout

    @property
    def meaning(self) -> str:
        layout = "BSH or BSND" if self.layout == "BSH" else self.layout
        cache = f"cache {self.cache}" if self.cache in _PAGED_DIGITS else "not paged"
        flags = {"flash decoding": self.splits, "low blocks": self.low}
        words = [self.name, self.dtype, layout, cache, *(word for word in flags if flags[word])]
        return "balanced: " + ", ".join(words)

    @property
    def is_reachable(self) -> bool:
        if self.name == MLA:
            return not self.low and self.layout != "NTD"
        if self.layout == "NTD" and self.name == GENERAL_GQA:
            return False
        return not (self.low and "T" in self.layout)


_FLAG = (False, True)
_ALL = (
    Kernel(name, dtype, layout, cache, splits, low)
    for name, dtype, layout in product(_KERNEL_DIGITS, _DTYPE_TERMS, ("BNSD", "BSH", "TND", "NTD"))
    for cache, splits, low in product((layout, *_PAGED_DIGITS), _FLAG, _FLAG)
)
KEY = PlainKey({kernel.key: kernel.meaning for kernel in _ALL if kernel.is_reachable})


def kernel_for(frame: Frame, plan: Plan) -> Kernel:
    layout, low = frame.layout.query.name, plan.kernel != MLA and plan.height <= _LOW_BLOCK
    return Kernel(plan.kernel, frame.query.dtype, layout, frame.cache.name, bool(plan.splits), low)

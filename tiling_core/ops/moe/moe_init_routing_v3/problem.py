"""What MoeInitRoutingV3 is asked to do, and the outputs that follow from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NewType

from tiling_core.declare.signature import read_rows
from tiling_core.model.arith import ceil_div, round_up
from tiling_core.model.tensors import Shape, Tensor
from tiling_core.ops.moe._rules import Outputs

# What happens to a row on its way, in words that follow "is".
Mode = NewType("Mode", str)
COPY = Mode("copied")
MX_COPY = Mode("copied in its MX dtype")
STATIC = Mode("quantised to int8 by a given scale")
DYNAMIC = Mode("quantised to int8 by its own scale")
TO_MX = Mode("quantised to an MX dtype")


MODES = {-1: COPY, 0: STATIC, 1: DYNAMIC, 2: TO_MX, 3: TO_MX, 9: TO_MX}
QUANTISED_DTYPES = {0: "int8", 1: "int8", 2: "float8_e5m2", 3: "float8_e4m3fn", 9: "float4_e2m1"}
MX_DTYPES = ("float8_e5m2", "float8_e4m3fn", "float4_e2m1")
# This many elements share one MX scale, and the scales are stored in twos.
MX_BLOCK = 32

COUNTS, EXPERT_AND_COUNT = 1, 2
GATHER, SCATTER = range(2)
UNSMOOTHED, ALIKE, BY_EXPERT = range(3)

ROWS = read_rows(Path(__file__).with_name("rows.json"))


@dataclass
class Problem:
    """Each of the `tokens` goes to `kept` experts; this rank serves the `active` ones.

    `rows` of expanded_x are written, and the kernel may use `ub_bytes`.
    """

    x: Tensor
    scale: Tensor | None
    has_offset: bool
    tokens: int
    hidden: int
    kept: int
    rows: int
    experts: int
    active: range
    capacity: int
    quant_mode: int
    mode: Mode
    count_type: int
    writes_counts: bool
    index_type: int
    ub_bytes: int

    def __post_init__(self) -> None:
        self.pairs, self.active_experts = self.tokens * self.kept, len(self.active)
        self.is_expert_parallel = self.active_experts != self.experts
        self.has_scale = self.scale is not None
        self.is_empty = self.pairs * self.hidden == 0

    @property
    def counts_shape(self) -> Shape:
        return (self.experts, 2) if self.count_type == EXPERT_AND_COUNT else (len(self.active),)


def smoothing_type(problem: Problem) -> int:
    """Tell how dynamic quantisation uses scale to smooth x."""
    if problem.mode != DYNAMIC or problem.scale is None:
        return UNSMOOTHED
    return ALIKE if problem.scale.shape[0] == 1 else BY_EXPERT


def mx_scale_shape(rows: int, hidden: int) -> Shape:
    return rows, ceil_div(hidden, 2 * MX_BLOCK), 2


def infer(problem: Problem) -> Outputs:
    dtype = QUANTISED_DTYPES.get(problem.quant_mode, problem.x.dtype)
    scale_dtype = "float8_e8m0" if dtype in MX_DTYPES else "float32"
    counts_shape = problem.counts_shape if problem.writes_counts else ()
    return {
        "expanded_x": ((problem.rows, problem.hidden), dtype),
        "expanded_row_idx": ((problem.pairs,), "int32"),
        "expert_tokens_count_or_cumsum": (counts_shape, "int64"),
        "expanded_scale": (_scale_shape(problem, dtype), scale_dtype),
    }


def _scale_shape(problem: Problem, dtype: str) -> Shape:
    if problem.mode == STATIC:
        return ()
    if problem.mode == TO_MX and dtype != "float4_e2m1":
        return problem.rows, round_up(ceil_div(problem.hidden, MX_BLOCK), 2)
    if problem.mode == TO_MX or (problem.mode == MX_COPY and problem.has_scale):
        return mx_scale_shape(problem.rows, problem.hidden)
    return (problem.rows,)

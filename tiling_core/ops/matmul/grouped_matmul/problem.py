"""One product for each group, as the tilers see it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from tiling_core.ops.matmul._product.problem import Product

# The values of group_type, and of group_list_type.
UNGROUPED, BY_ROWS, BY_DEPTH = -1, 0, 2
TOTALS, COUNTS, SPARSE_COUNTS = 0, 1, 2
GELU_BY_TANH = 2
ACTIVATIONS = {0: "none", 1: "ReLU", GELU_BY_TANH: "GELU by tanh", 4: "fast GELU", 5: "SiLU"}
FLOAT_SCALES = ("float32", "bfloat16")

# stacked: one x and one weight [E, K, N]. listed: one x and E weights. pairs: E of each.
# depth: one x and one weight, whose K is divided, as for a weight's gradient.
Form = Literal["stacked", "listed", "pairs", "depth"]


@dataclass(slots=True)
class Lengths:
    """The M of each x, and the K and N of each weight."""

    m: Sequence[int]
    k: Sequence[int]
    n: Sequence[int]


@dataclass(slots=True)
class Problem:
    """`product` has the largest M, N and K of any group; its x2 is the weight.

    `scales_columns` says that `scale` has more than one number a group. `expected_rows` and
    `workspace_limit` are from tuning_config. If `is_rescaled`, the int32 sums are scaled on their
    way out.
    """

    product: Product
    form: Form
    groups: int
    lengths: Lengths
    has_one_y: bool = True
    list_type: int = TOTALS
    group_list: Sequence[int] | None = None
    activation: int = 0
    scale_dtype: str | None = None
    scales_columns: bool = False
    scales_rows: bool = False
    expected_rows: int = 0
    workspace_limit: int = 0
    is_int8: bool = field(init=False)
    is_rescaled: bool = field(init=False)
    has_bias: bool = field(init=False)
    divides_rows: bool = field(init=False)
    has_one_x: bool = field(init=False)
    has_one_weight: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_int8 = self.product.dtype == "int8"
        self.is_rescaled = self.is_int8 and self.product.y_dtype != "int32"
        self.has_bias = self.product.bias_dtype is not None
        self.divides_rows = self.form in ("stacked", "listed")
        self.has_one_x, self.has_one_weight = len(self.lengths.m) == 1, len(self.lengths.n) == 1

    @property
    def group_type(self) -> int:
        """Quirk: pairs count as ungrouped, whatever the attribute says."""
        return BY_ROWS if self.divides_rows else BY_DEPTH if self.form == "depth" else UNGROUPED

"""One product for each group, as the tilers see it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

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


class Lengths(NamedTuple):
    """The M of each x, and the K and N of each weight."""

    m: Sequence[int]
    k: Sequence[int]
    n: Sequence[int]


class Problem(NamedTuple):
    """`product` has the largest M, N and K of any group; its x2 is the weight.

    `scales_columns` says that `scale` has more than one number a group. `expected_rows` and
    `workspace_limit` are from tuning_config.
    """

    product: Product
    form: Form
    groups: int
    lengths: Lengths
    has_one_y: bool
    list_type: int
    group_list: Sequence[int] | None
    activation: int
    scale_dtype: str | None
    scales_columns: bool
    scales_rows: bool
    expected_rows: int
    workspace_limit: int

    @property
    def is_int8(self) -> bool:
        return self.product.dtype == "int8"

    @property
    def is_rescaled(self) -> bool:
        """Whether the int32 sums are scaled on their way out."""
        return self.is_int8 and self.product.y_dtype != "int32"

    @property
    def divides_rows(self) -> bool:
        return self.form in ("stacked", "listed")

    @property
    def group_type(self) -> int:
        """Quirk: pairs count as ungrouped, whatever the attribute says."""
        return {"depth": BY_DEPTH, "pairs": UNGROUPED}.get(self.form, BY_ROWS)

    @property
    def has_bias(self) -> bool:
        return self.product.bias_dtype is not None

    @property
    def has_one_x(self) -> bool:
        return len(self.lengths.m) == 1

    @property
    def has_one_weight(self) -> bool:
        return len(self.lengths.n) == 1

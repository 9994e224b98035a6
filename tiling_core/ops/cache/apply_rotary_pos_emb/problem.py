"""The rules of ApplyRotaryPosEmb that hold on every family."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.declare.signature import Row
from tiling_core.engines.named_axes import LAYOUTS, Expected, Layout, compare, rank_fault
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.wording import listed
from tiling_core.ops.cache._rope.rules import FLOATS, sin_faults
from tiling_core.ops.cache._scope import check_scope

ROWS = [Row((dtype,) * 6) for dtype in FLOATS]

# The values of `layout`.
BSND, SBND, BNSD, TND = 1, 2, 3, 4
_LAYOUTS = {
    BSND: LAYOUTS["BSND"],
    SBND: Layout("SBND", ("S", "B", "N", "D")),
    BNSD: LAYOUTS["BNSD"],
    TND: LAYOUTS["TND"],
}
_ONE_HEAD = {"N": Expected(1)}


class Problem(NamedTuple):
    """Packed tokens count as one sequence. Only a head's first `rotated` channels turn."""

    dtype: str
    batch: int
    cos_batch: int
    sequence: int
    query_heads: int
    key_heads: int
    head_size: int
    key_size: int
    rotated: int

    @property
    def heads(self) -> int:
        return self.query_heads + self.key_heads


class Family(NamedTuple):
    """Where the families' rules differ. `faults` may count on the tensors' ranks."""

    layouts: Sequence[int]
    batch_may_share_cos: bool
    faults: Callable[[Call, Problem], list[Fault]]


def read_problem(call: Call, family: Family) -> tuple[Problem, Inferred]:
    check_scope(call)
    layout = _read_layout(call, family.layouts)
    query, key, cos = tensors = call.inputs["query"], call.inputs["key"], call.inputs["cos"]
    faults = empty_faults(call, tensors)
    faults += filter(None, [rank_fault(tensor, layout, "layout") for tensor in tensors])
    if faults:
        raise refusal(*faults, *sin_faults(call))
    sizes, head_axis = layout.read(query.shape), layout.axes.index("N")
    problem = Problem(
        dtype=query.dtype,
        batch=sizes.get("B", 1),
        cos_batch=cos.shape[layout.axes.index("B")] if "B" in sizes else 1,
        sequence=sizes["S" if "S" in sizes else "T"],
        query_heads=query.shape[head_axis],
        key_heads=key.shape[head_axis],
        head_size=query.shape[-1],
        key_size=key.shape[-1],
        rotated=cos.shape[-1],
    )
    tokens = {axis: Expected(sizes[axis], "query") for axis in "BST" if axis in sizes}
    faults += compare(key, layout, tokens).values()
    if family.batch_may_share_cos and problem.cos_batch == 1:
        tokens.pop("B", None)
    faults += compare(cos, layout, tokens | _ONE_HEAD).values()
    if faults := faults + _width_faults(call) + sin_faults(call) + family.faults(call, problem):
        raise refusal(*faults)
    return problem, {"query": (query.shape, query.dtype), "key": (key.shape, key.dtype)}


def _read_layout(call: Call, allowed: Sequence[int]) -> Layout:
    code = call.attrs["layout"]
    if code not in allowed:
        names = listed(f"{each} ({_LAYOUTS[each].name})" for each in allowed)
        message = f"layout is {code}, but on {call.platform.name} it must be {names}"
        raise refuse("/attrs/layout", message, allowed)
    return _LAYOUTS[code]


def _width_faults(call: Call) -> list[Fault]:
    cos = call.inputs["cos"]
    return [
        shape_fault(cos, f"have no more channels than the {rotated.shape[-1]} of {rotated.name}")
        for rotated in (call.inputs["query"], call.inputs["key"])
        if cos.shape[-1] > rotated.shape[-1]
    ]

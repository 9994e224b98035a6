"""The rules of ApplyRotaryPosEmb that hold on every family."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.declare.signature import Row
from tiling_core.engines.named_axes import LAYOUTS, Expected, Layout, compare, rank_fault
from tiling_core.engines.shapes import check_copy_limits
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import listed
from tiling_core.ops.cache._rope.rules import FLOATS, sin_faults

ROWS = [Row((dtype,) * 6) for dtype in FLOATS]

# The values of `layout`.
BSND, SBND, BNSD, TND = 1, 2, 3, 4
_LAYOUTS = {
    BSND: LAYOUTS["BSND"],
    SBND: Layout("SBND", ("S", "B", "N", "D")),
    BNSD: LAYOUTS["BNSD"],
    TND: LAYOUTS["TND"],
}


class _Axes(NamedTuple):
    batch: int
    sequence: int
    heads: int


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
    check_copy_limits(call)
    layout = _read_layout(call, family.layouts)
    query, key, cos = tensors = call.inputs["query"], call.inputs["key"], call.inputs["cos"]
    faults = empty_faults(call, tensors)
    faults += filter(None, [rank_fault(tensor, layout, "layout") for tensor in tensors])
    if faults:
        raise refusal(*faults, *sin_faults(call))
    batch, sequence, query_heads = _read_axes(query, layout)
    key_batch, key_sequence, key_heads = _read_axes(key, layout)
    cos_axes = _read_axes(cos, layout)
    problem = Problem(
        dtype=query.dtype,
        batch=batch,
        cos_batch=cos_axes.batch,
        sequence=sequence,
        query_heads=query_heads,
        key_heads=key_heads,
        head_size=query.shape[-1],
        key_size=key.shape[-1],
        rotated=cos.shape[-1],
    )
    if (key_batch, key_sequence) != (batch, sequence) or cos_axes != (batch, sequence, 1):
        faults = _axis_faults(call, layout, family.batch_may_share_cos and cos_axes.batch == 1)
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


def _read_axes(tensor: Tensor, layout: Layout) -> _Axes:
    shape, place = tensor.shape, layout.axes.index
    if layout is _LAYOUTS[TND]:
        return _Axes(1, shape[place("T")], shape[place("N")])
    return _Axes(shape[place("B")], shape[place("S")], shape[place("N")])


def _axis_faults(call: Call, layout: Layout, batch_shares_cos: bool) -> list[Fault]:
    sizes = layout.read(call.inputs["query"].shape)
    tokens = {axis: Expected(sizes[axis], "query") for axis in "BST" if axis in sizes}
    of_cos = tokens | {"N": Expected(1)} | ({"B": Expected(1)} if batch_shares_cos else {})
    return [
        *compare(call.inputs["key"], layout, tokens).values(),
        *compare(call.inputs["cos"], layout, of_cos).values(),
    ]


def _width_faults(call: Call) -> list[Fault]:
    cos = call.inputs["cos"]
    return [
        shape_fault(cos, f"have no more channels than the {rotated.shape[-1]} of {rotated.name}")
        for rotated in (call.inputs["query"], call.inputs["key"])
        if cos.shape[-1] > rotated.shape[-1]
    ]

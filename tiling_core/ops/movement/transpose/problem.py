"""Transpose's rules, and the permutation that remains when axes are dropped and fused."""

from collections.abc import Sequence

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import check_rank_limit, empty_faults, read_axis, shape_fault
from tiling_core.engines.movement import check_scope, integers_from_input
from tiling_core.engines.shapes import shown
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refusal, refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted
from tiling_core.ops.movement._axes import MAX_AXES, volumes_of


class Problem:
    """Output axis j is input axis `order[j]`, and input axis i is output axis `places[i]`."""

    def __init__(self, outputs: list[int], order: list[int], element_bytes: int) -> None:
        self.outputs, self.order, self.rank = outputs, order, len(order)
        self.inputs, self.places = [0] * self.rank, [0] * self.rank
        for place, axis in enumerate(order):
            self.inputs[axis], self.places[axis] = outputs[place], place
        self.input_volumes, self.output_volumes = volumes_of(self.inputs), volumes_of(outputs)
        self.elements = self.input_volumes[0]
        self.element_bytes, self.block = element_bytes, BLOCK_BYTES // element_bytes
        self.moves_last_axis = order[-1] != self.rank - 1

    def input_stride(self, axis: int) -> int:
        return self.input_volumes[axis + 1]

    def output_stride(self, axis: int) -> int:
        """Give the stride that an input axis has in the output."""
        return self.output_volumes[self.places[axis] + 1]


def check(call: Call) -> tuple[Problem, Inferred]:
    check_scope(call)
    x = call.inputs["x"]
    if not x.shape:
        raise refuse(*shape_fault(x, "have at least one axis"))
    check_rank_limit(x, MAX_AXES)
    if 0 in x.shape:
        raise refusal(*empty_faults(call, [x]))
    order = _read_order(call, x)
    shape = tuple([x.shape[axis] for axis in order])
    if (given := call.given_output) and given.shape != shape:
        raise refuse(*shape_fault(given, f"be {show_shape(shape)}, which is x in perm's order"))
    return _reduced(x.shape, order, BYTES[x.dtype]), {"y": (shape, x.dtype)}


def _read_order(call: Call, x: Tensor) -> Sequence[int]:
    given, rank, pointer = integers_from_input(call, "perm"), len(x.shape), "/inputs/perm/value"
    if len(given) != rank:
        rule = f"be [{rank}], with one entry for each axis of {shown(x)}"
        raise refuse(*shape_fault(call.inputs["perm"], rule))
    if sorted(given) == [*range(rank)]:
        return given
    name = shown(x)
    order = [read_axis(axis, rank, pointer, name) for axis in given]
    if missing := set(range(rank)).difference(order):
        message = (
            f"perm is {show_shape(given)}, which names axis {max(order, key=order.count)} more "
            f"than once and leaves out axis {min(missing)}; it must name each axis once"
        )
        raise refuse(pointer, message)
    return order


def _reduced(shape: Shape, order: Sequence[int], element_bytes: int) -> Problem:
    """Drop the axes of length 1, and fuse those that stay neighbours."""
    outputs: list[int] = []
    firsts, following = [], None
    for axis in order:
        if shape[axis] == 1:
            continue
        if axis == following:
            outputs[-1] *= shape[axis]
        else:
            firsts.append(axis)
            outputs.append(shape[axis])
        following = axis + 1
        while following < len(shape) and shape[following] == 1:
            following += 1
    fused_order = [*map(sorted(firsts).index, firsts)]
    return Problem(outputs or [1], fused_order or [0], element_bytes)


def describe(problem: Problem) -> str:
    return (
        f"Without axes of length 1, and with those fused that stay neighbours, x is "
        f"{show_shape(problem.inputs)} in elements of {counted(problem.element_bytes, 'byte')}, "
        f"the permutation is {show_shape(problem.order)}, and y is {show_shape(problem.outputs)}."
    )

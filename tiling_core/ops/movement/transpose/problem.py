"""Transpose's rules, and the permutation that remains when axes are dropped and fused."""

from collections.abc import Sequence
from typing import NamedTuple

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


class Problem(NamedTuple):
    """Output axis j is input axis `order[j]`, and input axis i is output axis `places[i]`."""

    inputs: Sequence[int]
    outputs: Sequence[int]
    order: Sequence[int]
    places: Sequence[int]
    input_volumes: Sequence[int]
    output_volumes: Sequence[int]
    rank: int
    element_bytes: int

    @property
    def elements(self) -> int:
        return self.input_volumes[0]

    @property
    def block(self) -> int:
        return BLOCK_BYTES // self.element_bytes

    @property
    def moves_last_axis(self) -> bool:
        return self.order[-1] != self.rank - 1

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


def _read_order(call: Call, x: Tensor) -> list[int]:
    given, rank, pointer = integers_from_input(call, "perm"), len(x.shape), "/inputs/perm/value"
    if len(given) != rank:
        rule = f"be [{rank}], with one entry for each axis of {shown(x)}"
        raise refuse(*shape_fault(call.inputs["perm"], rule))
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
    kept = [axis for axis, length in enumerate(shape) if length > 1] or [0]
    firsts, outputs, previous = [], [], None
    for axis in order:
        if axis not in kept:
            continue
        place = kept.index(axis)
        if place - 1 != previous:
            firsts.append(place)
            outputs.append(1)
        outputs[-1] *= shape[axis]
        previous = place
    places = sorted(range(len(firsts)), key=firsts.__getitem__)
    inputs = [outputs[place] for place in places]
    return Problem(
        inputs=inputs,
        outputs=outputs,
        order=sorted(range(len(places)), key=places.__getitem__),
        places=places,
        input_volumes=volumes_of(inputs),
        output_volumes=volumes_of(outputs),
        rank=len(inputs),
        element_bytes=element_bytes,
    )


def describe(problem: Problem) -> str:
    return (
        f"Without axes of length 1, and with those fused that stay neighbours, x is "
        f"{show_shape(problem.inputs)} in elements of {counted(problem.element_bytes, 'byte')}, "
        f"the permutation is {show_shape(problem.order)}, and y is {show_shape(problem.outputs)}."
    )

"""What an operator hands to the broadcast engine: operands whose axes have been collapsed."""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tiling_core.declare.call import Call
from tiling_core.declare.rules import empty_faults
from tiling_core.model.arith import INT64_MAX, one_nan
from tiling_core.model.errors import Fault, TilingError, refusal, refuse
from tiling_core.model.hazards import READS_PAST_INPUT
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import quote
from tiling_core.wire.keys import Key

MAX_AXES = 8
SCALAR_BYTES = 16
_MOST_SHORT_TENSORS = 4


@dataclass(frozen=True, slots=True)
class Graph:
    """What upstream derives at compile time from a kernel's compute graph.

    The kernel reads the first `graph_inputs` operands, and stretches those in `copy_order` as it
    loads them. `min_bytes` and `max_bytes` are the narrowest and widest elements anywhere in the
    graph. It keeps `buffers_nddma` tile-sized buffers when the copy unit (NDDMA) stretches, and
    `buffers_ub` when the vector unit does so inside the UB, plus `extra_buffers` either way, after
    `extra_bytes` are set aside. `spread` shrinks tiles so as to use more cores. A buffer holds a
    multiple of `capacity_step` elements, if that is set, and else of 256 bytes of the narrowest.
    """

    graph_inputs: int
    copy_order: Sequence[int]
    min_bytes: int
    max_bytes: int
    buffers_nddma: int
    buffers_ub: int
    scalars: int = 0
    extra_buffers: int = 0
    extra_bytes: int = 0
    nddma_only: bool = False
    spread: bool = False
    graph_outputs: int = 1
    capacity_step: int = 0

    @property
    def suits_short_struct(self) -> bool:
        return self.graph_inputs + self.graph_outputs <= _MOST_SHORT_TENSORS and not self.scalars


@dataclass(frozen=True, slots=True)
class Variant:
    """One compiled graph of an operator.

    `pack_key` takes the engine's mode and then `key_values`, the operator's own key fields. Where
    `local_reserve` is set, the rest of the UB is the launch's local memory. `variant` is its name.
    """

    graph: Graph
    pack_key: Callable[..., Key]
    key_values: tuple[int, ...] = ()
    local_reserve: int | None = None
    variant: str = ""


@dataclass(slots=True)
class Axes:
    """The collapsed axes.

    On each, the output has length `dims[a]`. Bit `i` of `stretched[a]` says that operand `i` has
    length 1 there; the other operands have `lengths[a]`, which is `dims[a]` unless upstream
    collapses wrongly.
    """

    dims: list[int]
    lengths: list[int]
    stretched: list[int]

    @property
    def rank(self) -> int:
        return len(self.dims)

    @property
    def strides(self) -> list[int]:
        """The output's."""
        strides = [1]
        for length in self.dims[:0:-1]:
            strides.insert(0, strides[0] * length)
        return strides

    def operand_dims(self, index: int) -> list[int]:
        dims = self.lengths.copy()
        for axis, pattern in enumerate(self.stretched):
            if pattern >> index & 1:
                dims[axis] = 1
        return dims

    def operand_strides(self, index: int) -> list[int]:
        """A stride is 0 where the operand is stretched."""
        strides, stride, bit = [0] * len(self.dims), 1, 1 << index
        for axis in range(len(strides) - 1, -1, -1):
            if not self.stretched[axis] & bit:
                strides[axis] = stride
                stride *= self.lengths[axis]
        return strides


@dataclass(slots=True)
class Broadcast:
    """`scalars` are the kernel's, packed; `reason` says why the request has this variant."""

    variant: Variant
    operands: Sequence[Tensor]
    output: Shape
    elements: int
    axes: Axes
    scalars: bytes
    reason: str


def pack_scalars(*values: float) -> bytes:
    """Pack 4-byte scalars: ints as int32, or floats as float32."""
    return struct.pack(
        f"<{len(values)}{'i' if type(values[0]) is int else 'f'}", *map(one_nan, values)
    )


def broadcast_shape(tensors: Sequence[Tensor]) -> Shape:
    """Give the shape that NumPy would broadcast these to, or refuse the two that disagree."""
    shape = tensors[0].shape
    for tensor in tensors:
        other = tensor.shape
        if other == shape[-len(other) :]:
            continue
        if len(other) > len(shape):
            shape, other = other, shape
        dims = [*shape]
        for axis, length in enumerate(other, -len(other)):
            if dims[axis] == 1:
                dims[axis] = length
            elif length != 1 and length != dims[axis]:
                raise _disagreement(tensors, tensor, axis)
        shape = tuple(dims)
    return shape


def _disagreement(tensors: Sequence[Tensor], tensor: Tensor, axis: int) -> TilingError:
    first = next(t for t in tensors if len(t.shape) >= -axis and t.shape[axis] != 1)
    return refuse(
        f"{tensor.pointer}/shape",
        f"{first.name} {show_shape(first.shape)} and {tensor.name} {show_shape(tensor.shape)} do "
        f"not broadcast: on axis {axis} (counted from the end), {first.name} has "
        f"{first.shape[axis]} and {tensor.name} has {tensor.shape[axis]}; they must be equal, or "
        "one of them 1",
    )


def check_operands(
    call: Call,
    variant: Variant,
    operands: Sequence[Tensor],
    output: Shape,
    scalars: bytes = b"",
    reason: str = "",
) -> Broadcast:
    """Apply the engine's rules. `output` is the request's own, if it gave one."""
    elements = math.prod(output)
    axes = _collapse(operands, output) if 0 < elements <= INT64_MAX else None
    if axes is None:
        raise refusal(*_shape_faults(call, operands, output))
    if len(axes.dims) > MAX_AXES:
        raise refuse(
            f"{operands[0].pointer}/shape",
            f"the shapes {_shapes(operands)} still have {len(axes.dims)} axes after neighbours "
            f"that stretch alike are merged, but the kernel takes {MAX_AXES} at most",
        )
    if axes.dims != axes.lengths:
        message = (
            f"every input is 1 on an axis where the output {show_shape(output)} is not, and "
            f"upstream merges that axis with the next ones into {show_shape(axes.dims)} without "
            "stretching, so the kernel would read past the inputs' ends"
        )
        call.warnings.append(READS_PAST_INPUT.warning(message))
    return Broadcast(variant, operands, output, elements, axes, scalars, reason)


def _collapse(operands: Sequence[Tensor], output: Shape) -> Axes | None:
    """Merge neighbouring axes on which the same operands are 1; None if an operand does not fit.

    [2, 3, 1, 4, 5] and [4, 5] -> [6, 20] and [1, 20].
    """
    rank, everyone = len(output), (1 << len(operands)) - 1
    ones, unstretched = [everyone] * rank, 0
    for index, operand in enumerate(operands):
        axis, bit = rank - len(operand.shape), 1 << index
        if operand.shape == output:
            unstretched |= bit
            continue
        if axis < 0 and operand.shape != (1,):
            return None
        for length in operand.shape:
            if length != 1:
                if length != output[axis]:
                    return None
                ones[axis] ^= bit
            axis += 1
    dims, lengths, stretched = [1], [1], [everyone]
    previous = 1
    for axis, length in enumerate(output):
        pattern = ones[axis] ^ unstretched
        if length == 1:
            pass
        elif pattern == stretched[-1]:
            dims[-1] *= length
            lengths[-1] *= length
        elif stretched[-1] == everyone and previous == 1:
            # Quirk: this also absorbs axes that every operand would have to stretch along.
            dims[-1] *= length
            lengths[-1], stretched[-1] = length, pattern
        else:
            dims.append(length)
            lengths.append(length)
            stretched.append(pattern)
        previous = length
    return Axes(dims, lengths, stretched)


def _shapes(operands: Sequence[Tensor]) -> str:
    return ", ".join(f"{operand.name} {show_shape(operand.shape)}" for operand in operands)


def _shape_faults(call: Call, operands: Sequence[Tensor], output: Shape) -> list[Fault]:
    given = list((call.outputs or {}).values())
    if empty := empty_faults(call, operands) or empty_faults(call, given):
        return empty
    target = f"the {'given' if given else 'inferred'} output {show_shape(output)}"
    faults = []
    for operand in operands:
        shape, shown = operand.shape, f"{operand.name} {show_shape(operand.shape)}"
        if len(shape) > max(len(output), 1):
            message = f"{shown} has {len(shape)} dimensions, more than {target}"
            faults.append(Fault(f"{operand.pointer}/shape", message))
        elif bad := [a for a in range(-len(shape), 0) if shape[a] not in (1, (output or (1,))[a])]:
            axis = bad[-1]
            message = (
                f"{shown} does not stretch to {target}: on axis {axis} (counted from the end) it "
                f"has {shape[axis]}, but must have 1 or the output's {(output or (1,))[axis]}"
            )
            faults.append(Fault(f"{operand.pointer}/shape", message))
    return faults or too_many_elements(operands, output)


def too_many_elements(operands: Sequence[Tensor], output: Shape) -> list[Fault]:
    largest = max(reversed(operands), key=lambda operand: operand.elements)
    message = (
        f"the output {show_shape(output)} has {quote(math.prod(output))} elements, but upstream's "
        "arithmetic overflows from about 2^63 on"
    )
    return [Fault(f"{largest.pointer}/shape", message)]

"""What the operators that move data share, with softmax and arg-max: their scope and rules.

An operator's check starts with `check_scope`. A required input, the dtype rows, plain formats and
the usual storage have been seen to by then.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import prod

from tiling_core.declare.call import Call
from tiling_core.declare.rules import check_single_element, read_axis, shape_fault
from tiling_core.declare.scope import check_core_limits, check_ub_range, unbuilt
from tiling_core.engines.rows import Spread
from tiling_core.engines.shapes import shown
from tiling_core.model.arith import KIB, runs
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.platforms import A2, A3
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted

# The families on which CANN tiles these operators with closed code.
CLOSED = (A2, A3)
INDEX_DTYPES = ("int32", "int64")

# Within these bounds, no formula overflows 64 bits or outruns an array with a slot for each core.
MAX_CORES = 72
MAX_TENSORS = 2048
_MAX_AXES = 16
_ELEMENT_BITS = 48
_ELEMENT_LIMIT = 2**_ELEMENT_BITS
_LEAST_UB_BYTES, _MOST_UB_BYTES, _UB_STEP_BYTES = 128 * KIB, 256 * KIB, 256


def check_scope(call: Call, most_cores: int = MAX_CORES) -> None:
    """Decline a platform, or a tensor of the request, that is outside the bounds."""
    platform = call.platform
    check_core_limits(platform, vectors=most_cores)
    check_ub_range(platform, _LEAST_UB_BYTES, _MOST_UB_BYTES)
    if platform.ub_bytes % _UB_STEP_BYTES:
        what = f"ub_bytes is {platform.ub_bytes}, not a multiple of {_UB_STEP_BYTES}"
        raise unbuilt("/platform/ub_bytes", what)
    _check_tensors("inputs", call.inputs, call.lists)
    if call.outputs:
        _check_tensors("outputs", call.outputs, call.output_lists)


def _check_tensors(
    side: str, firsts: Mapping[str, Tensor], lists: Mapping[str, Sequence[Tensor]]
) -> None:
    if not lists:
        _check_sizes(firsts.values())
        return
    for name, first in firsts.items():
        tensors = lists.get(name) or (first,)
        check_list_length(len(tensors), f"/{side}/{name}", name)
        _check_sizes(tensors)


def _check_sizes(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors:
        shape = tensor.shape
        is_usual = len(shape) <= _MAX_AXES and 0 < prod(shape) < _ELEMENT_LIMIT
        if not is_usual and (excess := _excess(shape)):
            raise unbuilt(f"{tensor.pointer}/shape", f"{tensor.name} has {excess}")


def check_inferred(shape: Shape, pointer: str, name: str = "y") -> None:
    """Decline an output that can outgrow the inputs. `pointer` is what makes it so large."""
    if excess := _excess(shape):
        raise unbuilt(pointer, f"{name} would have {excess}")


def _excess(shape: Shape) -> str:
    if len(shape) > _MAX_AXES:
        return f"{len(shape)} axes, above {_MAX_AXES}"
    if (prod(shape) or prod(filter(None, shape))) >= _ELEMENT_LIMIT:
        return (
            f"the shape {show_shape(shape)}, whose non-zero dimensions multiply to "
            f"2^{_ELEMENT_BITS} or more"
        )
    return ""


def check_list_length(length: int, pointer: str, name: str) -> None:
    if length > MAX_TENSORS:
        raise unbuilt(pointer, f"{name} is a list of {length} tensors, above {MAX_TENSORS}")


def axis_from_input(call: Call, name: str, tensor: Tensor, rank: int | None = None) -> int:
    """Read the input that names an axis of `tensor`, or one of `rank` axes if that is given."""
    check_single_element(call.inputs[name])
    return _axis_of(tensor, rank, call.content(name)[0], f"/inputs/{name}/value")


def axis_from_attr(call: Call, name: str, tensor: Tensor, rank: int | None = None) -> int:
    """Read the attribute that names an axis of `tensor`, or one of `rank` axes if that is given."""
    return _axis_of(tensor, rank, call.attrs[name], f"/attrs/{name}")


def _axis_of(tensor: Tensor, rank: int | None, axis: int, pointer: str) -> int:
    rank = len(tensor.shape) if rank is None else rank
    return axis % rank if -rank <= axis < rank else read_axis(axis, rank, pointer, shown(tensor))


def integers_from_input(call: Call, name: str) -> Sequence[int]:
    """Read an input of rank 1 whose content the tiler needs, such as a shape or a list of sizes."""
    if len(call.inputs[name].shape) != 1:
        raise refuse(*shape_fault(call.inputs[name], "have rank 1"))
    return call.content(name)


def check_output_count(call: Call, name: str, count: int) -> None:
    """Refuse a given list of outputs that is not as long as the inferred one."""
    if (given := call.output_lists.get(name)) and len(given) != count:
        message = (
            f"{name} has {counted(len(given), 'tensor')}, but {call.op} makes {count} here; give "
            "them all, or leave outputs out"
        )
        raise refuse(f"/outputs/{name}", message)


def shapes_differ(given: Tensor, source: Tensor) -> list[Fault]:
    """Blame both a given output and the input whose shape it must have."""
    message = f"{given.name} is {show_shape(given.shape)} and {source.name} is "
    message += f"{show_shape(source.shape)}, but they must have the same shape"
    return [Fault(f"{tensor.pointer}/shape", message) for tensor in (given, source)]


def check_same_shape(given: Tensor | None, source: Tensor) -> None:
    """Refuse a given output that has not exactly the shape of an input."""
    if given and given.shape != source.shape:
        raise refusal(*shapes_differ(given, source))


def in_runs(count: int, per_core: int) -> list[int]:
    """Give each core's share where cores take runs in turn: 10 in runs of 4 -> [4, 4, 2]."""
    whole, rest = divmod(count, per_core)
    return runs(whole + 1, per_core, rest) if rest else [per_core] * whole


def spread_clause(spread: Spread, unit: str, taker: str = "core") -> str:
    """Give "10 tiles are dealt to 4 cores: 3 each to the first 2, and 2 to the rest"."""
    cores, least, longer = spread
    if cores == 1:
        return f"one {taker} takes the {counted(spread.rows, unit)}"
    verb = "is" if spread.rows == 1 else "are"
    start = f"{counted(spread.rows, unit)} {verb} dealt to {counted(cores, taker)}"
    if not longer:
        return f"{start}, {least} each"
    return f"{start}: {spread.most} each to the first {longer}, and {least} to the rest"

"""Reading one tensor of a request, or one list of them."""

import math
from collections.abc import Mapping
from typing import Any

from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Port
from tiling_core.model.arith import INT64_MAX
from tiling_core.model.dtypes import BITS, canonical_dtype
from tiling_core.model.errors import refuse
from tiling_core.model.formats import PLAIN_FORMATS, canonical_format, usual_storage
from tiling_core.model.tensors import MAX_RANK, Tensor, show_shape
from tiling_core.model.values import read_values
from tiling_core.model.wording import counted, listed, quote
from tiling_core.request.form import check_tensor

_NUMBERS = frozenset({int, float})


def read_tensor(op: Operator, port: Port, pointer: str, given: Any) -> Tensor:
    """Nearly every tensor is a canonical dtype with a shape or with numbers: read that at once."""
    if type(given) is dict and type(dtype := given.get("dtype")) is str and dtype in BITS:
        shape = given.get("shape")
        if type(shape) is list and len(shape) <= MAX_RANK:
            for length in shape:
                if type(length) is not int or not 0 <= length <= INT64_MAX:
                    break
            else:
                if len(given) == 2:
                    return Tensor(pointer, tuple(shape), dtype)
                if len(given) == 3 and _are_numbers(value := given.get("value")):
                    return _with_value(Tensor(pointer, (), dtype), port, shape, value)
        elif len(given) == 2 and _are_numbers(value := given.get("value")):
            return _with_value(Tensor(pointer, (), dtype), port, None, value)
    if type(given) is list:
        message = f"{port.name} is a list, but {op.name} takes one tensor there"
        raise refuse(pointer, message)
    return _read_fields(op, port, pointer, check_tensor(given, pointer))


def read_list(op: Operator, port: Port, pointer: str, given: Any) -> list[Tensor]:
    if not isinstance(given, list | tuple):
        return [read_tensor(op, port, pointer, given)]
    tensors = [read_tensor(op, port, f"{pointer}/{n}", item) for n, item in enumerate(given)]
    if not tensors:
        if port.required:
            raise refuse(
                pointer, f"{port.name} is an empty list, but must hold at least one tensor"
            )
        return tensors
    first = tensors[0]
    for tensor in tensors:
        if (tensor.dtype != first.dtype or tensor.format != first.format) and (
            tensor.cell != first.cell
        ):
            raise refuse(
                f"{tensor.pointer}/{'format' if tensor.dtype == first.dtype else 'dtype'}",
                f"{tensor.name} is {tensor.cell}, but {first.name} is {first.cell}; the tensors of "
                "a list have one dtype and one format",
                code="no_kernel",
            )
    return tensors


def _are_numbers(value: object) -> bool:
    if type(value) is list:
        return _NUMBERS.issuperset(map(type, value))
    return type(value) in _NUMBERS


def _read_fields(op: Operator, port: Port, pointer: str, fields: Mapping[str, Any]) -> Tensor:
    dtype, shape = fields["dtype"], fields.get("shape")
    if dtype not in BITS:
        dtype = canonical_dtype(dtype, f"{pointer}/dtype")
    tensor = Tensor(pointer, tuple(shape or ()), dtype)
    if shape and min(shape) < 0:
        raise refuse(
            f"{pointer}/shape",
            f"{tensor.name} has the shape {show_shape(shape)}, but no dimension may be negative: a "
            "tiling is made for the real sizes, not for a dynamic shape",
        )
    if "value" in fields:
        _with_value(tensor, port, shape, fields["value"])
    elif shape is None:
        message = f'{tensor.name} needs a "shape" ([] for a scalar), or a "value" to take it from'
        raise refuse(f"{pointer}/shape", message)
    if "strides" in fields:
        message = (
            f"{tensor.name} has strides, but this service covers contiguous tensors only; if it is "
            "contiguous, leave them out"
        )
        raise refuse(f"{pointer}/strides", message, code="not_covered")
    if "format" in fields:
        _set_format(op, tensor, fields["format"])
    if "storage_shape" in fields:
        _set_storage(port, tensor, tuple(fields["storage_shape"]))
    return tensor


def _with_value(tensor: Tensor, port: Port, shape: list[int] | None, value: Any) -> Tensor:
    items, pointer = value if type(value) is list else (value,), f"{tensor.pointer}/value"
    if shape is not None and math.prod(shape) != len(items):
        raise refuse(
            pointer,
            f"{tensor.name} has {counted(len(items), 'value')}, but its shape {show_shape(shape)} "
            f"holds {quote(math.prod(shape))}; the two must agree, or leave the shape out",
        )
    tensor.shape = (len(items),) if shape is None else tuple(shape)
    tensor.value = read_values(items, tensor.dtype, pointer, port.name)
    return tensor


def _set_format(op: Operator, tensor: Tensor, spelling: str) -> None:
    pointer = f"{tensor.pointer}/format"
    tensor.format = canonical_format(spelling, pointer)
    if tensor.format in PLAIN_FORMATS or tensor.format in op.private_formats:
        return
    allowed, code = (*PLAIN_FORMATS, *sorted(op.private_formats)), op.signature.other_formats
    why = (
        f"CANN's open source has no kernel for {op.name} in that format"
        if code == "no_kernel"
        else f"{op.name} in that format is not built here"
    )
    message = f"{tensor.name} is {tensor.format}, but {why}; use {listed(allowed)}"
    raise refuse(pointer, message, allowed, code)


def _set_storage(port: Port, tensor: Tensor, storage: tuple[int, ...]) -> None:
    usual = usual_storage(tensor.shape, tensor.dtype, tensor.format)
    if storage == usual:
        return
    pointer = f"{tensor.pointer}/storage_shape"
    stored = f"{tensor.name} is stored as {show_shape(storage)}"
    if storage and min(storage) < 0:
        raise refuse(pointer, f"{stored}, but no dimension may be negative")
    if not port.any_storage:
        message = (
            f"{stored}, but this service covers only the usual storage of {tensor.dtype} "
            f"{show_shape(tensor.shape)} in {tensor.format}, which is {show_shape(usual)}"
        )
        raise refuse(pointer, message, code="not_covered")
    tensor.unusual_storage = storage

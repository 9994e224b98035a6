"""From a request of the right form to a `Call`: names, dtypes, values and the signature."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from tiling_core.declare.operator import Call, Operator
from tiling_core.declare.signature import Attr, Port
from tiling_core.model.arith import INT64_MAX, INT64_MIN
from tiling_core.model.dtypes import BITS, canonical_dtype
from tiling_core.model.errors import MAX_ERRORS, Fault, TilingError, refusal, refuse, unknown_name
from tiling_core.model.platforms import resolve_platform
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.values import read_float, read_values
from tiling_core.model.wording import counted, listed, nearest, quote
from tiling_core.request.form import Request
from tiling_core.request.rows import family_fault, match_rows, port_dtype_fault

_ATTR_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "int": ((int,), "an integer"),
    "float": ((float, int, str), "a number"),
    "bool": ((bool,), "true or false"),
    "string": ((str,), "a string"),
    "list_int": ((list,), "a list of integers"),
}


def resolve(op: Operator[Any], request: Request) -> Call:
    """Bind a request to its operator's signature, or refuse it with every fault found."""
    signature = op.signature
    platform = resolve_platform(request["platform"])
    call = Call(op.name, platform, {}, None, signature.defaults.copy(), (), [], [], set())
    has_kernel = platform.family in signature.rows
    if not has_kernel:
        call.faults.append(family_fault(op.name, signature, platform))

    if inputs := request.get("inputs"):
        _read_tensors(call, "input", signature.input_ports, inputs, call.inputs)
    for name in signature.required_inputs:
        if name not in call.inputs:
            _report_missing(op, call, signature.input_ports, call.inputs)
            break
    if (outputs := request.get("outputs")) is not None:
        call.outputs = {}
        _read_tensors(call, "output", signature.output_ports, outputs, call.outputs)
        _report_missing(op, call, signature.output_ports, call.outputs)
    if has_kernel:
        match_rows(signature, call)

    if attrs := request.get("attrs"):
        _read_attrs(call, signature.attrs_by_name, attrs)
    if len(call.attrs) < len(signature.attrs):
        _report_missing_attrs(call, signature.attrs_by_name)

    if call.faults and not op.checks_past_faults:
        raise refusal(*call.faults)
    return call


def _note(call: Call, pointer: str, error: TilingError) -> None:
    call.unread.add(pointer)
    call.faults += (Fault(e["pointer"], e["message"], e.get("allowed", ())) for e in error.errors)


def _note_unknown(call: Call, pointer: str, what: str, name: str, names: list[str]) -> str:
    """Give the name that was probably meant, which then counts as unread, not as left out."""
    if len(call.faults) >= MAX_ERRORS:
        return ""
    call.faults.append(unknown_name(pointer, f"an {what} of {call.op}", name, names))
    meant = "".join(nearest(name, names, 1))
    call.unread.add(f"{pointer}/{meant}")
    return meant


def _read_tensors(
    call: Call,
    what: str,
    ports: Mapping[str, tuple[Port, str]],
    given: Mapping[str, Any],
    tensors: dict[str, Tensor],
) -> None:
    for name, fields in given.items():
        if name not in ports:
            _note_unknown(call, f"/{what}s", what, name, list(ports))
            continue
        if fields is None:
            continue
        port, pointer = ports[name]
        dtype, shape = fields["dtype"], fields.get("shape")
        # Nearly every tensor is plain: a canonical dtype, a real shape and no value.
        if shape and dtype in BITS and "value" not in fields and min(shape) >= 0:
            tensor = Tensor(pointer, tuple(shape), dtype)
        else:
            try:
                tensor = _read_tensor(name, pointer, dtype, shape, fields.get("value"))
            except TilingError as error:
                _note(call, pointer, error)
                continue
        tensors[name] = tensor
        if port.dtypes and tensor.dtype not in port.dtypes:
            call.faults.append(port_dtype_fault(call.op, port, tensor))


def _read_tensor(
    name: str, pointer: str, dtype: str, shape: Sequence[int] | None, value: Any
) -> Tensor:
    if dtype not in BITS:
        dtype = canonical_dtype(dtype, f"{pointer}/dtype")
    if shape and min(shape) < 0:
        raise refuse(
            f"{pointer}/shape",
            f"{name} has the shape {show_shape(shape)}, but no dimension may be negative: a tiling "
            "is made for the real sizes, not for a dynamic shape",
        )
    if value is None:
        if shape is None:
            message = f'{name} needs a "shape" ([] for a scalar), or a "value" to take it from'
            raise refuse(f"{pointer}/shape", message)
        return Tensor(pointer, tuple(shape), dtype)
    if type(value) is not list:
        value = (value,)
    if shape is None:
        shape = (len(value),)
    elif math.prod(shape) != len(value):
        raise refuse(
            f"{pointer}/value",
            f"{name} has {counted(len(value), 'value')}, but its shape {show_shape(shape)} holds "
            f"{quote(math.prod(shape))}; the two must agree, or leave the shape out",
        )
    return Tensor(pointer, tuple(shape), dtype, read_values(value, dtype, f"{pointer}/value", name))


def _report_missing(
    op: Operator[Any],
    call: Call,
    ports: Mapping[str, tuple[Port, str]],
    present: Mapping[str, Tensor],
) -> None:
    for name, (port, pointer) in ports.items():
        if not port.required or name in present or pointer in call.unread:
            continue
        if pointer.startswith("/outputs"):
            advice = "given outputs must be complete, so add it or leave outputs out"
        else:
            samples = (example["inputs"].get(name) for example in op.examples.values())
            advice = f'add it, as in "{name}": {json.dumps(next(filter(None, samples)))}'
        call.unread.add(pointer)
        call.faults.append(Fault(pointer, f"{op.name} needs {name} ({port.meaning}); {advice}"))


def _read_attrs(
    call: Call, declared: Mapping[str, tuple[Attr, str]], given: Mapping[str, Any]
) -> None:
    for name, value in given.items():
        if name not in declared:
            meant = _note_unknown(call, "/attrs", "attribute", name, list(declared))
            if meant not in given:
                call.attrs.pop(meant, None)
        elif value is not None:
            attr, pointer = declared[name]
            try:
                call.attrs[name] = _read_attr(attr, pointer, value)
            except TilingError as error:
                call.attrs.pop(name, None)
                _note(call, pointer, error)


def _read_attr(attr: Attr, pointer: str, value: Any) -> Any:
    _, kind, _, _, choices = attr
    types, wanted = _ATTR_TYPES[kind]
    if type(value) in types and (not choices or value in choices):
        if kind == "float":
            return read_float(value, "float32", pointer, attr.name)
        if kind != "int" or INT64_MIN <= value <= INT64_MAX:
            return value
        wanted = f"from {INT64_MIN} to {INT64_MAX}"
    wanted = listed(map(quote, choices)) or wanted
    raise refuse(pointer, f"{attr.name} is {quote(value)}, but must be {wanted}", choices)


def _report_missing_attrs(call: Call, declared: Mapping[str, tuple[Attr, str]]) -> None:
    for name, (attr, pointer) in declared.items():
        if name not in call.attrs and pointer not in call.unread:
            wanted = listed(map(quote, attr.choices)) or _ATTR_TYPES[attr.type][1]
            message = f"{call.op} needs the attribute {name} ({attr.meaning}): {wanted}"
            call.unread.add(pointer)
            call.faults.append(Fault(pointer, message, attr.choices))

"""The call that the CANN toolkit makes to `do_op_tiling`, turned into a request and answered."""

from collections.abc import Mapping, Sequence
from typing import Any

from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Port
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.formats import ND, PLAIN_FORMATS, find_format
from tiling_core.model.platforms import resolve_platform
from tiling_core.model.wording import counted, listed, quote
from tiling_core.request.form import (
    CORE_BOUNDS,
    Check,
    as_given,
    check_boolean,
    check_integer,
    check_list,
    check_platform,
    check_record,
    check_string,
    mistyped,
)
from tiling_core.request.pipeline import run
from tiling_core.request.registry import find_operator

_IN_CALL = {"value": "const_value", "storage_shape": "shape"}
_CORE_LIMITS = {"_op_aicore_num": "aic_cores", "_op_vectorcore_num": "aiv_cores"}


def do_op_tiling(body: object) -> dict[str, Any]:
    """Answer the body of POST /compat/do_op_tiling, checking its form too."""
    call = check_record(body, "", "a toolkit call", _FIELDS, required=("platform", "optype"))
    op = _find_kernel(call["optype"])
    signature, attrs = op.signature, _attrs(op, call.get("attrs", ()))
    request: dict[str, Any] = {
        "platform": _platform(call["platform"], call.get("extra_params", {})),
        "inputs": _tensors(op, "/inputs", signature.inputs, call.get("inputs", ())),
        "attrs": {name: value for name, (_, value) in attrs.items()},
    }
    if call.get("outputs"):
        request["outputs"] = _tensors(op, "/outputs", signature.outputs, call["outputs"])
    if call.get("deterministic"):
        request["deterministic"] = True
    try:
        tiling = run(op, request)
    except TilingError as error:
        raise error.moved(lambda pointer: _in_call(pointer, op, attrs)) from None
    launch = tiling.launch
    return {
        "tiling_key": launch.key and launch.key[0],
        "block_dim": launch.block_dim,
        "workspaces": launch.workspaces,
        "tiling_data": tiling.data.hex(),
        "schedule_mode": launch.schedule_mode,
        "local_memory_size": launch.local_memory_size,
        "tiling_cond": 0,
        "aicpu_block_dim": 0,
        "clear_atomic": True,
        "warnings": tiling.call.warnings,
    }


def _find_kernel(optype: str) -> Operator:
    try:
        op = find_operator(optype)
    except TilingError as error:
        raise error.moved(lambda _: "/optype") from None
    if not any(wire.key for wire in op.wires):
        message = f"{op.name} is no kernel launch, so it has no tiling; use POST /tiling/{op.name}"
        raise refuse("/optype", message, code="not_covered")
    return op


def _platform(given: object, extra: Mapping[str, Any]) -> object:
    platform = check_platform(given, "/platform")
    limits = {name: extra[name] for name in _CORE_LIMITS if extra.get(name) is not None}
    if not limits:
        return platform
    if len(limits) > 1 and not resolve_platform(platform).split_cores:
        # Where one core does both jobs, the toolkit's vector count is of other units, or 0.
        del limits["_op_vectorcore_num"]
        platform = platform if isinstance(platform, str) else {**platform, "aiv_cores": None}
    overrides = {_CORE_LIMITS[name]: _core_count(value, name) for name, value in limits.items()}
    return {**({"name": platform} if isinstance(platform, str) else platform), **overrides}


def _core_count(given: object, name: str) -> int:
    if isinstance(given, str) and given.strip().isdecimal() and len(given) < 20:
        given = int(given)
    return check_integer(given, f"/extra_params/{name}", *CORE_BOUNDS)


def _tensors(
    op: Operator, side: str, ports: Sequence[Port], given: Sequence[Any]
) -> dict[str, Any]:
    tensors: dict[str, Any] = {}
    for index, slot in enumerate(given):
        pointer, is_list = f"{side}/{index}", isinstance(slot, list | tuple)
        items = (
            {f"{pointer}/{n}": item for n, item in enumerate(slot)} if is_list else {pointer: slot}
        )
        present = {
            place: item
            for place, item in items.items()
            if item is not None and not _check_object(item, place).get("is_null_output")
        }
        if not present:
            continue
        if index >= len(ports):
            names = listed((port.name for port in ports), "and")
            raise refuse(pointer, f"{op.name} has only {counted(len(ports), side[1:-1])}: {names}")
        port = ports[index]
        if is_list and not (port.many and len(present) == len(items)):
            wanted = "a list without gaps" if port.many else "one tensor"
            message = f"item {index} is a list, and this service covers {wanted} as {port.name}"
            raise refuse(pointer, message, code="not_covered")
        read = [_tensor(port, item, place) for place, item in present.items()]
        tensors[port.name] = read if is_list else read[0]
    return tensors


def _tensor(port: Port, fields: Mapping[str, Any], pointer: str) -> dict[str, Any]:
    """The toolkit's `shape` is the one in memory; in a private format, `ori_shape` is logical."""
    spelling = check_string(fields.get("format") or ND, f"{pointer}/format")
    if (format := find_format(spelling)) is None:
        message = f"format is {quote(spelling)}, which this service does not cover"
        raise refuse(f"{pointer}/format", message, PLAIN_FORMATS, "not_covered")
    tensor = {"shape": fields.get("shape"), "dtype": fields.get("dtype")}
    if format != ND:
        tensor["format"] = format
    if format not in PLAIN_FORMATS:
        if fields.get("ori_shape") is None:
            message = f'a tensor in {format} is covered only with its "ori_shape"'
            raise refuse(f"{pointer}/format", message, code="not_covered")
        tensor.update(shape=fields["ori_shape"], storage_shape=fields.get("shape"))
    if port.reads_value:
        tensor["value"] = _restored(fields, pointer, "const_value")
    return tensor


def _restored(fields: Mapping[str, Any], pointer: str, name: str) -> object:
    """Put back the non-finite floats, which the toolkit sends as nulls with a description."""
    value, described = fields.get(name), fields.get(f"{name}_null_desc")
    words = (
        [w for w in described if w is not None]
        if isinstance(described, list | tuple)
        else [described]
    )
    if not isinstance(value, list | tuple):
        return words[0] if value is None and words else value
    nulls = sum(item is None for item in value)
    if nulls and (described is None or nulls != len(words)):
        message = f"{name} has {counted(nulls, 'null')}, and {name}_null_desc must name each"
        raise refuse(f"{pointer}/{name}_null_desc", f'{message} as "inf", "-inf" or "nan"')
    remaining = iter(words)
    return [next(remaining) if item is None else item for item in value]


def _attrs(op: Operator, given: Sequence[Any]) -> dict[str, tuple[int, object]]:
    """Give the place and value of each declared attribute, where it is first named."""
    attrs: dict[str, tuple[int, object]] = {}
    for index, fields in enumerate(given):
        if fields is not None:
            pointer = f"/attrs/{index}"
            name = check_string(_check_object(fields, pointer).get("name"), f"{pointer}/name")
            if name in op.signature.attrs_by_name and name not in attrs:
                attrs[name] = index, _restored(fields, pointer, "value")
    return attrs


def _in_call(pointer: str, op: Operator, attrs: Mapping[str, tuple[int, object]]) -> str:
    """Turn a pointer into the request into one into the toolkit's positional lists."""
    side, name, *rest = [*pointer.split("/")[1:], "", ""]
    if side == "attrs":
        return f"/attrs/{attrs[name][0]}/value" if name in attrs else "/attrs"
    ports = {"inputs": op.signature.input_ports, "outputs": op.signature.output_ports}.get(side, {})
    if name not in ports:
        return pointer
    members = [_IN_CALL.get(part, part) for part in rest if part]
    return "/".join(["", side, str([*ports].index(name)), *members])


def _check_object(given: object, pointer: str) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        raise mistyped(given, pointer, "an object")
    return given


def _check_positional(given: object, pointer: str) -> list[object]:
    return check_list(given, pointer, as_given, "a list, in the operator's order")


_FIELDS: dict[str, Check[Any]] = {
    "platform": as_given,
    "optype": check_string,
    "inputs": _check_positional,
    "outputs": _check_positional,
    "attrs": _check_positional,
    "compile_info": as_given,
    "extra_params": _check_object,
    "deterministic": check_boolean,
}

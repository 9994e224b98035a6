"""The call that the CANN toolkit makes to `do_op_tiling`, turned into a request and answered."""

from collections.abc import Mapping, Sequence
from typing import Any

from tiling_core.declare.examples import Request
from tiling_core.declare.operator import Operator
from tiling_core.flows.toolkit.extra import is_deterministic, limited_platform
from tiling_core.flows.toolkit.tensors import check_object, read_side
from tiling_core.flows.toolkit.values import restored
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.wording import quote
from tiling_core.request.form import (
    Check,
    as_given,
    check_boolean,
    check_list,
    check_record,
    check_string,
)
from tiling_core.request.pipeline import Tiling, run
from tiling_core.request.registry import find_operator

_IN_CALL = {"value": "const_value", "storage_shape": "shape"}

# Each declared attribute's place in the call's list, and its value.
_Attrs = Mapping[str, tuple[int, object]]


def do_op_tiling(body: object) -> dict[str, Any]:
    """Answer the body of POST /compat/do_op_tiling, checking its form too."""
    call = check_record(body, "", "a toolkit call", _FIELDS, required=("platform", "optype"))
    op = _find_kernel(call["optype"])
    attrs = _attrs(op, call.get("attrs", ()))
    stored, original = _requests(op, call, attrs)
    try:
        tiling = run(op, stored)
        if original != stored and not _tiles_alike(tiling, original):
            raise _depends_on_origin(op, stored, original)
    except TilingError as error:
        raise error.moved(lambda pointer: _in_call(pointer, op, attrs)) from None
    answer = _run_info(tiling) | {"warnings": tiling.call.warnings}
    if call.get("members"):
        answer["members"] = [
            {"name": leaf.path, "offset": leaf.offset, "format": f"<{leaf.type.code}"}
            for leaf in tiling.launch.struct.written(tiling.figures)
        ]
    return answer


def _find_kernel(optype: str) -> Operator:
    try:
        op = find_operator(optype)
    except TilingError as error:
        raise error.moved(lambda _: "/optype") from None
    if op.name != optype:
        message = f"{quote(optype)} is not {op.name}: to the toolkit, a name is spelt in one way"
        raise refuse("/optype", message, [op.name], "unknown_op")
    if not any(wire.key for wire in op.wires):
        message = f"{op.name} is no kernel launch, so it has no tiling; use POST /tiling/{op.name}"
        raise refuse("/optype", message, code="not_covered")
    return op


def _requests(op: Operator, call: Mapping[str, Any], attrs: _Attrs) -> tuple[Request, Request]:
    """Give the request with its tensors as they are stored, and as the graph first had them."""
    extra = call.get("extra_params", {})
    stored: dict[str, Any] = {
        "platform": limited_platform(call["platform"], extra),
        "attrs": {name: value for name, (_, value) in attrs.items()},
        "deterministic": is_deterministic(extra) or call.get("deterministic"),
        "cann_version": call.get("cann_version"),
    }
    original = stored.copy()
    for side, ports in (("inputs", op.signature.inputs), ("outputs", op.signature.outputs)):
        if call.get(side):
            stored[side], original[side] = read_side(op, side, ports, call[side])
    return stored, original


def _tiles_alike(tiling: Tiling, request: Request) -> bool:
    try:
        return _run_info(run(tiling.op, request)) == _run_info(tiling)
    except TilingError:
        return False


def _depends_on_origin(op: Operator, stored: Request, original: Request) -> TilingError:
    """A request has one shape and format, so nothing here records which of two a tiler reads."""
    side, name = next(
        (side, name)
        for side in ("inputs", "outputs")
        for name, tensor in stored.get(side, {}).items()
        if tensor != original[side][name]
    )
    message = (
        f"{name} has an ori_shape or ori_format other than its shape and format, and {op.name} "
        "tiles differently for the two; this service covers such a call only where they agree"
    )
    return refuse(f"/{side}/{name}", message, code="not_covered")


def _run_info(tiling: Tiling) -> dict[str, Any]:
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
    }


def _attrs(op: Operator, given: Sequence[Any]) -> _Attrs:
    """Read each declared attribute where it is first named."""
    attrs: dict[str, tuple[int, object]] = {}
    for index, fields in enumerate(given):
        if fields is not None:
            pointer = f"/attrs/{index}"
            name = check_string(check_object(fields, pointer).get("name"), f"{pointer}/name")
            if name in op.signature.attrs_by_name and name not in attrs:
                attrs[name] = index, restored(fields, pointer, "value")
    return attrs


def _in_call(pointer: str, op: Operator, attrs: _Attrs) -> str:
    """Turn a pointer into the request into one into the toolkit's positional lists."""
    side, name, *rest = [*pointer.split("/")[1:], "", ""]
    if side == "attrs":
        return f"/attrs/{attrs[name][0]}/value" if name in attrs else "/attrs"
    ports = {"inputs": op.signature.input_ports, "outputs": op.signature.output_ports}.get(side, {})
    if name not in ports:
        return pointer
    members = [_IN_CALL.get(part, part) for part in rest if part]
    return "/".join(["", side, str([*ports].index(name)), *members])


def _check_positional(given: object, pointer: str) -> list[object]:
    return check_list(given, pointer, as_given, "a list, in the operator's order")


_FIELDS: dict[str, Check[Any]] = {
    "platform": as_given,
    "optype": check_string,
    "inputs": _check_positional,
    "outputs": _check_positional,
    "attrs": _check_positional,
    "compile_info": as_given,
    "extra_params": check_object,
    "deterministic": check_boolean,
    "cann_version": check_string,
    "members": check_boolean,
}

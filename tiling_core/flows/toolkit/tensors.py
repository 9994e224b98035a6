"""The toolkit's positional tensors, as those of a request."""

from collections.abc import Mapping, Sequence
from typing import Any

from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Port
from tiling_core.flows.toolkit.values import as_stored, restored
from tiling_core.model.dtypes import canonical_dtype
from tiling_core.model.errors import refuse
from tiling_core.model.formats import ND, PLAIN_FORMATS, find_format
from tiling_core.model.wording import counted, listed, quote
from tiling_core.request.form import check_string, mistyped

# What makes a tensor other than a whole buffer in its format, where it is given and not zero.
_NOT_WHOLE = ("is_view", "stride", "offset", "sub_format")

_Fields = Mapping[str, Any]


def read_side(
    op: Operator, side: str, ports: Sequence[Port], given: Sequence[Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give the inputs or outputs by name: as they are stored, and as the graph first had them."""
    stored: dict[str, Any] = {}
    original: dict[str, Any] = {}
    for index, slot in enumerate(given):
        pointer = f"/{side}/{index}"
        if not (present := _present(slot, pointer)):
            continue
        if index >= len(ports):
            names = listed((port.name for port in ports), "and")
            raise refuse(pointer, f"{op.name} has only {counted(len(ports), side[:-1])}: {names}")
        port, is_list = ports[index], isinstance(slot, list | tuple)
        if is_list and not (port.many and len(present) == len(slot)):
            wanted = "a list without gaps" if port.many else "one tensor"
            message = f"item {index} is a list, and this service covers {wanted} as {port.name}"
            raise refuse(pointer, message, code="not_covered")
        pairs = [_both_forms(port, fields, place) for place, fields in present.items()]
        stored[port.name], original[port.name] = (
            map(list, zip(*pairs, strict=True)) if is_list else pairs[0]
        )
    return stored, original


def check_object(given: object, pointer: str) -> _Fields:
    if not isinstance(given, Mapping):
        raise mistyped(given, pointer, "an object")
    return given


def _present(slot: Any, pointer: str) -> dict[str, _Fields]:
    """Give the tensors in one place of the call, by their pointers."""
    items = {pointer: slot}
    if isinstance(slot, list | tuple):
        items = {f"{pointer}/{index}": item for index, item in enumerate(slot)}
    return {
        place: item
        for place, item in items.items()
        if item is not None and not check_object(item, place).get("is_null_output")
    }


def _both_forms(port: Port, fields: _Fields, pointer: str) -> tuple[_Fields, _Fields]:
    """The toolkit's `shape` is the one in memory, and its `ori_shape` the logical one."""
    tensor, logical = _stored(port, fields, pointer), fields.get("ori_shape")
    is_private = tensor.get("format", ND) not in PLAIN_FORMATS
    if is_private and logical is None:
        message = f'a tensor in {tensor["format"]} is covered only with its "ori_shape"'
        raise refuse(f"{pointer}/format", message, code="not_covered")
    if is_private or (port.any_storage and logical is not None):
        tensor.update(shape=logical, storage_shape=fields.get("shape"))
        return tensor, tensor
    original = tensor if logical is None else tensor | {"shape": logical}
    if (format := _format(fields, pointer, "ori_format")) != ND:
        original = original | {"format": format}
    return tensor, original


def _stored(port: Port, fields: _Fields, pointer: str) -> dict[str, Any]:
    for name in _NOT_WHOLE:
        if fields.get(name):
            message = f"{name} is {quote(fields[name])}, but only whole, plain tensors are covered"
            raise refuse(f"{pointer}/{name}", message, code="not_covered")
    tensor = {"shape": fields.get("shape"), "dtype": fields.get("dtype")}
    if (format := _format(fields, pointer, "format")) != ND:
        tensor["format"] = format
    if port.reads_value and isinstance(tensor["dtype"], str):
        dtype = canonical_dtype(tensor["dtype"], f"{pointer}/dtype")
        tensor["value"] = as_stored(restored(fields, pointer, "const_value"), dtype)
    return tensor


def _format(fields: _Fields, pointer: str, name: str) -> str:
    spelling = check_string(fields.get(name) or ND, f"{pointer}/{name}")
    if (format := find_format(spelling)) is None:
        message = f"{name} is {quote(spelling)}, which this service does not cover"
        raise refuse(f"{pointer}/{name}", message, PLAIN_FORMATS, "not_covered")
    return format

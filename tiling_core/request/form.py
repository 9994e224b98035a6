"""The form of a request: its fields, types and bounds, whatever the operator.

`check_form` words every fault of form, and turns tuples and NumPy objects into plain data. A sound
request never comes here whole: `resolve` reads it once, and calls on these checks for what is rare.
"""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

from tiling_core.declare.examples import Request
from tiling_core.model.arith import INT64_MAX, INT64_MIN, MIB
from tiling_core.model.errors import (
    MAX_ERRORS,
    ErrorItem,
    TilingError,
    below,
    refusal,
    refuse,
    unknown_name,
)
from tiling_core.model.tensors import MAX_RANK
from tiling_core.model.wording import quote

MAX_ID_CHARACTERS = 256
CORE_BOUNDS = (1, 1024)
UB_BOUNDS = (256, 16 * MIB)

_T = TypeVar("_T")
Check = Callable[[Any, str], _T]


def check_form(request: object) -> Request:
    """Give the request as plain data, or refuse it with each fault of form."""
    return check_record(request, "", "a request", REQUEST_FIELDS, required=("platform",))


def check_case(case: object) -> dict[str, Any]:
    """Check a batch's `{"id"?, "op", "request"}`, but not yet the request in it."""
    return check_record(case, "", "a batch line", _CASE, required=("op", "request"))


def mistyped(given: object, pointer: str, wanted: str) -> TilingError:
    """Make the error for a value that is not of the kind wanted at `pointer`."""
    owner, _, name = pointer.rpartition("/")
    if name.isdecimal():
        name = f"item {name} of {owner.rpartition('/')[2]}"
    return refuse(pointer, f"{name or 'the JSON value'} is {quote(given)}, but must be {wanted}")


def check_record(
    given: object,
    pointer: str,
    what: str,
    fields: Mapping[str, Check[Any]],
    required: Sequence[str] = (),
) -> dict[str, Any]:
    """Check an object with fixed fields. A null field counts as left out."""
    if type(given) is not dict and not isinstance(given, Mapping):
        raise mistyped(given, pointer, f"an object with the fields {', '.join(fields)}")
    record: dict[str, Any] = {}
    errors: list[ErrorItem] = []
    for key, value in given.items():
        if key not in fields:
            errors += refusal(unknown_name(pointer, f"a field of {what}", key, [*fields])).errors
        elif value is not None:
            try:
                record[key] = fields[key](value, f"{pointer}/{key}")
            except TilingError as error:
                errors += error.errors
        if len(errors) >= MAX_ERRORS:
            break
    for key in required:
        if given.get(key) is None:
            errors.append({"pointer": f"{pointer}/{key}", "message": f'{what} needs "{key}"'})
    if errors:
        raise TilingError("invalid_request", errors)
    return record


def check_string(given: object, pointer: str) -> str:
    if not isinstance(given, str):
        raise mistyped(given, pointer, "a string")
    try:
        given.encode()
    except UnicodeEncodeError:
        raise mistyped(given, pointer, "Unicode text, without lone surrogates") from None
    return given


def check_integer(given: object, pointer: str, low: int = INT64_MIN, high: int = INT64_MAX) -> int:
    if type(given) is not int:
        if isinstance(given, bool) or not isinstance(given, Integral):
            raise mistyped(given, pointer, "an integer")
        given = int(given)
    if not low <= given <= high:
        raise mistyped(given, pointer, f"from {low} to {high}")
    return given


def check_list(given: object, pointer: str, check_item: Check[_T], wanted: str) -> list[_T]:
    """Check a list, stopping at its first bad item."""
    items = given if type(given) is list else _plain(given)
    if not isinstance(items, list | tuple):
        raise mistyped(given, pointer, wanted)
    checked: list[_T] = []
    try:
        for item in items:
            checked.append(check_item(item, pointer))
    except TilingError:
        # Only the bad item is worth a pointer of its own.
        check_item(items[len(checked)], f"{pointer}/{len(checked)}")
        raise
    return checked


def check_id(given: object, pointer: str) -> str | int:
    if type(given) is int:
        return check_integer(given, pointer)
    if not isinstance(given, str) or len(given) > MAX_ID_CHARACTERS:
        raise mistyped(given, pointer, f"an integer, or up to {MAX_ID_CHARACTERS} characters")
    return check_string(given, pointer)


def as_given(given: object, _: str) -> object:
    return given


def _plain(given: object) -> object:
    """Turn a NumPy array or number into a list or a Python number, without importing NumPy."""
    return given.tolist() if hasattr(given, "tolist") and not isinstance(given, type) else given


def _by_name(check_item: Check[_T], example: str) -> Check[dict[str, _T | None]]:
    def check(given: object, pointer: str) -> dict[str, _T | None]:
        if not isinstance(given, Mapping):
            raise mistyped(given, pointer, f"an object by name, such as {example}")
        items: dict[str, _T | None] = {}
        errors: list[ErrorItem] = []
        for key, value in given.items():
            try:
                name = check_string(key, place := below(pointer, key))
                items[name] = value if value is None else check_item(value, place)
            except TilingError as error:
                errors += error.errors
                if len(errors) >= MAX_ERRORS:
                    break
        if errors:
            raise TilingError("invalid_request", errors)
        return items

    return check


def check_platform(given: object, pointer: str) -> Any:
    if isinstance(given, Mapping):
        return check_record(given, pointer, "a platform", _PLATFORM, required=("name",))
    if not isinstance(given, str):
        raise mistyped(given, pointer, 'a part\'s name, such as "Ascend910B1", or an object')
    return check_string(given, pointer)


def check_tensor(given: object, pointer: str) -> dict[str, Any]:
    return check_record(given, pointer, "a tensor", _TENSOR, required=("dtype",))


def _check_port(given: object, pointer: str) -> object:
    if isinstance(given, list | tuple):
        return check_list(given, pointer, check_tensor, "a list of tensors")
    return check_tensor(given, pointer)


def check_boolean(given: object, pointer: str) -> bool:
    if not isinstance(value := _plain(given), bool):
        raise mistyped(given, pointer, "true or false")
    return value


def _check_shape(given: object, pointer: str) -> list[int]:
    shape = check_list(given, pointer, check_integer, "a list of integers, such as [100, 3]")
    if len(shape) > MAX_RANK:
        raise refuse(pointer, f"the shape has {len(shape)} dimensions, but {MAX_RANK} is the most")
    return shape


def _check_dtype(given: object, pointer: str) -> str:
    if (
        type(given) is not str
        and type(given).__module__.partition(".")[0] in ("numpy", "torch")
        and not hasattr(given, "T")
    ):
        return str(given)
    return check_string(given, pointer)


def _check_scalar(given: object, pointer: str) -> object:
    if type(given) in (int, float):
        return given
    item = _plain(given)
    if isinstance(item, str):
        return check_string(item, pointer)
    if isinstance(item, bool):
        return item
    if isinstance(item, Integral):
        return int(item)
    if isinstance(item, float):
        return float(item)
    raise mistyped(given, pointer, "a number")


def _check_value(given: object, pointer: str) -> object:
    if isinstance(value := _plain(given), list | tuple):
        return check_list(value, pointer, _check_scalar, "a flat list")
    if not isinstance(value, str | Real):
        raise mistyped(given, pointer, "a number or a flat list of numbers")
    return _check_scalar(value, pointer)


def check_attr(given: object, pointer: str) -> object:
    if isinstance(value := _plain(given), list | tuple):
        return check_list(value, pointer, _check_scalar, "a flat list")
    if not isinstance(value, str | Real):
        raise mistyped(given, pointer, "a number, a string, true, false or a flat list")
    return _check_scalar(value, pointer)


_PLATFORM: dict[str, Check[Any]] = {
    "name": check_string,
    "aiv_cores": lambda given, pointer: check_integer(given, pointer, *CORE_BOUNDS),
    "aic_cores": lambda given, pointer: check_integer(given, pointer, *CORE_BOUNDS),
    "ub_bytes": lambda given, pointer: check_integer(given, pointer, *UB_BOUNDS),
}
_TENSOR: dict[str, Check[Any]] = {
    "shape": _check_shape,
    "dtype": _check_dtype,
    "value": _check_value,
    "format": check_string,
    "storage_shape": _check_shape,
    "strides": _check_shape,
}
_TENSORS = _by_name(_check_port, '{"x": {"shape": [100, 3], "dtype": "float16"}}')
_CASE: dict[str, Check[Any]] = {"id": check_id, "op": check_string, "request": as_given}
REQUEST_FIELDS: dict[str, Check[Any]] = {
    "platform": check_platform,
    "inputs": _TENSORS,
    "outputs": _TENSORS,
    "attrs": _by_name(check_attr, '{"diagonal": 2}'),
    "deterministic": check_boolean,
    "cann_version": check_string,
}

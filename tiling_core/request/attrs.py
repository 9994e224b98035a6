"""Reading one attribute of a request."""

from typing import Any

from tiling_core.declare.signature import Attr
from tiling_core.model.arith import INT64_MAX, INT64_MIN
from tiling_core.model.errors import refuse
from tiling_core.model.values import read_float
from tiling_core.model.wording import listed, quote
from tiling_core.request.form import check_attr, check_string

# By an attribute's type: the Python types that it takes, and their name.
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "int": ((int,), "an integer"),
    "float": ((float, int, str), "a number"),
    "bool": ((bool,), "true or false"),
    "string": ((str,), "a string"),
    "list_int": ((list,), "a list of integers"),
    "list_float": ((list,), "a list of numbers"),
    "list_bool": ((list,), "a list of true and false"),
}


def wanted_for(attr: Attr) -> str:
    return listed(map(quote, attr.choices)) or _TYPES[attr.type][1]


def read_attr(attr: Attr, pointer: str, value: Any) -> Any:
    name, kind, _, _, choices = attr
    types = _TYPES[kind][0]
    if type(value) not in types:
        value = check_attr(value, pointer)
    if type(value) not in types or (choices and value not in choices):
        raise refuse(pointer, f"{name} is {quote(value)}, but must be {wanted_for(attr)}", choices)
    if choices or kind == "bool" or (kind == "int" and INT64_MIN <= value <= INT64_MAX):
        return value
    if kind == "float":
        return read_float(value, "float32", pointer, name)
    if kind == "int":
        message = f"{name} is {quote(value)}, but must be from {INT64_MIN} to {INT64_MAX}"
        raise refuse(pointer, message)
    return check_string(value, pointer) if kind == "string" else _read_items(attr, pointer, value)


def _read_items(attr: Attr, pointer: str, items: list[Any]) -> list[Any]:
    if attr.type == "list_int" and all(
        type(n) is int and INT64_MIN <= n <= INT64_MAX for n in items
    ):
        return items
    kind: Any = attr.type.removeprefix("list_")
    return [
        read_attr(Attr(f"item {n} of {attr.name}", kind, attr.meaning), f"{pointer}/{n}", item)
        for n, item in enumerate(items)
    ]

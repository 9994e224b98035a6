"""Operators by name.

Each module of `tiling_core.ops` has `OPERATORS`, a dict from an operator's name to a function that
declares it. That function runs when the operator is first asked for.
"""

import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from tiling_core import ops
from tiling_core.declare.operator import Operator
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.wording import listed, nearest, quote

_declared: dict[str, Operator[Any]] = {}


def find_operator(name: str) -> Operator[Any]:
    """Find an operator spelled as `LinSpace`, `lin_space` or `linspace`."""
    if op := _declared.get(name):
        return op
    canonical = _names_by_spelling().get(_fold(name))
    if canonical is None:
        raise _unknown_operator(name)
    if canonical not in _declared:
        _declared[canonical] = _declarers()[canonical]()
    return _declared[canonical]


def operator_names() -> list[str]:
    return sorted(_declarers())


def all_operators() -> list[Operator[Any]]:
    return [find_operator(name) for name in operator_names()]


def _fold(name: str) -> str:
    return name.replace("_", "").lower()


@cache
def _declarers() -> dict[str, Callable[[], Operator[Any]]]:
    declarers = {}
    for module in pkgutil.iter_modules(ops.__path__):
        if not module.name.startswith("_"):
            declarers.update(import_module(f"{ops.__name__}.{module.name}").OPERATORS)
    return declarers


@cache
def _names_by_spelling() -> dict[str, str]:
    return {_fold(name): name for name in _declarers()}


def _unknown_operator(name: str) -> TilingError:
    spellings, folded = _names_by_spelling(), _fold(name)
    bare = folded.removeprefix("aclnn").removeprefix("inplace").removesuffix("getworkspacesize")
    close = [spellings[like] for like in nearest(bare, spellings)]
    message = f"{quote(name)} is not an operator that this service tiles"
    if folded.startswith("aclnn"):
        message += (
            ": an aclnn call may cast its inputs or launch another operator, so name the kernel's "
            "own operator and tensors"
        )
    advice = f"Did you mean {listed(close)}? " if close else ""
    return refuse("", f"{message}. {advice}GET /ops lists them all", close, "unknown_op")

"""One module or package for each operator, or family of operators; see `registry`."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from tiling_core.declare.operator import Operator


def declared_in(module: str) -> Callable[[], Operator[Any]]:
    """Defer importing a module until its `OPERATOR` is needed."""
    return lambda: import_module(module).OPERATOR

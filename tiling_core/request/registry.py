"""Operators by name, each loaded when it is first asked for.

The files are the list. In a domain's folder of `tiling_core.ops`, `lin_space.py` or `lin_space/`
has the `OPERATOR` LinSpace, and a lone `abs.json` is a record that the domain's `_table` declares.
Names that start with an underscore are what a domain's operators share.
"""

import logging
from collections import defaultdict
from functools import cache
from importlib import import_module
from pathlib import Path

from tiling_core import ops
from tiling_core.declare.operator import Operator
from tiling_core.model.catalog import CLOSED_OPERATORS, cann_operator, fold_name
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.wording import listed, nearest, quote

_LOG = logging.getLogger("ascend_tiling")
_loaded: dict[str, Operator] = {}


def find_operator(name: str) -> Operator:
    """Find an operator spelled as `LinSpace`, `lin_space` or `linspace`."""
    if op := _loaded.get(name):
        return op
    spelling = fold_name(name)
    if spelling not in operator_files():
        raise _unknown_operator(name)
    if op := _load(spelling):
        return op
    message = f"{quote(name)} cannot be loaded, which is a defect here; the log has the details"
    raise refuse("", message, code="internal_error")


def all_operators() -> list[Operator]:
    """Load every operator, passing over any that is broken."""
    return sorted(filter(None, map(_load, operator_files())), key=lambda op: op.name)


def operator_names() -> list[str]:
    return [op.name for op in all_operators()]


@cache
def operator_files() -> dict[str, list[Path]]:
    """Give the files that declare each folded name. More than one is a defect."""
    files = defaultdict(list)
    for path in (path for folder in ops.__path__ for path in Path(folder).glob("[!_]*/[!_.]*")):
        if (
            path.suffix == ".py"
            or (path.suffix == ".json" and not path.with_suffix(".py").exists())
            or (not path.suffix and (path / "__init__.py").exists())
        ):
            files[fold_name(path.stem)].append(path)
    return dict(files)


@cache
def _load(spelling: str) -> Operator | None:
    try:
        op = _declare(spelling)
    except Exception:
        _LOG.exception("the operator %s cannot be loaded", spelling)
        return None
    # Two threads may both have declared it, and its structs are told apart by identity.
    return _loaded.setdefault(op.name, op)


def _declare(spelling: str) -> Operator:
    path, *others = operator_files()[spelling]
    if others:
        raise ValueError(f"{path} and {others[0]} declare the same operator")
    domain = f"{ops.__name__}.{path.parent.name}"
    op: Operator = (
        import_module(f"{domain}._table").declare(path)
        if path.suffix == ".json"
        else import_module(f"{domain}.{path.stem}").OPERATOR
    )
    if fold_name(op.name) != spelling:
        raise ValueError(f"{path} declares {op.name}, but must be named after its operator")
    return op


def _unknown_operator(name: str) -> TilingError:
    if known := cann_operator(name):
        return refuse("", _not_covered(known), code="unknown_op")
    folded = fold_name(name)
    bare = folded.removeprefix("aclnn").removeprefix("inplace").removesuffix("getworkspacesize")
    message = f"{quote(name)} is not an operator that this service tiles"
    if folded.startswith("aclnn"):
        message += (
            ": an aclnn call may cast its inputs or launch another operator, so name the kernel's "
            "own operator and tensors"
        )
    if bare not in operator_files() and (known := cann_operator(bare)):
        return refuse("", f"{message}. {_not_covered(known)}", code="unknown_op")
    close = [op.name for like in nearest(bare, operator_files()) if (op := _load(like))]
    advice = f"Did you mean {listed(close)}? " if close else ""
    return refuse("", f"{message}. {advice}GET /ops lists them all", close, "unknown_op")


def _not_covered(name: str) -> str:
    message = f"{name} is a CANN operator that is not covered by this service"
    if name not in CLOSED_OPERATORS:
        return f"{message}. GET /ops lists those that are"
    return f"{message}: it has no open tiler on any chip. {CLOSED_OPERATORS[name]}".rstrip(". ")

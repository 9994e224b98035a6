"""Axpy: alpha is the kernel's scalar."""

from tiling_core.declare.call import Call
from tiling_core.engines.broadcast.problem import pack_scalars
from tiling_core.ops.broadcast._table import Choice, declare


def _choose(call: Call) -> Choice:
    return Choice(scalars=pack_scalars(call.attrs["alpha"]))


OPERATOR = declare(__file__, choose=_choose)

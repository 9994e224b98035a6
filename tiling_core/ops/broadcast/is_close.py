"""IsClose: the tolerances are the kernel's scalars."""

from tiling_core.declare.call import Call
from tiling_core.engines.broadcast.problem import pack_scalars
from tiling_core.model.errors import Fault, refusal
from tiling_core.ops.broadcast._table import Choice, declare


def _choose(call: Call) -> Choice:
    attrs = call.attrs
    if faults := [
        Fault(f"/attrs/{name}", f"{name} is {attrs[name]:g}, but a tolerance must be 0 or more")
        for name in ("rtol", "atol")
        if attrs[name] < 0
    ]:
        raise refusal(*faults)
    return Choice(scalars=pack_scalars(attrs["rtol"], attrs["atol"]))


OPERATOR = declare(__file__, choose=_choose)

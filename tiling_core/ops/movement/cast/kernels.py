"""The pairs of dtypes that Cast has a kernel for, and the choice of one by `dst_type`."""

import json
from importlib.resources import files
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.signature import Row
from tiling_core.model.dtypes import CODES
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.wording import listed

_POINTER = "/attrs/dst_type"


class Kernel(NamedTuple):
    """The figures of one conversion, in the order of `kernels.json`.

    An element takes `ub_bits` in each of two sets of buffers. The last three count elements, and
    are 0 where the kernel has no loop over registers of its own.
    """

    reserved_bytes: int
    ub_bits: int
    per_load: int
    per_store: int
    per_turn: int


_KERNELS = {
    source: {target: Kernel(*figures) for target, figures in targets.items()}
    for source, targets in json.loads(
        files(__package__).joinpath("kernels.json").read_bytes()
    ).items()
}
_DTYPE_BY_CODE = {code: dtype for dtype, code in CODES.items()}

ROWS = [Row((source, target)) for source, targets in _KERNELS.items() for target in targets]


def choose_kernel(call: Call) -> tuple[str, Kernel]:
    """Give the dtype that `dst_type` names, and the kernel that converts x to it."""
    source, code, given = call.inputs["x"].dtype, call.attrs["dst_type"], call.given_output
    target = _DTYPE_BY_CODE.get(code)
    if target is None or target not in _KERNELS[source]:
        raise refuse(*_no_kernel(source, code))
    if given and given.dtype != target:
        message = (
            f"dst_type is {code}, which is {target}, but y is {given.dtype}, whose code is "
            f"{CODES[given.dtype]}; the two must agree"
        )
        raise refusal(Fault(_POINTER, message), Fault(f"{given.pointer}/dtype", message))
    return target, _KERNELS[source][target]


def _no_kernel(source: str, code: int) -> Fault:
    codes = sorted(CODES[target] for target in _KERNELS[source])
    choices = f"from {source} it may be {listed(f'{n} ({_DTYPE_BY_CODE[n]})' for n in codes)}"
    if code not in _DTYPE_BY_CODE:
        return Fault(_POINTER, f"dst_type is {code}, which is no dtype's code; {choices}", codes)
    message = (
        f"dst_type is {code}, but CANN's open source has no kernel that casts {source} to "
        f"{_DTYPE_BY_CODE[code]}; {choices}"
    )
    return Fault(_POINTER, message, codes, "no_kernel")

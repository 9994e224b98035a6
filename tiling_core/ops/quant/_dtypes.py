"""The narrow dtype of a result, which `dst_type` names. A row's `facts` is that dtype."""

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.signature import Attr
from tiling_core.model.dtypes import CODES
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import listed

HALVES = ("float16", "bfloat16")
INTEGERS = ("int8", "int4")
FLOAT8S = ("hifloat8", "float8_e5m2", "float8_e4m3fn")

_POINTER = "/attrs/dst_type"


def spell_codes(dtypes: tuple[str, ...]) -> str:
    """Give "2 (int8) or 29 (int4)"."""
    return listed(f"{CODES[dtype]} ({dtype})" for dtype in dtypes)


def dst_type(dtypes: tuple[str, ...]) -> Attr:
    meaning = f"the quantised dtype, by CANN's code: {spell_codes(dtypes)}"
    return Attr("dst_type", "int", meaning, CODES["int8"])


def result_dtype(call: Call) -> str:
    """Give the dtype of the quantised outputs: as they are given, or else by `dst_type`."""
    code = call.attrs["dst_type"]
    for row in call.rows:
        if call.outputs or CODES[row.facts] == code:
            return str(row.facts)
    offered = tuple(sorted({row.facts for row in call.rows}, key=CODES.__getitem__))
    message = (
        f"dst_type is {code}, but on {call.platform.name} {call.op} quantises these inputs only "
        f"to {spell_codes(offered)}"
    )
    kind = "no_kernel" if code in CODES.values() else "invalid_request"
    raise refuse(_POINTER, message, [CODES[dtype] for dtype in offered], kind)


def agreed_dtype(call: Call) -> str:
    """Give the dtype of y for a tiler that holds a given y against `dst_type`."""
    dtype, code = result_dtype(call), call.attrs["dst_type"]
    if CODES[dtype] != code:
        message = (
            f"dst_type is {code}, but y is {dtype}, whose code is {CODES[dtype]}; "
            "the two must agree"
        )
        raise refusal(Fault(_POINTER, message), Fault("/outputs/y/dtype", message))
    return dtype


def int4_faults(x: Tensor, result: str) -> list[Fault]:
    if result != "int4" or (x.shape and x.shape[-1] % 2 == 0):
        return []
    return [shape_fault(x, "have an even last axis, as two int4 share a byte")]

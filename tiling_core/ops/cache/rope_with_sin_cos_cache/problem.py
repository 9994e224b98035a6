"""The scope and the rules of RopeWithSinCosCache."""

from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.shapes import check_copy_limits, check_not_empty
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.hazards import SHAPE_MISMATCH
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import quote

# What the UB sets aside for each channel of the table's row.
TABLE_BYTES_PER_CHANNEL = 40

_MOST_HEADS_OR_CHANNELS = 2**20
_MOST_SECTIONS = 4


class Sections(NamedTuple):
    first: int
    second: int
    third: int
    fourth: int = 0


class Problem(NamedTuple):
    dtype: str
    tokens: int
    query_heads: int
    key_heads: int
    head_size: int
    rotated: int
    sections: Sections
    query_stride: int
    key_stride: int
    pairs_halves: bool
    cache_mode: int


def check(call: Call) -> tuple[Problem, Inferred]:
    _check_tensor_scope(call)
    _check_attr_scope(call)
    attrs, query, key = call.attrs, call.inputs["queryIn"], call.inputs["keyIn"]
    problem = Problem(
        dtype=query.dtype,
        tokens=query.shape[0],
        query_heads=attrs["numQHeads"],
        key_heads=attrs["numKHeads"],
        head_size=attrs["headSize"],
        rotated=call.inputs["cosSinCache"].shape[1],
        sections=Sections(*attrs["mropeSection"]),
        query_stride=attrs["qStride"],
        key_stride=attrs["kStride"],
        pairs_halves=attrs["isNeoxStyle"],
        cache_mode=attrs["cacheMode"],
    )
    if faults := _faults(call, problem):
        raise refusal(*faults)
    for tensor, heads in ((query, problem.query_heads), (key, problem.key_heads)):
        if tensor.shape != (assumed := (problem.tokens, heads * problem.head_size)):
            message = (
                f"{tensor.name} is {show_shape(tensor.shape)}, but with {heads} heads of "
                f"{problem.head_size} the kernel takes it as {show_shape(assumed)}"
            )
            call.warnings.append(SHAPE_MISMATCH.warning(message))
    return problem, {"queryOut": (query.shape, query.dtype), "keyOut": (key.shape, key.dtype)}


def _check_tensor_scope(call: Call) -> None:
    check_copy_limits(call)
    check_not_empty(call.inputs.values())
    query, table = call.inputs["queryIn"], call.inputs["cosSinCache"]
    for tensor in (query, call.inputs["keyIn"], table):
        if len(tensor.shape) != 2:
            what = f"{tensor.name} is {show_shape(tensor.shape)}, and not of rank 2"
            raise unbuilt(f"{tensor.pointer}/shape", what)
    if table.shape[1] > (most := call.platform.ub_bytes // TABLE_BYTES_PER_CHANNEL):
        what = f"cosSinCache has rows of {table.shape[1]}, above the {most} that fit the UB"
        raise unbuilt(f"{table.pointer}/shape", what)
    if call.outputs and (given := call.outputs["queryOut"]).shape != query.shape:
        what = f"queryOut is {show_shape(given.shape)}, and queryIn {show_shape(query.shape)}"
        raise unbuilt(f"{given.pointer}/shape", what)


def _check_attr_scope(call: Call) -> None:
    for name in ("numQHeads", "numKHeads", "headSize"):
        if not 1 <= call.attrs[name] <= _MOST_HEADS_OR_CHANNELS:
            raise unbuilt(f"/attrs/{name}", f"{name} is {call.attrs[name]}, outside 1 to 2^20")
    for name in ("qStride", "kStride", "cacheMode"):
        if call.attrs[name] < 0:
            raise unbuilt(f"/attrs/{name}", f"{name} is {call.attrs[name]}, below 0")
    sections = call.attrs["mropeSection"]
    if len(sections) not in (3, _MOST_SECTIONS) or min(sections) < 0:
        what = f"mropeSection is {quote(sections)}, and not 3 or 4 numbers from 0 up"
        raise unbuilt("/attrs/mropeSection", what)


def _faults(call: Call, problem: Problem) -> list[Fault]:
    faults, table = [], call.inputs["cosSinCache"]
    if len(call.attrs["mropeSection"]) == _MOST_SECTIONS and problem.cache_mode != 0:
        message = f"cacheMode is {problem.cache_mode}, but must be 0 with four mropeSection values"
        faults.append(Fault("/attrs/cacheMode", message, [0]))
    # Each half of a head is whole blocks.
    multiple = 2 * BLOCK_BYTES // BYTES[problem.dtype]
    if problem.head_size % multiple:
        rule = f"be a multiple of {multiple} for {problem.dtype}"
        faults.append(Fault("/attrs/headSize", f"headSize is {problem.head_size}, but must {rule}"))
    if problem.rotated % multiple or problem.rotated > problem.head_size:
        rule = f"end in a multiple of {multiple} that is at most headSize, {problem.head_size}"
        faults.append(shape_fault(table, rule))
    return faults

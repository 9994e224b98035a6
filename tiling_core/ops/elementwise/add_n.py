"""AddN: a list is added in groups, or all at once where it fits the UB."""

from dataclasses import replace
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.records import read_record
from tiling_core.declare.template import Readback, Shares
from tiling_core.engines import elementwise as engine
from tiling_core.engines.elementwise.shapes import RULES, run_length
from tiling_core.engines.elementwise.tiler import Elementwise, Plan
from tiling_core.engines.elementwise.wire import BASES, PASS_MEMBERS, shares
from tiling_core.engines.records import outputs_of
from tiling_core.model.arith import round_up
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import A5
from tiling_core.model.wording import counted
from tiling_core.ops.elementwise import GROUP
from tiling_core.ops.elementwise._table import ElementwiseRecord, rows_of
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_GROUP_SIZE = 8
_IN_PASSES, _AT_ONCE = 100, 101

_RECORD = read_record(ElementwiseRecord, __file__)
_KEY = PlainKey(
    {
        _IN_PASSES: "each core adds its own run of elements",
        _AT_ONCE: "all the tensors fit the UB, and each core computes the whole sum",
    }
)
_WIDE = {member.name: member._replace(type=INT64) for member in BASES["full"].members}
_STRUCT = Struct(
    _RECORD.struct,
    *(_WIDE[name] for name in ("dim0", "blockFormer", "blockNum", "ubFormer")),
    *PASS_MEMBERS,
    Member(INT64, "sizeN", "tensors in the list", "problem.own.tensors"),
    Member(INT64, "firstN", "tensors that are added first", "problem.own.first"),
    Member(INT64, "loopN", "groups of 8 tensors that follow", "problem.own.groups"),
)


class _Addends(NamedTuple):
    """`resident_bytes` is what the tensors and their sum would take in the UB together."""

    tensors: int
    first: int
    groups: int
    resident_bytes: int


def _addends(count: int, tensor_bytes: int) -> _Addends:
    # The first group has 2 to 9 tensors, unless there is just one.
    groups = max(count - 2, 0) // _GROUP_SIZE
    resident = (count + 1) * round_up(tensor_bytes, BLOCK_BYTES)
    return _Addends(count, count - groups * _GROUP_SIZE, groups, resident)


def _check(call: Call) -> tuple[Elementwise, Inferred | None]:
    count, row = len(call.lists["x"]), call.rows[0]
    if call.attrs["N"] != count:
        message = f"N is {call.attrs['N']}, but must be {count}, the number of tensors in x"
        raise refuse("/attrs/N", message, [count])
    first, shapes = RULES[_RECORD.shapes](_RECORD, call)
    elements, unit = run_length(call, first)
    addends, kernel = _addends(count, elements * BYTES[first.dtype]), row.facts
    if addends.resident_bytes < call.platform.ub_bytes:
        kernel = replace(kernel, key=_KEY.pack(_AT_ONCE))
    return Elementwise(kernel, elements, addends, unit), outputs_of(_RECORD, call, row, shapes)


def _steps(problem: Elementwise, plan: Plan) -> list[str]:
    addends, (key, _) = problem.own, problem.kernel.key
    division = engine.TEMPLATE.steps(problem, plan)[:-1]
    return [
        *division,
        f"The kernel adds {counted(addends.first, 'tensor')}, and then "
        f"{counted(addends.groups, 'group')} of {_GROUP_SIZE}.",
        f"The tensors and their sum take {addends.resident_bytes} bytes, and the UB has "
        f"{plan.platform.ub_bytes}, so the key is {key}: {_KEY.meanings[key]}.",
    ]


def _shares(problem: Elementwise, tiling: Readback) -> Shares:
    if tiling.tiling_key == _IN_PASSES:
        return shares(problem, tiling)
    each = [tiling.decoded["dim0"]] * tiling.decoded["blockNum"]
    return Shares(each, problem.elements, overlap=True)


_TILER = Tiler(
    rows={A5: rows_of(_RECORD, _KEY, _STRUCT)},
    check=_check,
    templates=[replace(engine.TEMPLATE, steps=_steps, shares=_shares)],
    wires=[Wire(_KEY, [_STRUCT])],
)
OPERATOR = _RECORD.operator(GROUP, _TILER)

"""Pow: the direct broadcast, or for a single exponent, one flat run of tiles."""

from dataclasses import replace
from typing import Any, NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.records import read_record
from tiling_core.declare.rules import empty_faults
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.broadcast.problem import Broadcast, too_many_elements
from tiling_core.engines.broadcast.schedules import Tiles, deal
from tiling_core.engines.common import ub_too_small
from tiling_core.engines.records import infer_shapes, outputs_of
from tiling_core.model.arith import INT64_MAX, ceil_div, round_down, runs
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refusal
from tiling_core.model.hardware import BLOCK_BYTES, WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import counted
from tiling_core.ops.broadcast import GROUP
from tiling_core.ops.broadcast._table import BroadcastRecord, tiler_of
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_RESERVED_BYTES = 8704
_INTEGER_BUFFERS, _FLOAT_BUFFERS = 5, 8
_LINE_BYTES = 512
_LEAST_TILE_BYTES = 4096

_RECORD = read_record(BroadcastRecord, __file__)
_DIRECT = tiler_of(_RECORD)


def _key_of(number: int) -> int:
    return number * 1000 + 1


_KEY = PlainKey({_key_of(row.key): f"{row.dtypes[0]}, with one exponent" for row in _RECORD.rows})
_STRUCT = Struct(
    "PowTensorScalarTilingData",
    Member(INT64, "blockNum", "cores used", "plan.tiles.cores"),
    Member(INT64, "blockFactor", "tiles on each core but the last", "plan.tiles.per_core"),
    Member(INT64, "blockTail", "tiles on the last core", "plan.tiles.last_core"),
    Member(INT64, "ubOuter", "tiles in all", "plan.tiles.total"),
    Member(INT64, "ubFactor", "elements in a tile", "plan.tiles.step"),
    Member(INT64, "ubTail", "elements in the last tile", "plan.tiles.last_step"),
    Member(INT64, "totalSize", "elements of x1", "problem.base.elements"),
    Member(INT64, "ubSize", "bytes of one buffer", "plan.buffer_bytes"),
)


class _OneExponent(NamedTuple):
    """Each of the `buffers` holds elements of `working_bytes`: floats are widened to float32."""

    base: Tensor
    key: int
    buffers: int
    working_bytes: int


class _Plan(NamedTuple):
    platform: Platform
    buffer_bytes: int
    tiles: Tiles


def _check(call: Call) -> tuple[_OneExponent | Broadcast, Inferred | None]:
    if call.inputs["x2"].elements != 1:
        return _DIRECT.check(call)
    base, row = call.inputs["x1"], call.rows[0]
    if faults := empty_faults(call, [base]):
        raise refusal(*faults)
    buffers, size = (
        (_FLOAT_BUFFERS, 4) if "float" in base.dtype else (_INTEGER_BUFFERS, BYTES[base.dtype])
    )
    problem = _OneExponent(base, _key_of(*row.facts.key_values), buffers, size)
    return problem, outputs_of(_RECORD, call, row, infer_shapes(_RECORD, call))


def _aligned(amount: int, *granules: int) -> int:
    """Round down to the first granule that leaves something."""
    return next((round_down(amount, each) for each in granules if amount >= each), amount)


def _plan(problem: _OneExponent | Broadcast, platform: Platform) -> _Plan | Declined:
    if not isinstance(problem, _OneExponent):
        return Declined("x2 is not a single element")
    base, size, cores = problem.base, problem.working_bytes, platform.aiv_cores
    free = platform.ub_bytes - _RESERVED_BYTES
    buffer_bytes = _aligned(free // problem.buffers, _LINE_BYTES, BLOCK_BYTES)
    tile, elements = buffer_bytes // size, base.elements
    if tile <= 0:
        raise ub_too_small(platform, _RESERVED_BYTES, problem.buffers, size)
    if elements + tile - 1 > INT64_MAX:
        raise refusal(*too_many_elements([base], base.shape))
    if (share := ceil_div(elements, cores)) < tile:
        least = _LEAST_TILE_BYTES // BYTES[base.dtype]
        tile = _aligned(min(tile, max(share, least)), _LINE_BYTES // size)
    return _Plan(platform, buffer_bytes, deal(0, elements, tile, 1, cores))


def _launch(problem: _OneExponent, plan: _Plan) -> Launch:
    key = _KEY.pack(problem.key)
    return Launch(key=key, block_dim=plan.tiles.cores, workspaces=[WORKSPACE_BYTES], struct=_STRUCT)


def _steps(problem: _OneExponent, plan: _Plan) -> list[str]:
    tiles, cores = plan.tiles, plan.platform.aiv_cores
    room = plan.buffer_bytes // problem.working_bytes
    return [
        f"A UB of {plan.platform.ub_bytes} bytes less {_RESERVED_BYTES} reserved is shared by "
        f"{problem.buffers} buffers: after alignment, {plan.buffer_bytes} bytes each, or {room} "
        f"elements of {counted(problem.working_bytes, 'byte')}.",
        f"The UB limits a tile, to {room} elements."
        if tiles.step == room
        else f"An even share would not fill a buffer, so a tile shrinks toward it, but not below "
        f"{_LEAST_TILE_BYTES} bytes of x1: to {tiles.step} elements.",
        f"That makes {counted(tiles.total, 'tile')}, the last of {tiles.last_step} elements.",
        f"A core takes up to {counted(tiles.per_core, 'tile')}, so {tiles.cores} of "
        f"{counted(cores, 'core')} get work.",
        f"The key is {problem.key}: {_KEY.meanings[problem.key]}.",
    ]


def _shares(problem: _OneExponent, tiling: Readback) -> Shares:
    members, tile = tiling.decoded, tiling.decoded["ubFactor"]
    last = (members["blockTail"] - 1) * tile + members["ubTail"]
    each = runs(members["blockNum"], members["blockFactor"] * tile, last)
    return Shares(each, problem.base.elements)


_ONE_EXPONENT: Template[Any, _Plan] = Template(
    name="one exponent",
    when="where x2 has a single element",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=_shares,
)
_TILER = replace(
    _DIRECT,
    check=_check,
    templates=[_ONE_EXPONENT, *_DIRECT.templates],
    wires=[Wire(_KEY, [_STRUCT]), *_DIRECT.wires],
)
OPERATOR = _RECORD.operator(GROUP, _TILER)

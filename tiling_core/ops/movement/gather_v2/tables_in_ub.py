"""Tables of short rows stay in UB, and rows are copied out of them there."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Template
from tiling_core.engines.split import Split, split_across_cores
from tiling_core.model.arith import KIB, ceil_div, round_up, runs
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement._matrix import Rectangles
from tiling_core.ops.movement.gather_v2 import resident, wire
from tiling_core.ops.movement.gather_v2.problem import Problem, describe

_ROW_BYTES = range(BLOCK_BYTES + 1, 2 * KIB)
# Rows of these sizes would all start in the same banks of the UB.
_CLASHING_ROW_BYTES = (128, 256)
_RESERVED_BYTES, _LEAST_OUTPUT_BYTES, _LEAST_INDEX_BYTES = 256, 64 * KIB, KIB
_TINY_TABLE_BYTES = 512


class _Plan(NamedTuple):
    """The UB has room for `fitting` tables."""

    tables: Split
    lookups: Split
    fitting: int
    padded_row_bytes: int
    table_buffer_bytes: int
    index_buffer_bytes: int
    output_buffer_bytes: int

    @property
    def cores(self) -> int:
        return self.tables.cores * self.lookups.cores


def _objection(problem: Problem, padded: int) -> str:
    if problem.row_bytes not in _ROW_BYTES:
        size = counted(problem.row_bytes, "byte")
        return f"a row has {size}, outside {_ROW_BYTES[0]} to {_ROW_BYTES[-1]}"
    if problem.word_bytes == 8 and padded * problem.table_rows <= _TINY_TABLE_BYTES:
        return f"a table of 8-byte words takes no more than {_TINY_TABLE_BYTES} bytes"
    return resident.against_loading(problem)


def _plan(problem: Problem, platform: Platform) -> _Plan | Declined:
    padded = round_up(problem.row_bytes, BLOCK_BYTES)
    if padded in _CLASHING_ROW_BYTES:
        padded += BLOCK_BYTES
    if reason := _objection(problem, padded):
        return Declined(reason)
    table_bytes, usable = padded * (problem.table_rows + 1), platform.ub_bytes - _RESERVED_BYTES
    room = usable - _LEAST_OUTPUT_BYTES
    table_room = room - min(problem.lookups * problem.index_bytes, _LEAST_INDEX_BYTES)
    if not (fitting := table_room // table_bytes):
        return Declined(f"a table takes {table_bytes} bytes, and the UB has {table_room} for it")
    cores = platform.aiv_cores
    tables = split_across_cores(problem.tables, min(ceil_div(problem.tables, fitting), cores))
    lookups = split_across_cores(problem.lookups, cores // tables.cores)
    loaded_bytes = tables.per_core * table_bytes
    if loaded_bytes > room - _LEAST_INDEX_BYTES:
        loaded_bytes = fitting * table_bytes
    index_bytes = min(lookups.per_core * problem.index_bytes, room - loaded_bytes)
    index_bytes = round_up(index_bytes, BLOCK_BYTES)
    return _Plan(
        tables=tables,
        lookups=lookups,
        fitting=fitting,
        padded_row_bytes=padded,
        table_buffer_bytes=loaded_bytes,
        index_buffer_bytes=index_bytes,
        output_buffer_bytes=(usable - loaded_bytes - index_bytes) // 2,
    )


def _launch(problem: Problem, plan: _Plan) -> Launch:
    return wire.KERNELS.launch(wire.tables_key(problem.takes_negative), plan.cores)


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    return [
        describe(problem),
        f"In UB a row takes {plan.padded_row_bytes} bytes and a table has one spare row, so there "
        f"is room for {counted(plan.fitting, 'table')}.",
        resident.describe_cores(plan.cores, plan.tables.per_core, plan.lookups.per_core),
        f"Tables get {plan.table_buffer_bytes} bytes of the UB, indexes {plan.index_buffer_bytes}, "
        f"and each of two output buffers {plan.output_buffer_bytes}.",
    ]


def _rectangles(tiling: Readback) -> Rectangles:
    read = tiling.decoded
    return Rectangles(
        runs(read["pOuter"], read["normalCoreGaNum"], read["tailCoreGaNum"]),
        runs(read["indicesOuter"], read["normalCoreIndicesNum"], read["tailCoreIndicesNum"]),
    )


TEMPLATE = Template(
    name="tables in UB",
    when="where a table of short rows fits the UB and is looked up often",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=resident.shares_from(_rectangles),
    grid=resident.grid_from(_rectangles),
)

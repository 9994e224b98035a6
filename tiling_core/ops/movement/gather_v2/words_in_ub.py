"""Tables of single words stay in UB, and vector instructions gather from them."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Template
from tiling_core.engines.split import Split, split_across_cores
from tiling_core.model.arith import KIB, ceil_div, round_down, round_up, runs
from tiling_core.model.hardware import BLOCK_BYTES, REGISTER_BYTES
from tiling_core.model.hazards import WORK_NOT_COVERED
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement._matrix import Rectangles
from tiling_core.ops.movement.gather_v2 import resident, wire
from tiling_core.ops.movement.gather_v2.problem import Problem, describe
from tiling_core.wire.scalars import UINT16

_OTHER_BUFFER_BYTES = 32 * KIB
# Tables are traded for lookups until a pass gives this much.
_GOOD_OUTPUT_BYTES = 16 * KIB
_HALVED_OUTPUT_BYTES = 2 * KIB
_DOUBLE_BUFFER_SPARE_BYTES = _GOOD_OUTPUT_BYTES + 2 * BLOCK_BYTES
# By the number of table buffers.
_RESERVED_BYTES = {1: 160, 2: 128}


class _Costs(NamedTuple):
    """Bytes of UB. A lookup needs two index buffers and, with 64-bit indexes, a narrowed copy."""

    vector: int
    table: int
    word: int
    given_index: int
    narrowed: int
    narrowing_granule: int


class _Plan(NamedTuple):
    tables: Split
    parts: int
    core_lookups: int
    table_buffers: int
    pass_tables: int
    pass_lookups: int
    loads_in_parts: bool
    table_buffer_bytes: int
    output_buffer_bytes: int
    index_buffer_bytes: int
    narrowing_bytes: int

    @property
    def cores(self) -> int:
        return self.tables.cores * self.parts


def _objection(problem: Problem, platform: Platform) -> str:
    if problem.row_words > 1:
        return f"a row is {problem.row_words} words"
    if reason := resident.against_loading(problem):
        return reason
    table_bytes, room = problem.table_rows * problem.word_bytes, platform.ub_bytes
    if table_bytes > room - _OTHER_BUFFER_BYTES:
        return f"a table has {table_bytes} bytes, and {room - _OTHER_BUFFER_BYTES} fit"
    if problem.word_bytes <= 2 and problem.table_rows > UINT16.high:
        return f"16-bit indexes do not reach {problem.table_rows} rows"
    if problem.lookups * problem.word_bytes < BLOCK_BYTES:
        return f"a table's lookups give less than {BLOCK_BYTES} bytes"
    return ""


def _costs(problem: Problem) -> _Costs:
    word, has_long_indexes = problem.word_bytes, problem.index_bytes == 8
    granule = 2 * REGISTER_BYTES if word <= 2 else REGISTER_BYTES
    return _Costs(
        vector=REGISTER_BYTES // min(word, 4),
        table=problem.table_rows * word,
        word=word,
        given_index=problem.index_bytes,
        narrowed=4 if has_long_indexes else 0,
        narrowing_granule=2 * granule if has_long_indexes else granule,
    )


def _plan(problem: Problem, platform: Platform) -> _Plan | Declined:
    if reason := _objection(problem, platform):
        return Declined(reason)
    costs, cores = _costs(problem), platform.aiv_cores
    tables = split_across_cores(problem.tables, cores)
    parts = min(ceil_div(problem.lookups, costs.vector), cores // tables.cores)
    core_lookups = ceil_div(problem.lookups, parts)
    buffers = 2 if tables.per_core > 1 and _holds_two_tables(costs, platform.ub_bytes) else 1
    room = platform.ub_bytes - _RESERVED_BYTES[buffers] - costs.narrowing_granule
    loaded, fitting = _fill_ub(costs, room, buffers, tables.per_core, core_lookups)
    is_halved = (
        fitting >= core_lookups > costs.vector
        and loaded * core_lookups * costs.word >= _HALVED_OUTPUT_BYTES
    )
    return _Plan(
        tables=tables,
        parts=parts,
        core_lookups=core_lookups,
        table_buffers=buffers,
        pass_tables=loaded,
        pass_lookups=round_up(ceil_div(core_lookups, 2), costs.vector) if is_halved else fitting,
        loads_in_parts=fitting < core_lookups,
        table_buffer_bytes=round_up(loaded * costs.table, BLOCK_BYTES),
        output_buffer_bytes=loaded * fitting * costs.word,
        index_buffer_bytes=fitting * costs.given_index,
        narrowing_bytes=round_up(max(costs.narrowed * fitting, 1), costs.narrowing_granule),
    )


def _holds_two_tables(costs: _Costs, ub_bytes: int) -> bool:
    doubled = (
        costs.table + costs.vector * (costs.word + costs.given_index) + _DOUBLE_BUFFER_SPARE_BYTES
    )
    return 2 * doubled + costs.narrowed * costs.vector + costs.narrowing_granule < ub_bytes


def _fill_ub(costs: _Costs, room: int, buffers: int, tables: int, lookups: int) -> tuple[int, int]:
    """Give how many of a core's tables a pass loads, and how many lookups then fit."""
    index_bytes = 2 * costs.given_index + costs.narrowed

    def fitting(loaded: int) -> int:
        left = room - loaded * buffers * costs.table
        return round_down(left // (2 * loaded * costs.word + index_bytes), costs.vector)

    table_bytes = buffers * costs.table + 2 * costs.vector * costs.word
    loaded = min((room - costs.vector * index_bytes) // table_bytes, tables)
    while loaded > 1 and (fit := fitting(loaded)) < lookups:
        if loaded * fit * costs.word >= _GOOD_OUTPUT_BYTES:
            break
        loaded -= 1
    return loaded, fitting(loaded)


def _launch(problem: Problem, plan: _Plan) -> Launch:
    key = wire.words_key(problem.word_bytes, problem.takes_negative)
    launch = wire.KERNELS.launch(key, plan.cores)
    # Quirk: the number of parts is not counted again after their length is rounded up.
    if (reached := (plan.parts - 1) * plan.core_lookups) > problem.lookups:
        message = (
            f"{plan.parts - 1} parts of {plan.core_lookups} lookups reach {reached}, past the "
            f"{problem.lookups} indexes, and the last part has a negative length"
        )
        launch.warnings = [WORK_NOT_COVERED.warning(message)]
    return launch


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    buffering = "in two buffers" if plan.table_buffers == 2 else "in one buffer"
    return [
        describe(problem),
        resident.describe_cores(plan.cores, plan.tables.per_core, plan.core_lookups),
        f"The UB holds {counted(plan.pass_tables, 'table')} at a time, {buffering}, and a pass "
        f"makes up to {plan.pass_lookups} lookups in each.",
    ]


def _rectangles(tiling: Readback) -> Rectangles:
    members = tiling.decoded
    parts, each = members["coreInCols"], members["gFactor"]
    return Rectangles(
        runs(members["needCoreNum"] // parts, members["blockFactor"], members["tailBlockFactor"]),
        runs(parts, each, members["gatherSize"] - (parts - 1) * each),
    )


TEMPLATE = Template(
    name="words in UB",
    when="where a table of single words fits the UB and is looked up often",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=resident.shares_from(_rectangles),
    grid=resident.grid_from(_rectangles),
)

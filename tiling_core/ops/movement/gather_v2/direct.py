"""The templates that keep no table in UB: zeros, block moves of rows, and threads."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.movement import spread_clause
from tiling_core.engines.rows import Spread, dealt_shares, spread_rows
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import KIB, ceil_div
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement.gather_v2 import wire
from tiling_core.ops.movement.gather_v2.problem import Problem, describe
from tiling_core.wire.scalars import INT32

_ZERO_BYTES_PER_CORE = 4 * KIB
# By the size of a word, the bytes of a row from which block moves beat threads.
_LONG_ROW_BYTES = {1: 218, 2: 360, 4: 620, 8: 2048}
_INDEX_BUFFER_BYTES = 8 * KIB
_MOST_THREADS, _LEAST_THREADS = 2048, 128
_THREAD_CACHE_BYTES = 128 * KIB


class _Plan(NamedTuple):
    """`rest` is the last core's share; but where rows are dealt, the rows left over."""

    key: int
    platform: Platform
    cores: int
    each: int
    rest: int
    threads: int = 0
    buffer_words: int = 0
    index_buffer_bytes: int = 0


def _launch(_: Problem, plan: _Plan) -> Launch:
    launch = wire.KERNELS.launch(plan.key, plan.cores)
    if plan.threads:
        launch.local_memory_size = plan.platform.ub_bytes - _THREAD_CACHE_BYTES
    return launch


def _run_shares(tiling: Readback, total: int, unit: str) -> Shares:
    members = tiling.decoded
    each, last = members["perCoreElements"], members["lastCoreElements"]
    return dealt_shares(total, members["needCoreNum"], each, last, unit)


def _output_bytes(problem: Problem) -> int:
    return problem.output_rows * problem.row_bytes


def _plan_zeros(problem: Problem, platform: Platform) -> _Plan | Declined:
    if problem.table_rows:
        return Declined("the axis of x is not empty")
    total = _output_bytes(problem)
    cores = min(platform.aiv_cores, ceil_div(total, _ZERO_BYTES_PER_CORE))
    each = ceil_div(total, cores)
    return _Plan(wire.ZEROS_KEY, platform, cores, each, rest=total - (cores - 1) * each)


def _zero_steps(problem: Problem, plan: _Plan) -> list[str]:
    return [
        describe(problem),
        f"Every index is out of range, so the {counted(_output_bytes(problem), 'byte')} of y are "
        f"zeros. With a core for every {_ZERO_BYTES_PER_CORE}, block dim is {plan.cores}, and a "
        f"core fills {plan.each}.",
    ]


def _plan_rows(problem: Problem, platform: Platform) -> _Plan | Declined:
    least, rows = _LONG_ROW_BYTES[problem.word_bytes], problem.output_rows
    if problem.row_bytes < least:
        return Declined(
            f"a row has {counted(problem.row_bytes, 'byte')}, and it needs {least} with "
            f"{problem.word_bytes}-byte words"
        )
    if rows < platform.aiv_cores // 2:
        return Declined(f"{counted(rows, 'output row')} would occupy under half of the cores")
    each, rest = divmod(rows, platform.aiv_cores)
    return _Plan(
        key=wire.ONE_TABLE_ROWS_KEY if problem.is_one_table else wire.ROWS_KEY,
        platform=platform,
        cores=min(rows, platform.aiv_cores),
        each=each,
        rest=rest,
        buffer_words=(platform.ub_bytes - _INDEX_BUFFER_BYTES) // problem.word_bytes // 2,
        index_buffer_bytes=_INDEX_BUFFER_BYTES,
    )


def _plan_one_table(problem: Problem, platform: Platform) -> _Plan | Declined:
    if not problem.is_one_table:
        return Declined(f"x is {problem.batches * problem.tables} tables")
    return _plan_rows(problem, platform)


def _row_steps(problem: Problem, plan: _Plan) -> list[str]:
    dealt = spread_rows(problem.output_rows, plan.cores)
    return [
        describe(problem),
        f"Block dim is {plan.cores}, and {spread_clause(dealt, 'output row')}.",
        f"Indexes take {plan.index_buffer_bytes} bytes of the UB, and each of two buffers for rows "
        f"holds {plan.buffer_words} words.",
    ]


def _row_shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    if tiling.tiling_key == wire.ONE_TABLE_ROWS_KEY:
        each, extra = members["blockFactor"], members["tailBlockFactor"]
    else:
        each, extra = members["perCoreElements"], members["lastCoreElements"]
    return Shares(Spread(members["needCoreNum"], each, extra).shares, problem.output_rows, "rows")


def _is_wide(problem: Problem) -> bool:
    input_words = problem.batches * problem.tables * problem.table_rows * problem.row_words
    return max(input_words, problem.output_words) > INT32.high


def _plan_threads(problem: Problem, platform: Platform) -> _Plan:
    words, threads = problem.output_words, _MOST_THREADS
    while threads > _LEAST_THREADS and ceil_div(words, threads) < platform.aiv_cores // 2:
        threads //= 2
    split = split_across_cores(words, platform.aiv_cores, threads)
    return _Plan(
        key=wire.threads_key(problem.word_bytes, _is_wide(problem), problem.is_one_table),
        platform=platform,
        cores=split.cores,
        each=words if words < threads else split.per_core,
        rest=split.last,
        threads=threads,
    )


def _thread_steps(problem: Problem, plan: _Plan) -> list[str]:
    split, words = Split(plan.cores, plan.each, plan.rest), problem.output_words
    threads = f"A core runs {plan.threads} threads"
    if plan.threads < _MOST_THREADS:
        threads += f", as {_MOST_THREADS} would leave most cores idle"
    return [
        describe(problem),
        f"{threads}. Each moves a word at a time, with offsets of "
        f"{64 if _is_wide(problem) else 32} bits: key {plan.key}.",
        f"One core takes the {counted(words, 'word')}."
        if words < plan.threads
        else describe_split(split, words, plan.platform.aiv_cores, plan.threads, "word"),
    ]


ZEROS = Template(
    name="zeros",
    when="where the axis of x is empty",
    plan=_plan_zeros,
    launch=_launch,
    steps=_zero_steps,
    shares=lambda problem, tiling: _run_shares(tiling, _output_bytes(problem), "bytes"),
)
ONE_TABLE_ROWS = Template(
    name="rows of one table",
    when="where enough long rows are taken from one table",
    plan=_plan_one_table,
    launch=_launch,
    steps=_row_steps,
    shares=_row_shares,
)
ROWS = Template(
    name="rows",
    when="where enough long rows are taken",
    plan=_plan_rows,
    launch=_launch,
    steps=_row_steps,
    shares=_row_shares,
)
THREADS = Template(
    name="threads",
    when="to all other lookups",
    plan=_plan_threads,
    launch=_launch,
    steps=_thread_steps,
    shares=lambda problem, tiling: _run_shares(tiling, problem.output_words, "words"),
)

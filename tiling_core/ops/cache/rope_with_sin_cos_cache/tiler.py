"""The tiling of RopeWithSinCosCache: tokens are spread over the cores, and heads fill the UB."""

from typing import NamedTuple

from tiling_core.declare.operator import Tiler
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.rows import Fit, describe_passes, fit_rows, in_passes, leading_shares
from tiling_core.model.arith import ceil_div, cut
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import SHAPE_MISMATCH, WORK_NOT_COVERED
from tiling_core.model.platforms import A2, A3, A5, Platform
from tiling_core.model.wording import counted
from tiling_core.ops.cache._rope.rules import FLOATS
from tiling_core.ops.cache._rope.tiers import Tiers, describe_tiers, in_tiers
from tiling_core.ops.cache.rope_with_sin_cos_cache.problem import (
    TABLE_BYTES_PER_CHANNEL,
    Problem,
    Sections,
    check,
)
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import UINT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_KEYS = {"bfloat16": 20, "float16": 21, "float32": 22}
_ROWS = [Row(("int64", *(dtype,) * 5)) for dtype in FLOATS]

_FLOAT_BYTES = 4
# The float32 buffers for a head's rotated channels; pairing neighbours takes one more.
_BUFFERS_FOR_HALVES, _BUFFERS_FOR_NEIGHBOURS = 5, 6


class _Loop(NamedTuple):
    """`last` is 0 where there is just one pass."""

    number: int
    each: int
    last: int


class _Plan(NamedTuple):
    """`fit` counts heads."""

    tiers: Tiers
    fit: Fit
    tokens_per_pass: int
    query: _Loop
    key: _Loop
    front: _Loop
    other: _Loop

    @property
    def cuts_tokens(self) -> bool:
        return self.tokens_per_pass == 0


def _loop(count: int, each: int) -> _Loop:
    if each == 0:
        return _Loop(number=0, each=0, last=count)
    if count <= each:
        return _Loop(number=1, each=count, last=0)
    number, last = cut(count, each)
    return _Loop(number, each, last)


def _other_loop(tokens: int, per_pass: int, front: _Loop) -> _Loop:
    number = ceil_div(tokens, per_pass) if per_pass else 0
    each = tokens if number <= 1 else per_pass
    # Quirk: upstream tests the front cores' passes here, and with no passes gets twice the tokens.
    return _Loop(number, each, last=0 if front.number == 1 else tokens - (number - 1) * each)


def _plan(problem: Problem, platform: Platform) -> _Plan:
    tiers = in_tiers(problem.tokens, platform.aiv_cores)
    buffers = _BUFFERS_FOR_HALVES if problem.pairs_halves else _BUFFERS_FOR_NEIGHBOURS
    fit = fit_rows(
        room=platform.ub_bytes - TABLE_BYTES_PER_CHANNEL * problem.rotated,
        row_bytes=_FLOAT_BYTES * (buffers * problem.rotated + 2 * problem.head_size),
    )
    tokens_per_pass = fit.rows // max(problem.query_heads, problem.key_heads)
    front = _loop(tiers.front_each, tokens_per_pass)
    return _Plan(
        tiers,
        fit,
        tokens_per_pass,
        query=_loop(problem.query_heads, fit.rows),
        key=_loop(problem.key_heads, fit.rows),
        front=front,
        other=_other_loop(tiers.other_each, tokens_per_pass, front),
    )


def _launch(problem: Problem, plan: _Plan) -> Launch:
    launch = Launch(
        key=(_KEYS[problem.dtype], {}),
        block_dim=plan.tiers.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=_STRUCT,
    )
    if plan.fit.rows == 0:
        message = (
            f"a head takes {plan.fit.row_bytes} bytes and the UB has {plan.fit.room} for heads, so "
            "the kernel makes no passes and rotates nothing"
        )
        launch.warnings = [WORK_NOT_COVERED.warning(message)]
    return launch


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    fit, heads = plan.fit, max(problem.query_heads, problem.key_heads)
    steps = [
        f"A token has {problem.query_heads} query and {problem.key_heads} key heads, and "
        f"{problem.rotated} of a head's {problem.head_size} channels turn.",
        describe_tiers(plan.tiers, problem.tokens, "token"),
        f"With its working buffers a head takes {fit.row_bytes} of the {fit.room} bytes that the "
        f"table's row leaves of the UB, so a pass can hold {counted(fit.rows, 'head')}: "
        f"{counted(plan.tokens_per_pass, 'whole token')} of {heads}.",
    ]
    if plan.tokens_per_pass:
        passes = in_passes(plan.tiers.front_each, plan.tokens_per_pass)
        steps.append(describe_passes(passes, unit="token"))
    elif fit.rows:
        steps.append(describe_passes(in_passes(heads, fit.rows), "A token", "head"))
    return steps


def _shares(problem: Problem, readback: Readback) -> Shares:
    data = readback.decoded
    front = data["front_core"]
    each = data["num_tokens_each_front_core"], data["num_tokens_each_tail_core"]
    return leading_shares(problem.tokens, front + data["tail_core"], front, *each, unit="tokens")


_MEMBERS = (
    ("core_num_use", "cores that get tokens", "plan.tiers.cores"),
    ("num_tokens", "rows of queryIn", "problem.tokens"),
    ("num_q_heads", "the attribute numQHeads", "problem.query_heads"),
    ("num_kv_heads", "the attribute numKHeads", "problem.key_heads"),
    ("head_size", "the attribute headSize", "problem.head_size"),
    ("rotary_dim", "channels of a head that turn", "problem.rotated"),
    *(
        (f"mrope_section{axis}", f"the {place} of mropeSection", f"problem.sections.{place}")
        for axis, place in enumerate(Sections._fields)
    ),
    ("q_leading_dimension", "the attribute qStride", "problem.query_stride"),
    ("k_leading_dimension", "the attribute kStride", "problem.key_stride"),
    ("isNeoxStyle", "1 to pair halves, and 0 neighbours", "problem.pairs_halves"),
    ("cacheMode", "the attribute cacheMode", "problem.cache_mode"),
    ("front_core", "front cores", "plan.tiers.front_cores"),
    ("tail_core", "other cores", "plan.tiers.other_cores"),
    ("num_tokens_each_front_core", "tokens on each front core", "plan.tiers.front_each"),
    ("num_tokens_each_tail_core", "tokens on each other core", "plan.tiers.other_each"),
    ("num_tokens_front_core_each_loop", "tokens in a pass of a front core", "plan.front.each"),
    ("num_tokens_tail_core_each_loop", "the same for another core", "plan.other.each"),
    ("loop_time_each_front_core", "passes on a front core", "plan.front.number"),
    ("loop_time_each_tail_core", "passes on another core", "plan.other.number"),
    ("num_tokens_front_core_last_loop", "tokens in the last of several passes", "plan.front.last"),
    ("num_tokens_tail_core_last_loop", "the same for another core", "plan.other.last"),
    ("loop_for_one_token", "1 where a whole token does not fit a pass", "plan.cuts_tokens"),
    ("loop_along_qheads", "passes over a token's query heads", "plan.query.number"),
    ("loop_along_kheads", "passes over a token's key heads", "plan.key.number"),
    ("num_qheads_each_loop", "query heads in a pass", "plan.query.each"),
    ("num_qheads_last_loop", "query heads in the last of several passes", "plan.query.last"),
    ("num_kheads_each_loop", "key heads in a pass", "plan.key.each"),
    ("num_kheads_last_loop", "key heads in the last of several passes", "plan.key.last"),
)
_STRUCT = Struct("RopeWithSinCosCacheTilingData", *(Member(UINT64, *each) for each in _MEMBERS))

TILER = Tiler(
    rows=dict.fromkeys((A2, A3, A5), _ROWS),
    check=check,
    templates=[Template(name="tokens", plan=_plan, launch=_launch, steps=_steps, shares=_shares)],
    wires=[Wire(PlainKey({key: f"{dtype} heads" for dtype, key in _KEYS.items()}), [_STRUCT])],
    hazards=[SHAPE_MISMATCH],
)

"""Rotation by halves on A2 and A3. A line is a row of cos with all the rows of x that use it."""

from typing import NamedTuple

from tiling_core.declare.rules import shape_fault
from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.rows import (
    Fit,
    describe_fit,
    describe_passes,
    describe_spread,
    fit_rows,
    in_passes,
    leading_shares,
    padded_length,
    spread_rows,
)
from tiling_core.model.arith import KIB, ceil_div
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted
from tiling_core.ops.cache.rotary_position_embedding.problem import Problem
from tiling_core.wire.scalars import UINT64
from tiling_core.wire.structs import Member, Struct

_BNSD, _BSND, _SBND, _UNSHARED, _ONE_ROW, _BATCHED_BNSD = range(1, 7)
_PATTERNS = {
    _BNSD: "positions are the inner axis",
    _BSND: "positions are the middle axis",
    _SBND: "positions are the outer axis",
    _UNSHARED: "cos has a row for each row of x",
    _ONE_ROW: "cos has one row for all of x",
    _BATCHED_BNSD: "only the middle axis shares cos",
}
_DTYPE_DIGITS = {"float32": 1, "float16": 2, "bfloat16": 3}

_RESERVED_BYTES = 2 * KIB
# By the bytes of an element: 16-bit rows are also held as float32.
_BUFFERS = {4: 8, 2: 24}
# Where positions are the inner axis, upstream refuses too many heads for the sequence.
_MOST_REPEATS_PER_LINE, _SMALL_HEAD = 8, 80


def _key(pattern: int, dtype: str) -> int:
    return 1000 + 10 * pattern + _DTYPE_DIGITS[dtype]


KEYS = {
    _key(pattern, dtype): f"halves of {dtype}, where {meaning}"
    for pattern, meaning in _PATTERNS.items()
    for dtype in _DTYPE_DIGITS
}


class Pattern(NamedTuple):
    """x is `lines` lines, and each repeats `outer` times `inner` times."""

    code: int = 0
    lines: int = 0
    outer: int = 0
    inner: int = 0

    @property
    def repeats(self) -> int:
        return self.outer * self.inner


class Head(NamedTuple):
    size: int = 0
    half: int = 0
    padded_half: int = 0
    padded: int = 0
    is_aligned: bool = False


class Tier(NamedTuple):
    """Cores with equal shares. The elements are one core's, and `rest` follows its full passes."""

    cores: int = 0
    lines: int = 0
    full_passes: int = 0
    rest: int = 0
    rest_elements: int = 0
    rest_padded: int = 0
    x_elements: int = 0
    cos_elements: int = 0


class Plan(NamedTuple):
    """The defaults are what the struct holds when the other template runs."""

    key: int = 0
    cores: int = 0
    pattern: Pattern = Pattern()
    head: Head = Head()
    elements: int = 0
    fit: Fit = Fit(room=0, row_bytes=0, rows=0)
    front: Tier = Tier()
    other: Tier = Tier()

    @property
    def pass_elements(self) -> int:
        return self.fit.rows * self.head.size

    @property
    def pass_padded(self) -> int:
        return self.fit.rows * self.head.padded

    @property
    def other_x_start(self) -> int:
        rows_between_lines = {_BSND: self.pattern.inner, _SBND: self.pattern.repeats}
        return self._front_elements * rows_between_lines.get(self.pattern.code, 1)

    @property
    def other_cos_start(self) -> int:
        return 0 if self.pattern.code == _ONE_ROW else self._front_elements

    @property
    def _front_elements(self) -> int:
        return self.front.cores * self.front.lines * self.head.size


def _find_pattern(problem: Problem) -> Pattern:
    outer, middle, inner = problem.x_axes
    if problem.cos_axes == problem.x_axes:
        return Pattern(_UNSHARED, problem.rows, outer=1, inner=1)
    if problem.cos_axes == (1, 1, 1):
        # Quirk: upstream finds no lines at all unless an axis of x is 1.
        return Pattern(_ONE_ROW, problem.rows if 1 in problem.x_axes else 0, outer=1, inner=1)
    match [axis for axis in range(3) if problem.cos_axes[axis] != problem.x_axes[axis]]:
        case [0, 1]:
            return Pattern(_BNSD, inner, outer=outer, inner=middle)
        case [0, 2]:
            return Pattern(_BSND, middle, outer=outer, inner=inner)
        case [1, 2]:
            return Pattern(_SBND, outer, outer=middle, inner=inner)
        case [0] if 1 in (middle, inner):
            return Pattern(_BSND, middle * inner, outer=outer, inner=1)
        case [2]:
            return Pattern(_SBND, outer * middle, outer=1, inner=inner)
        case [1] if inner == 1:
            return Pattern(_SBND, outer, outer=middle, inner=1)
        case [1]:
            return Pattern(_BATCHED_BNSD, inner, outer=outer, inner=middle)
    rule = (
        f"not be shared by the first axis of x {show_shape(problem.x.shape)} alone, on A2 and A3; "
        "merge the two middle axes of each tensor, leaving a 1"
    )
    raise refuse(*shape_fault(problem.cos, rule))


def _check_inner_positions(problem: Problem, pattern: Pattern, head: Head, cores: int) -> None:
    if head.is_aligned:
        most, rule = _MOST_REPEATS_PER_LINE * pattern.lines, f"{_MOST_REPEATS_PER_LINE} a position"
    elif head.size < _SMALL_HEAD:
        most = ceil_div(pattern.lines, cores) // 2
        rule = f"half of a core's positions, for a head below {_SMALL_HEAD} that needs padding"
    else:
        return
    if pattern.repeats > most:
        raise refuse(
            f"{problem.x.pointer}/shape",
            f"x {show_shape(problem.x.shape)} is read as [B, N, S, D], and B * N is "
            f"{pattern.repeats}, but A2 and A3 take at most {most} in that layout ({rule}); "
            "transpose x and cos to [B, S, N, D]",
        )


def _tier(cores: int, lines: int, pattern: Pattern, head: Head, fit: Fit) -> Tier:
    full_passes, rest = divmod(lines, fit.rows)
    cos_rows = {_ONE_ROW: 1, _BATCHED_BNSD: lines * pattern.outer}.get(pattern.code, lines)
    return Tier(
        cores,
        lines,
        full_passes,
        rest,
        rest_elements=rest * head.size,
        rest_padded=rest * head.padded,
        x_elements=lines * pattern.repeats * head.size,
        cos_elements=cos_rows * head.size,
    )


def plan(problem: Problem, platform: Platform) -> Plan:
    pattern, element_bytes = _find_pattern(problem), BYTES[problem.x.dtype]
    half = problem.head_size // 2
    padded_half = padded_length(half, element_bytes)
    head = Head(problem.head_size, half, padded_half, 2 * padded_half, padded_half == half)
    if pattern.code == _BNSD:
        _check_inner_positions(problem, pattern, head, platform.aiv_cores)
    line_bytes = _BUFFERS[element_bytes] * head.padded * element_bytes
    fit = fit_rows(platform.ub_bytes - _RESERVED_BYTES, line_bytes)
    cores = min(pattern.lines, platform.aiv_cores)
    spread = spread_rows(pattern.lines, max(cores, 1))
    front_cores = cores if pattern.lines == cores else spread.longer
    return Plan(
        key=_key(pattern.code, problem.x.dtype),
        cores=cores,
        pattern=pattern,
        head=head,
        elements=problem.rows * head.size,
        fit=fit,
        front=_tier(front_cores, spread.most, pattern, head, fit),
        other=_tier(cores - front_cores, spread.least, pattern, head, fit),
    )


def steps(problem: Problem, plan: Plan) -> list[str]:
    pattern, head = plan.pattern, plan.head
    found = f"With cos {show_shape(problem.cos.shape)}, {_PATTERNS[pattern.code]}"
    if pattern.lines == 0:
        return [f"{found}. As no axis of x is 1, the tiler finds no lines, and uses no core."]
    padding = "needs no padding" if head.is_aligned else f"is padded to {head.padded_half}"
    return [
        f"{found}: x is {counted(pattern.lines, 'line')} of {counted(pattern.repeats, 'row')}.",
        describe_spread(spread_rows(pattern.lines, plan.cores), "line"),
        f"Half a head is {counted(head.half, 'element')}, and {padding}.",
        describe_fit(*plan.fit),
        describe_passes(in_passes(plan.front.lines, plan.fit.rows), unit="line"),
    ]


def shares(problem: Problem, readback: Readback) -> Shares:
    data = readback.decoded["rotateHalfParams"]
    lines = problem.rows // (data["broadcastFirstDim"] * data["broadcastSecondDim"])
    cores, front = readback.block_dim or 0, data["formerCoreNum"]
    return leading_shares(lines, cores, front, data["formerSLines"], data["tailSLines"], "lines")


def _tier_members(prefix: str, tier: str, *starts: Member) -> list[Member]:
    def member(name: str, meaning: str, field: str) -> Member:
        return Member(UINT64, prefix + name, meaning, f"{tier}.{field}")

    return [
        member("CoreNum", f"{tier} cores", "cores"),
        member("SLines", f"lines on each {tier} core", "lines"),
        member("UbLoop", "full passes over those lines", "full_passes"),
        member("UbLast", "lines that follow the full passes", "rest"),
        member("XDataLength", f"elements of x on each {tier} core", "x_elements"),
        member("RDataLength", f"elements of cos on each {tier} core", "cos_elements"),
        *starts,
        member("UbLastDataLength", "elements in the rows after the full passes", "rest_elements"),
        member("UbLastPadDataLength", "those elements with their padding", "rest_padded"),
    ]


STRUCT = Struct(
    "RotateHalfParams",
    Member(UINT64, "tilingMode", "how cos is shared: the tens of the key", "pattern.code"),
    Member(UINT64, "gmLength", "elements of x", "elements"),
    Member(UINT64, "broadcastFirstDim", "the outer of a line's two repeats", "pattern.outer"),
    Member(UINT64, "broadcastSecondDim", "the inner of them", "pattern.inner"),
    Member(UINT64, "dLength", "channels in a head", "head.size"),
    Member(UINT64, "halfDLength", "channels in half a head", "head.half"),
    Member(UINT64, "halfDPadLength", "that half with its padding", "head.padded_half"),
    Member(UINT64, "dPadLength", "a head with both halves padded", "head.padded"),
    Member(UINT64, "isAligned", "1 where half a head is whole 32-byte blocks", "head.is_aligned"),
    Member(UINT64, "totalSLines", "lines that the cores divide", "pattern.lines"),
    Member(UINT64, "storeSLines", "rows in a full pass", "fit.rows"),
    Member(UINT64, "storeDataLength", "elements in a full pass", "pass_elements"),
    Member(UINT64, "storePadDataLength", "those elements with their padding", "pass_padded"),
    *_tier_members(
        "former",
        "front",
        Member(UINT64, "formerXCoreOffset", "the other cores' start in x", "other_x_start"),
        Member(UINT64, "formerRCoreOffset", "the other cores' start in cos", "other_cos_start"),
    ),
    *_tier_members("tail", "other"),
)

"""How many base blocks wait in L1: streaming, unless keeping an operand whole loads no more."""

from tiling_core.engines.cube.base_block import BaseBlock
from tiling_core.engines.cube.divisors import largest_divisor
from tiling_core.engines.cube.grid import Division
from tiling_core.engines.cube.job import Job
from tiling_core.engines.cube.l1_room import L1Plan, Room, Side, Staging, Trial, room_for
from tiling_core.engines.cube.l1_streaming import streaming_plan
from tiling_core.model.arith import trunc_div
from tiling_core.model.formats import ND
from tiling_core.wire.scalars import INT32

_UNUSABLE = INT32.high
_NO_PLAN = L1Plan("keeps nothing", Staging(0, 0, 0), Staging(0, 0, 0), _UNUSABLE)


def choose_l1_plan(job: Job, division: Division, block: BaseBlock) -> L1Plan:
    a, b, room = job.settings.a, job.settings.b, room_for(job, division, block)
    all_k, streams = room.steps * room.base_k, not (a.held or b.held)
    _, _, k_cut = division.cuts
    covers_k = job.whole.k <= k_cut * all_k * job.fractal_k
    if not covers_k and a.format == b.format == ND:
        return streaming_plan(room) if streams else _NO_PLAN
    all_a, all_b = (all_k, room.a.blocks, 1), (all_k, room.b.blocks, 1)
    if (a.held and b.held) or room.fits(all_a, all_b):
        # No other plan loads less, or is wider. Quirk: streaming is planned first, and may fail.
        if streams and a.transposed and not b.transposed:
            streaming_plan(room)
        load = _fetched(room.a) + _fetched(room.b)
        return L1Plan("keeps all of A and B", Staging(*all_a), Staging(*all_b), load)
    best, one_block = streaming_plan(room) if streams else _NO_PLAN, (room.base_k, 1, 1)
    # Quirk: these two ask for a UB, which they do not use.
    if job.settings.buffers.ub > 0:
        if not b.held and room.fits(all_a, one_block):
            best = min(_keeping_a(room, all_a), best, key=_rank)
        if not a.held and room.fits(one_block, all_b):
            best = min(_keeping_b(room, all_b), best, key=_rank)
    return best


def _rank(plan: L1Plan) -> tuple[int, int]:
    return plan.load, -(plan.a.blocks + plan.b.blocks)


def _fetched(side: Side) -> int:
    return 0 if side.is_held else side.length


def _keeping_a(room: Room, all_a: Trial) -> L1Plan:
    a, b = room.a, room.b
    buffers = 2 if room.size(all_a, (room.base_k, 1, 2)) <= room.l1 else 1
    left = room.l1 - (0 if a.is_held else a.size(*all_a))
    space = left - room.column_bytes(buffers)
    depth = room.depth(room.steps_in(space, b.unit * buffers, b.grain, room.most_steps(b)))
    blocks, passes = 1, a.blocks
    if depth == room.k:
        each = b.size(depth, 1, buffers) + (b.unit if room.job.settings.bias else 0)
        blocks, passes = largest_divisor(b.blocks, trunc_div(left, each)), 1
        if blocks * b.base == b.length:
            buffers = 1
    load = _fetched(a) + passes * b.length if depth and blocks else _UNUSABLE
    streamed = Staging(depth, blocks, buffers)
    return L1Plan("keeps all of A, and streams B", Staging(*all_a), streamed, load)


def _keeping_b(room: Room, all_b: Trial) -> L1Plan:
    a, b = room.a, room.b
    buffers = 2 if room.size((room.base_k, 1, 2), all_b) <= room.l1 else 1
    left = room.l1 - (0 if b.is_held else b.size(*all_b))
    space = left - b.blocks * room.column_bytes(1)
    depth = room.depth(room.steps_in(space, a.unit * buffers, a.grain, room.most_steps(a)))
    blocks, passes = 1, b.blocks
    if depth == room.k:
        space = left - room.job.bias_bytes * b.base * b.blocks
        blocks, passes = largest_divisor(a.blocks, trunc_div(space, a.size(depth, 1, buffers))), 1
        if blocks * a.base >= a.length:
            buffers = 1
    load = _fetched(b) + passes * a.length if depth and blocks else _UNUSABLE
    streamed = Staging(depth, blocks, buffers)
    return L1Plan("keeps all of B, and streams A", streamed, Staging(*all_b), load)

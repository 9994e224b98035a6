"""The plan that streams both operands through L1: first the buffers, then depths, then widths."""

from dataclasses import dataclass

from tiling_core.engines.cube.divisors import largest_divisor
from tiling_core.engines.cube.job import FRACTAL_SIDE, failure, is_narrow
from tiling_core.engines.cube.l1_room import L1Plan, Room, Side, Staging
from tiling_core.model.arith import round_up, trunc_div
from tiling_core.model.dtypes import BITS

STREAMING = "streams both A and B"


@dataclass(slots=True)
class _Stream:
    """`space` is L1 less bias and scales. A unit is one fractal along K, in all of its buffers."""

    room: Room
    a_buffers: int
    b_buffers: int
    space: int
    a_unit: int
    b_unit: int

    def run(self, taken: int, unit: int, most: int, grain: int = 1) -> int:
        """Give an operand's depth beside `taken` bytes: at least one base block."""
        steps = self.room.steps_in(self.space - taken, unit, grain, most)
        return self.room.depth(steps) if steps > 1 else self.room.base_k


def streaming_plan(room: Room) -> L1Plan:
    a_buffers, b_buffers = _buffers(room)
    space = room.l1 - room.column_bytes(b_buffers)
    stream = _Stream(
        room, a_buffers, b_buffers, space, room.a.unit * a_buffers, room.b.unit * b_buffers
    )
    a_depth, b_depth = _depths(stream)
    a_blocks, b_blocks, load = _widths(stream, a_depth, b_depth)
    a, b = Staging(a_depth, a_blocks, a_buffers), Staging(b_depth, b_blocks, b_buffers)
    return L1Plan(STREAMING, a, b, load)


def _buffers(room: Room) -> tuple[int, int]:
    # Quirk: the first try takes a number of buffers, 2, for B's depth.
    a_buffers, b_buffers = _buffers_beside(room, 2)
    is_cut = room.a.length != room.a.base and room.k > room.base_k
    if is_cut and room.size((room.base_k, 1, a_buffers), (room.k, 1, b_buffers)) > room.l1:
        return _buffers_beside(room, room.base_k)
    return a_buffers, b_buffers


def _buffers_beside(room: Room, b_depth: int) -> tuple[int, int]:
    """Where L1 is short, B loses its second buffer first."""
    a = room.base_k, 1, 2
    if room.size(a, (b_depth, 1, 2)) <= room.l1:
        return 2, 2
    return (2, 1) if room.size(a, (b_depth, 1, 1)) <= room.l1 else (1, 1)


def _depths(stream: _Stream) -> tuple[int, int]:
    """The operand whose rows lie along K gets the longer fetch."""
    room, settings = stream.room, stream.room.job.settings
    if room.base_k == room.k:
        return room.k, room.k
    if settings.a.transposed and not settings.b.transposed:
        a_depth, b_depth = _depths_across_k(stream)
    elif not settings.a.transposed and (not settings.b.transposed or room.a.base > room.b.base):
        a_depth, b_depth = _depths_a_first(stream)
    else:
        a_depth, b_depth = _depths_b_first(stream)
    return _nested(a_depth, b_depth, room.k), _nested(b_depth, a_depth, room.k)


def _nested(depth: int, other: int, k: int) -> int:
    """The deeper operand is fetched once for a whole number of the other's fetches."""
    if depth <= other or depth % other == 0:
        return depth
    multiples = range(depth // other * other, other, -other)
    return next((multiple for multiple in multiples if k % multiple == 0), other)


def _depths_across_k(stream: _Stream) -> tuple[int, int]:
    """Neither operand's rows lie along K: B stays whole if it can, or else both go alike."""
    room, a, b = stream.room, stream.room.a, stream.room.b
    if room.fits((room.base_k, 1, stream.a_buffers), (room.k, 1, stream.b_buffers)):
        taken = b.size(room.k, 1, stream.b_buffers)
        return stream.run(taken, stream.a_unit, room.most_steps(a), a.grain), room.k
    steps = trunc_div(stream.space, (stream.a_unit + stream.b_unit) * room.base_k)
    length = min(steps * room.base_k, room.k)
    padded = a.size(length, 1, stream.a_buffers) + b.size(length, 1, stream.b_buffers)
    if room.job.settings.a.dtype == "float32" and padded > stream.space:
        length -= 1
    most_steps = max(room.most_steps(a), room.most_steps(b))
    depth = room.depth(min(trunc_div(length, room.base_k), most_steps))
    if depth <= 0:
        raise failure(
            f"{room.l1} bytes of L1 hold no base block of a transposed A beside one of B, and it "
            "divides by zero; raise buffer_space, or fix a smaller block with fix_split"
        )
    return depth, depth


def _padded_base_k(room: Room) -> int:
    """Quirk: a padded operand's unit is multiplied by this, though it is for one fractal."""
    return round_up(room.base_k, 2) if room.job.settings.a.dtype == "float32" else room.base_k


def _depths_a_first(stream: _Stream) -> tuple[int, int]:
    room, b, b_unit = stream.room, stream.room.job.settings.b, stream.b_unit
    if b.dtype == "float32":
        b_unit *= _padded_base_k(room)
    elif is_narrow(b.dtype) and not b.transposed:
        b_unit *= _padded_base_k(room) * max(room.job.fractal_k // FRACTAL_SIDE, 1)
    a_depth = stream.run(room.base_k * b_unit, stream.a_unit, room.steps)
    return a_depth, stream.run(a_depth * stream.a_unit, b_unit, room.most_steps(room.b))


def _depths_b_first(stream: _Stream) -> tuple[int, int]:
    room, a, a_unit = stream.room, stream.room.job.settings.a, stream.a_unit
    if BITS[a.dtype] == 8:
        a_unit *= _padded_base_k(room) * (2 if a.transposed else 1)
    elif a.dtype == "float32" and a.transposed:
        a_unit *= _padded_base_k(room)
    b_depth = stream.run(room.base_k * a_unit, stream.b_unit, room.steps)
    if BITS[a.dtype] == 4 and not a.transposed:
        a_unit *= _padded_base_k(room)
    return stream.run(b_depth * stream.b_unit, a_unit, room.most_steps(room.a)), b_depth


def _blocks_in(side: Side, space: int, each: int) -> int:
    return largest_divisor(side.blocks, space // each) if space >= each else 1


def _widths(stream: _Stream, a_depth: int, b_depth: int) -> tuple[int, int, int]:
    """An operand that has all of K in L1 may keep several base blocks. Give both, and the load."""
    room, a, b, job = stream.room, stream.room.a, stream.room.b, stream.room.job
    a_size, b_size = a.size(a_depth, 1, stream.a_buffers), b.size(b_depth, 1, stream.b_buffers)
    b_with_bias = b_size + b.unit * job.bias_bytes // (2 * FRACTAL_SIDE)
    most_a = _blocks_in(a, stream.space - b_size, a_size)
    b_fetches = b.length * a.rounds(most_a)
    if b_depth < room.k <= a_depth:
        return most_a, 1, a.length + b_fetches
    b_beside = _blocks_in(b, stream.space - most_a * a_size, b_with_bias)
    if b_depth < room.k:
        return 1, 1, a.length * b.rounds(b_beside) + b_fetches
    most_b = _blocks_in(b, stream.space - a_size, b_with_bias)
    keeping_a, keeping_b = a.length + b_fetches, b.length + a.length * b.rounds(most_b)
    if a_depth < room.k:
        return 1, most_b, keeping_b
    if keeping_a < keeping_b:
        return most_a, b_beside, keeping_a
    kept = most_b * stream.b_buffers * (b.size(room.k) + job.bias_bytes * b.base)
    return _blocks_in(a, room.l1 - kept - b.base * job.scale_bytes, a_size), most_b, keeping_b

"""Finding the struct in a dump: which reading, which layout, and at which offset."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from tiling_core.declare.operator import Operator
from tiling_core.inspect.dumps import (
    ARGS_BYTES,
    DATA_POINTER,
    Reading,
    is_surely_pointer,
    opening_pointers,
    words_of,
)
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.wording import listed
from tiling_core.request.pipeline import Tiling
from tiling_core.wire.structs import Struct

_WORD = 8
_LANDMARKS = 64
_SHOWN = 6


class Found(NamedTuple):
    encoding: str
    data: bytes
    offset: int
    struct: Struct

    @property
    def trailing(self) -> int:
        return len(self.data) - self.offset - self.struct.size


def locate(
    op: Operator,
    structs: Sequence[Struct],
    readings: Sequence[Reading],
    offset: int | None,
    expected: Tiling | None,
) -> Found:
    """Give the one way to read the dump that the evidence leaves, or refuse with those left."""
    ways = _all_ways(op, structs, readings, offset)
    if expected and len(ways) > 1:
        ways = _resembling(ways, expected) or ways
    searched = offset is None and any(way.encoding == "args" for way in ways)
    if searched:
        starts = _after_pointers(ways[-1].data, min(struct.size for struct in structs))
        ways = [way for way in ways if way.encoding != "args" or way.offset in starts] or ways
    fitting = [way for way in ways if way.trailing >= 0]
    # An argument block may end anywhere, so there an exact fit shows nothing.
    exact = [
        way for way in fitting if not way.trailing and not (searched and way.encoding == "args")
    ]
    if expected and not exact:
        ways = [way for way in ways if way.struct is expected.launch.struct] or ways
        fitting = [way for way in ways if way.trailing >= 0]
    if not exact and (short := _cut_short(ways, fitting)):
        raise _too_short(op, short, bool(fitting))
    if len(exact or fitting) > 1:
        raise _ambiguous(exact or fitting, expected is not None)
    return (exact or fitting)[0]


def _all_ways(
    op: Operator, structs: Sequence[Struct], readings: Sequence[Reading], offset: int | None
) -> list[Found]:
    """List every reading, layout and offset, even where the data is too short for it."""
    ways, errors = [], []
    for_data = next((wire.struct_for_data for wire in op.wires if wire.struct_for_data), None)
    for encoding, data in readings:
        if for_data:
            try:
                ways.append(Found(encoding, data, offset or 0, for_data(data[offset:])))
            except TilingError as error:
                errors.append(error)
            continue
        end = min(len(data), ARGS_BYTES)
        starts = (
            range(0, end + 1, _WORD) if offset is None and encoding == "args" else [offset or 0]
        )
        ways += (Found(encoding, data, start, struct) for struct in structs for start in starts)
    if not ways:
        raise errors[-1]
    return ways


def _cut_short(ways: Sequence[Found], fitting: Sequence[Found]) -> list[Found]:
    """Give the ways that lack bytes, if none fits or if another encoding only just fails to.

    A list of int32 that has lost its end would otherwise pass for int64 with much to spare.
    """
    short = [way for way in ways if way.trailing < 0]
    for fit in fitting:
        short = [
            way
            for way in short
            if way.struct is fit.struct
            and len(way.data) < len(fit.data)
            and -way.trailing < fit.trailing
        ]
    return short


def _resembling(ways: Sequence[Found], expected: Tiling) -> list[Found]:
    """Keep the ways in which most of the request's non-zero members are found, and the most."""
    struct, data = expected.launch.struct, expected.data
    leaves = (leaf for leaf in struct.written(expected.figures) if leaf.value)
    marks = [
        (leaf.offset, data[leaf.offset :][: leaf.type.size]) for leaf in islice(leaves, _LANDMARKS)
    ]
    scores = [
        sum(way.data.startswith(mark, way.offset + at) for at, mark in marks)
        * (way.struct.name == struct.name)
        for way in ways
    ]
    best = max(scores)
    return [way for way, score in zip(ways, scores, strict=True) if score == best >= len(marks) / 2]


def _after_pointers(data: bytes, struct_bytes: int) -> range:
    """Give the offsets at which the pointers that open an argument block may end.

    A null pointer looks like a zero member, a round address like two 32-bit members, and a corrupt
    pointer like anything: that is noticed where a sound one follows it.
    """
    leading = len(opening_pointers(data))
    before_struct = data[: min(max(_WORD * leading, len(data) - struct_bytes), ARGS_BYTES)]
    ends = [n for n, word in enumerate(words_of(before_struct), 1) if is_surely_pointer(word)]
    if not ends:
        return range(0)
    first = max((end for end in ends if end <= leading), default=ends[-1])
    return range(_WORD * first, _WORD * max(leading, ends[-1]) + 1, _WORD)


def _too_short(op: Operator, ways: Sequence[Found], another_fits: bool) -> TilingError:
    start = min(way.offset for way in ways)
    sizes = listed(dict.fromkeys(f"{len(way.data)} bytes as {way.encoding}" for way in ways))
    wanted = listed(dict.fromkeys(f"{way.struct.size} ({way.struct.name})" for way in ways))
    message = f"the data is {sizes}, but {op.name} needs {wanted}"
    message += f" after the offset {start}" * bool(start)
    advice = '; if it is in a wider encoding, with bytes to spare, give "encoding"'
    return refuse(DATA_POINTER, message + advice * another_fits)


def _ambiguous(ways: Sequence[Found], has_request: bool) -> TilingError:
    options: dict[str, list[str | int]] = {
        "tiling_key": [*dict.fromkeys(f"{way.struct.name} ({way.struct.size})" for way in ways)],
        "encoding": [*dict.fromkeys(way.encoding for way in ways)],
        "offset": [*dict.fromkeys(way.offset for way in ways)],
    }
    needed = [name for name, values in options.items() if len(values) > 1]
    shown = [
        f"as {way.encoding} from byte {way.offset}, a {way.struct.name} of {way.struct.size} bytes "
        f"with {way.trailing} to spare"
        for way in ways[:_SHOWN]
    ]
    more = f"; and {len(ways) - _SHOWN} more" * (len(ways) > _SHOWN)
    advice = listed(needed, "and") + ("" if has_request else ", or the request that was tiled")
    message = f"the data has {len(ways)} readings: {'; '.join(shown)}{more}. Give {advice}"
    return refuse(f"/{needed[0]}", message, options[needed[0]][:32] * (needed[0] != "tiling_key"))

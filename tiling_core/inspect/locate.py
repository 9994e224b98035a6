"""Finding the struct in a dump: which reading, which layout, and at which offset."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from tiling_core.inspect.dumps import (
    ARGS_BYTES,
    DATA_POINTER,
    WORD,
    Reading,
    is_surely_pointer,
    opening_pointers,
    words_of,
)
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.wording import listed
from tiling_core.request.pipeline import Tiling
from tiling_core.wire.structs import Struct

# An argument block lies at a multiple of this.
_BLOCK_ALIGNMENT = 128
_REGION_BITS = 40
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

    def as_answer(self) -> dict[str, Any]:
        return {
            "struct": self.struct.name or None,
            "decoded": self.struct.decode(self.data, self.offset),
            "trailing_bytes": self.trailing,
            "encoding": self.encoding,
            "offset": self.offset,
        }


class Sought(NamedTuple):
    """The structs that `owner` may have, unless the data's own header decides it: `for_data`."""

    owner: str
    structs: Sequence[Struct]
    for_data: Callable[[bytes], Struct] | None = None


def locate(
    sought: Sought, readings: Sequence[Reading], offset: int | None, expected: Tiling | None
) -> Found:
    """Give the one way to read the dump that the evidence leaves, or refuse with those left."""
    offset = readings[0].start if offset is None else offset
    ways = _all_ways(sought, readings, offset)
    if expected and len(ways) > 1:
        ways = _resembling(ways, expected) or ways
    searched = offset is None and any(way.encoding == "args" for way in ways)
    if searched:
        ways = _past_the_pointers(ways) or ways
    if readings[0].cut:
        _check_cut(sought.owner, ways)
    exact = [way for way in ways if _fits_exactly(way)]
    if searched:
        # An argument block may end anywhere, so there a fit counts only if a pointer bears it out.
        is_block = len(readings) == 1
        exact = [way for way in exact if way.encoding != "args" or (is_block and _pointed_at(way))]
    if expected and not exact:
        ways = [way for way in ways if way.struct is expected.launch.struct] or ways
    fitting = [way for way in ways if way.trailing >= 0]
    if not exact and (short := _cut_short(ways, fitting)):
        raise _too_short(sought.owner, short, bool(fitting))
    if len(exact or fitting) > 1:
        raise _ambiguous(exact or fitting, expected is not None)
    return (exact or fitting)[0]


def _all_ways(sought: Sought, readings: Sequence[Reading], offset: int | None) -> list[Found]:
    """List every reading, layout and offset, even where the data is too short for it."""
    ways: list[Found] = []
    errors = []
    for encoding, data, _, _ in readings:
        starts: Sequence[int] = [offset or 0]
        if offset is None and encoding == "args":
            starts = range(0, min(len(data), ARGS_BYTES) + 1, WORD)
        for start in starts:
            try:
                structs = [sought.for_data(data[start:])] if sought.for_data else sought.structs
            except TilingError as error:
                errors.append(error)
                continue
            ways += (Found(encoding, data, start, struct) for struct in structs)
    if not ways:
        raise errors[-1]
    return ways


def _fits_exactly(way: Found) -> bool:
    return 0 <= way.trailing < WORD if way.encoding == "args" else way.trailing == 0


def _pointed_at(way: Found) -> bool:
    """The struct's pointer is the last, or is followed by that of the overflow flag."""
    pointers = words_of(way.data[max(0, way.offset - 2 * WORD) : way.offset])
    return any(
        is_surely_pointer(word) and (word - way.offset) % _BLOCK_ALIGNMENT == 0 for word in pointers
    )


def _check_cut(owner: str, ways: Sequence[Found]) -> None:
    """A smaller struct that fits what is left of the data is no more likely for that."""
    fitting = {way.struct for way in ways if way.trailing >= 0}
    if short := [way for way in ways if way.struct not in fitting]:
        needs = "may need" if fitting else "needs"
        advice = "; the log has lost the rest, so paste every args line of the fault, whole"
        raise refuse(DATA_POINTER, _lack(f"{owner} {needs}", short) + advice)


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


def _past_the_pointers(ways: Sequence[Found]) -> list[Found]:
    """Keep the offsets where the pointers may end, and those where members only look like some."""
    starts = _after_pointers(ways[-1].data, min(way.struct.size for way in ways))
    return [
        way
        for way in ways
        if way.encoding != "args"
        or way.offset in starts
        or (way.offset < starts.start and _leaves_the_region(way) and _pointed_at(way))
    ]


def _leaves_the_region(way: Found) -> bool:
    """A launch's pointers lie near each other, and narrow members side by side seldom near them."""
    words = words_of(way.data[max(0, way.offset - WORD) : way.offset + WORD])
    return len({word >> _REGION_BITS for word in words if word}) > 1


def _after_pointers(data: bytes, struct_bytes: int) -> range:
    """Give the offsets at which the pointers that open an argument block may end.

    A null pointer looks like a zero member, a round address like two 32-bit members, and a corrupt
    pointer like anything: that is noticed where a sound one follows it.
    """
    leading = len(opening_pointers(data))
    before_struct = data[: min(max(WORD * leading, len(data) - struct_bytes), ARGS_BYTES)]
    ends = [n for n, word in enumerate(words_of(before_struct), 1) if is_surely_pointer(word)]
    if not ends:
        return range(0)
    first = max((end for end in ends if end <= leading), default=ends[-1])
    return range(WORD * first, WORD * max(leading, ends[-1]) + 1, WORD)


def _lack(needs: str, ways: Sequence[Found]) -> str:
    start = min(way.offset for way in ways)
    sizes = listed(dict.fromkeys(f"{len(way.data)} bytes as {way.encoding}" for way in ways))
    wanted = listed(dict.fromkeys(f"{way.struct.size} ({way.struct.name})" for way in ways))
    message = f"the data is {sizes}, but {needs} {wanted}"
    return f"{message} after the offset {start}" if start else message


def _too_short(owner: str, ways: Sequence[Found], another_fits: bool) -> TilingError:
    message = _lack(f"{owner} needs", ways)
    if another_fits:
        message += '; if it is in a wider encoding, with bytes to spare, give "encoding"'
    return refuse(DATA_POINTER, message)


def _ambiguous(ways: Sequence[Found], has_request: bool) -> TilingError:
    options: dict[str, list[str | int]] = {
        "tiling_key": [*dict.fromkeys(f"{way.struct.name} ({way.struct.size})" for way in ways)],
        "encoding": [*dict.fromkeys(way.encoding for way in ways)],
        "offset": [*dict.fromkeys(way.offset for way in ways)],
    }
    needed = [name for name, values in options.items() if len(values) > 1] or ["platform"]
    shown = [
        f"as {way.encoding} from byte {way.offset}, a {way.struct.name} of {way.struct.size} bytes "
        f"with {way.trailing} to spare"
        for way in ways[:_SHOWN]
    ]
    more = f"; and {len(ways) - _SHOWN} more" if len(ways) > _SHOWN else ""
    advice = listed(needed, "and") + ("" if has_request else ", or the request that was tiled")
    message = f"the data has {len(ways)} readings: {'; '.join(shown)}{more}. Give {advice}"
    allowed = [] if needed[0] in ("tiling_key", "platform") else options[needed[0]][:32]
    return refuse(f"/{needed[0]}", message, allowed)
